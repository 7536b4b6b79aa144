"""The memories whose `paths` still name the place that a file has moved from."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from itertools import takewhile

from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.citing import ID
from engram.memory.globs import expand, is_literal
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.recall.commits import Commits, Move
from engram.recall.coverage import covering


def left_behind(
    repo: Repo, store: Store, commits: Commits, paths: Iterable[str], but_for: Container[int]
) -> Iterator[tuple[Memory, Move]]:
    """A move counts if it came after the memory's last commit, or if the glob's place is gone."""
    if not (moves := commits.moves_to(paths)):
        return
    former = Files.of(repo, {move.old for move in moves})
    for memory in (each for each in covering(store, former) if each.id not in but_for):
        written = commits.age_of_last_change(ID + format_id(memory.id)) or 0
        globs = [glob for alternatives in expand(memory.paths) for glob in alternatives]
        covered = former.covered_by(globs)
        dead = (glob for glob in globs if former.matching(glob) and _is_gone(repo, glob))
        vacated = covered & former.covered_by(list(dead))
        followed = (m for m in moves if m.old in (covered if m.age < written else vacated))
        if move := min(followed, default=None):
            yield memory, move


def _is_gone(repo: Repo, glob: str) -> bool:
    """By the part before any wildcard. Asking git would take longer than all the rest."""
    place = "/".join(takewhile(is_literal, glob.strip("/").split("/")))
    return not os.path.lexists(repo.native(place))
