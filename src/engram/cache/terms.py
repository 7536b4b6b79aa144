"""The search terms that FTS5's tokenizer misses, which are indexed in columns of their own.

A sync runs this from a git hook, where importing `re` would cost more than the work. So text is
searched through its "shape": a byte string with one byte for the kind of each character. For the
same reason, `unicodedata` is imported only once text that is not ASCII turns up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import filterfalse
from operator import add

_SYMBOLS = {"++": "plusplus", "#": "sharp"}
_LONGEST_VERSION, _LONGEST_SYMBOL_NAME = 40, 20
_SLICE_LENGTH = 1000
_HEBREW_AND_ARABIC_POINTS = range(10, 36)
"""The Unicode combining classes of vowel points, which writers usually leave out."""
# These scripts have no spaces between words, except Korean, whose particles attach to words.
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
"""The plain form of each letter that Unicode does not decompose into a base and an accent."""
_SHAPES = bytes(
    ord("A" if c.isupper() else "a" if c.isalnum() else " ") for c in map(chr, range(128))
).ljust(256)
"""A table that maps a capital to `A`, another letter or a digit to `a`, and the rest to a space."""
_VERSION_SHAPES = bytes(
    ord(
        "v" if c in "vV" else "0" if c.isdigit() else "a" if c.isalpha() else c if c == "." else " "
    )
    for c in map(chr, range(128))
).ljust(256)
"""A table that maps a character to `v`, `0` (a digit), `a` (another letter), `.` or a space."""


class _Translation(dict[int, str]):
    """A table for `str.translate` that is filled in by a rule as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self._rule(chr(code))
        return self[code]


def added_terms(text: str) -> str:
    """Return the extra search terms to index for `text`, separated by spaces.

    They are the parts of camelCase words and version numbers, spelled-out forms of names such as
    C++, and the words that are not ASCII with their case and accents dropped.
    """
    terms = list(map(" ".join, identifier_parts(text)))
    if "." in text:
        terms += map(" ".join, version_numbers(text))
    if "+" in text or "#" in text:
        terms += symbol_words(text).values()
    if not text.isascii():
        terms += filter(None, map(_terms_of_word, filterfalse(str.isascii, text.split())))
    return " ".join(terms)


def identifier_parts(text: str) -> Iterator[list[str]]:
    """Yield the parts of each camelCase word in `text`, such as ["parse", "HTTP", "Header"]."""
    if text[1:].islower():
        return
    # A `|` marks each hump, which is a capital that starts a new part of a word.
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
    """Yield the numbers in each version in `text`, such as ["2", "4", "1"] for v2.4.1.

    The tokenizer joins the first number to the v, so a search for 2.4.1 would otherwise miss it.
    """
    shape = text.encode("ascii", "replace").translate(_VERSION_SHAPES)
    end = 0
    while (start := shape.find(b"v0", end) + 1) > 0:
        word = shape[start : start + _LONGEST_VERSION]
        end = start + len(word) - len(word.lstrip(b"0."))
        before_the_v = shape[max(0, start - 2) : start - 1]
        if before_the_v in b" ." and b"0.0" in shape[start:end]:
            yield spaced_words(text[start:end])


def symbol_words(text: str) -> dict[str, str]:
    """Map each name in `text` like C++ or C# to a searchable word, like Cplusplus or Csharp."""
    words = {}
    for symbol, spelled in _SYMBOLS.items():
        end = text.find(symbol, 1)
        while end >= 0:
            after = text[end + len(symbol) : end + len(symbol) + 1]
            if text[end - 1].isalpha() and not (after.isascii() and after.isalpha()):
                before = text[max(0, end - _LONGEST_SYMBOL_NAME) : end]
                if name := before[_shape(before).rfind(b" ", 0, -1) + 1 :]:
                    words[name + symbol] = name + spelled
            end = text.find(symbol, end + len(symbol))
    return words


def fold(text: str) -> str:
    """Normalize `text` for searching, by dropping case, accents, width and invisible characters."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    # Compose in slices, since the time taken is quadratic in a run of combining marks.
    plain = text.translate(_FOLDED)
    starts = range(0, len(plain), _SLICE_LENGTH)
    return "".join([normalize("NFC", plain[start : start + _SLICE_LENGTH]) for start in starts])


def spaced_words(text: str) -> list[str]:
    """Return the words in `text` that are in scripts which put spaces between words."""
    return text.translate(_ONLY_SPACED).split()


def unspaced_runs(text: str) -> list[str]:
    """Return the runs of letters in `text` that are in scripts without spaces, such as Chinese."""
    return [] if text.isascii() else text.translate(_ONLY_UNSPACED).split()


def pairs(run: str) -> Iterator[str]:
    """Iterate over each two adjacent characters in `run`, so that "abc" gives "ab" and "bc"."""
    return map(add, run, run[1:])


@lru_cache(maxsize=4096)
def _terms_of_word(word: str) -> str:
    """Return the extra search terms for one word that is not ASCII, separated by spaces.

    They are the word's parts without case or accents and, for scripts without spaces, each
    character and each adjacent pair. The result is empty if SQLite's tokenizer handles the word by
    itself.
    """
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
    """Return one byte for each character in `text` that shows its kind, and then a space.

    The byte is `A` for an ASCII capital, `a` for another ASCII letter or digit, and a space for
    anything else.
    """
    return text.encode("ascii", "replace").translate(_SHAPES) + b" "


def _is_letter(character: str) -> bool:
    """Tell whether a character can be part of a word: a letter, a number or a combining mark."""
    if character.isascii():
        return character.isalnum()
    from unicodedata import category

    return category(character)[0] in "LNM"


def _is_unspaced(character: str) -> bool:
    """Tell whether a character is in a script whose words can't be found by splitting at spaces."""
    return any(low <= ord(character) <= high for low, high in _UNSPACED)


def _without_accent(character: str) -> str:
    """Return "" for an accent or an invisible character, and otherwise the character's plain form.

    A zero-width space becomes a real space, since it separates words.
    """
    from unicodedata import category, combining

    is_accent = (
        "\u0300" <= character <= "\u036f" or combining(character) in _HEBREW_AND_ARABIC_POINTS
    )
    is_invisible = category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"
    if character == "\u200b":
        return " "
    return "" if is_accent or is_invisible else _UNDECOMPOSED.get(character, character)


def _fold_character(character: str) -> str:
    """Return a character without its case, accents or width. The result may be longer or empty."""
    from unicodedata import normalize

    pieces = normalize("NFKD", normalize("NFKD", character).casefold())
    return normalize("NFC", "".join(map(_without_accent, pieces)))


_FOLDED = _Translation(_fold_character)
_ONLY_SPACED = _Translation(lambda c: c if _is_letter(c) and not _is_unspaced(c) else " ")
_ONLY_UNSPACED = _Translation(lambda c: c if _is_letter(c) and _is_unspaced(c) else " ")
