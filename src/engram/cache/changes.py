"""The work of one sync's transaction: from the files that were read to rows and findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby

from engram.base.errors import ParseError, UnreadError
from engram.cache.inserter import Inserter
from engram.cache.ledger import Claim, Key, Noted, Skipped
from engram.cache.relinking import relink
from engram.cache.source import FOLDER_ITSELF, Entry, Listing
from engram.cache.store import Store
from engram.memory import lineage
from engram.memory.content import NOT_REGULAR
from engram.memory.file import NAME_RULE, MemoryFile, describe_duplicate
from engram.memory.globs import keys_of_globs
from engram.memory.names import id_in_name, path_of
from engram.memory.secrets import mask_file

Lint = Callable[[MemoryFile], Iterable[tuple[str, int, str]]]
_ADOPT = f"{NAME_RULE}, or run `engram import .agents/memories`"


class Changes:
    def __init__(self, store: Store, stale: list[bytes], lint: Lint | None) -> None:
        self._store, self._lint = store, lint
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

    def apply(self, entries: Iterable[Entry]) -> None:
        store, ledger = self._store, self._store.ledger
        with self._inserter:
            for memory_id, group in groupby(entries, lambda entry: self._ids[entry.name]):
                present = [entry for entry in group if entry.content is not None]
                self.signatures.update((entry.name, entry.signature) for entry in present)
                if memory_id is None:
                    for entry in present:
                        self._skip_misnamed(entry)
                else:
                    self._settle(memory_id, present)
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

    def _settle(self, memory_id: int, present: list[Entry]) -> None:
        memories = list(map(self._parse, present))
        if len(present) > 1:
            paths = [path_of(entry.name) for entry in present]
            for entry, path in zip(present, paths, strict=True):
                self._note(entry, "duplicate-id", 0, describe_duplicate(memory_id, path, paths))
        memory = memories[0] if len(memories) == 1 else None
        old = None
        if memory_id in self._stored:
            self._inserter.wait()
            old = self._store.get(memory_id)
        if memory is None:
            for entry in present:
                self._skip(entry)
            if old:
                self.rolled_back.append(memory_id)
        elif old is None:
            self.applied.append(memory_id)
            self._inserter.add(memory, present[0].signature)
        elif memory != old:
            self.updated.append(memory_id)
            self._store.update_memory(memory, present[0].signature)
        elif present[0].signature != self._stored[memory_id].signature:
            self._store.ledger.set_signature(memory_id, present[0].signature)
        if memory and memory.supersedes:
            self._claims.update(Claim(present[0].name, each, memory_id) for each in memory.replaces)
        if memory and memory.source:
            from engram.memory.citing import keys_of_source

            keys = keys_of_source(memory.source, memory.source_part)
            self._keys.update(Key(memory_id, key) for key in keys)
        if memory and memory.paths:
            self._keys.update(Key(memory_id, key) for key in keys_of_globs(memory.paths))

    def _parse(self, entry: Entry) -> MemoryFile | None:
        name, _, content = entry
        try:
            if not isinstance(content, bytes):
                raise content or ParseError(NOT_REGULAR)
            masked = self._mask(entry, content)
            if not name.isascii() and name.decode(errors="ignore").encode() != name:
                raise ParseError("its name is not UTF-8; rename it")
            if mask_file(name)[1]:
                raise ParseError("its name holds what looks like a secret; rename it")
            memory = MemoryFile.parse(masked, path_of(name))
        except ParseError as error:  # An unread file's name still counts towards duplicates.
            code = "unread" if isinstance(error, UnreadError) else "invalid"
            self._note(entry, code, error.line or 0, error.reason)
            return None
        for found in self._lint(memory) if self._lint else ():
            self._note(entry, *found)
        return memory

    def _mask(self, entry: Entry, content: bytes) -> bytes:
        """Before parsing, so that no row, index, message or vector ever holds a secret."""
        masked, secrets = mask_file(content)
        for line, message in secrets.items():
            self._note(entry, "secret", line, message)
        return masked

    def _skip(self, entry: Entry) -> None:
        self._skipped.add(Skipped(entry.name, self._ids[entry.name], entry.signature))
        if isinstance(entry.content, bytes):
            from engram.memory.salvage import salvage_links

            newer, olders = salvage_links(entry.name, entry.content)
            if newer is not None:
                self._claims.update(Claim(entry.name, older, newer) for older in olders)

    def _skip_misnamed(self, entry: Entry) -> None:
        name, _, content = entry
        self._skip(entry)
        if isinstance(content, bytes):
            self._mask(entry, content)
        is_broken = name == FOLDER_ITSELF or id_in_name(name.rstrip(b"/")) is not None
        if is_broken and isinstance(content, ParseError):
            self._note(entry, "invalid", 0, content.reason)
        elif name.endswith(b"/"):
            reason = "subfolders are not read; move its memories up into .agents/memories"
            self._note(entry, "misnamed", 0, reason)
        else:
            self._note(entry, "misnamed", 0, f"it is not read as a memory; {_ADOPT}")

    def _note(self, entry: Entry, code: str, line: int, message: str) -> None:
        self._findings.add(Noted(entry.name, code, line, message))
