"""Splitting a memory file into its frontmatter fields and its body."""

from __future__ import annotations

from engram.base.errors import ParseError

KEYS = ("id", "title", "topics", "supersedes", "paths", "forbid", "forbid-files", "author")
MAX_BYTES = 16 * 1024


class Field:
    """One frontmatter key with its unparsed value.

    `lines` holds the text after the colon, then any lines that continue it. `line` is the key's
    line number in the file.
    """

    __slots__ = ("indent", "key", "line", "lines")

    def __init__(self, key: str, line: int, indent: int, rest: str) -> None:
        self.key, self.line, self.indent, self.lines = key, line, indent, [rest]

    def error(self, reason: str) -> ParseError:
        """Return a ParseError that points to this field's line."""
        return ParseError(reason, self.line)


def split(text: str) -> tuple[dict[str, Field], str]:
    """Split a memory file's text into its frontmatter fields, by lower-case key, and its body.

    `text` must have LF line ends. Raise ParseError if the frontmatter is missing or malformed.
    """
    content = text.lstrip("\ufeff \t\n")
    first_line = text.count("\n", 0, len(text) - len(content)) + 1
    start = content.find("\n") + 1 or len(content)
    if content[:start].rstrip() != "---":
        raise ParseError(_why_no_frontmatter(content), first_line)
    end, body_start = _find_closing_line(content, start)
    if end < 0:
        reason = "the frontmatter has no closing line; add `---` after its last key"
        raise ParseError(reason, first_line)
    head = content[start:end]
    if len(head.encode(errors="replace")) > MAX_BYTES:
        reason = "the frontmatter is over the limit of 16 KiB; move text into the body"
        raise ParseError(reason, first_line)
    return _parse_fields(head.split("\n"), first_line + 1), content[body_start:]


def _find_closing_line(content: str, start: int) -> tuple[int, int]:
    """Return the offsets at which the frontmatter's keys end and the body begins.

    Both are -1 if no closing `---` line follows `start`.
    """
    begin = content.find("\n---", start - 1)
    while begin >= 0:
        end = content.find("\n", begin + 1)
        end = len(content) if end < 0 else end
        if content[begin + 1 : end].rstrip() == "---":
            return begin, end + 1
        begin = content.find("\n---", end)
    return -1, -1


def _why_no_frontmatter(content: str) -> str:
    """Return the error message for a file that does not begin with a `---` line."""
    if not content.strip():
        return "it is empty; write the memory or delete the file"
    if "\0" in content[:8]:
        return "it is not UTF-8 (it looks like UTF-16); save it as UTF-8"
    return "it has no frontmatter; begin with the lines `---`, `title: ...` and `---`"


def _parse_fields(lines: list[str], first_line: int) -> dict[str, Field]:
    """Group the frontmatter's lines into fields, by lower-case key.

    Raise ParseError if one of engram's keys is repeated, or if a line belongs to no field.
    """
    fields: dict[str, Field] = {}
    field = None
    for number, line in enumerate(lines, first_line):
        name, colon, rest = line.partition(":")
        # This shortcut handles most lines, with the same result as the general case below.
        if colon and name in KEYS and name not in fields:
            field = fields[name] = Field(name, number, 0, rest)
            continue
        bare = line.lstrip()
        key, indent = name.strip().strip("\"'").lower(), len(line) - len(bare)
        may_be_key = colon and bare[0] not in "#-]}"
        if may_be_key and (
            field is None or indent <= field.indent or _is_misindented_key(key, field)
        ):
            if key in KEYS and key in fields:
                reason = f"`{key}` is given twice, first on line {fields[key].line}; keep one"
                raise ParseError(reason, number)
            field = fields[key] = Field(key, number, indent, rest)
        elif field and (indent > field.indent or bare[:1] in "#-*]}" or _is_open(field)):
            field.lines.append(line)
        elif bare and bare[0] != "#":
            reason = "this line is not `key: value`; indent it, or put the closing `---` above it"
            raise ParseError(reason, number)
    return fields


def _is_open(field: Field) -> bool:
    """Tell whether a field's first line opens a bracket or a quote without closing it."""
    value = field.lines[0].strip()
    closer = {"[": "]", "{": "}", '"': '"', "'": "'"}.get(value[:1])
    return closer is not None and closer not in value[1:]


def _is_misindented_key(key: str, above: Field) -> bool:
    """Tell whether an indented line is one of engram's keys that was indented by accident.

    Otherwise the line continues the value of the field `above`.
    """
    return key in KEYS and above.lines[0].strip()[:1] not in "|>" and not _is_open(above)
