"""The work of one sync's transaction: from the verdicts on files to rows and findings."""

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
    def __init__(self, store: Store, stale: list[bytes]) -> None:
        self._store = store
        self._ids = {name: id_in_name(name) for name in stale}
        ids = {found for found in self._ids.values() if found is not None}
        self._stored = store.tables.applied_files(ids)
        self._ids.update((file.name, found) for found, file in self._stored.items())
        self._ids.update((row.name, row.id) for row in store.tables.skipped.rows(id=ids))
        self.names = sorted(sorted(self._ids), key=lambda name: self._ids[name] is None)
        """The names to read: the stale ones and all that share an id with one, side by side."""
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
        """Of the files that were there, as they were when read."""

    def apply(self, parsed_files: Iterable[ParsedFile]) -> None:
        """The verdicts are on `names`, in that order."""
        store, tables = self._store, self._store.tables
        unserved = set(self._stored)
        with self._inserter:
            for memory_id, group in groupby(parsed_files, lambda parsed: self._ids[parsed.name]):
                present = [parsed for parsed in group if not parsed.is_gone]
                for parsed in present:
                    self._record(parsed)
                if len(present) == 1 and (memory := present[0].memory):
                    self._serve(memory, present[0].signature)
                    unserved.discard(memory.id)
                else:
                    self._leave_out(memory_id, present)
        self.rolled_back = sorted(unserved)
        store.delete_all(self.rolled_back)
        tables.skipped.replace(tables.skipped.rows(name=self.names), self._skipped)
        noted = tables.findings.rows(name=self.names)
        tables.findings.replace({n for n in noted if n.code not in lineage.CODES}, self._findings)
        ids = {found for found in self._ids.values() if found is not None}
        tables.keys.replace(tables.keys.rows(id=ids), self._keys)
        stated_links = tables.stated_links.rows(name=self.names)
        changed = {*self.applied, *self.rolled_back, *self.updated}
        if tables.stated_links.replace(stated_links, self._stated_links) or changed:
            changed.update(stated.newer for stated in self._stated_links)
            self.superseded, self.revived = relink(
                tables, changed, stated_links - self._stated_links
            )
            store.mark_changed()

    def _record(self, parsed: ParsedFile) -> None:
        name, signature, _, findings, links = parsed
        self.signatures[name] = signature
        for fault in findings:
            self._findings.add(StoredFinding(name, *fault))
        for link in links:
            self._stated_links.add(StatedLink(name, *link))

    def _serve(self, memory: MemoryFile, signature: Signature) -> None:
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
            from engram.memory.citing import keys_of_source

            keys = keys_of_source(memory.source, memory.source_part)
            self._keys.update(Key(memory.id, key) for key in keys)
        if memory.paths:
            self._keys.update(Key(memory.id, key) for key in keys_of_globs(memory.paths))

    def _leave_out(self, memory_id: int | None, present: list[ParsedFile]) -> None:
        """A broken or unread file's name still counts towards duplicates."""
        self._skipped.update(Skipped(each.name, memory_id, each.signature) for each in present)
        if memory_id is not None and len(present) > 1:
            paths = [path_of(each.name) for each in present]
            for each, path in zip(present, paths, strict=True):
                message = describe_duplicate(memory_id, path, paths)
                self._findings.add(StoredFinding(each.name, "duplicate-id", 0, message))
