"""Reading what `stale` needs from git's history.

Each question takes one walk, which keeps only a little for each file.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Record
from engram.git.history import History
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.memory.content import read_text
from engram.memory.secrets import mask_secrets

_MOST_CULPRITS = 3
_MOST_PATHSPECS = 300


class Culprit(Record):
    """A commit that changed a memory's files, and how many of their lines it changed."""

    commit: str
    subject: str
    lines: int


class Timeline:
    """The history of HEAD, read from the newest commit and only as far back as is needed."""

    def __init__(self, git: Git) -> None:
        self._git, self._history = git, History(git)
        self.last_commit: dict[str, str] = {}
        """For every path met so far, the last commit that changed it."""
        self._ages: dict[str, int] = {}
        """Each commit's position in the walk, where HEAD is 0 and older commits are higher."""
        self._unread: Iterator[Commit] = iter(())
        self._frontier: set[str] = set()
        """The parents of the commits read so far that have not been read themselves."""
        self.staged: set[str] = set()
        """The paths at which the index differs from HEAD."""
        self.reformats: dict[str, list[str]] = {}
        """By path, its blobs before and after each formatter's commit, oldest first."""
        self._formatter_commits = _ignored_by_blame(git)
        if git.find_commit("HEAD"):
            self.staged = {change.path for change in git.staged_changes()}
            self._unread = self._history.walk("HEAD")

    def go_back(self, to: set[str]) -> None:
        """Read further back in git's history, and note the last commit to each path that is met.

        Reading stops once the last commit to every path in `to` is known.
        """
        unseen = to - self.last_commit.keys()
        for commit in self._unread:
            self._ages[commit.id] = len(self._ages)
            for change in commit.changes:
                self.last_commit.setdefault(change.path, commit.id)
                unseen.discard(change.path)
                if commit.id in self._formatter_commits and change.old_blob and change.new_blob:
                    later = self.reformats.get(change.path, [])
                    self.reformats[change.path] = [change.old_blob, change.new_blob, *later]
            self._frontier = self._frontier - {commit.id} | {*commit.parents}
            # Until all branches meet in one commit, a merge may have brought in an older change.
            if not unseen and len(self._frontier) < 2:
                return

    def paths(self) -> set[str]:
        """Return every path that the commits read so far, or the staged changes, touch.

        Staged paths are included because a file whose deletion is only staged may have its last
        commit further back than has been read.
        """
        return self.last_commit.keys() | self.staged

    def latest_commit(self, paths: list[str]) -> str:
        """Return the newest commit, among those read so far, that changed any of these paths."""
        commits = (self.last_commit[path] for path in paths if path in self.last_commit)
        return min(commits, key=self._ages.__getitem__)

    def gone_since(self, commit: str, gone: set[str]) -> set[str]:
        """Return the paths in `gone` that were deleted after `commit`, going by commit date."""
        age = self._ages[commit]
        return {p for p in gone if p in self.staged or self._ages[self.last_commit[p]] < age}

    def culprits(self, changed: dict[int, tuple[str, list[str]]]) -> dict[int, list[Culprit]]:
        """Return, by memory id, the commits that changed the most lines in the code it applies to.

        `changed` gives each memory's last commit and the code files that have changed since.
        Commits after that one count, except those that only reformat. Older ones, which a merge may
        have brought in, count only if no later one explains the change.
        """
        if not changed:
            return {}
        waiting: dict[str, list[int]] = {}
        for key, (commit_id, _) in changed.items():
            waiting.setdefault(commit_id, []).append(key)
        paths = {path for _, files in changed.values() for path in files}
        largest: dict[str, list[Culprit]] = {path: [] for path in paths}
        found: dict[int, list[Culprit]] = {}
        # These keys had no culprit yet when the walk reached their commit. Their change came by a
        # merge, from a commit that is older by date.
        late: list[int] = []
        for commit in self._history.with_line_counts(_pathspecs(paths)):
            passed = waiting.pop(commit.id, [])
            found.update(
                (key, _largest_commits([largest[p] for p in changed[key][1]])) for key in passed
            )
            edits = {}
            if commit.id not in self._formatter_commits:
                for path in paths.intersection(commit.line_counts):
                    subject, lines = mask_secrets(commit.subject)[0], commit.line_counts[path]
                    edits[path] = [Culprit(commit=commit.id, subject=subject, lines=lines)]
                    largest[path] = _largest_commits([largest[path], edits[path]])
            if edits:
                found.update(
                    (key, _largest_commits([edits.get(p, []) for p in changed[key][1]]))
                    for key in late
                )
            if passed or edits:
                committed = (key for key in passed if not self.staged.issuperset(changed[key][1]))
                late = [key for key in (*late, *committed) if not found[key]]
            if not waiting and not late:
                break
        return found


def _ignored_by_blame(git: Git) -> set[str]:
    """Return the commits that the team has told `git blame` to ignore as only reformatting."""
    ids = set()
    for name in {".git-blame-ignore-revs", git.config("blame.ignoreRevsFile") or ""}:
        with suppress(OSError, EngramError):
            path = refuse_symlinks(git.repo.root, name.removeprefix(":(optional)"))
            lines = read_text(path).split("\n")
            ids |= {line.partition("#")[0].strip().lower() for line in lines}
    return ids


def _largest_commits(by_file: list[list[Culprit]]) -> list[Culprit]:
    """Add up each commit's changed lines over several files, and return the few largest commits."""
    lines, subjects = Counter[str](), {}
    for edit in (edit for edits in by_file for edit in edits):
        lines[edit.commit] += edit.lines
        subjects[edit.commit] = edit.subject
    most = lines.most_common(_MOST_CULPRITS)
    return [Culprit(commit=commit, subject=subjects[commit], lines=count) for commit, count in most]


def _pathspecs(paths: set[str]) -> set[str]:
    """Return the paths to give git, replaced by their parent folders if there are too many.

    Many pathspecs are slow, since git tries each one on each file.
    """
    while len(paths) > _MOST_PATHSPECS:
        paths = {path.rpartition("/")[0] or "." for path in paths}
    return paths
