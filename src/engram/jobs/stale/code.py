"""Finding out what has become of the files that the memories govern."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import cache

from engram.git.objects import SUBMODULE
from engram.git.plumbing import Git, literally
from engram.jobs.stale.churn import MOST_FILES_COMPARED, Churn, Governed, churn, sample
from engram.jobs.stale.timeline import Timeline
from engram.memory.globs import expand
from engram.memory.scope import Files
from engram.memory.stored import Memory
from engram.recall.commit_index import CommitIndex, Rename, with_commit_index
from engram.recall.moves import STAGED, Followed, Moves

# A glob must not be rewritten from half of a history, so `stale` waits this long for all of it.
_SECONDS_FOR_HISTORY = 3600


class Code:
    """The tracked files, as they are now and as they were at each memory's last commit."""

    def __init__(self, git: Git, path_owners: dict[int, list[Memory]]) -> None:
        """Prepare to tell what has become of the code that some memories govern.

        This lists the tracked files, and reads the history back to each memory's last commit.
        `path_owners` maps each id to a list: the memory, then any whose `paths` it inherits.
        """
        listed = {os.fsdecode(entry.path): entry for entry in git.tracked()}
        self.git, self.timeline, self.tracked = git, Timeline(git), Files.of(git.repo, listed)
        self._blobs = {path: entry.blob for path, entry in listed.items() if entry.is_regular}
        self._submodules = tuple(f"{p}/" for p, entry in listed.items() if entry.mode == SUBMODULE)
        # A memory with uncommitted edits, as after `--fix`, has its last commit yet to come.
        memory_files = {each.file_path for memories in path_owners.values() for each in memories}
        edited = set(git.uncommitted(*literally({path.partition("/")[0] for path in memory_files})))
        self.timeline.go_back(to=(memory_files & listed.keys()) - edited)
        self._listed = listed
        self.notice: str | None = None
        """A warning for the user if some of the history could not be searched for moves."""
        self._gone = self._files_gone()
        self.since = {
            key: self.timeline.latest_commit([each.file_path for each in memories])
            for key, memories in path_owners.items()
            if memories[0].file_path in self.timeline.last_commit
            and edited.isdisjoint(each.file_path for each in memories)
        }
        """By id, the last commit that changed a memory or one that it inherits its paths from."""

    def churn(self, memories: list[Memory]) -> Iterator[Churn]:
        """Measure how much of each committed memory's code has changed since its last commit."""
        committed = [each for each in memories if each.id in self.since]

        @cache
        def covered(*globs: str) -> tuple[set[str], set[str]]:
            """Return the tracked files and the deleted files that a memory's globs cover."""
            return self.tracked.covered_by([*globs]), self._gone.covered_by([*globs])

        @cache
        def whole_sample(*globs: str) -> list[str]:
            return sample(set[str]().union(*covered(*globs)))

        def is_crowded(memory: Memory) -> bool:
            """Tell whether a memory covers deleted files, and too many files to compare all."""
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
        """Return, by memory id and glob, where the files of each lost glob went.

        A lost glob is one that matches no file and is worth reporting. If none of a memory's globs
        matches, all are lost. Otherwise a glob is lost if its files went after the memory's last
        commit, or were moved out of the memory's scope. A `!` glob is also lost whenever its files
        moved.
        """
        unmatched = [(memory, glob) for memory in memories for glob in self._unmatched(memory)]
        former = self._former_files(unmatched)
        lost: dict[int, dict[str, Followed]] = {}
        for (memory, glob), followed in zip(unmatched, self._follow(unmatched), strict=True):
            all_unmatched = all(
                (memory.id, other) in former for other in memory.paths if other[0] != "!"
            )
            was_used = glob in memory.paths and (all_unmatched or former[memory.id, glob])
            moves = followed.files
            if was_used or self._out_of_scope(memory, moves) or (glob[0] == "!" and moves):
                lost.setdefault(memory.id, {})[glob] = followed
        return lost

    def moved_away(self, changed: list[tuple[Memory, list[str]]]) -> dict[int, dict[str, str]]:
        """Return, by memory id, the old and new paths of files that moved out of its scope.

        `changed` pairs each memory with its files that have changed.
        """
        moves: dict[int, dict[str, str]] = {memory.id: {} for memory, _ in changed}
        with_losses = (memory for memory, files in changed if set(files) - self._listed.keys())
        globs = [
            (memory, glob) for memory in with_losses for glob in memory.paths if glob[0] != "!"
        ]
        for (memory, _), followed in zip(globs, self._follow(globs), strict=True):
            moves[memory.id].update(self._out_of_scope(memory, followed.files))
        return moves

    def _follow(self, globs: list[tuple[Memory, str]]) -> list[Followed]:
        """Return where each glob's files have moved, through committed and staged renames.

        Files that no longer exist are left out.
        """
        if not globs or not self.git.find_commit("HEAD"):
            return [Followed({}, None) for _ in globs]
        changes = self.git.staged_changes(renames=True) if self.timeline.staged else []
        staged = [Rename(c.old_path, c.path, -1, STAGED) for c in changes if c.old_path != c.path]

        def follow_all(commits: CommitIndex) -> list[Followed]:
            self.notice = commits.notice
            moves = Moves(self.git.repo, commits, staged)
            return [moves.follow(memory, glob.removeprefix("!")) for memory, glob in globs]

        deadline = time.monotonic() + _SECONDS_FOR_HISTORY
        return [
            Followed({old: now for old, now in files.items() if now in self._blobs}, glob)
            for files, glob in with_commit_index(self.git.repo, follow_all, lambda: deadline)
        ]

    def _out_of_scope(self, memory: Memory, moves: dict[str, str]) -> dict[str, str]:
        """Return the moves, from old path to new, that end outside a memory's `paths`."""
        covered = self.tracked.covered_by(memory.paths) if moves else set()
        return {old: new for old, new in moves.items() if new not in covered}

    def _former_files(self, unmatched: list[tuple[Memory, str]]) -> dict[tuple[int, str], set[str]]:
        """Return the files that each unmatched glob had at its memory's last commit or later.

        The result is keyed by memory id and glob.
        """
        lost = self._lost_since(
            {self.since[each.id] for each, _ in unmatched if each.id in self.since}
        )
        former: dict[tuple[int, str], set[str]] = {}
        for memory, glob in unmatched:
            former[memory.id, glob] = set()
            if commit := self.since.get(memory.id):
                gone = self._gone.matching(glob.removeprefix("!"))
                # A file with an earlier deletion date may have been deleted on another branch.
                former[memory.id, glob] = self.timeline.gone_since(commit, gone) | (
                    gone & lost[commit]
                )
        return former

    def _lost_since(self, commits: set[str]) -> dict[str, set[str]]:
        """Return, for each commit, the files that it had and that may no longer be tracked."""
        deleted = self.git.deleted_since(sorted(commits))
        return {commit: deleted[commit] | self.timeline.staged for commit in commits}

    def _files_gone(self) -> Files:
        """Return the files that appear in the history read so far but are no longer tracked."""
        return Files.of(self.git.repo, self.timeline.paths().difference(self._listed))

    def _unmatched(self, memory: Memory) -> Iterator[str]:
        """Yield each of a memory's globs that matches no tracked file.

        Of a glob that does match, each `{a,b}` alternative that matches nothing is yielded. Globs
        inside submodules are skipped.
        """
        for glob, alternatives in zip(memory.paths, expand(memory.paths), strict=True):
            if glob.startswith(self._submodules):
                continue
            if not self.tracked.matching(glob.removeprefix("!")):
                yield glob
            elif glob[0] != "!":
                yield from (each for each in alternatives if not self.tracked.matching(each))
