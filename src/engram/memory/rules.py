"""A decision's rule: the terms and the files that it forbids, and the limits on them.

The matching is in `engram.enforcement`. A hook's sync loads this module, so it never imports `re`.
"""

from __future__ import annotations

from engram.base.record import Row
from engram.base.text import shorten
from engram.memory.globs import describe_faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.memory.file import MemoryFile

MOST_TERMS, LONGEST_TERM = 100, 200
_SIGNS_OF_A_REGEX = ("\\b", "\\s", "\\w", "\\d", "\\.", "\\(", "(?")
_LONGEST_EXCERPT = 40


class Rule(Row):
    """What one decision forbids, with all that is needed to explain a refusal."""

    id: int
    shown_id: str
    title: str
    body: str
    file_path: str
    terms: list[str]
    scope: list[str]
    """The globs of the files in which the terms are forbidden."""
    files: list[str]
    """The globs of the files that may not be added or changed."""

    @classmethod
    def of(cls, memory: MemoryFile, shown_id: str) -> Rule:
        """Return a memory's rule, without any terms that are over the limits."""
        terms = [term for term in memory.forbid[:MOST_TERMS] if len(term) <= LONGEST_TERM]
        scope = memory.paths
        if all(glob.startswith("!") for glob in scope):
            scope = ["**", *scope]
        return cls(
            memory.id,
            shown_id,
            memory.title,
            memory.body,
            memory.file_path,
            terms,
            scope,
            memory.forbid_files,
        )


def describe_excess(terms: list[str]) -> str | None:
    """Return a message if a decision has too many `forbid` terms, or one that is too long."""
    if len(terms) > MOST_TERMS:
        return f"`forbid` is over the limit of {MOST_TERMS} terms; shorten the list"
    for term in terms:
        if len(term) > LONGEST_TERM:
            excerpt = shorten(term, _LONGEST_EXCERPT)
            return f"the term `{excerpt}` is over the limit of {LONGEST_TERM} characters"
    return None


def describe_rule_faults(memory: MemoryFile) -> list[tuple[str, str]]:
    """Return the code and message of each warning about a rule that won't work as was meant."""
    faults = describe_faults(memory.forbid_files)
    if excess := describe_excess(memory.forbid):
        faults.append(("bad-rule", f"{excess}. What is past a limit has no effect"))
    for term in memory.forbid[:MOST_TERMS]:
        if any(sign in term for sign in _SIGNS_OF_A_REGEX):
            advice = "a term is literal text, so write the code as it would appear"
            excerpt = shorten(term, _LONGEST_EXCERPT)
            faults.append(("bad-rule", f"`{excerpt}` looks like a regular expression; {advice}"))
    return faults
