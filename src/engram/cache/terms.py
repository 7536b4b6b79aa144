"""The search terms that FTS5's tokenizer misses, which are indexed in columns of their own.

A sync runs this from a git hook, where importing `re` would cost more than the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import filterfalse
from operator import add

_SYMBOLS = {"++": "plusplus", "#": "sharp"}
# Scripts without spaces between words, and Korean, whose particles attach to them.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1100, 0x11FF),  # Hangul jamo
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x9FFF),  # Kana, Han
    (0xAC00, 0xD7FF),  # Hangul
    (0xF900, 0xFAFF),  # Han
    (0x20000, 0x3FFFF),  # Han
)
_UNDECOMPOSED = dict(zip("øłđħıς", "oldhiσ", strict=True))
_SHAPES = bytes(
    ord("A" if c.isupper() else "a" if c.isalnum() else " ") for c in map(chr, range(128))
).ljust(256)
_VERSION_SHAPES = bytes(
    ord(
        "v" if c in "vV" else "0" if c.isdigit() else "a" if c.isalpha() else c if c == "." else " "
    )
    for c in map(chr, range(128))
).ljust(256)


class _Translation(dict[int, str]):
    """A table for str.translate that is filled in as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self._rule(chr(code))
        return self[code]


def added_terms(text: str) -> str:
    terms = list(map(" ".join, identifier_parts(text)))
    if "." in text:
        terms += map(" ".join, version_numbers(text))
    if "+" in text or "#" in text:
        terms += symbol_words(text).values()
    if not text.isascii():
        terms += filter(None, map(_terms_of_word, filterfalse(str.isascii, text.split())))
    return " ".join(terms)


def identifier_parts(text: str) -> Iterator[list[str]]:
    """The parts of each camelCase word."""
    if text[1:].islower():
        return
    shape = _shape(text).replace(b"AAaa", b"A|aa").replace(b"aA", b"a|")
    end = 0
    while (hump := shape.find(b"|", end)) >= 0:
        start = shape.rfind(b" ", 0, hump) + 1
        end = shape.index(b" ", hump)
        parts = []
        while hump >= 0:
            parts.append(text[start:hump])
            start, hump = hump, shape.find(b"|", hump + 1, end)
        yield [*parts, text[start:end]]


def version_numbers(text: str) -> Iterator[list[str]]:
    """The numbers of each word such as v2.4.1, whose first the tokenizer joins to the v."""
    shape = text.encode("ascii", "replace").translate(_VERSION_SHAPES)
    end = 0
    while (start := shape.find(b"v0", end) + 1) > 0:
        word = shape[start : start + 40]
        end = start + len(word) - len(word.lstrip(b"0."))
        if shape[max(0, start - 2) : start - 1] in b" ." and b"0.0" in shape[start:end]:
            yield spaced_words(text[start:end])


def symbol_words(text: str) -> dict[str, str]:
    """Names such as C++ and C#, each with a word that stands for it."""
    words = {}
    for symbol, spelled in _SYMBOLS.items():
        end = text.find(symbol, 1)
        while end >= 0:
            after = text[end + len(symbol) : end + len(symbol) + 1]
            if text[end - 1].isalpha() and not (after.isascii() and after.isalpha()):
                before = text[max(0, end - 20) : end]
                if name := before[_shape(before).rfind(b" ", 0, -1) + 1 :]:
                    words[name + symbol] = name + spelled
            end = text.find(symbol, end + len(symbol))
    return words


def fold(text: str) -> str:
    """Drop what a searcher may not type: case, accents, width and invisible characters."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    # In slices, since composing takes time quadratic in a run of combining marks.
    plain = text.translate(_FOLDED)
    return "".join([normalize("NFC", plain[at : at + 1000]) for at in range(0, len(plain), 1000)])


def spaced_words(text: str) -> list[str]:
    return text.translate(_ONLY_SPACED).split()


def unspaced_runs(text: str) -> list[str]:
    return [] if text.isascii() else text.translate(_ONLY_UNSPACED).split()


def pairs(run: str) -> Iterator[str]:
    return map(add, run, run[1:])


@lru_cache(maxsize=4096)
def _terms_of_word(word: str) -> str:
    folded = fold(word)
    runs = unspaced_runs(folded)
    if not runs and folded == word and word.strip(".,:;!?()").isalpha():
        return ""
    terms = spaced_words(folded)
    # Single characters stay in order, so that a phrase of them matches a stretch of text.
    terms += "".join(runs)
    for run in runs:
        terms += pairs(run)
    return " ".join(terms)


def _shape(text: str) -> bytes:
    """One byte a character, for its kind, and a closing space."""
    return text.encode("ascii", "replace").translate(_SHAPES) + b" "


def _is_letter(character: str) -> bool:
    if character.isascii():
        return character.isalnum()
    from unicodedata import category

    return category(character)[0] in "LNM"


def _is_unspaced(character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in _UNSPACED)


def _without_accent(character: str) -> str:
    from unicodedata import category, combining

    is_accent = "\u0300" <= character <= "\u036f" or 10 <= combining(character) <= 35
    is_invisible = category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"
    if character == "\u200b":
        return " "
    return "" if is_accent or is_invisible else _UNDECOMPOSED.get(character, character)


def _fold_character(character: str) -> str:
    from unicodedata import normalize

    pieces = normalize("NFKD", normalize("NFKD", character).casefold())
    return normalize("NFC", "".join(map(_without_accent, pieces)))


_FOLDED = _Translation(_fold_character)
_ONLY_SPACED = _Translation(lambda c: c if _is_letter(c) and not _is_unspaced(c) else " ")
_ONLY_UNSPACED = _Translation(lambda c: c if _is_letter(c) and _is_unspaced(c) else " ")
