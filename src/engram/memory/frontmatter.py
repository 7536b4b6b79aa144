"""Cutting a file into its frontmatter fields and its body."""

from __future__ import annotations

from engram.base.errors import ParseError

KEYS = ("id", "title", "topics", "supersedes", "paths", "author")
MAX_BYTES = 16 * 1024


class Field:
    """A key, and its lines as typed: what follows the colon, then any that continue it."""

    __slots__ = ("indent", "key", "line", "lines")

    def __init__(self, key: str, line: int, indent: int, rest: str) -> None:
        self.key, self.line, self.indent, self.lines = key, line, indent, [rest]

    def error(self, reason: str) -> ParseError:
        return ParseError(reason, self.line)


def split(text: str) -> tuple[dict[str, Field], str]:
    """The fields by lowercased key, and the body. `text` has LF line ends."""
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
    return _fields(head.split("\n"), first_line + 1), content[body_start:]


def _find_closing_line(content: str, start: int) -> tuple[int, int]:
    """Where it begins and ends, or -1."""
    begin = content.find("\n---", start - 1)
    while begin >= 0:
        end = content.find("\n", begin + 1)
        end = len(content) if end < 0 else end
        if content[begin + 1 : end].rstrip() == "---":
            return begin, end + 1
        begin = content.find("\n---", end)
    return -1, -1


def _why_no_frontmatter(content: str) -> str:
    if not content.strip():
        return "it is empty; write the memory or delete the file"
    if "\0" in content[:8]:
        return "it is not UTF-8 (it looks like UTF-16); save it as UTF-8"
    return "it has no frontmatter; begin with the lines `---`, `title: ...` and `---`"


def _fields(lines: list[str], first_line: int) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    field = None
    for number, line in enumerate(lines, first_line):
        name, colon, rest = line.partition(":")
        if colon and name in KEYS and name not in fields:  # Most lines, and the same as below.
            field = fields[name] = Field(name, number, 0, rest)
            continue
        bare = line.lstrip()
        key, indent = name.strip().strip("\"'").lower(), len(line) - len(bare)
        may_be_key = colon and bare[0] not in "#-]}"
        if may_be_key and (field is None or indent <= field.indent or _is_stray(key, field)):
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
    """Whether the value began something that later lines may finish."""
    value = field.lines[0].strip()
    closer = {"[": "]", "{": "}", '"': '"', "'": "'"}.get(value[:1])
    return closer is not None and closer not in value[1:]


def _is_stray(key: str, above: Field) -> bool:
    """Whether an indented line is one of our keys, typed after a space by accident."""
    return key in KEYS and above.lines[0].strip()[:1] not in "|>" and not _is_open(above)


def replace_item(content: bytes, field: Field, old: str, new: str) -> bytes:
    """Wherever it stands as a whole item of the field, outside comments."""
    import re

    item = re.compile(rb"(?<![^\s\[,:\"'])" + re.escape(old.encode()) + rb"(?![^\s\],\"'])")
    lines = content.splitlines(keepends=True)
    for index in range(field.line - 1, field.line - 1 + len(field.lines)):
        value, *comment = re.split(rb"(\s#)", lines[index], maxsplit=1)
        lines[index] = b"".join([item.sub(lambda _: new.encode(), value), *comment])
    return b"".join(lines)
