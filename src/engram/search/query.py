"""Turning any text into weighted FTS5 phrases. No character of it is ever read as FTS5 syntax."""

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
_MAX_EXACT_PIECES = 8
_SHORTEST_STEM, _INFLECTION_LETTERS = 4, 2
# Han and Hangul characters carry meaning alone. Kana and Thai letters, below this, do not.
_FIRST_IDEOGRAPH = "\u3400"
_VARIANT_WEIGHT = 0.5
"""The weight of a term that restates others: their phrase, or another spelling."""
_FILLER_WEIGHT = 0.1


class Query:
    """A search text, parsed into weighted terms and the exact phrases that it puts in quotes.

    Stop words are dropped, unless the text has nothing else.
    """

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
        """Add the search terms for one whitespace-separated piece of the query.

        The terms are its words and their phrase, names such as C++, version numbers, the parts of
        camelCase names, and the characters and character pairs of scripts that are written without
        spaces.
        """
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
            # The chunk is a compound such as OPS-77, 2.9.10, src/api.py or snake_case.
            self._add(words, _VARIANT_WEIGHT)
            self._add(["".join(words)], _VARIANT_WEIGHT)
        for numbers in version_numbers(folded):
            self._add(numbers, 1)
        for parts in identifier_parts(chunk):
            lowered = [part.lower() for part in parts]
            self._add(lowered, _VARIANT_WEIGHT)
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
        """Add a word and its other spellings to the query's terms, or set it aside as a stop word.

        Filler words, such as "just", get a low weight. An acronym, such as "IT", is never taken for
        a stop word or for filler.
        """
        if word in STOP_WORDS and not is_acronym:
            self._stop_words.append(word)
            return
        self._add([word], _FILLER_WEIGHT if word in FILLER and not is_acronym else 1)
        letters = word.rstrip("0123456789")
        if len(letters) > 1 and letters != word and letters.isalpha():
            self._add([letters, word[len(letters) :]], _VARIANT_WEIGHT)  # utf8 finds UTF-8.
        if not word.isascii() and len(word) > _SHORTEST_STEM:
            # The stemmer knows only English. Elsewhere, most inflection is in the last letters.
            stem = word[: max(_SHORTEST_STEM, len(word) - _INFLECTION_LETTERS)]
            self.terms[_phrase([stem]) + "*"] = _VARIANT_WEIGHT
            self.words.append(stem)

    def _add(self, words: list[str], weight: float) -> None:
        """Add a sequence of words as one search term. A repeated term keeps its highest weight."""
        phrase = _phrase(words)
        self.terms[phrase] = max(weight, self.terms.get(phrase, 0))
        if len(words) == 1:
            self.words += words


def _phrase(words: list[str]) -> str:
    """Quote words as one FTS5 phrase, dropping any beyond `_MAX_PHRASE_WORDS`."""
    return '"' + " ".join(words[:_MAX_PHRASE_WORDS]) + '"'


def _exact_phrase(text: str) -> str:
    """Return the FTS5 expression for a phrase that the user quoted, or "" if it has no words."""
    folded = fold(text)
    words, runs = spaced_words(folded), unspaced_runs(folded)
    if runs:
        # A script without spaces is indexed by character, so a run is a phrase of its characters.
        pieces = [list(run) for run in runs] + [[word] for word in words]
        return " AND ".join(map(_phrase, pieces[:_MAX_EXACT_PIECES]))
    # The index's columns of original text keep accents that folding drops from some scripts, so
    # the unfolded spelling is searched for too.
    spellings = dict.fromkeys((_phrase(words), _phrase(spaced_words(text.lower()))))
    return " OR ".join(spellings) if words else ""
