"""Finding the stale memories, and mending those whose files have only moved."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import SUBMODULE
from engram.git.plumbing import Git
from engram.jobs.stale.churn import Churn, Governed, churn, sample
from engram.jobs.stale.moves import moved_glob, rewrite
from engram.jobs.stale.timeline import Culprit, Timeline
from engram.memory.applied import Memory
from engram.memory.findings import Results
from engram.memory.scope import Files
from engram.memory.status import REJECTED

_FEWEST_NEW_LINES = 20
_SHALLOW = "this clone is shallow, so rewrites can go unseen; run `git fetch --unshallow`"


class Stale(Record):
    id: int
    title: str
    file_path: str
    reason: str
    lines_changed: int
    commits: list[Culprit]
    """Those that changed the most."""
    fixed: bool
    """Whether its globs have just been rewritten, and nothing else is amiss."""


def stale(repo: Repo, memories: Cache, *, fix: bool) -> Results[Stale]:
    scoped = {each.id: each for each in memories.read(Store.with_paths) if each.status != REJECTED}
    if not scoped:
        return Results()
    holders = memories.read(lambda store: {key: _holders(store, scoped[key]) for key in scoped})
    code = _Code(Git(repo), holders)
    churns = {each.id: each for each in code.churn(list(scoped.values()))}
    lost = code.lost_globs(list(scoped.values()), with_any_moved=fix)
    found = Results[Stale]()
    for memory in scoped.values():
        reasons, unfixed = [], 0
        for glob, moves in lost.get(memory.id, {}).items():
            new = moved_glob(glob.removeprefix("!"), moves, code.tracked) if fix else None
            new = new and "!" * glob.startswith("!") + new
            outcome, is_fixed = _follow(repo, holders[memory.id], glob, new) if new else ("", False)
            if not outcome and not glob.startswith("!"):
                hint = moves and f" ({min(moves)} was renamed to {moves[min(moves)]})"
                outcome = f"{glob} matches no tracked file{hint or ''}"
            if outcome:
                reasons.append(outcome)
                unfixed += not is_fixed
        change = churns.get(memory.id)
        if reason := "; ".join(reasons) or (change and _describe(change)):
            found.append(
                Stale(
                    id=memory.id,
                    title=memory.title,
                    file_path=memory.file_path,
                    reason=reason,
                    lines_changed=change.gone + change.new if change else 0,
                    commits=[],
                    fixed=bool(reasons) and not unfixed,
                )
            )
    culprits = code.timeline.culprits(
        {
            each.id: (code.since[each.id], churns[each.id].files)
            for each in found
            if each.id in churns
        }
    )
    for each in found:
        each.commits = culprits.get(each.id, [])
    found.sort(key=lambda each: -each.lines_changed)
    found.notice = _SHALLOW if code.git.is_shallow() else None
    return found


def _follow(repo: Repo, holders: list[Memory], glob: str, new: str) -> tuple[str, bool]:
    """What came of rewriting a glob, if anything, and whether that has fixed it."""
    try:
        edited = [each for each in holders if rewrite(repo, each, glob, new)]
    except EngramError as error:
        return f"{glob} has moved; {error}", False
    if not edited:
        return "", False
    others = ", ".join(each.file_path for each in edited if each.id != holders[0].id)
    return f"{glob} is now {new}" + (others and f", in {others}"), True


def _describe(change: Churn) -> str:
    if change.gone > change.then / 2:
        share = f"{change.gone / change.then:.0%} of their lines are gone"
        return f"its files were mostly rewritten since its last commit ({share})"
    if change.new > max(change.now / 2, _FEWEST_NEW_LINES):
        share = f"{change.new / change.now:.0%} of their lines are new"
        return f"its files were mostly written after its last commit ({share})"
    return ""


def _holders(store: Store, memory: Memory) -> list[Memory]:
    """It, and those that it has its paths from."""
    holders = [memory]
    for holder in holders:
        if "paths" in holder.inherited:
            known = {each.id for each in holders}
            holders += filter(None, map(store.get, set(holder.supersedes) - known))
    return holders


class _Code:
    """The tracked files, now and as each memory last saw them."""

    def __init__(self, git: Git, holders: dict[int, list[Memory]]) -> None:
        listed = {os.fsdecode(entry.path): entry for entry in git.tracked()}
        self.git, self.timeline, self.tracked = git, Timeline(git), Files.of(git.repo, listed)
        self._blobs = {path: entry.blob for path, entry in listed.items() if entry.is_regular}
        self._submodules = tuple(f"{p}/" for p, entry in listed.items() if entry.mode == SUBMODULE)
        edited = set(git.uncommitted(MEMORIES))  # As after `--fix`: their commit is yet to come.
        memory_files = {each.file_path for memories in holders.values() for each in memories}
        self.timeline.go_back(to=(memory_files & listed.keys()) - edited)
        self._gone = self._files_gone(listed)
        unmatched = (glob for memory, *_ in holders.values() for glob in self._unmatched(memory))
        if not all(self._gone.matching(glob.removeprefix("!")) for glob in unmatched):
            self.timeline.go_back()  # Its files may have moved before the memory's last commit.
            self._gone = self._files_gone(listed)
        age = {path: position for position, path in enumerate(self.timeline.last_commit)}
        self.since = {
            key: self.timeline.last_commit[min(files, key=age.__getitem__)]
            for key, memories in holders.items()
            if memories[0].file_path in age
            and edited.isdisjoint(each.file_path for each in memories)
            and (files := [each.file_path for each in memories if each.file_path in age])
        }
        """The last commit to each memory, or to one that it has its paths from."""

    def churn(self, memories: list[Memory]) -> Iterator[Churn]:
        @cache
        def files_of(*globs: str) -> list[str]:
            return sample(self.tracked.covered_by([*globs]) | self._gone.covered_by([*globs]))

        committed = (each for each in memories if each.id in self.since)
        governed = [
            Governed(each.id, self.since[each.id], files_of(*each.paths)) for each in committed
        ]
        return churn(self.git, governed, self._blobs)

    def lost_globs(
        self, memories: list[Memory], *, with_any_moved: bool
    ) -> dict[int, dict[str, dict[str, str]]]:
        """By memory and glob, where the files went.

        All its globs are lost if none matches; else those whose files went after its last commit.
        """
        unmatched = {memory.id: self._unmatched(memory) for memory in memories}
        former = {
            glob: self._gone.matching(glob.removeprefix("!"))
            for each in unmatched.values()
            for glob in each
        }
        # Files that left before the memory was written say nothing of where its code went.
        own = {
            (memory.id, glob): self.timeline.gone_since(self.since.get(memory.id), former[glob])
            for memory in memories
            for glob in unmatched[memory.id]
        }
        renames = self.timeline.renames(set[str]().union(*own.values()), self._blobs)
        moves = {key: {p: renames[p] for p in paths if p in renames} for key, paths in own.items()}
        places = [
            (memory.id, glob, commit, path)
            for memory in memories
            if (commit := self.since.get(memory.id))
            for glob in unmatched[memory.id]
            for path in sample(former[glob])
        ]
        blobs = (
            self.git.blobs_at([(commit, path) for _, _, commit, path in places]) if places else []
        )
        had_files = {
            (key, glob) for (key, glob, _, _), blob in zip(places, blobs, strict=True) if blob
        }
        lost = {}
        for memory in memories:
            is_all = all(glob in unmatched[memory.id] for glob in memory.paths if glob[0] != "!")
            lost[memory.id] = {
                glob: moves[memory.id, glob]
                for glob in unmatched[memory.id]
                if is_all
                or (memory.id, glob) in had_files
                or (with_any_moved and moves[memory.id, glob])
            }
        return lost

    def _files_gone(self, tracked: Iterable[str]) -> Files:
        return Files.of(self.git.repo, self.timeline.paths().difference(tracked))

    def _unmatched(self, memory: Memory) -> list[str]:
        globs = (glob for glob in memory.paths if not glob.startswith(self._submodules))
        return [glob for glob in globs if not self.tracked.matching(glob.removeprefix("!"))]
