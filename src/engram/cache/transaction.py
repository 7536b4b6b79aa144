"""The writes of one sync, which turn parsed files into a store's rows and findings."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from engram.cache.inserter import Inserter
from engram.cache.parsing import ParsedFile
from engram.cache.relinking import relink
from engram.cache.source import Listing, Signature
from engram.cache.store import Store
from engram.cache.sync_tables import Key, Skipped, StatedLink, StoredFinding
from engram.memory import lineage
from engram.memory.file import MemoryFile, describe_duplicate
from engram.memory.globs import keys_of_globs
from engram.memory.names import id_in_name, path_of


class SyncTransaction:
    """Applies one sync's parsed files to a store, and keeps lists of the ids that changed.

    The caller opens the database transaction, parses the files in `names`, and calls `apply`.
    """

    def __init__(self, store: Store, stale: list[bytes]) -> None:
        """Prepare one sync's writes to `store`, and list in `names` the memory files to read.

        Those are the `stale` files, which changed since the last sync, and any that share an id
        with one of them.
        """
        self._store = store
        self._ids = {name: id_in_name(name) for name in stale}
        ids = {memory_id for memory_id in self._ids.values() if memory_id is not None}
        self._stored = store.tables.applied_files(ids)
        self._ids.update((file.name, memory_id) for memory_id, file in self._stored.items())
        self._ids.update((row.name, row.id) for row in store.tables.skipped.rows(id=ids))
        self.names = sorted(sorted(self._ids), key=lambda name: self._ids[name] is None)
        """The files to read: the stale ones and their twins, with twins next to each other."""
        self.applied: list[int] = []
        self.rolled_back: list[int] = []
        self.updated: list[int] = []
        self.superseded: list[int] = []
        self.revived: list[int] = []
        self._inserter = Inserter(store, len(self.names))
        self._skipped: set[Skipped] = set()
        self._stated_links: set[StatedLink] = set()
        self._keys: set[Key] = set()
        self._findings: set[StoredFinding] = set()
        self.signatures: Listing = {}
        """The signature of each file that still exists, as it was when the file was read."""

    def apply(self, parsed_files: Iterable[ParsedFile]) -> None:
        """Write parsed memory files to the store, and recompute which memories are superseded.

        The tables of errors, warnings and lookup keys are updated too. There must be one parsed
        file for each of `self.names`, in the same order.
        """
        self._apply_memories(parsed_files)
        self._update_tables()
        self._update_lineage()

    def _apply_memories(self, parsed_files: Iterable[ParsedFile]) -> None:
        """Store the memory of each valid file whose id no other file shares.

        Delete any stored memory whose file is now gone, unusable or a duplicate.
        """
        to_roll_back = set(self._stored)
        with self._inserter:
            for memory_id, group in groupby(parsed_files, lambda parsed: self._ids[parsed.name]):
                present = [parsed for parsed in group if not parsed.is_gone]
                for parsed in present:
                    self._collect(parsed)
                if len(present) == 1 and (memory := present[0].memory):
                    self._store_memory(memory, present[0].signature)
                    to_roll_back.discard(memory.id)
                else:
                    self._leave_out(memory_id, present)
        self.rolled_back = sorted(to_roll_back)
        self._store.delete_all(self.rolled_back)

    def _update_tables(self) -> None:
        """Replace the store's bookkeeping rows for the memory files that this sync read.

        The rows say which files were left out, what errors and warnings each has, and under which
        keys each memory is found from a path or a citation.
        """
        tables = self._store.tables
        tables.skipped.replace(tables.skipped.rows(name=self.names), self._skipped)
        # The findings about lineage are left for `relink` to replace.
        stored_findings = tables.findings.rows(name=self.names)
        old_findings = {finding for finding in stored_findings if finding.code not in lineage.CODES}
        tables.findings.replace(old_findings, self._findings)
        ids = {memory_id for memory_id in self._ids.values() if memory_id is not None}
        tables.keys.replace(tables.keys.rows(id=ids), self._keys)

    def _update_lineage(self) -> None:
        """Store the `supersedes` links of the files just synced, and update what follows from them.

        Which memories are superseded, and what they pass on, is recomputed only if a link or a
        memory has changed.
        """
        tables = self._store.tables
        old_links = tables.stated_links.rows(name=self.names)
        changed = {*self.applied, *self.rolled_back, *self.updated}
        if tables.stated_links.replace(old_links, self._stated_links) or changed:
            changed.update(stated.newer for stated in self._stated_links)
            self.superseded, self.revived = relink(tables, changed, old_links - self._stated_links)
            self._store.mark_changed()

    def _collect(self, parsed: ParsedFile) -> None:
        """Keep a parsed memory file's errors, warnings and `supersedes` links, to be stored later.

        Its signature, the number that changes with its content, is kept too.
        """
        name, signature, _, findings, links = parsed
        self.signatures[name] = signature
        for finding in findings:
            self._findings.add(StoredFinding(name, *finding))
        for link in links:
            self._stated_links.add(StatedLink(name, *link))

    def _store_memory(self, memory: MemoryFile, signature: Signature) -> None:
        """Insert a new memory into the store, or update a changed one.

        Also collect its lookup keys, the words by which a file's path or a citation will find it.
        They are written at the end of the transaction.
        """
        if memory.id not in self._stored:
            self.applied.append(memory.id)
            self._inserter.add(memory, signature)
        else:
            self._inserter.wait()
            if memory != self._store.get(memory.id):
                self.updated.append(memory.id)
                self._store.update_memory(memory, signature)
            elif signature != self._stored[memory.id].signature:
                self._store.tables.set_signature(memory.id, signature)
        if memory.source:
            # Only imported memories need this module, so most hooks skip loading it.
            from engram.memory.citing import keys_of_source

            keys = keys_of_source(memory.source, memory.source_part)
            self._keys.update(Key(memory.id, key) for key in keys)
        if memory.paths:
            self._keys.update(Key(memory.id, key) for key in keys_of_globs(memory.paths))

    def _leave_out(self, memory_id: int | None, present: list[ParsedFile]) -> None:
        """Note that the files in `present`, which all have `memory_id`, are left out of the store.

        If several share an id, each also gets a duplicate-id error. A broken or unreadable file
        still counts as a duplicate, by the id in its name.
        """
        self._skipped.update(Skipped(file.name, memory_id, file.signature) for file in present)
        if memory_id is not None and len(present) > 1:
            paths = [path_of(file.name) for file in present]
            for file, path in zip(present, paths, strict=True):
                message = describe_duplicate(memory_id, path, paths)
                self._findings.add(StoredFinding(file.name, "duplicate-id", 0, message))
