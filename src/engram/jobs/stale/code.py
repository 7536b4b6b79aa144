"""What has become of the code that the memories govern."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import cache

from engram.git.layout import MEMORIES
from engram.git.objects import SUBMODULE
from engram.git.plumbing import Git
from engram.jobs.stale.churn import MOST_FILES_COMPARED, Churn, Governed, churn, sample
from engram.jobs.stale.timeline import Timeline
from engram.memory.applied import Memory
from engram.memory.globs import expand
from engram.memory.scope import Files
from engram.recall.commit_index import CommitIndex, Rename, with_commit_index
from engram.recall.moves import INDEX, Followed, Moves

# A glob must not be rewritten from half of a history, so `stale` all but waits for the whole.
_SECONDS_FOR_HISTORY = 3600


class Code:
    """The tracked files, now and as each memory last saw them."""

    def __init__(self, git: Git, holders: dict[int, list[Memory]]) -> None:
        listed = {os.fsdecode(entry.path): entry for entry in git.tracked()}
        self.git, self.timeline, self.tracked = git, Timeline(git), Files.of(git.repo, listed)
        self._blobs = {path: entry.blob for path, entry in listed.items() if entry.is_regular}
        self._submodules = tuple(f"{p}/" for p, entry in listed.items() if entry.mode == SUBMODULE)
        edited = set(git.uncommitted(MEMORIES))  # As after `--fix`: their commit is yet to come.
        memory_files = {each.file_path for memories in holders.values() for each in memories}
        self.timeline.go_back(to=(memory_files & listed.keys()) - edited)
        self._listed = listed
        self._gone = self._files_gone()
        self.since = {
            key: self.timeline.latest_commit([each.file_path for each in memories])
            for key, memories in holders.items()
            if memories[0].file_path in self.timeline.last_commit
            and edited.isdisjoint(each.file_path for each in memories)
        }
        """The last commit to each memory, or to one that it has its paths from."""

    def churn(self, memories: list[Memory]) -> Iterator[Churn]:
        """Measure how much of each committed memory's code has changed since its last commit."""
        committed = [each for each in memories if each.id in self.since]

        @cache
        def covered(*globs: str) -> tuple[set[str], set[str]]:
            return self.tracked.covered_by([*globs]), self._gone.covered_by([*globs])

        @cache
        def whole_sample(*globs: str) -> list[str]:
            return sample(set[str]().union(*covered(*globs)))

        def is_crowded(memory: Memory) -> bool:
            tracked, gone = covered(*memory.paths)
            return bool(gone) and len(tracked) + len(gone) >= MOST_FILES_COMPARED

        # Files that came and went since a memory's commit must not push its own out of the sample.
        crowded = {each.id for each in committed if is_crowded(each)}
        lost = self._lost_since({self.since[memory_id] for memory_id in crowded})
        governed = []
        for memory in committed:
            commit, (tracked, gone) = self.since[memory.id], covered(*memory.paths)
            if memory.id in crowded:
                files = sample(tracked | (gone & lost[commit]))
            else:
                files = whole_sample(*memory.paths)
            governed.append(Governed(memory.id, commit, files))
        return churn(self.git, governed, self._blobs, self.timeline.reformats)

    def lost_globs(self, memories: list[Memory]) -> dict[int, dict[str, Followed]]:
        """Return, by memory and glob, where the files of each lost glob went.

        All a memory's globs are lost if none matches. Else one is lost if its files went after the
        memory's last commit, or were moved to where the memory does not reach.
        """
        dead = [(memory, glob) for memory in memories for glob in self._unmatched(memory)]
        own = self._former_files(dead)
        lost: dict[int, dict[str, Followed]] = {}
        for (memory, glob), followed in zip(dead, self._follow(dead), strict=True):
            is_all = all((memory.id, each) in own for each in memory.paths if each[0] != "!")
            was_used = glob in memory.paths and (is_all or own[memory.id, glob])
            moves = followed.files
            if was_used or self._beyond(memory, moves) or (glob[0] == "!" and moves):
                lost.setdefault(memory.id, {})[glob] = followed
        return lost

    def moved_away(self, changed: list[tuple[Memory, list[str]]]) -> dict[int, dict[str, str]]:
        """Return, for each memory, those of its changed files that have moved out of its reach."""
        moves: dict[int, dict[str, str]] = {memory.id: {} for memory, _ in changed}
        with_losses = (memory for memory, files in changed if set(files) - self._listed.keys())
        globs = [
            (memory, glob) for memory in with_losses for glob in memory.paths if glob[0] != "!"
        ]
        for (memory, _), followed in zip(globs, self._follow(globs), strict=True):
            moves[memory.id].update(self._beyond(memory, followed.files))
        return moves

    def _follow(self, globs: list[tuple[Memory, str]]) -> list[Followed]:
        """Follow each glob through the committed and staged renames, to files that still exist."""
        if not globs or not self.git.find_commit("HEAD"):
            return [Followed({}, None) for _ in globs]
        changes = self.git.staged_changes(renames=True) if self.timeline.staged else []
        staged = [Rename(c.old_path, c.path, -1, INDEX) for c in changes if c.old_path != c.path]

        def follow_all(commits: CommitIndex) -> list[Followed]:
            moves = Moves(self.git.repo, commits, staged)
            return [moves.follow(memory, glob.removeprefix("!")) for memory, glob in globs]

        deadline = time.monotonic() + _SECONDS_FOR_HISTORY
        return [
            Followed({old: now for old, now in files.items() if now in self._blobs}, glob)
            for files, glob in with_commit_index(self.git.repo, follow_all, lambda: deadline)
        ]

    def _beyond(self, memory: Memory, moves: dict[str, str]) -> dict[str, str]:
        covered = self.tracked.covered_by(memory.paths) if moves else set()
        return {old: new for old, new in moves.items() if new not in covered}

    def _former_files(self, dead: list[tuple[Memory, str]]) -> dict[tuple[int, str], set[str]]:
        """Those that each glob had at its memory's last commit, or later."""
        lost = self._lost_since({self.since[each.id] for each, _ in dead if each.id in self.since})
        own: dict[tuple[int, str], set[str]] = {}
        for memory, glob in dead:
            own[memory.id, glob] = set()
            if commit := self.since.get(memory.id):
                gone = self._gone.matching(glob.removeprefix("!"))
                # One that went earlier by date may have done so on another branch.
                own[memory.id, glob] = self.timeline.gone_since(commit, gone) | (
                    gone & lost[commit]
                )
        return own

    def _lost_since(self, commits: set[str]) -> dict[str, set[str]]:
        """Return, for each commit, the files that it had and that may no longer be tracked."""
        deleted = self.git.deleted_since(sorted(commits))
        return {commit: deleted[commit] | self.timeline.staged for commit in commits}

    def _files_gone(self) -> Files:
        return Files.of(self.git.repo, self.timeline.paths().difference(self._listed))

    def _unmatched(self, memory: Memory) -> Iterator[str]:
        """Its globs that match nothing, and such alternatives in the braces of the others."""
        for glob, alternatives in zip(memory.paths, expand(memory.paths), strict=True):
            if glob.startswith(self._submodules):
                continue
            if not self.tracked.matching(glob.removeprefix("!")):
                yield glob
            elif glob[0] != "!":
                yield from (each for each in alternatives if not self.tracked.matching(each))
