"""Picking out of code the names and the words by which a decision may be found."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise

from engram.search.words import FILLER, STOP_WORDS

_MOST_CHARACTERS = 60_000
"""How much of a text is read. Of a longer one, pieces are taken at even intervals."""
_PIECE = 2000
_SHORTEST_NAME, _LONGEST_NAME = 6, 60
_ORDINARY = frozenset(
    [
        "github",
        "gitlab",
        "javascript",
        "typescript",
        "built-in",
        "read-only",
        "follow-up",
        "trade-off",
        "high-level",
        "low-level",
        "long-term",
        "short-term",
        "non-empty",
        "non-zero",
        "so-called",
        "third-party",
        "well-known",
    ]
)
"""Words of ordinary prose that are spelled like compound names."""
_CHAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(?:[.-][A-Za-z_][A-Za-z0-9_]*)*")
_IS_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Z][A-Z][a-z]{2}|[A-Za-z0-9][._-][A-Za-z]").search
_WORD = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}(?![a-z])")


def names_in(text: str, most: int) -> list[str]:
    """Return up to `most` of the compound names in a text, the most frequent first.

    Such a name is camelCase, snake_case, dotted or dashed, and so is seldom an ordinary word. Of a
    dotted chain, each part and each two neighbours count.
    """
    names = Counter[str]()
    for chain, count in Counter(_CHAIN.findall(_sampled(text))).items():
        if not _IS_COMPOUND(chain):
            continue
        parts = chain.split(".")
        for name in {
            *filter(_IS_COMPOUND, parts),
            *map(".".join, pairwise(parts)),
        }:
            if _SHORTEST_NAME <= len(name) <= _LONGEST_NAME and name.lower() not in _ORDINARY:
                names[name] += count
    return sorted(names, key=lambda name: (-names[name], name))[:most]


def words_in(text: str, most: int) -> list[str]:
    """Return up to `most` of a text's words, in lower case, the most frequent first.

    The parts of compound names count as words.
    """
    words = Counter(map(str.lower, _WORD.findall(_sampled(text))))
    ranked = sorted(words, key=lambda word: (-words[word], word))
    return [word for word in ranked if word not in STOP_WORDS and word not in FILLER][:most]


def _sampled(text: str) -> str:
    if len(text) <= _MOST_CHARACTERS:
        return text
    step = len(text) * _PIECE // _MOST_CHARACTERS
    return "\n".join(text[start : start + _PIECE] for start in range(0, len(text), step))
