"""From the evidence to a ranking, or to silence. docs/recall.md tells how it was fitted."""

from __future__ import annotations

from collections.abc import Mapping
from math import exp, sqrt

from engram.recall.evidence import Evidence, Sign

# What each kind of sign counts for. One memory's must come to 1 for any to be shown.
_WEIGHTS = {
    "cited": 1.5,
    "file": 1.5,
    "folder": 5.6,
    "mention": 0.9,
    "subject": 2.5,
    "words": 1.3,
    "title": 1.4,
    "path words": 0.2,
    "path title": 1.8,
    "named": 0.5,
}
# These only order the memories that have other evidence.
_TIE_BREAKS, _LATELY = {"rank by words": 0.6, "rank by path words": 1.0}, 0.9
_NEEDED_WITH_BOTH = 2.1
# How fast doubt grows with the share of the files' history that is rote. A task outweighs it.
_ROTE_FILES, _ROTE_FILES_WITH_A_TASK = 6.0, 0.8
_ROTE_TASK = 0.2
_WEAKEST_SHOWN, _LEAST_EVIDENCE = 0.25, 0.05


def strength(signs: Mapping[str, Sign], weights: Mapping[str, float] = _WEIGHTS) -> float:
    return sum(weights.get(kind, 0) * sign.strength for kind, sign in signs.items())


def reason(signs: Mapping[str, Sign]) -> str:
    strongest = max(signs, key=lambda kind: _WEIGHTS.get(kind, 0) * signs[kind].strength)
    return signs.get("named", signs[strongest]).reason


def judge(
    evidence: Evidence, signs: dict[int, dict[str, Sign]], *, has_both: bool
) -> dict[int, float]:
    """The memories to show with their scores, best first. `signs` are of those in force."""
    strengths = {each: strength(signs[each]) for each in signs}
    best, doubt = (
        max(strengths.values(), default=0),
        _ROTE_FILES_WITH_A_TASK if has_both else _ROTE_FILES,
    )
    confidence = best * exp(-doubt * sqrt(evidence.rote_files))
    confidence *= (_ROTE_TASK if evidence.is_rote_task else 1) / (
        _NEEDED_WITH_BOTH if has_both else 1
    )
    shown = [each for each in signs if "named" in signs[each]]
    if confidence >= 1:
        shown = list(
            {*shown, *(each for each in signs if strengths[each] >= _LEAST_EVIDENCE * best)}
        )
    lately = evidence.lately() if shown[1:] else {}
    scores = {
        each: strengths[each]
        + strength(signs[each], _TIE_BREAKS)
        + _LATELY * sqrt(min(1, lately.get(each, 0)))
        for each in shown
    }
    ranked = sorted(scores, key=lambda each: (scores[each], each), reverse=True)
    return {
        each: scores[each] for each in ranked if scores[each] >= _WEAKEST_SHOWN * scores[ranked[0]]
    }
