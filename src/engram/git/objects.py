"""The types that hold what git reports: files, changes to files, commits and settings."""

from __future__ import annotations

from itertools import repeat

from engram.base.record import Record, Row

# These are values of `TreeEntry.mode`. Engram itself gives UNMERGED to a file with a conflict.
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
        """Build tree entries from parallel lists of paths, modes and blob ids.

        This bypasses the constructor, which is slow for a large tree.
        """
        return list(map(tuple.__new__, repeat(cls), zip(paths, modes, blobs, strict=True)))

    @property
    def is_regular(self) -> bool:
        """Tell whether the entry is a regular file, and not a symlink, submodule or conflict."""
        return self.mode.startswith("100")


class FileChange(Row):
    """What a commit, or the index, does to one file."""

    path: str
    old_path: str
    """The path before the change. It equals `path` unless git reports a rename."""
    old_blob: str
    """The blob id before the change (in a merge, the first parent's), or "" if no regular file."""
    new_blob: str
    """The blob id after the change, or "" if the path is then no regular file."""


class Commit(Record):
    """A commit as `git log` reports it, with the files that it changes."""

    id: str
    parents: list[str]
    author: str
    time: int
    message: str
    changes: list[FileChange]
    line_counts: dict[str, int]
    """The number of lines added plus removed, by path. It is empty unless `--numstat` was used."""

    @property
    def subject(self) -> str:
        """Return the first line of the commit's message."""
        return self.message.partition("\n")[0]


class Setting(Row):
    """A value in git's config, with the scope that sets it, such as "local" or "global"."""

    scope: str
    value: str
