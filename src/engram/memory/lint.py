"""The warnings that only `engram check` looks for, since none keeps a memory out of answers."""

from __future__ import annotations

from collections.abc import Iterator

from engram.memory.file import SCAFFOLD, MemoryFile
from engram.memory.frontmatter import KEYS
from engram.memory.globs import describe_faults
from engram.memory.rules import describe_rule_faults
from engram.memory.status import STATUSES

_KEYS = (*KEYS, "status")
_HEADINGS = SCAFFOLD.split()
_LEAST_SIMILARITY = 0.8
"""How much an unknown key must resemble a known one, from 0 to 1, to be taken for a typo."""
_SYNONYMS = {
    **dict.fromkeys(("tag", "tags", "labels", "keywords", "categories"), "topics"),
    **dict.fromkeys(("replaces", "obsoletes"), "supersedes"),
    **dict.fromkeys(("files", "globs"), "paths"),
    **dict.fromkeys(("forbidden", "ban", "banned", "deny"), "forbid"),
}


def lint(memory: MemoryFile) -> Iterator[tuple[str, int, str]]:
    """Yield the code, line number and message of each warning about one parsed memory.

    The warnings are for an unknown status, a misspelled key, faulty globs or terms, and no body.
    """
    for key, field in memory.fields.items():
        if key == "status" and memory.status not in STATUSES:
            effect = "this status is not known, so the memory supersedes nothing"
            yield "unknown-status", field.line, f"{effect}; use one of {', '.join(STATUSES)}"
        elif key == "forbid" and not memory.forbid and "#" in "".join(field.lines):
            yield "bad-rule", field.line, "`#` begins a comment here; put the term in quotes"
        elif key not in _KEYS and (meant := _suggest_key(key)):
            yield "unknown-key", field.line, f"`{key}` is ignored; did you mean {meant}?"
    for code, message in describe_faults(memory.paths):
        yield code, memory.fields["paths"].line, message
    for code, message in describe_rule_faults(memory):
        yield code, (memory.fields.get("forbid") or memory.fields["forbid-files"]).line, message
    if not memory.body or memory.body.split(maxsplit=len(_HEADINGS)) == _HEADINGS:
        yield "empty", 0, "the body is empty; write down the decision and why it was made"


def _suggest_key(key: str) -> str | None:
    """Suggest the frontmatter key that an unknown key was probably meant to be, or return None.

    The suggestion is worded to follow "did you mean".
    """
    # The import is late because the pre-commit hook loads this module, and unknown keys are rare.
    from difflib import get_close_matches

    if key.endswith("by"):  # `superseded_by` is the opposite of the key that it resembles.
        return "`supersedes`, in the newer memory" if key.startswith("super") else None
    if key in _SYNONYMS:
        return f"`{_SYNONYMS[key]}`"
    similar = get_close_matches(key, _KEYS, n=1, cutoff=_LEAST_SIMILARITY)
    return f"`{similar[0]}`" if similar else None
