"""Finding the comments in source files.

Pygments does that in a process of its own. Its lexers are regular expressions, which a crafted file
can keep busy for hours, and only a process can be stopped on every system and from any thread.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from bisect import bisect_right
from collections.abc import Iterable
from importlib.util import find_spec

from engram.base.errors import SurroundingsError
from engram.enforcement.source_files import SourceText

Spans = list[tuple[int, int]]
"""The offsets at which each of some comments starts and ends, in order."""

_SECONDS_FOR_LEXING = 10
_SHORTEST_PART, _LONGEST_PART = 30_000, 1024 * 1024
_START_OF_A_PART = re.compile(r"\n\n(?=[^\s*])")
"""Matches a blank line before an unindented one, which is seldom inside a string or a comment."""
_COMMENT_LINE = re.compile(
    r"(?m)^[ \t{]*+(//.*|# (?! *+(?:include|define|pragma)\b).*|(?:/\*|\* ).*?(?:\*/|$))"
)
"""Matches a line that is a comment by its looks. A lexer misses it in a script inside YAML, say."""
_COMMON_COMMENT = re.compile(r"(?m)(?<!\S)((?:#|//|/\*|<!--|^-- ).*)")
"""Matches the comments of most languages. It is the fallback for text that was not lexed."""


class Comments:
    """Tells whether places in files are inside comments.

    Lexing takes about a second for 100 kB. So a long file is cut into parts, and only the parts
    that are asked about are lexed, each of them once.
    """

    def __init__(self) -> None:
        self._part_starts: dict[tuple[str, int], list[int]] = {}
        self._spans: dict[tuple[str, int, int], list[Spans]] = {}

    def prepare(self, places: Iterable[tuple[SourceText, int]]) -> None:
        """Find the comments around some offsets in files, so that those can be asked about."""
        parts: dict[tuple[str, int, int], SourceText] = {}
        for file, offset in places:
            start, end = self._part_around(file, offset)
            key = (*file.fingerprint, start)
            if key not in self._spans and key not in parts:
                parts[key] = SourceText(file.path, file.text[start:end])
        lexable = [key for key, part in parts.items() if len(part.text) <= _LONGEST_PART]
        lexed = dict(zip(lexable, _lex([parts[key] for key in lexable]), strict=False))
        for key, (_, text) in parts.items():
            spans = lexed.get(key)
            if spans is None:
                spans = [found.span(1) for found in _COMMON_COMMENT.finditer(text)]
            self._spans[key] = [spans, [found.span(1) for found in _COMMENT_LINE.finditer(text)]]

    def start_of_comment_at(self, file: SourceText, offset: int) -> int | None:
        """Return the offset at which the comment around `offset` starts, or None in code."""
        start, _ = self._part_around(file, offset)
        for spans in self._spans.get((*file.fingerprint, start), []):
            index = bisect_right(spans, offset - start, key=lambda span: span[0]) - 1
            if index >= 0 and offset - start < spans[index][1]:
                return start + spans[index][0]
        return None

    def _part_around(self, file: SourceText, offset: int) -> tuple[int, int]:
        """Return the offsets at which the part of a file that holds `offset` starts and ends."""
        if file.fingerprint not in self._part_starts:
            starts = [0]
            while found := _START_OF_A_PART.search(file.text, starts[-1] + _SHORTEST_PART):
                starts.append(found.end())
            self._part_starts[file.fingerprint] = [*starts, len(file.text) + 1]
        starts = self._part_starts[file.fingerprint]
        index = bisect_right(starts, offset)
        return starts[index - 1], starts[index]


def _lex(files: list[SourceText]) -> list[Spans | None]:
    """Return the comments in as many texts as Pygments gets through, or None if it has no lexer."""
    if not files:
        return []
    pygments = find_spec("pygments")
    if not pygments or not pygments.origin:
        raise SurroundingsError("Pygments is missing; install engram again")
    script = os.path.join(os.path.dirname(__file__), "lexer_process.py")
    packages = os.path.dirname(os.path.dirname(pygments.origin))
    try:
        output = subprocess.run(
            [sys.executable, "-I", "-S", script, packages],
            input=json.dumps([(os.path.basename(path), text) for path, text in files]).encode(),
            capture_output=True,
            timeout=_SECONDS_FOR_LEXING,
        ).stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    return list(map(json.loads, output.split(b"\n")[:-1]))
