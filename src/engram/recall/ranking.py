"""Weighing the evidence for each memory, to rank the memories or to decide to show none.

`tests/benchmarks/fit_recall.py` fits the table below on real histories, so run it before changing a
number. docs/maintainers/evaluation.md says how.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp, sqrt

from engram.base.record import Row
from engram.recall import evidence
from engram.recall.evidence import Sign

Signs = Mapping[str, Sign]
"""The evidence for one memory, by kind."""

# These are the kinds of question. Each has its own bar, since more kinds of sign add up to more.
FILES, CHANGE, TASK, FILES_AND_TASK = "files", "change", "task", "files and task"


class Table(Row):
    """The fitted numbers by which signs become scores."""

    weights: dict[str, float]
    """What each kind of sign counts for. A memory's strength is the weighted sum of its signs."""
    tie_breaks: dict[str, float]
    """The weights of the signs that only order the memories which have other evidence."""
    bars: dict[str, float]
    """For each kind of question, the strength that the best memory needs for any to be shown."""
    penalties: dict[str, float]
    """For each kind of question, how fast strength falls as the files' history is automated."""


FITTED = Table(
    weights={
        evidence.CITED_IN_FILE: 3.07,
        evidence.FOLDER_HISTORY: 10.32,
        evidence.SUBJECT_HISTORY: 6.28,
        evidence.NAMES_IN_CHANGE: 4.85,
        evidence.NAMES_IN_FILES: 0.63,
        evidence.NAMES_IN_TASK: 3.79,
        evidence.CHANGE_WORDS: 1.4,
        evidence.PATH_WORDS: 0.65,
        evidence.PATH_TITLE: 2.66,
        evidence.TASK_WORDS: 1.71,
        evidence.TASK_TITLE: 1.43,
    },
    tie_breaks={evidence.TASK_RANK: 0.64, evidence.RECENTLY_CITED: 1.06},
    bars={FILES: 2.43, CHANGE: 2.79, TASK: 1.33, FILES_AND_TASK: 3.32},
    penalties={FILES: 2.36, CHANGE: 2.5, TASK: 0, FILES_AND_TASK: 1.21},
)

_SURE = (
    {evidence.NAMES_IN_FILES: 0.4, evidence.CITED_IN_FILE: 0.25},
    {evidence.NAMES_IN_FILES: 0.75},
    {evidence.NAMES_IN_CHANGE: 0.4},
    {evidence.NAMES_IN_TASK: 0.4},
    {evidence.NAMES_IN_TASK: 0.1, evidence.TASK_WORDS: 0.8},
    {evidence.TASK_TITLE: 0.45, evidence.TASK_WORDS: 0.4},
)
"""The sets of signs, each with its least strength, that make a match sure.

History is in none of them. It ranks well, but alone it was beside the point three times in four.
"""
_AUTOMATED_TASK_FACTOR = 0.2
"""The fraction of strength that is left if the task reads like an automated commit's subject."""
_LEAST_RELATIVE_SCORE = 0.25
"""The fraction of the best score that a memory needs in order to be shown."""


class Question(Row):
    """What is known of the work as a whole, which decides how much evidence is enough."""

    kind: str
    automated_share: float
    """The share of the files' history, from 0 to 1, that is in commits that look automated."""
    is_automated_task: bool


def strength(signs: Signs, weights: Mapping[str, float] = FITTED.weights) -> float:
    """Return one number for how relevant a memory is: the weighted sum of the evidence for it.

    A kind of evidence that is not in `weights` counts for 0.
    """
    return sum(weights.get(kind, 0) * sign.strength for kind, sign in signs.items())


def confidence(signs: Signs, question: Question, table: Table = FITTED) -> float:
    """Return a memory's strength as a multiple of what the question needs, so that 1 is enough.

    Files that mostly change in automated commits, such as lock files, need stronger evidence. So
    does a task that reads like such a commit.
    """
    factor = exp(-table.penalties[question.kind] * sqrt(question.automated_share))
    if question.is_automated_task:
        factor *= _AUTOMATED_TASK_FACTOR
    return strength(signs, table.weights) * factor / table.bars[question.kind]


def rank(signs: Mapping[int, Signs], question: Question, table: Table = FITTED) -> dict[int, float]:
    """Choose the memories with enough evidence of relevance, and return scores by id, best first.

    If the evidence for even the best one is weak, only the memories that the work cites directly
    are chosen, so the result is often empty.
    """
    strengths = {memory_id: strength(each, table.weights) for memory_id, each in signs.items()}
    best = max(strengths, key=strengths.__getitem__, default=None)
    is_convincing = best is not None and confidence(signs[best], question, table) >= 1
    scores = {
        memory_id: strengths[memory_id] + strength(each, table.tie_breaks)
        for memory_id, each in signs.items()
        if evidence.DIRECT in each or (is_convincing and strengths[memory_id])
    }
    least_score = _LEAST_RELATIVE_SCORE * max(scores.values(), default=0)
    ranked = sorted(scores, key=lambda memory_id: (scores[memory_id], memory_id), reverse=True)
    return {
        memory_id: scores[memory_id]
        for memory_id in ranked
        if scores[memory_id] >= least_score or evidence.DIRECT in signs[memory_id]
    }


def is_sure(signs: Signs, question: Question) -> bool:
    """Tell whether a memory's own evidence is enough to offer it to someone who has not asked."""
    if evidence.DIRECT in signs:
        return True
    return bool(_sure_kinds(signs)) and confidence(signs, question) >= 1


def _sure_kinds(signs: Signs) -> list[str]:
    """Return the kinds of the signs that make a match sure, or [] if there are none."""
    return [
        kind
        for needed in _SURE
        if all(each in signs and signs[each].strength >= least for each, least in needed.items())
        for kind in needed
    ]


def reason(signs: Signs) -> str:
    """Return the words that tell the user why a memory is relevant, given the evidence for it.

    They describe a direct citation if there is one, or else the weightiest evidence. Evidence that
    makes the match sure goes before any other, since it is the easiest to check.
    """
    kinds = _sure_kinds(signs) or signs
    weightiest = max(kinds, key=lambda kind: FITTED.weights.get(kind, 0) * signs[kind].strength)
    return signs.get(evidence.DIRECT, signs[weightiest]).reason
