"""Making memories of the misnamed notes in the memories folder."""

from __future__ import annotations

import os
from contextlib import suppress

from engram.base.errors import ParseError
from engram.jobs.importing.documents import Document
from engram.memory import frontmatter, values
from engram.memory.editing import replace_item
from engram.memory.file import MemoryFile
from engram.memory.names import ID_DIGITS, format_id, is_id


def stated_id(note: Document) -> int | None:
    """One that others may already cite: in its frontmatter, or at the start of its name."""
    field = _id_field(note.text)
    stated = [values.read_text(field) if field else "", os.path.basename(note.path)[:ID_DIGITS]]
    return next(map(int, filter(is_id, stated)), None)


def adopted(note: Document, draft: MemoryFile) -> bytes:
    """Its own text if that is a memory in all but name, else the draft, whose body is that text."""
    content = note.text.encode()
    if field := _id_field(note.text):
        content = replace_item(content, field, values.read_text(field) or "\0", format_id(draft.id))
    with suppress(ParseError):
        if MemoryFile.parse(content, draft.filename).paths == draft.paths:
            return content
    return draft.serialize().encode()


def _id_field(text: str) -> frontmatter.Field | None:
    with suppress(ParseError):
        fields, _ = frontmatter.split(text)
        return fields.get("id")
    return None
