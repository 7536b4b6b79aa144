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
from importlib.util import find_spec

from engram.base.errors import SurroundingsError
from engram.enforcement.source_files import SourceText

_SECONDS_FOR_LEXING = 10
_LONGEST_LEXED = 1024 * 1024
_COMMON_COMMENT = re.compile(r"(?m)(?<!\S)(?:#|//|/\*|<!--|-- ).*|^[ \t]*+\* .*")
"""Matches the comments of most languages. It serves for the files that are not lexed."""


class Comments:
    """The places of the comments in one text."""

    def __init__(self, spans: list[tuple[int, int]]) -> None:
        self._starts = [start for start, _ in spans]
        self._ends = [end for _, end in spans]

    def start_of_comment_at(self, offset: int) -> int | None:
        """Return the offset at which the comment around `offset` starts, or None in code."""
        index = bisect_right(self._starts, offset) - 1
        return self._starts[index] if index >= 0 and offset < self._ends[index] else None


def find_comments(files: set[SourceText]) -> dict[SourceText, Comments]:
    """Return the comments in each file.

    The usual comment marks are gone by in a file whose language Pygments does not know, in one of
    over 1 MiB, and in those that it has not reached after ten seconds.
    """
    lexable = [file for file in files if len(file.text) <= _LONGEST_LEXED]
    lexable.sort(key=lambda file: (len(file.text), file.path))
    lexed = dict(zip(lexable, _lex(lexable), strict=False))
    comments = {}
    for file in files:
        spans = lexed.get(file)
        if spans is None:
            spans = [found.span() for found in _COMMON_COMMENT.finditer(file.text)]
        comments[file] = Comments(spans)
    return comments


def _lex(files: list[SourceText]) -> list[list[tuple[int, int]] | None]:
    """Return the comments' spans for as many of the files as Pygments gets through in time."""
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
