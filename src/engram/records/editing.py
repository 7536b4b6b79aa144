"""The ways to set one key in a record, so that the record stays valid for its own tools."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import EngramError, ParseError
from engram.memory import frontmatter
from engram.memory.content import decode, prose_lines
from engram.memory.editing import Lines, Value, written
from engram.memory.status import RETIRED, read_status
from engram.records.facts import label_of_key
from engram.records.forms import standard_label
from engram.records.key_comments import is_key_comment, key_comment, key_comments_in

SAYS_MORE = (
    "the status there comes with a date, a name, a link or a history, which a new status could"
    " make untrue; nothing was changed, so edit the file by hand"
)
_STATUS_LINES = 5
"""Within how many lines of its label a record's status stands."""
_LONGEST_LINE = 500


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
        for field in key_comments_in(decode(text), path)
        if field.key == key and field.line - 1 in span
    ]
    comment = key_comment(path, key, written(value))
    if comments:
        if not value:
            yield _without_line(lines, comments[-1])
        yield lines.replaced(comments[-1], comments[-1] + 1, [comment])
        return
    field = frontmatter_field(text, key) if entry is None else None
    if isinstance(value, str) and (statements := _status_statements(text, lines, span)):
        # A hidden status must not contradict the one that people read.
        yield _with_status(lines, statements, value)
        return
    if field:
        yield lines.with_value(field, _in_the_style_of(field, value))
        yield lines.with_value(field, written(value) if value else "")
        return
    if entry is None and _fields(text) is not None:
        yield lines.with_new_key("tags" if key == "topics" else key, value)
    elif entry is None and path.lower().endswith(".mdx"):  # MDX has no HTML comments.
        yield lines.replaced(0, 0, ["---", f"{key}: {written(value)}", "---", ""])
    else:
        # The end is the one place that no tool reads a title, a date or a status from.
        last = max(at for at in span if at < len(lines.lines) and lines.lines[at].strip())
        gap = [] if is_key_comment(lines.lines[last], path) else [""]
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


def _status_statements(text: str, lines: Lines, span: range) -> list[int]:
    """Return the indexes of the lines that state a record's status: in frontmatter, and below it.

    Raise an error for one that says more, since another word in it could make the rest untrue.
    """
    prose = [number - 1 for number, _ in prose_lines(decode(text)) if number - 1 in span]
    cells = {at: _cells_of(lines.lines[at]) for at in prose if at < len(lines.lines)}
    labels = [at for at in cells if "status" in map(standard_label, cells[at])]
    has_one_in_frontmatter = frontmatter_field(text, "status") is not None and span.start == 0
    statements = []
    for label in labels[: 2 if has_one_in_frontmatter else 1]:
        section = [label]
        for at in range(label + 1, label + _STATUS_LINES):
            if at not in cells or lines.lines[at].startswith(("#", "---")):
                break
            section.append(at)
        stating = [at for at in section if any(map(_mentions_a_status, cells[at]))]
        if label in stating:  # The lines after "Status: accepted" are about other things.
            stating = [label]
        if len(stating) > 1 or any(_bare_status(cells[at]) is None for at in stating):
            raise EngramError(SAYS_MORE)
        statements += stating
    return statements


def _cells_of(line: str) -> list[str]:
    """Split a line such as `* **Status:** accepted`, or a table's row, and strip the markup."""
    return [cell.strip(" \t\r\n#*_`'\"-.=") for cell in re.split(r"[:|：]", line[:_LONGEST_LINE])]


def _mentions_a_status(cell: str) -> bool:
    return read_status(cell) is not None


def _bare_status(cells: list[str]) -> str | None:
    """Return the first of a line's cells that is a status, or None if that one says more too."""
    cell = next(filter(_mentions_a_status, cells))
    return cell if is_bare_status(cell) else None


def is_bare_status(text: str) -> bool:
    """Tell whether a text is only a status, such as "in review", with no date, name or link."""
    words = text.split()
    return all(map(str.isalpha, words)) and not read_status(" ".join(words[:-1]))


def _with_status(lines: Lines, statements: list[int], status: str) -> str:
    """Return the text with the status in each of some lines replaced, in the same case."""
    new = "deprecated" if status == RETIRED else status  # That is the usual word in records.
    edited = list(lines.lines)
    for index in statements:
        old = _bare_status(_cells_of(edited[index])) or ""
        spelled = new.capitalize() if old[0].isupper() else new
        spelled = new.upper() if old.isupper() else spelled
        edited[index] = edited[index].replace(old, spelled, 1)
    return "".join(edited)
