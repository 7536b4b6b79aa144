"""English words that shape a question and say nothing of its subject."""

from __future__ import annotations

from engram.cache.terms import fold, identifier_parts, pairs, spaced_words, unspaced_runs

_WORDS = """
a about am an and any are as at be because been being but by can could d did didn do does doesn
doing don for from had has have having he her him his how i if in into is isn it its ll m me my
of on or our ours re s she should so some such t than that the their them then there these they
this those to us ve was wasn we were what when where which while who whom whose why will with
would you your
"""

STOP_WORDS = frozenset(_WORDS.split())

_FILLER = """
also ever get instead just make must need needs never no nor not rather really still use used uses
using want
"""

FILLER = frozenset(_FILLER.split())
"""Words that may tip a tie. A small store can't show how common they are, so this list does."""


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
