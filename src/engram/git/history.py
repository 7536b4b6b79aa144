"""Streams a repository's commits from `git log`, through GitPython.

GitPython is slow to import, so callers import this module only where they need it. Only GitPython's
command wrapper is used, because its object model fails on sha256 and reftable repositories, and is
far slower.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import IO

from engram.base.system import program, to_text
from engram.git.log import log_arguments, parse_commits
from engram.git.objects import Commit, FileChange
from engram.git.plumbing import Git
from engram.git.runner import GitError

# GitPython runs git as it is imported. Left to itself, it would also look for git in the relative
# entries of PATH.
os.environ.setdefault("GIT_PYTHON_GIT_EXECUTABLE", program("git"))

import git


class History:
    """Runs the `git log` queries that may have to go through a repository's whole history."""

    def __init__(self, plumbing: Git) -> None:
        plumbing.repo.require_trust()
        self._git = git.Git(plumbing.repo.root)
        self._git.update_environment(
            **plumbing.runner.explicit_environment(plumbing.repo.common_dir)
        )

    def walk(self, *revisions: str) -> Iterator[Commit]:
        """Yield the commits reachable from the given revisions, each with the files it changed.

        Children come before their parents. A merge lists only the files that differ from all of its
        parents.
        """
        return self._log("--date-order", "-c", "--no-renames", *revisions)

    def renames(self, globs: list[str]) -> Iterator[FileChange]:
        """Yield HEAD's past renames among the files that `globs` match, oldest first."""
        for commit in self._log("--reverse", "-M", "--diff-filter=R", "HEAD", globs=globs):
            yield from commit.changes

    def first_commits(
        self, *paths: str, is_same: Callable[[str, str], bool] | None = None
    ) -> dict[str, Commit]:
        """Return, by path, the commit that first added each file at or under `paths`.

        A file is followed through renames within `paths`. If `is_same(old_path, new_path)` is
        given, it must confirm each rename that git reports. It is also used to find the renames
        made in a merge, where git reports none.
        """
        first: dict[str, Commit] = {}
        for commit in self._log("--reverse", "-c", "-M", "--diff-filter=AR", "HEAD", paths=paths):
            for change in commit.changes:
                old_path = change.old_path
                if is_same:
                    is_merge = len(commit.parents) > 1
                    candidates = reversed(first) if is_merge else [old_path]
                    old_path = next((old for old in candidates if is_same(old, change.path)), "")
                first.setdefault(change.path, first.get(old_path, commit))
        return first

    def with_line_counts(self, paths: Collection[str]) -> Iterator[Commit]:
        """Yield each commit in HEAD's history, with the number of lines it changed in each path.

        Only the files in `paths` are counted. Children come before their parents.
        """
        options = ("--date-order", "--full-history", "--sparse", "--no-renames", "--numstat")
        return self._log(*options, "HEAD", paths=paths)

    def commits_changing_text(self, text: str, path: str, starts: list[str]) -> Iterator[Commit]:
        """Yield the commits that added `text` to the file at `path`, or removed it from that file.

        Only the commits that the revisions in `starts` reach are searched.
        """
        return self._log("--full-history", f"-S{text}", *starts, paths=[path])

    def _log(
        self, *options: str, paths: Iterable[str] = (), globs: Iterable[str] = ()
    ) -> Iterator[Commit]:
        """Run `git log`, limited to any `paths` and `globs`, and yield each commit as it comes."""
        running = self._git.log(*log_arguments(options, paths), *globs, as_process=True)
        # Git can print more warnings than a pipe holds, and would then wait for ever for a reader.
        last_warnings = deque[bytes](maxlen=5)
        reader = Thread(target=_drain, args=(running.stderr, last_warnings), daemon=True)
        reader.start()
        try:
            yield from parse_commits(_fields(running.stdout))
            status = running.proc.wait()
        finally:
            running.proc.kill()  # The caller may have stopped reading early.
        if status:
            reader.join()
            raise GitError(f"git log failed: {to_text(b''.join(last_warnings)).strip()}")


def _drain(stream: IO[bytes], lines: deque[bytes]) -> None:
    """Read a stream to its end, appending each line to `lines`."""
    with suppress(ValueError, OSError):  # GitPython closes the stream when the command is dropped.
        lines.extend(stream)


def _fields(output: IO[bytes]) -> Iterator[str]:
    """Yield the NUL-terminated fields of git's output as text, reading a chunk at a time."""
    unfinished = b""
    for chunk in iter(partial(output.read, 1 << 16), b""):
        finished, separator, unfinished = (unfinished + chunk).rpartition(b"\0")
        if separator:
            yield from to_text(finished).split("\0")
