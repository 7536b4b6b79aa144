"""The findings that only `check` looks for, since none keeps a memory from being served."""

from __future__ import annotations

from collections.abc import Iterator

from engram.memory.file import SCAFFOLD, MemoryFile
from engram.memory.frontmatter import KEYS
from engram.memory.globs import TOO_MANY, has_too_many_alternatives
from engram.memory.status import STATUSES

_KEYS = (*KEYS, "status")
_HEADINGS = SCAFFOLD.split()
_SYNONYMS = {
    **dict.fromkeys(("tag", "tags", "labels", "keywords", "categories"), "topics"),
    **dict.fromkeys(("replaces", "obsoletes"), "supersedes"),
    **dict.fromkeys(("files", "globs"), "paths"),
}


def lint(memory: MemoryFile) -> Iterator[tuple[str, int, str]]:
    """The code, line and message of each."""
    for key, field in memory.fields.items():
        if key == "status" and memory.status not in STATUSES:
            effect = "this status is not known, so the memory supersedes nothing"
            yield "unknown-status", field.line, f"{effect}; use one of {', '.join(STATUSES)}"
        elif key not in _KEYS and (meant := _meant_by(key)):
            yield "unknown-key", field.line, f"`{key}` is ignored; did you mean {meant}?"
    if has_too_many_alternatives(memory.paths):
        yield "too-many-globs", memory.fields["paths"].line, TOO_MANY
    if not memory.body or memory.body.split(maxsplit=len(_HEADINGS)) == _HEADINGS:
        yield "empty", 0, "the body is empty; write down the decision and why it was made"


def _meant_by(key: str) -> str | None:
    from difflib import get_close_matches

    if key.endswith("by"):  # `superseded_by` is the opposite of the key that it resembles.
        return "`supersedes`, in the newer memory" if key.startswith("super") else None
    meant = _SYNONYMS.get(key) or next(iter(get_close_matches(key, _KEYS, 1, 0.8)), None)
    return meant and f"`{meant}`"
