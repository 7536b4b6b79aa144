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
    opening, _, rest = content.partition("\n")
    if opening.rstrip() != "---":
        raise ParseError(_why_no_frontmatter(content), first_line)
    lines: list[str] = []
    start = 0
    while start < len(rest):
        end = rest.find("\n", start) + 1 or len(rest) + 1
        line = rest[start : end - 1]
        if line.rstrip() in ("---", "..."):
            if len(rest[:start].encode(errors="replace")) > MAX_BYTES:
                break
            return _fields(lines, first_line + 1), rest[end:]
        if start > MAX_BYTES:
            break
        lines.append(line)
        start = end
    if start >= len(rest) or "\n---" not in rest:
        reason = "the frontmatter has no closing line; add `---` after its last key"
    else:
        reason = "the frontmatter is over the limit of 16 KiB; move text into the body"
    raise ParseError(reason, first_line)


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
        bare = line.lstrip()
        name, colon, rest = bare.partition(":")
        key, indent = name.strip("\"' \t\xa0").lower(), len(line) - len(bare)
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
