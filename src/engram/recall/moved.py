"""The memories whose `paths` still name the place that a file has moved from."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from engram.base.record import Row
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.citing import ID
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.recall.commits import Commits
from engram.recall.coverage import covering


class _Move(Row):
    to: str
    age: int


def left_behind(
    repo: Repo, store: Store, commits: Commits, paths: list[str], but_for: Collection[int]
) -> Iterator[tuple[Memory, str]]:
    """Each with its reason. A file that leaves a glob which still matches has left its rules."""
    moves = {
        old: _Move(path, age) for path in paths for old, age in commits.former_names(path).items()
    }
    if not moves:
        return
    former = Files.of(repo, moves)
    if not (memories := [each for each in covering(store, former) if each.id not in but_for]):
        return
    from engram.git.plumbing import Git

    entries = Git(repo, offline=True).tracked()
    tracked = Files.of(repo, (os.fsdecode(entry.path) for entry in entries))
    for memory in memories:
        lost = [glob for glob in memory.paths if glob[0] == "!" or not tracked.matching(glob)]
        written = commits.age_of_last_change(ID + format_id(memory.id))
        if olds := [old for old in former.covered_by(lost) if moves[old].age <= written]:
            yield memory, f"its paths cover {min(olds)}, which is now {moves[min(olds)].to}"
