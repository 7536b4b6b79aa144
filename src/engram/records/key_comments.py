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

_KEY_COMMENT = re.compile(
    r"(?:<!--|\.\.|//) *engram (paths|forbid|forbid-files|topics|status):(.*)", re.IGNORECASE
)


def key_comments_in(text: str) -> Iterator[Field]:
    """Yield a field for each key comment outside a text's code fences. Lines count from 1."""
    for number, line in prose_lines(text) if "engram " in text else ():
        if found := _KEY_COMMENT.fullmatch(line.strip()):
            yield Field(found[1].lower(), number, 0, found[2].removesuffix("-->").rstrip())


def is_key_comment(line: str) -> bool:
    return _KEY_COMMENT.fullmatch(line.strip()) is not None


def key_comment(path: str, key: str, value: str) -> str:
    """Return the line that sets a key in the record at `path`."""
    if path.lower().endswith(RESTRUCTURED_TEXT):
        return f".. engram {key}: {value}"
    if path.lower().endswith(ASCIIDOC):
        return f"// engram {key}: {value}"
    # Inside a quoted value, this escape keeps `-->` from ending the comment.
    return "<!-- engram {}: {} -->".format(key, value.replace("-->", "--\\x3e"))
