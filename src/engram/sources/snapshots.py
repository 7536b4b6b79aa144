"""The memory files in the index or in a commit. A file's signature is its mode and blob id."""

from __future__ import annotations

from itertools import compress

from engram.base.errors import ParseError, UnreadError
from engram.memory.content import MAX_BYTES, NOT_REGULAR, TOO_LARGE
from engram.repo.git import Git
from engram.repo.layout import MEMORIES
from engram.sources.source import FOLDER_ITSELF, LINKED_FOLDER, UNTRUSTED, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from engram.sources.source import Entry, Listing

_FOLDER = "folder"
_REGULAR, _UNMERGED, _SYMLINK = "100", "000", b"120000"  # How git's modes begin.
_NOT_FETCHED = "this partial clone has not fetched it; run `git sparse-checkout add .agents`"
_FAULTS = {
    _REGULAR: TOO_LARGE,
    _UNMERGED: "it has an unresolved merge conflict; resolve it and `git add` it",
}


class Snapshot(Source):
    def __init__(self, git: Git, entries: Iterable[tuple[bytes, bytes, bytes]]) -> None:
        """`entries` are git's path, mode and blob id for all that is under the memories folder."""
        self._git = git
        self._listing: Listing = {}
        for path, mode, blob in entries:
            name, slash, _ = path[len(MEMORIES) + 1 :].partition(b"/")
            signature = _FOLDER if slash else (mode + b" " + blob).decode()
            if name or mode == _SYMLINK:
                self._listing[name + slash or FOLDER_ITSELF] = signature

    @classmethod
    def of_commit(cls, git: Git, revision: str) -> Snapshot:
        listed = git.run("ls-tree", "-r", "-z", git.commit(revision), "--", MEMORIES)
        entries = (entry.split(b"\t", 1) for entry in listed.split(b"\0")[:-1])
        return cls(git, ((path, about[:6], about.rpartition(b" ")[2]) for about, path in entries))

    @classmethod
    def of_index(cls, git: Git) -> Snapshot:
        # Unlike ls-files, a diff against nothing can leave out intent-to-add entries.
        nothing = git.line("hash-object", "-t", "tree", "--stdin")
        options = ("--cached", "--ita-invisible-in-index", "--no-renames", "-z")
        fields = git.run("diff-index", *options, nothing, "--", MEMORIES).split(b"\0")
        entries = zip(fields[1::2], map(bytes.split, fields[::2]), strict=False)
        return cls(git, ((path, about[1], about[3]) for path, about in entries))

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        if names is None:
            return self._listing
        return {name: self._listing[name] for name in names if name in self._listing}

    def read(self, names: list[bytes]) -> Iterator[Entry]:
        signatures = [str(self._listing.get(name, "")) for name in names]
        unread = self._git.out_of_reach(MEMORIES)
        is_read = [each.startswith(_REGULAR) and each[7:] not in unread for each in signatures]
        contents = self._git.blobs([each[7:] for each in compress(signatures, is_read)], MAX_BYTES)
        for name, signature, has_content in zip(names, signatures, is_read, strict=True):
            content = next(contents) if has_content else None
            if not signature:
                yield name, UNTRUSTED, None
            elif signature[7:] in unread:
                yield name, UNTRUSTED, UnreadError(_NOT_FETCHED)
            elif name == FOLDER_ITSELF:
                yield name, signature, ParseError(LINKED_FOLDER)
            elif content is None:
                yield name, signature, ParseError(_FAULTS.get(signature[:3], NOT_REGULAR))
            else:
                yield name, signature, content
