"""The files that a change touches, with their content before and after it.

The change may be staged, committed, on disk, or only planned by an agent.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Row
from engram.base.system import open_unfollowed, to_text
from engram.git.layout import Repo
from engram.git.objects import FileChange, TreeEntry
from engram.git.plumbing import Git

_LARGEST_FILE = 16 * 1024 * 1024
_UNREAD = b"\0"
"""This begins the stand-in for content that is too large or not fetched, so it counts as binary."""


class Blob(Row):
    """A version of a file that is in git."""

    id: str


class OnDisk:
    """The version of a file that is in the working tree."""


Version = Blob | OnDisk | bytes | None
"""Where a version of a file is, or its content, or None if the file does not exist."""


class Changes:
    """Two versions, the old and the new, of each file that a change touches."""

    def __init__(self, git: Git, versions: dict[str, tuple[Version, Version]]) -> None:
        self._git, self._versions = git, versions
        self.paths = list(versions)

    @classmethod
    def staged(cls, git: Git, base: str | None = None) -> Changes:
        """Return the changes from the commit `base` (by default HEAD, if any) to git's index."""
        return cls._in_git(git, git.staged_changes(base=base))

    @classmethod
    def since(cls, git: Git, base: str, head: str | None) -> Changes:
        """Return the changes from the commit `base` to the revision `head`, or else to the disk."""
        if head is None:
            return cls.on_disk(git, base)
        return cls._in_git(git, git.changes_between(base, git.require_commit(head)))

    @classmethod
    def on_disk(
        cls, git: Git, base: str | None, planned: dict[str, bytes | None] | None = None
    ) -> Changes:
        """Return the changes from the commit `base`, or from nothing, to the working tree.

        `planned` gives the content that some files will have after an edit that is not yet made.
        """
        new: dict[str, Version] = dict.fromkeys(git.changed_paths(base, None), OnDisk())
        new.update(planned or {})
        # Git takes these questions one to a line.
        asked = [(base, path) for path in new if base and "\n" not in path]
        old = {path: blob for (_, path), blob in zip(asked, git.blobs_at(asked), strict=True)}
        return cls(git, {path: (_blob(old.get(path)), new[path]) for path in new})

    @classmethod
    def adding(cls, git: Git, files: Iterable[str | TreeEntry]) -> Changes:
        """Return the change that adds some files, each a path on disk or an entry in git."""
        versions: dict[str, tuple[Version, Version]] = {}
        for file in files:
            if isinstance(file, str):
                versions[file] = None, OnDisk()
            elif file.is_regular:
                versions[to_text(file.path)] = None, Blob(file.blob)
        return cls(git, versions)

    @classmethod
    def _in_git(cls, git: Git, changes: list[FileChange]) -> Changes:
        return cls(git, {path: (_blob(old), _blob(new)) for path, _, old, new in changes})

    def read(self, paths: list[str]) -> Iterator[tuple[str, bytes | None, bytes | None]]:
        """Yield each of the paths with its old and its new content, or None where it is absent."""
        versions = (version for path in paths for version in self._versions[path])
        ids = [version.id for version in versions if isinstance(version, Blob)]
        absent = self._git.unfetchable_blobs(ids) if ids else set()
        blobs = self._git.blobs([each for each in ids if each not in absent], _LARGEST_FILE)

        def content_of(path: str, version: Version) -> bytes | None:
            if isinstance(version, OnDisk):
                return read_on_disk(self._git.repo, path)
            if isinstance(version, Blob):
                content = None if version.id in absent else next(blobs)
                return _UNREAD + version.id.encode() if content is None else content
            return version

        for path in paths:
            old, new = self._versions[path]
            yield path, content_of(path, old), content_of(path, new)


def _blob(blob_id: str | None) -> Blob | None:
    return Blob(blob_id) if blob_id else None


def read_on_disk(repo: Repo, path: str) -> bytes | None:
    """Return the content of a file in the worktree, or None unless it is a regular file."""
    with suppress(OSError, EngramError):
        full_path = refuse_symlinks(repo.root, path)
        status = os.lstat(full_path)
        if status.st_size > _LARGEST_FILE:
            return _UNREAD
        if stat.S_ISREG(status.st_mode):
            with open(open_unfollowed(full_path), "rb") as file:
                return file.read(_LARGEST_FILE)
    return None


def other_bases(git: Git) -> Iterator[str]:
    """Yield the commits besides HEAD whose code is not blamed on the next commit.

    They are those being merged, the one that a rebase is replaying, and the one at which the branch
    began. The last lets a branch take back a forbidden change that it has made to a file.
    """
    commits = [*git.parents_of_next_commit(), git.commit_being_rebased(), git.branch_point()]
    head = git.find_commit("HEAD")
    yield from dict.fromkeys(commit for commit in commits if commit and commit != head)
