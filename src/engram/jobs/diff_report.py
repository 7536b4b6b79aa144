"""Formatting a diff of memories as plain text, or as markdown for a pull request."""

from __future__ import annotations

import re
from urllib.parse import quote

from engram.base.text import one_line, printable, shorten
from engram.enforcement.report import describe_line, name_of
from engram.jobs.diff import Diff
from engram.memory.names import format_id
from engram.memory.stored import Memory
from engram.search.hits import Hit

NOTHING = "No decisions change, and none is known to bear on the code that does."
_MAX_ROWS, _MAX_FILES = 100, 5
_MAX_ARROWS = 20
_MAX_NODE_TITLE = 50


def as_text(diff: Diff) -> str:
    """Format a diff as plain text, with a line for each memory and its details indented below."""
    lines = []
    for memory, kinds in _each_once(diff):
        warnings = one_line(Hit.of(memory).warnings)
        heading = f"{', '.join(kinds):<10}  {memory.shown_id}  {memory.title}  {warnings}"
        lines.append(heading.rstrip())
        lines += (f"{'':<12}{one_line(detail)}" for detail in _details(diff, kinds, memory))
    for heading, items in _about_rules(diff):
        lines += ["", f"{heading}:", *(f"  {one_line(item)}" for item in items)]
    return "\n".join(lines).lstrip("\n") or NOTHING


def as_markdown(diff: Diff, files_url: str = "") -> str:
    """Format a diff as a markdown table, followed by a graph of the changed `supersedes` links.

    Each link to a memory file is its path from the repository's root, prefixed with `files_url`.
    """

    def row(memory: Memory, kinds: list[str]) -> str:
        link = f"[{_escape_cell(memory.title)}]({files_url}{quote(memory.file_path)})"
        notes = filter(
            None,
            map(_escape_cell, [one_line(Hit.of(memory).warnings), *_details(diff, kinds, memory)]),
        )
        cell = _escape_cell(memory.title) if "removed" in kinds else link
        return f"| {', '.join(kinds)} | {memory.shown_id} | {cell} | {'<br>'.join(notes)} |"

    rows = [row(memory, kinds) for memory, kinds in _each_once(diff)]
    parts, about_rules = ["### Decisions"], _about_rules(diff)
    for heading, items in about_rules:
        parts += [f"**{heading}**", "\n".join(f"- {_escape_cell(item)}" for item in items)]
    if rows:
        head = ["| Change | Id | Title | Note |", "|---|---|---|---|"]
        parts.append("\n".join(head + rows[:_MAX_ROWS]))
    if len(rows) > _MAX_ROWS:
        parts.append(f"And {len(rows) - _MAX_ROWS} more; `engram diff` lists them all.")
    parts.append(_graph(diff) if rows or about_rules else NOTHING)
    return "\n\n".join(filter(None, parts))


def _about_rules(diff: Diff) -> list[tuple[str, list[str]]]:
    """Return a heading and its items for the weakened rules, the violations and the new waivers."""
    weakened = {
        is_removed: [
            f"{name_of(each.rule)}: {'; '.join(each.losses)}"
            for each in diff.weakened
            if each.is_removed == is_removed
        ]
        for is_removed in (True, False)
    }
    sections = {
        "This branch removes a rule": weakened[True],
        "This branch narrows a rule": weakened[False],
        "This branch adds what a rule forbids": [
            f"{name_of(each.rule)}, at {describe_line(each)}" for each in diff.violations
        ],
        "This branch waives a rule": [
            f"{name_of(each.rule)}, at {each.place}: {each.text}" for each in diff.waivers
        ],
    }
    for items in sections.values():
        if len(items) > _MAX_ROWS:
            items[_MAX_ROWS:] = [f"and {len(items) - _MAX_ROWS} more; `--json` lists them all"]
    return [(heading, items) for heading, items in sections.items() if items]


def _each_once(diff: Diff) -> list[tuple[Memory, list[str]]]:
    """Return each memory in a diff, in display order, with the names of all the groups it is in."""
    listed: dict[int, tuple[Memory, list[str]]] = {}
    for kind, group in diff.groups().items():
        for memory in group:
            _, kinds = listed.setdefault(memory.id, (memory, []))
            kinds.append(kind)
    return list(listed.values())


def _details(diff: Diff, kinds: list[str], memory: Memory) -> list[str]:
    """Return the lines shown under a memory in a diff: its gist, and what ties it to the code."""
    needs_gist = not {"added", "changed", "touched", "related"}.isdisjoint(kinds)
    details = [memory.gist] if memory.gist and needs_gist else []
    if "related" in kinds:
        details.append(f"Why: {diff.reasons[memory.id]}")
    if "touched" in kinds:
        files = diff.files[memory.id]
        more = f" and {len(files) - _MAX_FILES} more" if len(files) > _MAX_FILES else ""
        details.append(f"Touched by {', '.join(files[:_MAX_FILES])}{more}")
    return details


def _graph(diff: Diff) -> str:
    """Return a Mermaid graph of the `supersedes` links that a diff adds and removes, or ""."""
    titles = {memory.id: memory.title for group in diff.groups().values() for memory in group}
    arrows = [
        (newer, "-- supersedes -->", memory.id)
        for memory in diff.superseded
        for newer in memory.successors
    ]
    arrows += [(link.newer, "-. no longer .->", link.older) for link in diff.lifted]

    def node(memory_id: int) -> str:
        title = printable(shorten(titles.get(memory_id, format_id(memory_id)), _MAX_NODE_TITLE))
        label = re.sub(r"[^\w ]", lambda found: f"#{ord(found[0])};", title)
        return f'm{memory_id}["{label}"]'

    lines = [f"  {node(newer)} {arrow} {node(older)}" for newer, arrow, older in arrows]
    return "\n".join(["```mermaid", "graph LR", *lines[:_MAX_ARROWS], "```"]) if lines else ""


def _escape_cell(text: str) -> str:
    """Return text as one line that is safe to put in a markdown table's cell.

    Special characters become character references, which no renderer reads as markup, a link or the
    end of a cell.
    """
    markup = r"[\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\."
    return re.sub(markup, lambda found: f"&#{ord(found[0])};", printable(one_line(text)))
