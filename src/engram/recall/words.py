"""The plain words of a subject, a title or a path, cut short so that their endings don't matter."""

from __future__ import annotations

from engram.search.stop_words import FILLER, STOP_WORDS
from engram.search.terms import fold, identifier_parts, pairs, spaced_words, unspaced_runs

_STEM = 6


def stems(text: str) -> set[str]:
    parts = (part for name in identifier_parts(text) for part in name)
    folded = fold(" ".join([text, *parts]))
    words = (word for word in spaced_words(folded) if len(word) > 2 and word.isalpha())
    kept = {
        word.removesuffix("s")[:_STEM]
        for word in words
        if word not in STOP_WORDS and word not in FILLER
    }
    return kept.union(*map(pairs, unspaced_runs(folded)))


def wording(subject: str) -> str:
    """How a subject begins. Commits made by a tool or by rote begin alike. Empty if it is short."""
    words = [word for word in spaced_words(subject.lower()) if word.isalpha()][:5]
    return " ".join(words) if len(words) > 3 else ""
