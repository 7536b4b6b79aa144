"""Recognising the copies of records that `engram import` made before version 0.4.

Such a copy gives way to its record once that is listed, unless someone has edited the copy.
"""

from __future__ import annotations

from engram.memory.file import MemoryFile

OUTSIDE = "outside"
"""The value of `imported` in a copy that is an ordinary memory, and gives way to no record."""

_WRITTEN_KEYS = {
    "id", "title", "topics", "supersedes", "status", "paths",
    "source", "source-part", "split-into", "imported",
}  # fmt: skip


def is_old_copy(memory: MemoryFile) -> bool:
    """Tell whether a memory was copied from a record that was in the same repository."""
    return bool(memory.source) and not (memory.imported or "").startswith(OUTSIDE)


def is_edited(copy: MemoryFile) -> bool:
    """Tell whether a parsed copy says anything that `engram import` did not write into it.

    The second word of its `imported` key is a checksum of what was written. A copy without one
    counts as edited.
    """
    from zlib import crc32  # Every sync loads this module, and few meet a copy.

    lists = (copy.topics, copy.supersedes, copy.paths, copy.split_into)
    written = " ".join(map(str, (copy.title, copy.status, *lists, *copy.body.split())))
    if (copy.imported or "").partition(" ")[2] != f"{crc32(written.encode(errors='replace')):08x}":
        return True
    # The checksum does not cover other keys, comments, or words after the status.
    typed = {key: "\n".join(field.lines).strip() for key, field in copy.fields.items()}
    has_comment = any("#" in text.rpartition('"')[2] for text in typed.values())
    has_longer_status = typed.get("status", copy.status) != copy.status
    return has_comment or has_longer_status or not typed.keys() <= _WRITTEN_KEYS
