"""What `stale` needs from history, each from one walk that keeps no more than a line a file."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Record
from engram.git.history import History
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.memory.content import decode, read_regular_file
from engram.memory.secrets import mask_secrets

_MOST_CULPRITS = 3
_MOST_PATHSPECS = 300


class Culprit(Record):
    commit: str
    subject: str
    lines: int


class Timeline:
    def __init__(self, git: Git) -> None:
        self._git, self._history = git, History(git)
        self.last_commit: dict[str, str] = {}
        """For every path met so far, the last commit that changed it."""
        self._ages: dict[str, int] = {}
        self._unread: Iterator[Commit] = iter(())
        self._next: set[str] = set()
        self.staged: set[str] = set()
        """The paths at which the index differs from HEAD."""
        self.reformats: dict[str, list[str]] = {}
        """By path, its blobs before and after each formatter's commit, oldest first."""
        self._formatter_commits = _ignored_by_blame(git)
        if git.find_commit("HEAD"):
            self.staged = {change.path for change in git.staged_changes()}
            self._unread = self._history.walk("HEAD")

    def go_back(self, to: set[str]) -> None:
        """Read all the commits that came after the last commits to these paths."""
        unseen = to - self.last_commit.keys()
        for commit in self._unread:
            self._ages[commit.id] = len(self._ages)
            for change in commit.changes:
                self.last_commit.setdefault(change.path, commit.id)
                unseen.discard(change.path)
                if commit.id in self._formatter_commits and change.old_blob and change.new_blob:
                    later = self.reformats.get(change.path, [])
                    self.reformats[change.path] = [change.old_blob, change.new_blob, *later]
            self._next = self._next - {commit.id} | {*commit.parents}
            # Until the lines meet in one commit, a merge may have brought an older change.
            if not unseen and len(self._next) < 2:
                return

    def paths(self) -> set[str]:
        """Those met so far. A file that only the index has lost may have its commit far back."""
        return self.last_commit.keys() | self.staged

    def latest_commit(self, paths: list[str]) -> str:
        """To any of those that have been met."""
        commits = (self.last_commit[path] for path in paths if path in self.last_commit)
        return min(commits, key=self._ages.__getitem__)

    def gone_since(self, commit: str, gone: set[str]) -> set[str]:
        """Those that went after that commit, by date."""
        age = self._ages[commit]
        return {p for p in gone if p in self.staged or self._ages[self.last_commit[p]] < age}

    def culprits(self, changed: dict[int, tuple[str, list[str]]]) -> dict[int, list[Culprit]]:
        """For each key, the commits after the given one that did most to the given files."""
        waiting: dict[str, list[int]] = {}
        for key, (commit_id, _) in changed.items():
            waiting.setdefault(commit_id, []).append(key)
        paths = {path for _, files in changed.values() for path in files}
        largest: dict[str, list[Culprit]] = {path: [] for path in paths}
        found: dict[int, list[Culprit]] = {}
        late: list[int] = []  # The change came by a merge, from a commit that is older by date.
        for commit in self._history.with_line_counts(_pathspecs(paths)) if changed else ():
            passed = waiting.pop(commit.id, [])
            found.update((key, _top([largest[p] for p in changed[key][1]])) for key in passed)
            edits = {}
            is_reformat = commit.id in self._formatter_commits
            for path in () if is_reformat else paths.intersection(commit.line_counts):
                subject, lines = mask_secrets(commit.subject)[0], commit.line_counts[path]
                edits[path] = [Culprit(commit=commit.id, subject=subject, lines=lines)]
                largest[path] = _top([largest[path], edits[path]])
            if edits:
                found.update(
                    (key, _top([edits.get(p, []) for p in changed[key][1]])) for key in late
                )
            if passed or edits:
                committed = (key for key in passed if not self.staged.issuperset(changed[key][1]))
                late = [key for key in (*late, *committed) if not found[key]]
            if not waiting and not late:
                break
        return found


def _ignored_by_blame(git: Git) -> set[str]:
    """Return the commits that the team has listed as only reformatting the code."""
    ids = set()
    for name in {".git-blame-ignore-revs", git.config("blame.ignoreRevsFile") or ""}:
        with suppress(OSError, EngramError):
            path = refuse_symlinks(git.repo.root, name.removeprefix(":(optional)"))
            lines = decode(read_regular_file(path, os.lstat(path))).split("\n")
            ids |= {line.partition("#")[0].strip().lower() for line in lines}
    return ids


def _top(by_file: list[list[Culprit]]) -> list[Culprit]:
    lines, subjects = Counter[str](), {}
    for edit in (edit for edits in by_file for edit in edits):
        lines[edit.commit] += edit.lines
        subjects[edit.commit] = edit.subject
    most = lines.most_common(_MOST_CULPRITS)
    return [Culprit(commit=commit, subject=subjects[commit], lines=count) for commit, count in most]


def _pathspecs(paths: set[str]) -> set[str]:
    """Their folders where they are many, since git tries each pathspec on each file."""
    while len(paths) > _MOST_PATHSPECS:
        paths = {path.rpartition("/")[0] or "." for path in paths}
    return paths
