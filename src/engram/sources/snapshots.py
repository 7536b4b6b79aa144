"""The memory files in the index or in a commit. A file's signature is its mode and blob id."""

from __future__ import annotations

from engram.base.errors import ParseError
from engram.memory.file import MAX_BYTES, NOT_REGULAR, TOO_LARGE
from engram.repo.git import Git
from engram.repo.layout import MEMORIES
from engram.sources.source import FOLDER_ITSELF, LINKED_FOLDER, UNTRUSTED, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from engram.sources.source import Entry, Listing

_BLOBS_PER_READ = 2000
_FOLDER = "folder"
_UNMERGED = "it has an unresolved merge conflict; resolve it and `git add` it"
_FAULTS_BY_MODE = {"120000": NOT_REGULAR, "160000": NOT_REGULAR, "000000": _UNMERGED}


class Snapshot(Source):
    def __init__(self, git: Git, entries: Iterable[tuple[bytes, bytes, bytes]]) -> None:
        """`entries` are git's path, mode and blob id for all that is under the memories folder."""
        self._git = git
        self._listing: Listing = {}
        for path, mode, blob in entries:
            name, slash, _ = path[len(MEMORIES) + 1 :].partition(b"/")
            signature = _FOLDER if slash else (mode + b" " + blob).decode()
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
        for start in range(0, len(names), _BLOBS_PER_READ):
            batch = names[start : start + _BLOBS_PER_READ]
            listed = map(str, self.signatures(batch).values())
            contents = self._git.blobs([s[7:] for s in listed if s.startswith("100")], MAX_BYTES)
            for name in batch:
                yield self._entry(name, contents)

    def _entry(self, name: bytes, contents: dict[str, bytes]) -> Entry:
        signature = self._listing.get(name)
        if signature is None:
            return name, UNTRUSTED, None
        mode, _, blob = str(signature).partition(" ")
        if name == FOLDER_ITSELF:
            return name, signature, ParseError(LINKED_FOLDER)
        if mode.startswith("100") and blob in contents:
            return name, signature, contents[blob]
        fault = NOT_REGULAR if mode == _FOLDER else _FAULTS_BY_MODE.get(mode, TOO_LARGE)
        return name, signature, ParseError(fault)
