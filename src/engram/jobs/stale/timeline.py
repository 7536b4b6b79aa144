"""How each file changed after each memory's last commit, from one walk through the history."""

from __future__ import annotations

from engram.base.record import Row
from engram.git.history import History
from engram.git.objects import Change
from engram.git.plumbing import Git

_STAGED = "staged"
_MAX_RENAMES_IN_A_ROW = 5


class _Edit(Row):
    commit: str
    old_blob: str
    known_to: int
    """A bit for each memory whose last commit already had this edit behind it."""


class Timeline:
    def __init__(self, git: Git, memory_paths: list[str]) -> None:
        self._git, self._history = git, History(git)
        self._changes: dict[str, list[_Edit]] = {}
        """By path, newest first."""
        self._bits: dict[str, int] = {}
        if git.find_commit("HEAD"):
            for change in git.staged_changes():
                self._changes[change.path] = [_Edit(_STAGED, change.old_blob, 0)]
            self._walk(set(memory_paths))

    def paths(self) -> list[str]:
        return list(self._changes)

    def has_commit(self, memory_path: str) -> bool:
        return memory_path in self._bits

    def blob_then(self, memory_path: str, path: str) -> str | None:
        """The file's blob as of the memory's last commit: empty if absent, None if unchanged."""
        bit = self._bits[memory_path]
        later = [
            blob for _, blob, known_to in self._changes.get(path, ()) if not known_to >> bit & 1
        ]
        if not later:
            return None
        return later[-1]

    def renames(self, gone: set[str], tracked: set[str]) -> dict[str, str]:
        """Where git sees each of the files that are gone, if it sees them anywhere."""
        moves: dict[str, str] = {}
        wanted = gone
        for _ in range(_MAX_RENAMES_IN_A_ROW):
            found = self._renames_in(
                {self._changes[p][0].commit for p in wanted if p in self._changes}
            )
            moves.update(step := {path: found[path] for path in wanted if path in found})
            if not (wanted := set(step.values()) - tracked - moves.keys()):
                break
        ends = {}
        for path in gone:
            end = path
            for _ in range(_MAX_RENAMES_IN_A_ROW):
                end = end if end in tracked else moves.get(end, end)
            if end in tracked:
                ends[path] = end
        return ends

    def _renames_in(self, commits: set[str]) -> dict[str, str]:
        changes: list[Change] = self._git.staged_changes(renames=True) if _STAGED in commits else []
        for commit in self._history.with_renames(commits - {_STAGED}):
            changes += commit.changes
        return {each.old_path: each.path for each in changes if each.old_path != each.path}

    def _walk(self, unseen: set[str]) -> None:
        """Children come before parents, so each commit hands its descendants' bits on."""
        inherited: dict[str, int] = {}
        for commit in self._history.walk("HEAD"):
            known_to = inherited.pop(commit.id, 0)
            for path in unseen.intersection(change.path for change in commit.changes):
                unseen.remove(path)
                known_to |= 1 << self._bits.setdefault(path, len(self._bits))
            for change in commit.changes:
                edit = _Edit(commit.id, change.old_blob, known_to)
                self._changes.setdefault(change.path, []).append(edit)
            for parent in commit.parents:
                inherited[parent] = inherited.get(parent, 0) | known_to
