"""The memories whose `paths` still name the place that a file has moved from."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.scope import Files
from engram.recall.commits import Commits
from engram.recall.coverage import covering


def left_behind(
    repo: Repo, store: Store, commits: Commits, paths: list[str], but_for: Collection[int]
) -> Iterator[tuple[Memory, str]]:
    """Each with its reason. A file that leaves a glob which still matches has left its rules."""
    names_now = {old: path for path in paths for old in commits.former_names(path) - {path}}
    if not names_now:
        return
    former = Files.of(repo, names_now)
    if not (memories := [each for each in covering(store, former) if each.id not in but_for]):
        return
    from engram.git.plumbing import Git

    entries = Git(repo, offline=True).tracked()
    tracked = Files.of(repo, (os.fsdecode(entry.path) for entry in entries))
    for memory in memories:
        lost = [glob for glob in memory.paths if glob[0] == "!" or not tracked.matching(glob)]
        if old := min(former.covered_by(lost), default=None):
            yield memory, f"its paths cover {old}, which is now {names_now[old]}"
