"""English stop words and filler words, and reducing a text to its stems or its opening words."""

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
"""Words that shape a question and say nothing of its subject."""

_FILLER = """
also ever get instead just make must need needs never no nor not rather really still use used uses
using want
"""

FILLER = frozenset(_FILLER.split())
"""Common words that count only enough to break a tie.

They are listed because a small store can't show how common they are.
"""

_STEM_LETTERS = 6
_SHORTEST_WORD = 3
_FEWEST_OPENING_WORDS, _MOST_OPENING_WORDS = 4, 5


def stems(text: str) -> set[str]:
    """Return rough stems of a text's meaningful words, for comparing the text with others.

    A stem is a word's first six letters, after any final "s" is dropped. The parts of camelCase
    names count as words, and scripts without spaces give pairs of characters.
    """
    parts = (part for name in identifier_parts(text) for part in name)
    folded = fold(" ".join([text, *parts]))
    words = (
        word for word in spaced_words(folded) if len(word) >= _SHORTEST_WORD and word.isalpha()
    )
    kept = {
        word.removesuffix("s")[:_STEM_LETTERS]
        for word in words
        if word not in STOP_WORDS and word not in FILLER
    }
    return kept.union(*map(pairs, unspaced_runs(folded)))


def wording(subject: str) -> str:
    """Return the first five words of a commit's subject, or "" if it has fewer than four.

    Automated and routine commits can be recognized by this, since their subjects begin alike.
    """
    words = [word for word in spaced_words(subject.lower()) if word.isalpha()]
    return " ".join(words[:_MOST_OPENING_WORDS]) if len(words) >= _FEWEST_OPENING_WORDS else ""
