"""Working out what the files will hold after an agent's edit, from the tool call alone."""

from __future__ import annotations

import re

from engram.agents.events import (
    FRAGMENT_KEYS,
    OLD_TEXT_KEYS,
    PATH_KEYS,
    TEXT_KEYS,
    WHOLE_TEXT_KEYS,
    Event,
    first_text,
    parts_of,
)
from engram.base.record import Row
from engram.memory.content import unix_line_ends

# An edit does one of these to a file.
WRITE, REPLACE, REPLACE_ALL, DELETE, MOVE = "write", "replace", "replace all", "delete", "move"

_REPLACE_ALL_KEYS = ("replace_all", "replaceAll", "allow_multiple")
_MOST_WORDS_MATCHED_LOOSELY = 2000


class Edit(Row):
    """One step of a tool call."""

    action: str
    path: str
    """The file, as the agent named it."""
    old: str
    """The text that is replaced, or "" if the call does not say where the new text goes."""
    new: str
    """The text that is written or, for a move, the new path."""
    below: str | None
    """For a hunk of a patch, the line below which it goes, or "". It then replaces whole lines."""


def edits_in(event: Event) -> list[Edit]:
    """Return the steps of a call of an edit tool, in order."""
    if edits := _edits_in_patch(first_text(event.arguments, *TEXT_KEYS)):
        return edits
    path = first_text(event.arguments, *PATH_KEYS)
    for part in parts_of(event.arguments):
        path = first_text(part, *PATH_KEYS) or path
        old, new = first_text(part, *OLD_TEXT_KEYS), first_text(part, *FRAGMENT_KEYS)
        replaces_all = any(map(part.get, _REPLACE_ALL_KEYS)) or "expected_replacements" in part
        if "delete" in event.tool.lower():
            edits.append(Edit(DELETE, path, "", "", None))
        elif any(key in part for key in WHOLE_TEXT_KEYS) and not old:
            edits.append(Edit(WRITE, path, "", first_text(part, *WHOLE_TEXT_KEYS), None))
        elif part.get("cell_type") == "markdown":
            edits.append(_without_code(path))
        elif old or new:
            edits.append(Edit(REPLACE_ALL if replaces_all else REPLACE, path, old, new, None))
    # A tool whose arguments are not known here still changes its file.
    return edits or [_without_code(path)]


def _without_code(path: str) -> Edit:
    """Return a step that changes a file, as `forbid-files` needs to know, but adds no code."""
    return Edit(REPLACE, path, "", "\n", None)


def _edits_in_patch(patch: str) -> list[Edit]:
    """Return the steps of a patch in the form that Codex and other agents apply."""
    edits = []
    headers = r"(?m)^\*\*\* (Add|Update|Delete) File: (.*)\n?"
    pieces = iter(re.split(headers, unix_line_ends(patch))[1:])
    for verb, typed_path, text in zip(pieces, pieces, pieces, strict=True):
        path = typed_path.strip()
        if verb == "Delete":
            edits.append(Edit(DELETE, path, "", "", None))
        elif verb == "Add":
            edits.append(Edit(WRITE, path, "", _side_of(text, "+"), None))
        else:
            hunks = iter(["", *re.split(r"(?m)^@@(.*)\n?", text)])
            for anchor, hunk in zip(hunks, hunks, strict=True):
                old, new = _side_of(hunk, "-"), _side_of(hunk, "+")
                if old != new:
                    edits.append(Edit(REPLACE, path, old, new, anchor.strip()))
            if move := re.search(r"(?m)^\*\*\* Move to: (.*)", text):
                edits.append(Edit(MOVE, path, "", move[1].strip(), None))
    return edits


def _side_of(hunk: str, sign: str) -> str:
    """Return a hunk's text before the patch if `sign` is "-", or after it if that is "+"."""
    lines = hunk.rstrip("\n").split("\n")
    return "\n".join(line[1:] for line in lines if line[:1] in (sign, " ", ""))


def apply_replacement(text: str, edit: Edit) -> str | None:
    """Return a file's text after a replacement, or None if it is unclear where the new text goes.

    Agents' tools overlook differences in spacing, so this does too.
    """
    old, new = unix_line_ends(edit.old), unix_line_ends(edit.new)
    if not old.strip():
        return None
    start = max(0, text.find(edit.below or ""))
    if edit.below is None and old in text:
        return text.replace(old, new, -1 if edit.action == REPLACE_ALL else 1)
    if (position := f"\n{text}\n".find(f"\n{old}\n", start)) >= 0:
        return text[:position] + new + text[position + len(old) :]
    words = old.split()
    if len(words) > _MOST_WORDS_MATCHED_LOOSELY:
        return None
    found = re.compile(r"\s+".join(map(re.escape, words))).search(text, start)
    return text[: found.start()] + new.strip() + text[found.end() :] if found else None
