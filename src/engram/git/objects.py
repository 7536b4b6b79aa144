"""Git's nouns."""

from __future__ import annotations

from itertools import repeat

from engram.base.record import Record, Row

SYMLINK, SUBMODULE, UNMERGED = "120000", "160000", "000000"


class TreeEntry(Row):
    """A file in a commit or in the index."""

    path: bytes
    mode: str
    blob: str

    @classmethod
    def from_columns(
        cls, paths: list[bytes], modes: list[str], blobs: list[str]
    ) -> list[TreeEntry]:
        return list(map(tuple.__new__, repeat(cls), zip(paths, modes, blobs, strict=True)))

    @property
    def is_regular(self) -> bool:
        return self.mode.startswith("100")


class FileChange(Row):
    """What a commit, or the index, does to one file."""

    path: str
    old_path: str
    """The same, unless git sees a rename."""
    old_blob: str
    """Empty unless it was a regular file. Of a merge, the first parent's."""
    new_blob: str


class Commit(Record):
    id: str
    parents: list[str]
    author: str
    time: int
    message: str
    changes: list[FileChange]
    line_counts: dict[str, int]
    """By path, the lines added and removed, where those were asked for."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Setting(Row):
    scope: str
    value: str
