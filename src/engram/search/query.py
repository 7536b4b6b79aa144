"""Turning any text into FTS5 phrases. No character of it is ever read as syntax."""

from __future__ import annotations

from engram.base.errors import EngramError
from engram.base.text import storable
from engram.cache.terms import (
    fold,
    identifier_parts,
    pairs,
    spaced_words,
    symbol_words,
    unspaced_runs,
    version_numbers,
)
from engram.search.words import FILLER, STOP_WORDS

MAX_CHARACTERS = 10_000
_MAX_PHRASE_WORDS = 32
# Han and Hangul characters carry meaning alone. Kana and Thai letters, below this, do not.
_FIRST_IDEOGRAPH = "\u3400"
_EXTRA = 0.5
"""The weight of a term that restates others: their phrase, or another spelling."""
_FILLER_WEIGHT = 0.1


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise EngramError("the query is over the limit of 10,000 characters; shorten it")
        self.text = text = storable(text)
        self.terms: dict[str, float] = {}
        """Phrases that add to a memory's score, each with its weight."""
        self.words: list[str] = []
        """The text of the one-word terms, for finding them in a body."""
        self._stop_words: list[str] = []
        for chunk in dict.fromkeys(text.split()):
            self._add_chunk(chunk)
        if not self.terms:
            for word in self._stop_words:
                self._add([word], 1)
        quoted = text.replace("“", '"').replace("”", '"').split('"')[1:-1:2]
        self.exact = list(dict.fromkeys(filter(None, map(_exact_phrase, quoted))))
        """Phrases whose matches rank above all others."""

    def _add_chunk(self, chunk: str) -> None:
        for name, word in symbol_words(chunk).items():
            self._add([word.lower()], 1)
            self.words.append(name.lower())
            chunk = chunk.replace(name, " ")
        folded = fold(chunk)
        words = spaced_words(folded)
        runs = unspaced_runs(folded)
        for word in words:
            self._add_word(word, is_acronym=len(word) > 1 and chunk.isupper())
        if len(words) > 1 and not runs and not STOP_WORDS.issuperset(words[1:]):
            self._add(words, _EXTRA)  # OPS-77, 2.9.10, src/api.py, snake_case
            self._add(["".join(words)], _EXTRA)
        for numbers in version_numbers(folded):
            self._add(numbers, 1)
        for parts in identifier_parts(chunk):
            lowered = [part.lower() for part in parts]
            self._add(lowered, _EXTRA)
            for part in lowered:
                if part not in STOP_WORDS:
                    self._add([part], 1)
        for run in runs:
            for pair in pairs(run):
                self._add([pair], 1)
            for character in run:
                if character >= _FIRST_IDEOGRAPH or len(run) == 1:
                    self._add([character], 1)

    def _add_word(self, word: str, is_acronym: bool) -> None:
        if word in STOP_WORDS and not is_acronym:
            self._stop_words.append(word)
            return
        self._add([word], _FILLER_WEIGHT if word in FILLER and not is_acronym else 1)
        letters = word.rstrip("0123456789")
        if len(letters) > 1 and letters != word and letters.isalpha():
            self._add([letters, word[len(letters) :]], _EXTRA)  # utf8 finds UTF-8.
        if not word.isascii() and len(word) > 4:
            # The stemmer knows only English. Elsewhere, most inflection is in the last letters.
            stem = word[: max(4, len(word) - 2)]
            self.terms[_phrase([stem]) + "*"] = _EXTRA
            self.words.append(stem)

    def _add(self, words: list[str], weight: float) -> None:
        phrase = _phrase(words)
        self.terms[phrase] = max(weight, self.terms.get(phrase, 0))
        if len(words) == 1:
            self.words += words


def _phrase(words: list[str]) -> str:
    return '"' + " ".join(words[:_MAX_PHRASE_WORDS]) + '"'


def _exact_phrase(text: str) -> str:
    folded = fold(text)
    words, runs = spaced_words(folded), unspaced_runs(folded)
    if runs:
        return " AND ".join(_phrase(list(piece)) for piece in ([*runs, *zip(words)])[:8])
    # The text's own columns keep the accents that folding drops from some scripts.
    spellings = dict.fromkeys((_phrase(words), _phrase(spaced_words(text.lower()))))
    return " OR ".join(spellings) if words else ""
