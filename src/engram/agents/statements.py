"""Wording a single decision for an agent."""

from __future__ import annotations

import re
from collections.abc import Callable
from zlib import crc32

from engram.base.record import Row
from engram.base.text import one_line, printable, shorten_to_bytes, size_of
from engram.memory.names import format_id
from engram.memory.status import REJECTED
from engram.memory.stored import Memory
from engram.recall.unreadable import Unreadable

_LONGEST_WHOLE_BODY = 400
"""A body of up to this many characters is given whole. For a longer one, the gist is given."""
# These parts of a statement are cut to this many bytes.
_TITLE_BYTES, _REASON_BYTES, _PROBLEM_BYTES = 200, 160, 500


class Statement(Row):
    """One decision that may be printed for an agent, with the reason for printing it."""

    id: int
    title: str
    replaces: list[int]
    digest: int
    """A checksum of what the decision says, which changes when it is edited."""
    reason: str
    """Why the decision is relevant to the work."""
    describe: Callable[[int], str]
    """Returns the text to print, with the whole Decision section if it fits in the given bytes.

    It is built on demand, as most statements are never printed.
    """


def state(decision: Memory | Unreadable, reason: str) -> Statement:
    """Return a `Statement`, the text to show an agent for one decision and why it is relevant.

    The decision is a memory, or what could be recovered of a broken memory file.
    """
    if isinstance(decision, Unreadable):
        content, replaces, shown_id = repr(decision), list[int](), format_id(decision.id)
    else:
        content = repr((decision.title, decision.status, decision.body))
        replaces, shown_id = decision.replaces, decision.shown_id

    def describe(room_for_section: int) -> str:
        title, text = _title_and_text(decision, room_for_section)
        why = shorten_to_bytes(one_line(reason), _REASON_BYTES)
        line = f"- {title} [{shown_id}; {why}]"
        return as_plain_text(f"{line}\n  {text}" if text else line)

    digest = crc32(content.encode(errors="replace"))
    return Statement(decision.id, decision.title, replaces, digest, reason, describe)


def as_plain_text(text: str) -> str:
    """Return text made safe for an agent, with control characters replaced and some tags escaped.

    The tags are those that an agent could take for its own markup, such as `</system-reminder>`.
    """
    if "<" in text:
        text = re.sub(r"(?i)<(?=\s{0,9}(?:/\s{0,9}[\w:.-]{1,80}\s{0,9}>|\||system))", "&lt;", text)
    return printable(text)


def _title_and_text(decision: Memory | Unreadable, room_for_section: int) -> tuple[str, str]:
    """Return the title to print for a decision, with any warnings, and the text to go below it."""
    # These are imported late because most hook events print no statement, and must be fast.
    from engram.memory.gist import decision_text
    from engram.search.hits import Hit

    title = shorten_to_bytes(decision.title, _TITLE_BYTES)
    if isinstance(decision, Unreadable):
        advice = "It may still hold, so open the file yourself, and tell the user."
        problem = shorten_to_bytes(one_line(decision.problem), _PROBLEM_BYTES)
        return f"{title} (can't be read)", f"{advice} {problem}"
    warnings = Hit.of(decision).warnings
    if warnings:
        title += f" {warnings}"
    if len(decision.body) <= _LONGEST_WHOLE_BODY and not decision.source:
        text = " ".join(decision.body.split())
    else:
        section = decision_text(decision.body) if room_for_section > 0 else ""
        opening = section if 0 < size_of(section) <= room_for_section else decision.gist
        text = f"{opening} (`get_memory` has the rest.)".lstrip()
    if decision.status == REJECTED:  # Its text alone would read as something to do.
        text = f"The team decided against this. {text}"
    return title, text
