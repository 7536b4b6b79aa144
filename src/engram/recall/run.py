"""Finding the memories that are relevant to some files or a task, and putting them in order.

A match is declared if the memory's `paths` cover the files. Otherwise it is inferred: `evidence`
collects signs of relevance, and `ranking` weighs them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from math import sqrt

from engram.base.record import Row
from engram.base.system import is_within, relative, slashed
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.globs import covers_everything
from engram.memory.names import titled_ids
from engram.memory.scope import Files
from engram.memory.status import REJECTED, RETIRED
from engram.memory.stored import Memory
from engram.recall import ranking
from engram.recall.commit_index import CommitIndex
from engram.recall.coverage import covering, without_memories
from engram.recall.evidence import RECENTLY_CITED, Evidence, Sign, read_from_disk
from engram.recall.moves import Moves
from engram.recall.work import Work

FILES_AT_A_TIME = 50
"""How many files are examined for evidence, or picked out of a text."""
_MOST_CANDIDATES = 40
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
    is_sure: bool
    """Whether the match is good enough to be offered to someone who has not asked."""


def declared(store: Store, files: Files) -> Iterator[Recalled]:
    """Yield the memories whose `paths` cover any of the files, the narrowest glob first."""
    for memory in covering(store, files):
        first_covered = min(files.covered_by(memory.paths), default=None)
        # A glob may cover no file yet but name one inside a given folder. The root's path is "".
        covered = first_covered or files.paths[0] or "this folder"
        yield Recalled(
            memory, f"its paths cover {covered}", is_declared=True, score=0, is_sure=True
        )


def recall(
    repo: Repo, store: Store, commits: CommitIndex, files: Files, work: Work
) -> Iterator[Recalled]:
    """Yield the memories that are relevant to some work, best first.

    First come the memories whose globs cover the files, then those whose globs covered them before
    the files were moved, then those suggested by citations, history or shared words, and last those
    that cover every file. `files` holds the work's paths, and the files in its folders.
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
        yield Recalled(memory, why, is_declared=True, score=0, is_sure=True)
    for found in inferred(repo, store, commits, work):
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
        if len(found) == FILES_AT_A_TIME:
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


def inferred(repo: Repo, store: Store, commits: CommitIndex, work: Work) -> Iterator[Recalled]:
    """Yield the memories that citations, history, names or words tie to the work, best first."""
    signs, question = weigh(repo, store, commits, work)
    for memory_id, score in ranking.rank(signs, question).items():
        if memory := store.get(memory_id):
            reason = ranking.reason(signs[memory_id])
            is_sure = ranking.is_sure(signs[memory_id], question)
            yield Recalled(memory, reason, is_declared=False, score=score, is_sure=is_sure)


def _sample_of(paths: list[str]) -> list[str]:
    """Return the paths that are not memory files, or an even sample of them if there are many."""
    paths = list(filter(None, without_memories(paths)))
    return paths[:: len(paths) // (FILES_AT_A_TIME + 1) + 1]


def weigh(
    repo: Repo,
    store: Store,
    commits: CommitIndex,
    work: Work,
    read_file: Callable[[str], bytes] | None = None,
) -> tuple[dict[int, dict[str, Sign]], ranking.Question]:
    """Return the signs of each memory in force that may bear on the work, and what is asked.

    The files are read from disk, unless `read_file` is given.
    """
    paths = list(map(storable, _sample_of(work.paths)))
    work = Work(paths, _shortened(work.task).strip(), storable(work.added))
    evidence = Evidence(store, commits, read_file or partial(read_from_disk, repo))
    evidence.gather(work)
    signs = _signs_in_force(store, evidence)
    if len(signs) > 1:
        recency = evidence.recency()
        for memory_id in recency.keys() & signs:
            signs[memory_id][RECENTLY_CITED] = Sign(sqrt(min(1, recency[memory_id])), "")
    if work.task:
        kind = ranking.FILES_AND_TASK if work.paths or work.added else ranking.TASK
    else:
        kind = ranking.CHANGE if work.added else ranking.FILES
    return signs, ranking.Question(kind, evidence.automated_share, evidence.is_automated_task)


def _signs_in_force(store: Store, evidence: Evidence) -> dict[int, dict[str, Sign]]:
    """Return the evidence of relevance for the best candidate memories, by memory id and by kind.

    The evidence for a superseded memory passes to the memories that replace it. Superseded,
    rejected and retired memories are dropped.
    """
    strongest = sorted(
        evidence.signs,
        key=lambda memory_id: ranking.strength(evidence.signs[memory_id]),
        reverse=True,
    )
    signs = {memory_id: evidence.signs[memory_id] for memory_id in strongest[:_MOST_CANDIDATES]}
    for older, row in store.tables.lineage_rows(list(signs)).items():
        if not row.superseded_by:
            continue
        for newer in store.latest_successors(older):
            newer_signs = signs.setdefault(newer, {})
            for kind, sign in signs[older].items():
                if kind not in newer_signs or newer_signs[kind].strength < sign.strength:
                    name = titled_ids([older], store.labels([older]), store.titles([older]))
                    why = f"it replaces {name}: {sign.reason}"
                    newer_signs[kind] = Sign(sign.strength, why)
    return {
        memory_id: signs[memory_id]
        for memory_id, row in store.tables.lineage_rows(signs).items()
        if not row.superseded_by and row.status not in (REJECTED, RETIRED)
    }
