"""Key comments, which give a record engram's keys where its own tools would trip on frontmatter.

Each is one line, such as `<!-- engram paths: [src/**] -->`, in the comment syntax of the record's
language. It may stand anywhere in a record, or in one entry of a log.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from engram.memory.content import prose_lines
from engram.memory.frontmatter import Field
from engram.records.files import ASCIIDOC, RESTRUCTURED_TEXT

_KEY_AND_VALUE = re.compile(r" *engram (paths|forbid|forbid-files|topics|status):(.*)")


def key_comments_in(text: str, path: str = "") -> Iterator[Field]:
    """Yield a field for each key comment outside a text's code fences. Lines count from 1.

    The ending of `path` says what language the text is in, and the default is markdown.
    """
    for number, line in prose_lines(text) if "engram " in text else ():
        if found := _match(line, path):
            yield Field(found[1], number, 0, found[2].rstrip())


def is_key_comment(line: str, path: str) -> bool:
    return _match(line, path) is not None


def key_comment(path: str, key: str, value: str) -> str:
    """Return the line that sets a key in the record at `path`."""
    opener, closer = _marks_for(path)
    # Inside a quoted value, this escape keeps `-->` from ending the comment.
    safe_value = value.replace("-->", "--\\x3e")
    return f"{opener} engram {key}: {safe_value} {closer}".rstrip()


def _match(line: str, path: str) -> re.Match[str] | None:
    """Match a line that is one key comment and nothing else. An indented one is an example."""
    opener, closer = _marks_for(path)
    inside = line.rstrip().removeprefix(opener).removesuffix(closer)
    is_one_comment = f"{opener}{inside}{closer}" == line.rstrip() and "-->" not in inside
    return _KEY_AND_VALUE.fullmatch(inside) if is_one_comment else None


def _marks_for(path: str) -> tuple[str, str]:
    """Return what opens and what closes a comment in the language of the record at `path`."""
    if path.lower().endswith(RESTRUCTURED_TEXT):
        return "..", ""
    return ("//", "") if path.lower().endswith(ASCIIDOC) else ("<!--", "-->")
