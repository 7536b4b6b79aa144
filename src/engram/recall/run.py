"""Finding the memories that are relevant to some files or a task, and putting them in order.

A match is declared if the memory's `paths` cover the files. Otherwise it is inferred: `evidence`
collects signs of relevance, and `ranking` weighs them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise

from engram.base.record import Row
from engram.base.system import is_within, relative, slashed
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.globs import covers_everything
from engram.memory.names import shown_ids
from engram.memory.scope import Files
from engram.memory.status import REJECTED, RETIRED
from engram.memory.stored import Memory
from engram.recall.commit_index import CommitIndex
from engram.recall.coverage import covering, without_memories
from engram.recall.evidence import Evidence, Sign
from engram.recall.moves import Moves
from engram.recall.ranking import rank, reason, strength

_MOST_FILES = 50
"""How many files are examined for evidence, or picked out of a text."""
_MOST_CANDIDATES = 20
"""How many of the memories with the strongest evidence go on to be ranked."""
# Of a long task, only this many characters from its start and from its end are used.
_TASK_START, _TASK_END = 7000, 3000
_MOST_CD_FOLDERS = 3
"""How many of a command's `cd` targets are tried as the folder that a path is relative to."""
_SEPARATORS_TO_SPACES = str.maketrans(dict.fromkeys("\"'`;|&<>(),=@:\0", " "))
"""Replaces the quotes and punctuation that surround a path in prose or in a shell command."""


class Recalled(Row):
    """A memory that recall found, with the reason why it is relevant."""

    memory: Memory
    reason: str
    is_declared: bool
    """True if the memory's `paths` cover the files, and False if its relevance is inferred."""
    score: float
    """The strength of the evidence for an inferred match. It is 0 for a declared one."""


def declared(store: Store, files: Files) -> Iterator[Recalled]:
    """Yield the memories whose `paths` cover any of the files, the narrowest glob first."""
    for memory in covering(store, files):
        first_covered = min(files.covered_by(memory.paths), default=None)
        # A glob may cover no file yet but name one inside a given folder. The root's path is "".
        covered = first_covered or files.paths[0] or "this folder"
        yield Recalled(memory, f"its paths cover {covered}", is_declared=True, score=0)


def recall(
    repo: Repo, store: Store, commits: CommitIndex, files: Files, paths: list[str], task: str
) -> Iterator[Recalled]:
    """Yield the memories that are relevant to some files and a task, best first.

    First come the memories whose globs cover the files, then those whose globs covered them before
    the files were moved, then those suggested by citations, history or shared words, and last those
    that cover every file. `paths` are the paths that were asked about, and `files` also holds the
    files inside any that are folders.
    """
    everywhere, shown = [], set()
    for found in declared(store, files):
        shown.add(found.memory.id)
        if covers_everything(found.memory.paths):  # It says nothing about this work in particular.
            everywhere.append(found)
        else:
            yield found
    for memory, _, why in Moves(repo, commits).matches(store, files, excluding=shown):
        shown.add(memory.id)
        yield Recalled(memory, why, is_declared=True, score=0)
    for found in _inferred(repo, store, commits, paths, task):
        if found.memory.id not in shown:
            yield found
    yield from everywhere


def files_named_in(repo: Repo, folder: str, text: str) -> list[str]:
    """Return the existing files that a task or a shell command names, as paths from the root.

    A relative name is looked for in the folders that the text enters with `cd`, then in `folder`,
    and then in the root.
    """
    found: dict[str, None] = {}
    words = _shortened(text).translate(_SEPARATORS_TO_SPACES).split()
    entered = [os.path.join(folder, place) for verb, place in pairwise(words) if verb == "cd"]
    base_folders = dict.fromkeys((*entered[:_MOST_CD_FOLDERS], folder, repo.root))
    for word in dict.fromkeys(words):
        if len(found) == _MOST_FILES:
            break
        # A capital letter lets in names such as Makefile.
        may_be_a_path = "." in word or "/" in slashed(word) or word[0].isupper()
        if not may_be_a_path:
            continue
        for base in base_folders:
            path = os.path.normpath(os.path.join(base, word.rstrip(".?!")))
            if is_within(path, repo.root) and os.path.isfile(path):
                found[relative(path, repo.root)] = None
                break
    return list(found)


def _shortened(task: str) -> str:
    """Return a task's text made safe for SQLite, with its middle cut out if it is very long.

    The request itself is at the start or at the end, around any pasted log.
    """
    is_long = len(task) > _TASK_START + _TASK_END
    return storable(f"{task[: _TASK_START - 1]}\n{task[-_TASK_END:]}" if is_long else task)


def _gather(
    repo: Repo, store: Store, commits: CommitIndex, paths: list[str], task: str
) -> Evidence:
    """Collect all the evidence about which memories are relevant to the paths and the task."""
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
    """Yield the memories that citations, history or shared words tie to the work, best first."""
    paths = list(map(storable, filter(None, without_memories(paths))))
    step = len(paths) // (_MOST_FILES + 1) + 1  # Too many files are sampled at even intervals.
    paths, task = paths[::step], _shortened(task).strip()
    evidence = _gather(repo, store, commits, paths, task)
    signs = _signs_in_force(store, evidence)
    for memory_id, score in rank(evidence, signs, has_files_and_task=bool(paths and task)).items():
        if memory := store.get(memory_id):
            yield Recalled(memory, reason(signs[memory_id]), is_declared=False, score=score)


def _signs_in_force(store: Store, evidence: Evidence) -> dict[int, dict[str, Sign]]:
    """Return the evidence of relevance for the best candidate memories, by memory id and by kind.

    The evidence for a superseded memory passes to the memories that replace it. Superseded,
    rejected and retired memories are dropped.
    """
    strongest = sorted(
        evidence.signs, key=lambda memory_id: strength(evidence.signs[memory_id]), reverse=True
    )
    signs = {memory_id: evidence.signs[memory_id] for memory_id in strongest[:_MOST_CANDIDATES]}
    for older, row in store.tables.lineage_rows(list(signs)).items():
        if not row.superseded_by:
            continue
        for newer in store.latest_successors(older):
            newer_signs = signs.setdefault(newer, {})
            for kind, sign in signs[older].items():
                if kind not in newer_signs or newer_signs[kind].strength < sign.strength:
                    why = f"it replaces {shown_ids([older], store.labels([older]))}: {sign.reason}"
                    newer_signs[kind] = Sign(sign.strength, why)
    return {
        memory_id: signs[memory_id]
        for memory_id, row in store.tables.lineage_rows(signs).items()
        if not row.superseded_by and row.status not in (REJECTED, RETIRED)
    }
