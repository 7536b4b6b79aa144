"""The work of one sync's transaction: from the verdicts on files to rows and findings."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from engram.cache.inserter import Inserter
from engram.cache.ledger import Claim, Key, Noted, Skipped
from engram.cache.relinking import relink
from engram.cache.source import Listing, Signature
from engram.cache.store import Store
from engram.cache.verdict import Verdict
from engram.memory import lineage
from engram.memory.file import MemoryFile, describe_duplicate
from engram.memory.globs import keys_of_globs
from engram.memory.names import id_in_name, path_of


class Changes:
    def __init__(self, store: Store, stale: list[bytes]) -> None:
        self._store = store
        self._ids = {name: id_in_name(name) for name in stale}
        ids = {found for found in self._ids.values() if found is not None}
        self._stored = store.ledger.applied_files(ids)
        self._ids.update((file.name, found) for found, file in self._stored.items())
        self._ids.update((row.name, row.id) for row in store.ledger.skipped.rows(id=ids))
        self.names = sorted(sorted(self._ids), key=lambda name: self._ids[name] is None)
        """The names to read: the stale ones and all that share an id with one, side by side."""
        self.applied: list[int] = []
        self.rolled_back: list[int] = []
        self.updated: list[int] = []
        self.superseded: list[int] = []
        self.revived: list[int] = []
        self._inserter = Inserter(store, len(self.names))
        self._skipped: set[Skipped] = set()
        self._claims: set[Claim] = set()
        self._keys: set[Key] = set()
        self._findings: set[Noted] = set()
        self.signatures: Listing = {}
        """Of the files that were there, as they were when read."""

    def apply(self, verdicts: Iterable[Verdict]) -> None:
        """The verdicts are on `names`, in that order."""
        store, ledger = self._store, self._store.ledger
        unserved = set(self._stored)
        with self._inserter:
            for memory_id, group in groupby(verdicts, lambda verdict: self._ids[verdict.name]):
                present = [verdict for verdict in group if not verdict.is_gone]
                for verdict in present:
                    self._record(verdict)
                if len(present) == 1 and (memory := present[0].memory):
                    self._serve(memory, present[0].signature)
                    unserved.discard(memory.id)
                else:
                    self._leave_out(memory_id, present)
        self.rolled_back = sorted(unserved)
        store.delete_all(self.rolled_back)
        ledger.skipped.replace(ledger.skipped.rows(name=self.names), self._skipped)
        noted = ledger.findings.rows(name=self.names)
        ledger.findings.replace({n for n in noted if n.code not in lineage.CODES}, self._findings)
        ids = {found for found in self._ids.values() if found is not None}
        ledger.keys.replace(ledger.keys.rows(id=ids), self._keys)
        claims = ledger.claims.rows(name=self.names)
        changed = {*self.applied, *self.rolled_back, *self.updated}
        if ledger.claims.replace(claims, self._claims) or changed:
            changed.update(claim.newer for claim in self._claims)
            self.superseded, self.revived = relink(ledger, changed, claims - self._claims)
            store.mark_changed()

    def _record(self, verdict: Verdict) -> None:
        name, signature, _, faults, links = verdict
        self.signatures[name] = signature
        for fault in faults:
            self._findings.add(Noted(name, *fault))
        for link in links:
            self._claims.add(Claim(name, *link))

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
                self._store.ledger.set_signature(memory.id, signature)
        if memory.source:
            from engram.memory.citing import keys_of_source

            keys = keys_of_source(memory.source, memory.source_part)
            self._keys.update(Key(memory.id, key) for key in keys)
        if memory.paths:
            self._keys.update(Key(memory.id, key) for key in keys_of_globs(memory.paths))

    def _leave_out(self, memory_id: int | None, present: list[Verdict]) -> None:
        """A broken or unread file's name still counts towards duplicates."""
        self._skipped.update(Skipped(each.name, memory_id, each.signature) for each in present)
        if memory_id is not None and len(present) > 1:
            paths = [path_of(each.name) for each in present]
            for each, path in zip(present, paths, strict=True):
                message = describe_duplicate(memory_id, path, paths)
                self._findings.add(Noted(each.name, "duplicate-id", 0, message))
