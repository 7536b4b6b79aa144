"""What can still be read from a file that is left out."""

from __future__ import annotations

from engram.memory.frontmatter import MAX_BYTES
from engram.memory.status import can_supersede, status_from


def salvage_links(name: bytes, content: bytes) -> tuple[int | None, list[int]]:
    """Its id, and the ids that it supersedes on either side of any conflict."""
    import re

    # Without its NULs, the ASCII in UTF-16 reads as it would in UTF-8.
    text = content[: 4 * MAX_BYTES].replace(b"\0", b"").replace(b"\r", b"\n")
    head = re.split(rb"\n\s*?(?:---[ \t]*\n(?!\s*={7})|```)", text.lstrip(), maxsplit=1)[0]
    digits = rb"(?<!\d)\d{14}(?!\d)"
    own = re.match(digits, name) or re.search(rb"(?i)(?<=\nid: )" + digits, head)
    # The key's line, and those below it that begin no other key.
    field = rb"(?im)^[ \t\"']*super[sc]edes\b.*(?:\n[^A-Za-z\n].*|\n(?=\n))*"
    values = re.sub(rb"\s#.*", b"", b"\n".join(re.findall(field, head)))
    stated = (
        each.decode(errors="replace").strip() for each in re.findall(rb"(?im)^status:(.*)", head)
    )
    statuses = list(map(status_from, stated))
    if statuses and not any(map(can_supersede, statuses)):
        return None, []
    own_id = int(own[0]) if own else None
    return own_id, sorted({*map(int, re.findall(digits, values))} - {own_id})
