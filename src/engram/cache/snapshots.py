"""The memory files in the index or in a commit. A file's signature is its mode and blob id."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from engram.base.errors import ParseError, UnreadError
from engram.cache.source import FOLDER_ITSELF, LINKED_FOLDER, UNTRUSTED, Entry, Listing, Source
from engram.git.layout import MEMORIES
from engram.git.objects import SYMLINK, UNMERGED, TreeEntry
from engram.git.plumbing import Git
from engram.memory.content import MAX_BYTES, NOT_REGULAR, TOO_LARGE

_NOT_FETCHED = "this partial clone has not fetched it; run `git sparse-checkout add .agents`"
_CONFLICT = "it has an unresolved merge conflict; resolve it and `git add` it"
_A_FOLDER = TreeEntry(b"", "040000", "")


class Snapshot(Source):
    def __init__(self, git: Git, entries: Iterable[TreeEntry]) -> None:
        """`entries` are all that is under the memories folder."""
        self._git = git
        self.entries: dict[bytes, TreeEntry] = {}
        for entry in entries:
            name, slash, _ = entry.path[len(MEMORIES) + 1 :].partition(b"/")
            if name or entry.mode == SYMLINK:
                self.entries[name + slash or FOLDER_ITSELF] = _A_FOLDER if slash else entry
        self._listing: Listing = {
            name: mode + blob for name, (_, mode, blob) in self.entries.items()
        }

    @classmethod
    def of_commit(cls, git: Git, revision: str) -> Snapshot:
        return cls(git, git.tree(revision, MEMORIES))

    @classmethod
    def of_index(cls, git: Git) -> Snapshot:
        return cls(git, git.staged(MEMORIES))

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        if names is None:
            return self._listing
        return {name: self._listing[name] for name in names if name in self._listing}

    def read(self, names: list[bytes]) -> Iterator[Entry]:
        entries, unread = list(map(self.entries.get, names)), self._git.out_of_reach(MEMORIES)
        wanted = [
            each.blob for each in entries if each and each.is_regular and each.blob not in unread
        ]
        contents = self._git.blobs(wanted, MAX_BYTES)
        for name, entry in zip(names, entries, strict=True):
            if entry is None:
                yield Entry(name, UNTRUSTED, None)
            elif entry.blob in unread:
                yield Entry(name, UNTRUSTED, UnreadError(_NOT_FETCHED))
            elif entry.is_regular:
                content = next(contents)
                yield Entry(
                    name, self._listing[name], ParseError(TOO_LARGE) if content is None else content
                )
            else:
                fault = _CONFLICT if entry.mode == UNMERGED else NOT_REGULAR
                reason = LINKED_FOLDER if name == FOLDER_ITSELF else fault
                yield Entry(name, self._listing[name], ParseError(reason))
