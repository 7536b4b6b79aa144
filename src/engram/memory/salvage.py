"""Recovering the title, globs and links from a memory file that is too broken to parse."""

from __future__ import annotations

import re

from engram.base.errors import ParseError
from engram.memory import values
from engram.memory.frontmatter import MAX_BYTES, Field
from engram.memory.status import can_supersede, status_from


def salvage_scope(content: bytes) -> tuple[str, list[str]]:
    """Return the title and `paths` globs of a memory file that is too broken to parse.

    The globs come from both sides of any merge conflict.
    """
    head = re.sub(r"(?m)^[<=>|]{4}.*\n", "", _frontmatter_of(content).decode(errors="replace"))
    title = re.search(r"(?im)^[ \t]*title:(.*)", head)
    globs = []
    # The value runs on over the lines that are indented, are bullets, or close the list.
    for typed in re.findall(r"(?im)^[ \t]*paths:(.*(?:\n(?:[ \t*\]]|-(?!--)).*)*)", head):
        field = Field("paths", 0, 0, "")
        field.lines = typed.split("\n")
        try:
            globs += values.read_list(field)
        except ParseError:
            globs += (item.strip("[]'\" \n") for item in values.split_commas(typed))
    return title[1].strip(" \t'\"") if title else "", list(filter(None, globs))


def _frontmatter_of(content: bytes) -> bytes:
    """Return the part of a broken file that is probably its frontmatter, with LF line ends."""
    # Without its NULs, the ASCII in UTF-16 reads as it would in UTF-8.
    text = content[: 4 * MAX_BYTES].replace(b"\0", b"")
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").lstrip()
    return re.split(rb"\n[ \t]*(?:---[ \t]*\n(?!\s*={7})|```)", text, maxsplit=1)[0]


def salvage_links(name: bytes, content: bytes) -> tuple[int | None, list[int]]:
    """Return the id of a memory file that is too broken to parse, and the ids that it supersedes.

    Both sides of any merge conflict are read. The id is None if it cannot be found. A file whose
    status is neither accepted nor retired replaces nothing, and gives `(None, [])`.
    """
    head = _frontmatter_of(content)
    digits = rb"(?<!\d)\d{14}(?!\d)"
    own = re.match(digits, name) or re.search(rb"(?i)(?<=\nid: )" + digits, head)
    # The value runs on over the lines that do not begin another key.
    field = rb"(?im)^[ \t\"']*super[sc]edes\b.*(?:\n[^A-Za-z\n].*|\n(?=\n))*"
    typed = re.sub(rb"\s#.*", b"", b"\n".join(re.findall(field, head)))
    stated = (
        value.decode(errors="replace").strip() for value in re.findall(rb"(?im)^status:(.*)", head)
    )
    statuses = list(map(status_from, stated))
    if statuses and not any(map(can_supersede, statuses)):
        return None, []
    own_id = int(own[0]) if own else None
    return own_id, sorted({*map(int, re.findall(digits, typed))} - {own_id})
