"""A diff, written for a person: as plain text, or as markdown for a pull request."""

from __future__ import annotations

import re

from engram.base.text import printable, shorten
from engram.jobs.diff import Diff
from engram.memory.applied import Memory
from engram.memory.names import format_id, format_ids

NOTHING = "No decisions change, and none covers the code that does."
_MAX_ROWS = 100
_MAX_ARROWS = 20


def as_text(diff: Diff) -> str:
    lines = [
        f"{kind:<10}  {format_id(memory.id)}  {memory.title}  {_remark(memory)}".rstrip()
        for kind, group in diff.groups().items()
        for memory in group
    ]
    return "\n".join(lines) or NOTHING


def as_markdown(diff: Diff) -> str:
    rows = [
        f"| {kind} | {format_id(memory.id)} | {_cell(memory.title)} | {_remark(memory)} |"
        for kind, group in diff.groups().items()
        for memory in group
    ]
    parts = ["### Decisions"]
    if rows:
        head = ["| Change | Id | Title | Note |", "|---|---|---|---|"]
        parts.append("\n".join(head + rows[:_MAX_ROWS]))
    if len(rows) > _MAX_ROWS:
        parts.append(f"And {len(rows) - _MAX_ROWS} more; `engram diff` lists them all.")
    parts.append(_graph(diff) if rows else NOTHING)
    return "\n\n".join(filter(None, parts))


def _remark(memory: Memory) -> str:
    if memory.superseded_by:
        return f"(superseded by {format_id(memory.superseded_by)})"
    rivals = format_ids(memory.contested_with)
    return rivals and f"(contested by {rivals})"


def _graph(diff: Diff) -> str:
    titles = {memory.id: memory.title for group in diff.groups().values() for memory in group}
    arrows = [(newer, "-- supersedes -->", m.id) for m in diff.superseded for newer in m.successors]
    arrows += [(link.newer, "-. no longer .->", link.older) for link in diff.lifted]

    def node(memory_id: int) -> str:
        title = printable(shorten(titles.get(memory_id, format_id(memory_id)), 50))
        label = re.sub(r"[^\w ]", lambda found: f"#{ord(found[0])};", title)
        return f'm{memory_id}["{label}"]'

    lines = [f"  {node(newer)} {arrow} {node(older)}" for newer, arrow, older in arrows]
    return "\n".join(["```mermaid", "graph LR", *lines[:_MAX_ARROWS], "```"]) if lines else ""


def _cell(text: str) -> str:
    """Character references, which no renderer reads as markup, a link or the end of a cell."""
    markup = r"[\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\."
    return re.sub(markup, lambda found: f"&#{ord(found[0])};", printable(text))
