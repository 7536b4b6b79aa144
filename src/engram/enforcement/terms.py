"""Finding a `forbid` term in a text.

A term comes with a branch and is not trusted. It is turned into a pattern in which no piece can
backtrack into another, so a search takes time in proportion to the length of the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

_ESCAPED_STAR = "\\*"


class Term:
    """A literal piece of code, matched by case and as whole words.

    A space matches any run of spaces and tabs. A `*` that is joined to a word stands for more of
    that word, and any other `*` for itself.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        # An escaped star, a word with any stars, a run of spaces, or any other character.
        self._pieces: list[str] = re.findall(r"\\\*|[\w*]+|\s+|.", text)
        self.anchor = max(re.split(r"\\?\*|\s", text), key=len) or "*"
        """The longest text that every match contains, which is quick to search for."""

    def matches_in(self, line: str) -> Iterator[re.Match[str]]:
        return self._pattern.finditer(line)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        start = r"(?<!\w)" if _is_word(self._pieces[0]) else ""
        return re.compile(start + "".join(map(_pattern_for, self._pieces)))


def _is_word(piece: str) -> bool:
    return re.match(r"\**\w", piece) is not None


def _pattern_for(piece: str) -> str:
    """Return the regular expression for one word, run of spaces or other character of a term."""
    if piece.isspace():
        return r"[^\S\n]++"
    if not _is_word(piece):
        return re.escape("*" if piece == _ESCAPED_STAR else piece)
    if "*" not in piece:
        return rf"{piece}(?!\w)"
    first, *middle, last = piece.split("*")
    # Taking the first place where each middle part fits loses no match, and needs no second try.
    middle_parts = "".join(rf"(?>\w*?{part})" for part in middle)
    return rf"(?>{first}{middle_parts}\w*{last}(?!\w))"
