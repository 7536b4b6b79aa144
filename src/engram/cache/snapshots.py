"""The memory files in the index or in a commit. A signature is a mode and a blob id."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from engram.base.errors import ParseError, UnreadError
from engram.cache.source import (
    FOLDER_ITSELF,
    LINKED_FOLDER,
    UNTRUSTED,
    Listing,
    Source,
    SourceFile,
)
from engram.git.layout import MEMORIES
from engram.git.objects import SYMLINK, UNMERGED, TreeEntry
from engram.git.plumbing import Git
from engram.memory.content import MAX_BYTES, NOT_REGULAR, TOO_LARGE
from engram.memory.names import id_in_name

_NOT_FETCHED = "this partial clone has not fetched it; run `git sparse-checkout add .agents`"
_OTHER_FILTERS = "its branch sets filters that this one does not; check that branch out"
_CONFLICT = "it has an unresolved merge conflict; resolve it and `git add` it"
_PARENT, _FOLDER, _INSIDE = MEMORIES.partition("/")[0], MEMORIES.encode(), f"{MEMORIES}/".encode()
_A_FOLDER = TreeEntry(b"", "040000", "0")


class Snapshot(Source):
    signs_by_content = True

    def __init__(self, git: Git, entries: Iterable[TreeEntry], commit: str | None = None) -> None:
        """`entries` are all that is under the memories folder, or under its parent."""
        self._git, self._commit = git, commit
        self.entries: dict[bytes, TreeEntry] = {}
        for entry in entries:
            folder, _, name = entry.path.rpartition(b"/")
            if folder == _FOLDER:
                self.entries[name] = entry
            elif folder.startswith(_INSIDE):
                self.entries[folder[len(_INSIDE) :].partition(b"/")[0] + b"/"] = _A_FOLDER
            elif entry.mode == SYMLINK and _INSIDE.startswith(entry.path + b"/"):
                self.entries[FOLDER_ITSELF] = entry
        self._listing: Listing = {
            name: int(blob[:15], 16) + int(mode) for name, (_, mode, blob) in self.entries.items()
        }

    @classmethod
    def of_commit(cls, git: Git, revision: str) -> Snapshot:
        commit = git.commit(revision)
        return cls(git, git.tree(commit, _PARENT), commit)

    @classmethod
    def of_index(cls, git: Git) -> Snapshot:
        return cls(git, git.staged(_PARENT))

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        if names is None:
            return self._listing
        return {name: self._listing[name] for name in names if name in self._listing}

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        entries = list(map(self.entries.get, names))
        texts = texts_of(
            self._git, [each for each in entries if each and each.is_regular], MAX_BYTES
        )
        for name, entry in zip(names, entries, strict=True):
            if entry is None:
                yield SourceFile(name, UNTRUSTED, None)
            elif entry.is_regular:
                yield self._entry(name, next(texts))
            else:
                fault = _CONFLICT if entry.mode == UNMERGED else NOT_REGULAR
                reason = LINKED_FOLDER if name == FOLDER_ITSELF else fault
                yield SourceFile(name, self._listing[name], ParseError(reason))

    def _entry(self, name: bytes, text: bytes | ParseError) -> SourceFile:
        """A verdict that other attributes or filters could change is not kept."""
        is_opaque = isinstance(text, bytes) and b"title" not in text.lower() and id_in_name(name)
        if is_opaque and self._has_other_filters:
            text = UnreadError(_OTHER_FILTERS)
        is_sure = not (is_opaque or isinstance(text, UnreadError))
        return SourceFile(name, self._listing[name] if is_sure else UNTRUSTED, text)

    @cached_property
    def _has_other_filters(self) -> bool:
        return bool(self._commit and self._git.changes_conversions(self._commit, MEMORIES))


def texts_of(git: Git, files: list[TreeEntry], largest: int) -> Iterator[bytes | ParseError]:
    """What each file would hold once checked out, or why that can't be had."""
    absent = git.out_of_reach([file.blob for file in files])
    blobs = git.blobs([file.blob for file in files if file.blob not in absent], largest)
    filters = git.conversions(files) if files and git.repo.may_convert(MEMORIES) else {}
    for file in files:
        if file.blob in absent:
            yield UnreadError(_NOT_FETCHED)
        elif (blob := next(blobs)) is None:
            yield ParseError(TOO_LARGE)
        else:
            yield _converted(git, file, blob, filters[file.path]) if file.path in filters else blob


def _converted(git: Git, file: TreeEntry, blob: bytes, filter_name: str) -> bytes | ParseError:
    def parses(content: bytes | None) -> bool:
        return SourceFile(file.path.rpartition(b"/")[2], UNTRUSTED, content).memory() is not None

    text = git.as_checked_out(file)
    if text != blob and parses(blob) and not parses(text):
        return blob  # It was committed before the filter came in.
    is_set_up = not filter_name or text != blob or git.config(f"filter.{filter_name}.clean")
    if text is None or not (is_set_up or parses(text)):
        return UnreadError(f"its filter `{filter_name}` fails or is not set up here; set it up")
    return text
