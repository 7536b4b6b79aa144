"""Weighing the evidence for each memory, to rank the memories or to decide to show none.

The numbers here were fitted together by replaying real histories, so measure again before changing
one. docs/recall.md says how.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp, sqrt

from engram.recall.evidence import (
    CITED_IN_FILE,
    FILE_HISTORY,
    FOLDER_HISTORY,
    MENTIONS_PATH,
    NAMED,
    PATH_WORDS,
    SUBJECT_HISTORY,
    TASK_WORDS,
    Evidence,
    Sign,
)

_WEIGHTS = {
    CITED_IN_FILE: 1.5,
    FILE_HISTORY: 1.5,
    FOLDER_HISTORY: 5.6,
    MENTIONS_PATH: 0.9,
    SUBJECT_HISTORY: 2.5,
    TASK_WORDS.text: 1.3,
    TASK_WORDS.title: 1.4,
    PATH_WORDS.text: 0.2,
    PATH_WORDS.title: 1.8,
    NAMED: 0.5,
}
"""What each kind of sign counts for. A memory's strength is the weighted sum of its signs."""

# These decide whether the evidence is good enough to show any memory that is not cited directly.
_STRENGTH_NEEDED = 1
"""The strength that the best memory must reach, given only files or only a task."""
_STRENGTH_NEEDED_WITH_BOTH = 2.1
"""The strength that the best memory must reach given both files and a task, whose signs add up."""
_AUTOMATED_FILES_PENALTY = 6.0
"""How fast confidence falls as more of the files' history is automated, as a lock file's is."""
_AUTOMATED_FILES_PENALTY_WITH_A_TASK = 0.8
"""The smaller penalty for automated files that applies if a task says what the work is about."""
_AUTOMATED_TASK_FACTOR = 0.2
"""The fraction of confidence that is left if the task reads like an automated commit's subject."""

# These add to the scores of the memories that have other evidence, and so only rank them.
_TIE_BREAK_WEIGHTS = {TASK_WORDS.rank: 0.6, PATH_WORDS.rank: 1.0}
_RECENCY_WEIGHT = 0.9
"""The most that a memory gains from being cited or changed in recent commits."""

# These drop the memories that are far behind the best one.
_LEAST_RELATIVE_STRENGTH = 0.05
"""The fraction of the best strength that a memory needs in order to be ranked."""
_LEAST_RELATIVE_SCORE = 0.25
"""The fraction of the best score that a ranked memory needs in order to be shown."""


def strength(signs: Mapping[str, Sign], weights: Mapping[str, float] = _WEIGHTS) -> float:
    """Return one number for how relevant a memory is: the weighted sum of the evidence for it.

    A kind of evidence that is not in `weights` counts for 0.
    """
    return sum(weights.get(kind, 0) * sign.strength for kind, sign in signs.items())


def reason(signs: Mapping[str, Sign]) -> str:
    """Return the words that tell the user why a memory is relevant, given the evidence for it.

    They describe a direct citation of the memory if there is one, or else the weightiest evidence.
    """
    strongest = max(signs, key=lambda kind: _WEIGHTS.get(kind, 0) * signs[kind].strength)
    return signs.get(NAMED, signs[strongest]).reason


def rank(
    evidence: Evidence, signs: dict[int, dict[str, Sign]], *, has_files_and_task: bool
) -> dict[int, float]:
    """Choose the memories with enough evidence of relevance, and return scores by id, best first.

    `signs` holds the evidence for each candidate memory, none of which is superseded or retired. If
    the evidence is weak, only the memories that the task or a file cites directly are considered,
    so the result is often empty.
    """
    strengths = {memory_id: strength(signs[memory_id]) for memory_id in signs}
    best_strength = max(strengths.values(), default=0)
    chosen = {memory_id for memory_id in signs if NAMED in signs[memory_id]}
    if _is_convincing(best_strength, evidence, has_files_and_task):
        least_strength = _LEAST_RELATIVE_STRENGTH * best_strength
        chosen.update(memory_id for memory_id in signs if strengths[memory_id] >= least_strength)
    if not chosen:
        return {}

    recency = evidence.recency() if len(chosen) > 1 else {}
    scores = {
        memory_id: strengths[memory_id]
        + strength(signs[memory_id], _TIE_BREAK_WEIGHTS)
        + _RECENCY_WEIGHT * sqrt(min(1, recency.get(memory_id, 0)))
        for memory_id in chosen
    }
    ranked = sorted(scores, key=lambda memory_id: (scores[memory_id], memory_id), reverse=True)
    least_score = _LEAST_RELATIVE_SCORE * scores[ranked[0]]
    return {
        memory_id: scores[memory_id] for memory_id in ranked if scores[memory_id] >= least_score
    }


def _is_convincing(best_strength: float, evidence: Evidence, has_files_and_task: bool) -> bool:
    """Tell whether the evidence for the likeliest memory is strong enough to show any guesses.

    A guess is a memory that only indirect evidence, such as history or shared words, ties to the
    work. Files that mostly change in automated commits, such as lock files, need stronger evidence.
    So does a task that reads like such a commit.
    """
    if has_files_and_task:
        penalty, needed = _AUTOMATED_FILES_PENALTY_WITH_A_TASK, _STRENGTH_NEEDED_WITH_BOTH
    else:
        penalty, needed = _AUTOMATED_FILES_PENALTY, _STRENGTH_NEEDED
    files_factor = exp(-penalty * sqrt(evidence.automated_share))
    task_factor = _AUTOMATED_TASK_FACTOR if evidence.is_automated_task else 1
    return best_strength * files_factor * (task_factor / needed) >= 1
