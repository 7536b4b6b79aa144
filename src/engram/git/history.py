"""Reading history, through GitPython. Its import is slow, so this is imported where it is used.

Only its command wrapper is called: its objects fail on sha256 and reftable, and are far slower.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import IO

from engram.base.system import program, to_text
from engram.git.contents import read_change
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.git.runner import GitError

# GitPython runs git as it is imported, and would look for it by a relative entry of PATH too.
os.environ.setdefault("GIT_PYTHON_GIT_EXECUTABLE", program("git"))

import git

_HEADER = "\x01"
_FORMAT = "--format=%x01%H %P%x00%an%x00%at%x00%B"
# The user's config must not change what is printed, nor run a program.
_SETTINGS = ["log.follow=false", "log.showSignature=false", "diff.relative=false"]
_PLAIN = ("-z", "--root", "--no-color", "--no-textconv", "--no-ext-diff", "--encoding=UTF-8")


class History:
    def __init__(self, plumbing: Git) -> None:
        plumbing.repo.require_trust()
        self._git = git.Git(plumbing.repo.root)
        self._git.set_persistent_git_options(c=_SETTINGS)
        self._git.update_environment(**plumbing.explicit_environment())

    def walk(self, *revisions: str) -> Iterator[Commit]:
        """Children before parents, each with its changes. A merge has those that are its own."""
        return self._log("--date-order", "-c", "--no-renames", *revisions)

    def ancestors(self, most: int) -> list[str]:
        """The ids of HEAD and the newest commits before it."""
        try:
            return list(self._git.rev_list(f"--max-count={most}", "HEAD", "--").split())
        except git.GitCommandError as error:
            raise GitError(f"git rev-list failed: {error.stderr.strip()}") from None

    def with_renames(self, commits: Iterable[str], *, exact: bool = False) -> Iterator[Commit]:
        """Only `exact` renames can be seen without the files' content."""
        ids = list(commits)
        for start in range(0, len(ids), 400):  # A command line has its limits.
            yield from self._log(
                "--no-walk", "-M100%" if exact else "-M", *ids[start : start + 400]
            )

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

    def versions_of(self, path: str) -> list[str]:
        commits = self._log("--full-history", "-c", "--no-renames", "HEAD", paths=[path])
        return [change.new_blob for each in commits for change in each.changes if change.new_blob]

    def writing(self, text: str, path: str, starts: list[str]) -> Iterator[Commit]:
        """The commits that put `text` into a file, or took it out."""
        return self._log("--full-history", f"-S{text}", *starts, paths=[path])

    def _log(self, *options: str, paths: Iterable[str] = ()) -> Iterator[Commit]:
        pathspecs = [f":(literal){path}" for path in paths]
        running = self._git.log(
            _FORMAT, "--raw", "--no-abbrev", *_PLAIN, *options, "--", *pathspecs, as_process=True
        )
        yield from _commits(_fields(running.stdout))
        try:
            running.wait()
        except git.GitCommandError as error:
            raise GitError(f"git log failed: {error.stderr.strip()}") from None


def _fields(output: IO[bytes]) -> Iterator[str]:
    unfinished = b""
    for piece in iter(partial(output.read, 1 << 16), b""):
        finished, separator, unfinished = (unfinished + piece).rpartition(b"\0")
        if separator:
            yield from to_text(finished).split("\0")


def _commits(fields: Iterator[str]) -> Iterator[Commit]:
    commit = None
    for field in fields:
        field = field.lstrip("\n")
        if field.startswith(_HEADER):
            if commit:
                yield commit
            own, *parents = field[1:].split()
            author, time, message = next(fields), int(next(fields) or 0), next(fields)
            commit = Commit(
                id=own,
                parents=parents,
                author=author,
                time=time,
                message=message,
                changes=[],
                line_counts={},
            )
        elif commit and field.startswith(":"):
            commit.changes.append(read_change(field, fields))
        elif commit and field:
            added, removed, path = field.split("\t", 2)
            commit.line_counts[path] = int(added) + int(removed) if added != "-" else 0
    if commit:
        yield commit
