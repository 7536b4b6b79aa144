"""Which decisions bear on this work?"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise

from engram.base.record import Row
from engram.base.system import is_within, relative, slashed
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.globs import covers_everything
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.memory.status import REJECTED, RETIRED
from engram.recall.commit_index import CommitIndex
from engram.recall.coverage import covering, without_memories
from engram.recall.evidence import Evidence, Sign
from engram.recall.judging import judge, reason, strength
from engram.recall.moves import Moves

_MOST_FILES = 50
_MOST_JUDGED = 20
_TASK_START, _TASK_END = 7000, 3000
_NOT_IN_A_PATH = str.maketrans(dict.fromkeys("\"'`;|&<>(),=@:\0", " "))


class Recalled(Row):
    memory: Memory
    reason: str
    is_declared: bool
    """True if its `paths` cover the files, and False if it is only inferred to bear on them."""
    score: float
    """The strength of the evidence for an inferred match."""


def declared(store: Store, files: Files) -> Iterator[Recalled]:
    """Yield the memories whose `paths` cover any of these files, the narrowest first."""
    for memory in covering(store, files):
        covered = (
            min(files.covered_by(memory.paths), default=None) or files.paths[0] or "this folder"
        )
        yield Recalled(memory, f"its paths cover {covered}", is_declared=True, score=0)


def recall(
    repo: Repo, store: Store, commits: CommitIndex, files: Files, paths: list[str], task: str
) -> Iterator[Recalled]:
    """Best first. `files` are `paths`, with the files in those that are folders."""
    everywhere, shown = [], set()
    for found in declared(store, files):
        shown.add(found.memory.id)
        if covers_everything(found.memory.paths):  # It says nothing about this work in particular.
            everywhere.append(found)
        else:
            yield found
    for memory, _, why in Moves(repo, commits).matches(store, files, but_for=shown):
        shown.add(memory.id)
        yield Recalled(memory, why, is_declared=True, score=0)
    yield from (
        each for each in _inferred(repo, store, commits, paths, task) if each.memory.id not in shown
    )
    yield from everywhere


def files_named_in(repo: Repo, folder: str, text: str) -> list[str]:
    """From the root, the files that a task or a shell command names, from `folder` or the root."""
    found: dict[str, None] = {}
    words = shortened(text).translate(_NOT_IN_A_PATH).split()
    entered = [os.path.join(folder, place) for verb, place in pairwise(words) if verb == "cd"]
    for word in dict.fromkeys(words):
        if len(found) == _MOST_FILES:
            break
        may_be_a_path = "." in word or "/" in slashed(word) or word[0].isupper()
        for start in dict.fromkeys((*entered[:3], folder, repo.root)) if may_be_a_path else ():
            path = os.path.normpath(os.path.join(start, word.rstrip(".?!")))
            if is_within(path, repo.root) and os.path.isfile(path):
                found[relative(path, repo.root)] = None
                break
    return list(found)


def shortened(task: str) -> str:
    """What is asked stands at the start or at the end, around any pasted log."""
    is_long = len(task) > _TASK_START + _TASK_END
    return storable(f"{task[: _TASK_START - 1]}\n{task[-_TASK_END:]}" if is_long else task)


def gather(repo: Repo, store: Store, commits: CommitIndex, paths: list[str], task: str) -> Evidence:
    evidence = Evidence(repo, store, commits)
    if paths:
        evidence.gather_for_files(paths)
        evidence.gather_for_path_words(paths)
    if task:
        evidence.gather_for_task(task)
    return evidence


def _inferred(
    repo: Repo, store: Store, commits: CommitIndex, paths: list[str], task: str
) -> Iterator[Recalled]:
    paths = list(map(storable, filter(None, without_memories(paths))))
    paths, task = paths[:: len(paths) // (_MOST_FILES + 1) + 1], shortened(task).strip()
    evidence = gather(repo, store, commits, paths, task)
    signs = in_force(store, evidence)
    for memory_id, score in judge(evidence, signs, has_both=bool(paths and task)).items():
        if memory := store.get(memory_id):
            yield Recalled(memory, reason(signs[memory_id]), is_declared=False, score=score)


def in_force(store: Store, evidence: Evidence) -> dict[int, dict[str, Sign]]:
    """What points at a superseded memory points at the one in its place."""
    strongest = sorted(
        evidence.signs, key=lambda each: strength(evidence.signs[each]), reverse=True
    )
    signs = {each: evidence.signs[each] for each in strongest[:_MOST_JUDGED]}
    for older, row in store.tables.lineage_rows(list(signs)).items():
        for newer in store.current(older) if row.superseded_by else ():
            own = signs.setdefault(newer, {})
            for kind, sign in signs[older].items():
                if kind not in own or own[kind].strength < sign.strength:
                    own[kind] = Sign(
                        sign.strength, f"it replaces {format_id(older)}: {sign.reason}"
                    )
    lineage_rows = store.tables.lineage_rows(signs).items()
    return {
        each: signs[each]
        for each, own in lineage_rows
        if not own.superseded_by and own.status not in (REJECTED, RETIRED)
    }
