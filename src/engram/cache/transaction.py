"""The writes of one sync, which turn parsed files into a store's rows and findings."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from engram.cache.inserter import Inserter
from engram.cache.parsing import ParsedFile, ParsedRecords
from engram.cache.relinking import relink
from engram.cache.source import UNTRUSTED, Listing, Signature
from engram.cache.store import Store
from engram.cache.sync_tables import Key, RecordFacts, Reference, Skipped, StatedLink, StoredFinding
from engram.memory.citing import keys_of_citations
from engram.memory.file import MemoryFile, describe_duplicate
from engram.memory.findings import ABOUT_LINKED_RECORDS
from engram.memory.globs import keys_of_globs
from engram.memory.lineage import PLAIN
from engram.memory.names import format_id, id_in_name, is_listed, path_of


class SyncTransaction:
    """Applies one sync's parsed files to a store, and keeps lists of the ids that changed.

    The caller opens the database transaction, parses the files in `memory_names` and
    `listed_names`, and calls `apply`.
    """

    def __init__(self, store: Store, stale: list[bytes]) -> None:
        """Prepare one sync's writes to `store`, and work out which files to read.

        Those are the `stale` files, which changed since the last sync, and any that share an id
        with one of them.
        """
        self._store, tables = store, store.tables
        self._ids = {name: id_in_name(name) for name in stale if not is_listed(name)}
        ids = {memory_id for memory_id in self._ids.values() if memory_id is not None}
        self._stored = tables.applied_files(ids)
        holders = {file.name: memory_id for memory_id, file in self._stored.items()}
        self._ids.update((name, holders[name]) for name in holders if not is_listed(name))
        self._ids.update((row.name, row.id) for row in tables.skipped.rows(id=ids))
        self.memory_names = sorted(sorted(self._ids), key=lambda name: self._ids[name] is None)
        """The memory files to read: the stale ones and their twins, with twins side by side."""
        self.listed_names = sorted(set(filter(is_listed, [*stale, *holders])))
        """The files of records to read."""
        self.names = self.memory_names + self.listed_names
        self._old_facts = tables.records.rows(name=self.listed_names)
        self._stored.update(tables.applied_files(facts.id for facts in self._old_facts))
        self._taken = (
            tables.ids_like_records() - self._stored.keys() if self.listed_names else set()
        )
        """The ids in use: by files that are not being read, and by those stored so far."""
        self.applied: list[int] = []
        self.rolled_back: list[int] = []
        self.updated: list[int] = []
        self.superseded: list[int] = []
        self.revived: list[int] = []
        self._inserter = Inserter(store, len(self.names))
        self._skipped: set[Skipped] = set()
        self._stated_links: set[StatedLink] = set()
        self._references: set[Reference] = set()
        self._facts: set[RecordFacts] = set()
        self._keys: set[Key] = set()
        self._findings: set[StoredFinding] = set()
        self.signatures: Listing = {}
        """The signature of each file that still exists, as it was when the file was read."""

    def apply(self, memory_files: Iterable[ParsedFile], listed: Iterable[ParsedRecords]) -> None:
        """Write parsed files to the store, and recompute which memories are superseded.

        There must be one of `memory_files` for each of `memory_names`, in the same order, and one
        of `listed` for each of `listed_names`.
        """
        with self._inserter:
            self._apply_memory_files(memory_files)
            for parsed in listed:
                self._apply_listed_file(parsed)
        # An id that these files had, and that none of them has taken again, is gone.
        self.rolled_back = sorted(self._stored.keys() - self._taken)
        self._store.delete_all(self.rolled_back)
        self._update_tables()
        self._update_lineage()

    def _apply_memory_files(self, parsed_files: Iterable[ParsedFile]) -> None:
        """Store the memory of each valid file whose id no other file shares."""
        for memory_id, group in groupby(parsed_files, lambda parsed: self._ids[parsed.name]):
            present = [parsed for parsed in group if not parsed.is_gone]
            for parsed in present:
                self._collect(parsed, parsed.signature)
                self._stated_links.update(
                    StatedLink(parsed.name, *link, PLAIN) for link in parsed.links
                )
            if len(present) == 1 and (memory := present[0].memory):
                self._store_memory(memory, present[0].signature)
            else:
                self._leave_out(memory_id, present)

    def _apply_listed_file(self, parsed: ParsedRecords) -> None:
        """Store the records in one listed file, apart from any whose id another file has."""
        if not parsed.exists:
            return
        clashes = self._taken.intersection(memory.id for memory in parsed.memories)
        for memory_id in clashes:
            message = f"another file has its id {format_id(memory_id)}; rename one of them"
            parsed.findings.append(("bad-record", 0, message))
        # Nothing else would bring this file back once the other one has gone.
        signature = UNTRUSTED if clashes else parsed.signature
        self._collect(parsed, signature)
        if len(clashes) == len(parsed.memories):
            self._skipped.add(Skipped(parsed.name, None, signature))
        for memory, facts in zip(parsed.memories, parsed.facts, strict=True):
            if memory.id not in clashes:
                self._facts.add(facts)
                self._store_memory(memory, signature, is_changed=facts not in self._old_facts)

    def _update_tables(self) -> None:
        """Replace the store's bookkeeping rows for the files that this sync read.

        The rows say which files were left out, what errors and warnings each has, and under which
        keys each memory is found from a path or a citation.
        """
        tables = self._store.tables
        tables.skipped.replace(tables.skipped.rows(name=self.names), self._skipped)
        tables.records.replace(self._old_facts, self._facts)
        # The findings that depend on other files are left for `_update_lineage` to replace.
        old_findings = {
            finding
            for finding in tables.findings.rows(name=self.names)
            if finding.linked_id is None and finding.code not in ABOUT_LINKED_RECORDS
        }
        tables.findings.replace(old_findings, self._findings)
        tables.keys.replace(tables.keys.rows(id=self._stored), self._keys)

    def _update_lineage(self) -> None:
        """Store the links that the synced files state, and update what follows from them.

        Which memories are superseded, and what they pass on, is recomputed only if a link or a
        memory has changed.
        """
        tables = self._store.tables
        old_links, new_links = tables.stated_links.rows(name=self.memory_names), self._stated_links
        old_references = tables.references.rows(name=self.names)
        has_other_references = tables.references.replace(old_references, self._references)
        if has_other_references or self.listed_names:
            # Imported late, since a hook's sync of memory files seldom needs it.
            from engram.cache.record_links import link_records

            linked_before, linked_now = link_records(tables)
            old_links |= linked_before - linked_now
            new_links = new_links | (linked_now - linked_before)
        changed = {*self.applied, *self.rolled_back, *self.updated}
        if tables.stated_links.replace(old_links, new_links) or changed:
            changed.update(stated.newer for stated in new_links)
            self.superseded, self.revived = relink(tables, changed, old_links - new_links)
            self._store.mark_changed()

    def _collect(self, parsed: ParsedFile | ParsedRecords, signature: Signature) -> None:
        """Keep a parsed file's signature, findings and references, to be stored later."""
        self.signatures[parsed.name] = signature
        for finding in parsed.findings:
            self._findings.add(StoredFinding(parsed.name, *finding, None))
        self._references.update(parsed.references)

    def _store_memory(
        self, memory: MemoryFile, signature: Signature, *, is_changed: bool = False
    ) -> None:
        """Insert a new memory into the store, or update one that differs or `is_changed`.

        Also collect its lookup keys, the words by which a file's path or a citation will find it.
        They are written at the end of the transaction.
        """
        self._taken.add(memory.id)
        if memory.id not in self._stored:
            self.applied.append(memory.id)
            self._inserter.add(memory, signature)
        else:
            self._inserter.wait()
            if is_changed or memory != self._store.get(memory.id):
                self.updated.append(memory.id)
                self._store.update_memory(memory, signature)
            elif signature != self._stored[memory.id].signature:
                self._store.tables.set_signature(memory.id, signature)
        if memory.source:
            keys = keys_of_citations(memory.source, memory.source_part, memory.label)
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
                self._findings.add(StoredFinding(file.name, "duplicate-id", 0, message, None))
