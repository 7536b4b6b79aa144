"""The ways to set one key in a record, so that the record stays valid for its own tools."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import ParseError
from engram.memory import frontmatter
from engram.memory.content import decode
from engram.memory.editing import Lines, Value, written
from engram.memory.status import RETIRED, read_status
from engram.records.facts import label_of_key
from engram.records.forms import standard_label
from engram.records.key_comments import is_key_comment, key_comment, key_comments_in

_STATUS_LINES = 4
"""Within how many lines of its label a record's status stands."""
_MOST_STATUS_WORDS = 3


def frontmatter_field(text: str, key: str) -> frontmatter.Field | None:
    """Return the field in which a record's frontmatter gives a key, perhaps by another name."""
    label = "tags" if key == "topics" else key
    return next((each for each in _fields(text) or () if label_of_key(each.key) == label), None)


def _fields(text: str) -> list[frontmatter.Field] | None:
    """Return the fields of a record's YAML frontmatter, or None if it has no frontmatter."""
    with suppress(ParseError):
        return list(frontmatter.split(decode(text))[0].values())
    return None


def ways_to_set(text: str, path: str, entry: range | None, key: str, value: Value) -> Iterator[str]:
    """Yield versions of a record's text that may have `key` set to `value`, the best first.

    The caller parses each, and takes the first that works. `entry` holds the indexes of the
    record's lines if it is one entry of a log.
    """
    lines = Lines(text)
    span = range(len(lines.lines)) if entry is None else entry
    comments = [
        field.line - 1
        for field in key_comments_in(decode(text))
        if field.key == key and field.line - 1 in span
    ]
    comment = key_comment(path, key, written(value))
    if comments:
        if not value:
            yield _without_line(lines, comments[-1])
        yield lines.replaced(comments[-1], comments[-1] + 1, [comment])
        return
    field = frontmatter_field(text, key) if entry is None else None
    if field:
        yield lines.with_value(field, _in_the_style_of(field, value))
        yield lines.with_value(field, written(value) if value else "")
    if isinstance(value, str):
        yield from _with_status(lines, span, value)
        if field or _status_lines(lines, span):
            return  # A hidden status must not contradict the one that people read.
    elif field:
        return
    if entry is None and _fields(text) is not None:
        yield lines.with_new_key("tags" if key == "topics" else key, value)
    elif entry is None and path.lower().endswith(".mdx"):  # MDX has no HTML comments.
        yield lines.replaced(0, 0, ["---", f"{key}: {written(value)}", "---", ""])
    else:
        # The end is the one place that no tool reads a title, a date or a status from.
        last = max(at for at in span if at < len(lines.lines) and lines.lines[at].strip())
        gap = [] if is_key_comment(lines.lines[last]) else [""]
        yield lines.replaced(last + 1, last + 1, [*gap, comment])


def _without_line(lines: Lines, index: int) -> str:
    """Return the text without a key comment, and without the blank line that was added for it."""
    following = "".join(lines.lines[index + 1 : index + 2])
    is_alone = index > 0 and not lines.lines[index - 1].strip() and not following.strip()
    return lines.replaced(index - 1 if is_alone else index, index + 1, [])


def _in_the_style_of(field: frontmatter.Field, value: Value) -> str:
    """Return a value as it is written under a key. Cursor and Copilot take globs as one string."""
    if isinstance(value, list) and field.key == "globs":
        return ",".join(value)
    if isinstance(value, list) and field.key == "applyto":
        return written(",".join(value)) if value else ""
    return written(value) if value else ""


def _status_lines(lines: Lines, span: range) -> list[int]:
    """Return the indexes of the lines in which a record may state its status."""
    found: list[int] = []
    for index in span[: len(lines.lines) - span.start]:
        cells = re.split(r"[:|：]", lines.lines[index].strip(" \t\r\n:|"))
        if "status" in map(standard_label, cells):
            found += range(index, min(index + _STATUS_LINES + 1, span.stop, len(lines.lines)))
    return found


def _with_status(lines: Lines, span: range, status: str) -> Iterator[str]:
    """Yield the text with each word that may be the record's status replaced by `status`."""
    new = "deprecated" if status == RETIRED else status  # That is the usual word in records.
    for index in _status_lines(lines, span):
        line = lines.lines[index].rstrip("\r\n")
        words = list(re.finditer(r"[^\W\d_]+", line[:200]))
        for position, first in enumerate(words):
            phrases = words[position : position + _MOST_STATUS_WORDS]
            last = next((w for w in phrases if read_status(line[first.start() : w.end()])), None)
            if last:
                spelled = new.upper() if first[0].isupper() else new
                spelled = new.capitalize() if first[0].istitle() else spelled
                edited = line[: first.start()] + spelled + line[last.end() :]
                yield lines.replaced(index, index + 1, [edited])
                break
