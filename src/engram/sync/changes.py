"""The work of one sync's transaction: from the files that were read to rows and findings."""

from __future__ import annotations

from itertools import groupby

from engram.base.errors import ParseError, UnreadError
from engram.findings import lineage
from engram.findings.secrets import mask_secrets
from engram.memory.content import NOT_REGULAR
from engram.memory.file import NAME_RULE, MemoryFile, describe_duplicate
from engram.memory.markdown import unix_line_ends
from engram.memory.names import id_in_name, path_of
from engram.memory.salvage import salvage_links
from engram.sources.source import FOLDER_ITSELF
from engram.store.inserter import Inserter
from engram.store.memories import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from engram.sources.source import Entry, Listing, Signature
    from engram.store.memories import Row

    Lint = Callable[[MemoryFile], Iterable[tuple[str, int, str]]]


class Changes:
    def __init__(self, store: Store, stale: list[bytes], lint: Lint | None) -> None:
        self._store, self._lint = store, lint
        self._ids = {name: id_in_name(name) for name in stale}
        ids = {found for found in self._ids.values() if found is not None}
        self._stored = store.applied_files(ids)
        self._ids.update((name, found) for found, (name, _) in self._stored.items())
        self._ids.update(row[:2] for row in store.rows("skipped", id=ids))
        self.names = sorted(sorted(self._ids), key=lambda name: self._ids[name] is None)
        """The names to read: the stale ones and all that share an id with one, side by side."""
        self.applied: list[int] = []
        self.rolled_back: list[int] = []
        self.updated: list[int] = []
        self.revived: list[int] = []
        self._inserter = Inserter(store, len(self.names))
        self._skipped: set[Row] = set()
        self._salvaged: set[Row] = set()
        self._findings: set[Row] = set()
        self._signatures: Listing = {}
        self._links_changed = False

    def apply(self, entries: Iterable[Entry]) -> None:
        store = self._store
        with self._inserter:
            for memory_id, group in groupby(entries, lambda entry: self._ids[entry[0]]):
                present = [entry for entry in group if entry[2] is not None]
                if memory_id is None:
                    for name, signature, content in present:
                        self._skip_misnamed(name, signature, content)
                else:
                    self._settle(memory_id, present)
        store.delete_all(self.rolled_back)
        store.replace_rows("skipped", store.rows("skipped", name=self.names), self._skipped)
        found = store.rows("findings", name=self.names)
        store.replace_rows(
            "findings", {row for row in found if row[1] not in lineage.CODES}, self._findings
        )
        salvaged = store.rows("salvaged", name=self.names)
        store.replace_rows("salvaged", salvaged, self._salvaged)
        if (
            self._links_changed
            or salvaged != self._salvaged
            or store.rows("links", older=self.applied + self.rolled_back)
        ):
            self.revived = _recompute_lineage(store)
        if self.applied or self.rolled_back or self.updated:
            store.mark_changed()

    def agrees_with(self, listing: Listing) -> bool:
        """Whether each file, when it was read, was still as listed."""
        return list(map(listing.get, self.names)) == list(map(self._signatures.get, self.names))

    def _settle(self, memory_id: int, present: list[Entry]) -> None:
        memories = list(map(self._parse, present))
        if len(present) > 1:
            paths = [path_of(entry[0]) for entry in present]
            for (name, _, _), path in zip(present, paths, strict=True):
                message = describe_duplicate(memory_id, path, paths)
                self._findings.add((name, "duplicate-id", 0, message))
        memory = memories[0] if len(memories) == 1 else None
        old = None
        if memory_id in self._stored:
            self._inserter.wait()
            old = self._store.get(memory_id)
        if memory is None:
            for name, signature, content in present:
                self._skip(name, memory_id, signature, content)
            if old:
                self.rolled_back.append(memory_id)
        elif old is None:
            self.applied.append(memory_id)
            self._inserter.add(memory, present[0][1])
        elif memory != old:
            self.updated.append(memory_id)
            self._store.update_memory(memory, present[0][1])
        elif present[0][1] != self._stored[memory_id][1]:
            self._store.set_signature(memory_id, present[0][1])
        self._links_changed = self._links_changed or _links_of(memory) != _links_of(old)

    def _parse(self, entry: Entry) -> MemoryFile | None:
        name, signature, content = entry
        self._signatures[name], memory = signature, None
        try:
            if not isinstance(content, bytes):
                raise content or ParseError(NOT_REGULAR)
            masked = self._mask(name, content)
            if not name.isascii() and name.decode(errors="ignore").encode() != name:
                raise ParseError("its name is not UTF-8; rename it")
            memory = MemoryFile.parse(masked, path_of(name))
        except UnreadError as error:  # Its name still counts towards duplicates.
            self._findings.add((name, "unread", 0, error.reason))
        except ParseError as error:
            self._findings.add((name, "invalid", error.line or 0, error.reason))
        if self._lint and memory:
            self._findings.update((name, *found) for found in self._lint(memory))
        return memory

    def _mask(self, name: bytes, content: bytes) -> bytes:
        """Before parsing, so that no row, index, message or vector ever holds a secret."""
        text, secrets = mask_secrets(unix_line_ends(content.decode(errors="surrogateescape")))
        self._findings.update((name, "secret", *found) for found in secrets.items())
        return text.encode(errors="surrogateescape") if secrets else content

    def _skip(
        self, name: bytes, memory_id: int | None, signature: Signature, content: object
    ) -> None:
        self._skipped.add((name, memory_id, signature))
        if isinstance(content, bytes):
            newer, olders = salvage_links(name, content)
            self._salvaged.update((name, older, newer) for older in olders if newer is not None)

    def _skip_misnamed(self, name: bytes, signature: Signature, content: object) -> None:
        self._signatures[name] = signature
        self._skip(name, None, signature, content)
        if isinstance(content, bytes):
            self._mask(name, content)
        is_broken = name == FOLDER_ITSELF or id_in_name(name.rstrip(b"/")) is not None
        if is_broken and isinstance(content, ParseError):
            self._findings.add((name, "invalid", 0, content.reason))
        elif name.endswith(b"/"):
            reason = "subfolders are not read; move its memories up into .agents/memories"
            self._findings.add((name, "misnamed", 0, reason))
        else:
            self._findings.add((name, "misnamed", 0, f"it is not read as a memory; {NAME_RULE}"))


def _links_of(memory: MemoryFile | None) -> object:
    # The name is part of it, because findings about links are filed under it.
    return (memory.file_path, memory.supersedes) if memory and memory.supersedes else None


def _recompute_lineage(store: Store) -> list[int]:
    """The result is the memories that were superseded, and now are not."""
    declared = store.declared_links()
    graph = {newer: olders for newer, (_, olders) in declared.items()}
    for _, older, newer in sorted(store.rows("salvaged")):
        if newer not in declared and older not in graph.setdefault(newer, []):
            graph[newer].append(older)
    existing = store.applied_files({older for olders in graph.values() for older in olders})
    judged = lineage.Lineage(graph, set(existing))
    links = {(older, newer) for older, newers in judged.successors.items() for newer in newers}
    store.replace_rows("links", store.rows("links"), links)
    found = {
        (declared[owner][0], code, 0, message)
        for owner, code, message in judged.findings
        if owner in declared
    }
    store.replace_rows("findings", store.rows("findings", code=lineage.CODES), found)
    before, after = store.verdicts(), judged.verdicts()
    for memory_id in before.keys() | after.keys():
        if before.get(memory_id) != after.get(memory_id):
            store.set_superseded_by(memory_id, *after.get(memory_id, (None, [])))
    hidden = {memory_id for memory_id, (newer, _) in after.items() if newer}
    return sorted(each for each, (newer, _) in before.items() if newer and each not in hidden)
