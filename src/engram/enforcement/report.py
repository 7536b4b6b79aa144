"""Wording violations for people and for agents."""

from __future__ import annotations

from functools import lru_cache

from engram.base.text import one_line
from engram.enforcement.judge import Violation
from engram.memory.findings import Finding
from engram.memory.gist import gist, reason
from engram.memory.rules import Rule
from engram.memory.sections import plain_text, without_frontmatter

HOW_TO_WAIVE = "for an agreed exception, put `engram allow ID: reason` in a comment on the line"
_LONGEST_WHOLE_BODY = 400
_MOST_DECISIONS, _MOST_LINES = 5, 10


def describe(violations: list[Violation], most_lines: int = _MOST_LINES) -> list[str]:
    """Return the lines of a refusal: each broken decision, its reason, and the code at fault."""
    by_rule: dict[int, list[Violation]] = {}
    for violation in violations:
        by_rule.setdefault(violation.rule.id, []).append(violation)
    lines = []
    for group in list(by_rule.values())[:_MOST_DECISIONS]:
        rule = group[0].rule
        lines.append(f"- {rule.title} [{rule.shown_id}, in {rule.file_path}]")
        if explanation := _explain(rule.body):
            lines.append(f"  {explanation}")
        lines += (f"  {one_line(describe_line(each))}" for each in group[:most_lines])
        if any("engram allow" in each.text for each in group):
            lines.append(
                f"  A waiver must be a comment that reads `engram allow {rule.shown_id}: reason`."
            )
        if len(group) > most_lines:
            lines.append(f"  and {len(group) - most_lines} more")
    if len(by_rule) > _MOST_DECISIONS:
        lines.append(f"- and {len(by_rule) - _MOST_DECISIONS} more decisions")
    return lines


def describe_line(violation: Violation) -> str:
    """Return where a violation is, what is forbidden there, and the line itself."""
    if violation.term is None:
        return f"{violation.place}: this file may not be added or changed"
    return f"{violation.place}: `{violation.term}` is forbidden: {violation.text}"


def as_finding(violation: Violation, code: str) -> Finding:
    """Return a violation as one of the findings that `engram check` reports."""
    rule = violation.rule
    what = f"`{violation.term}`" if violation.term else "adding or changing this file"
    message = f"{what} is forbidden by {name_of(rule)}. {_explain(rule.body)}".rstrip()
    return Finding.about(violation.path, code, violation.line or 0, message)


def name_of(rule: Rule) -> str:
    """Return a decision's title and id, for use in a sentence."""
    return f'"{rule.title}" ({rule.shown_id})'


@lru_cache(maxsize=64)
def _explain(body: str) -> str:
    """Return what a decision says and why, in a few sentences of plain text."""
    if len(body) <= _LONGEST_WHOLE_BODY and "\n#" not in f"\n{body}":
        return plain_text(" ".join(without_frontmatter(body).split()))
    decision, why = gist(body), reason(body)
    return f"{decision} Why: {why}" if why and why != decision else decision
