"""Changing one value in a memory's frontmatter, and leaving every other byte as it is."""

from __future__ import annotations

import re

from engram.memory.frontmatter import Field


def replace_item(content: bytes, field: Field, old: str, new: str) -> bytes:
    """Wherever it stands as a whole item of the field, outside comments."""
    item = re.compile(rb"(?<![^\s\[,:\"'])" + re.escape(old.encode()) + rb"(?![^\s\],\"'])")
    lines = content.splitlines(keepends=True)
    for index in range(field.line - 1, field.line - 1 + len(field.lines)):
        value, *comment = re.split(rb"(\s#)", lines[index], maxsplit=1)
        lines[index] = b"".join([item.sub(lambda _: new.encode(), value), *comment])
    return b"".join(lines)
