"""Reading history, through GitPython. Its import is slow, so this is imported where it is used.

Only its command wrapper is called: its objects fail on sha256 and reftable, and are far slower.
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
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.git.runner import GitError

# GitPython runs git as it is imported, and would look for it by a relative entry of PATH too.
os.environ.setdefault("GIT_PYTHON_GIT_EXECUTABLE", program("git"))

import git


class History:
    def __init__(self, plumbing: Git) -> None:
        plumbing.repo.require_trust()
        self._git = git.Git(plumbing.repo.root)
        self._git.update_environment(
            **plumbing.runner.explicit_environment(plumbing.repo.common_dir)
        )

    def walk(self, *revisions: str) -> Iterator[Commit]:
        """Children before parents, each with its changes. A merge has those that are its own."""
        return self._log("--date-order", "-c", "--no-renames", *revisions)

    def first_commits(
        self, *paths: str, is_same: Callable[[str, str], bool] | None = None
    ) -> dict[str, Commit]:
        """The commit that added each file at or under the paths, followed through renames there.

        `is_same` judges git's renames, and finds those in a merge, where git sees none.
        """
        first: dict[str, Commit] = {}
        for commit in self._log("--reverse", "-c", "-M", "--diff-filter=AR", "HEAD", paths=paths):
            for change in commit.changes:
                olders = reversed(first) if is_same and commit.parents[1:] else [change.old_path]
                older = next(
                    (old for old in olders if not is_same or is_same(old, change.path)), ""
                )
                first.setdefault(change.path, first.get(older, commit))
        return first

    def with_line_counts(self, paths: Collection[str]) -> Iterator[Commit]:
        """Every commit, in the order of `walk`, with how many lines it changed in each of these."""
        every = ("--date-order", "--full-history", "--sparse", "--no-renames", "--numstat", "HEAD")
        return self._log(*every, paths=paths)

    def writing(self, text: str, path: str, starts: list[str]) -> Iterator[Commit]:
        """The commits that put `text` into a file, or took it out."""
        return self._log("--full-history", f"-S{text}", *starts, paths=[path])

    def _log(self, *options: str, paths: Iterable[str] = ()) -> Iterator[Commit]:
        running = self._git.log(*log_arguments(options, paths), as_process=True)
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
    with suppress(ValueError, OSError):  # GitPython closes the stream when the command is dropped.
        lines.extend(stream)


def _fields(output: IO[bytes]) -> Iterator[str]:
    unfinished = b""
    for piece in iter(partial(output.read, 1 << 16), b""):
        finished, separator, unfinished = (unfinished + piece).rpartition(b"\0")
        if separator:
            yield from to_text(finished).split("\0")
