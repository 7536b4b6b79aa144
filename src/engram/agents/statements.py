"""The words in which a decision is stated to an agent."""

from __future__ import annotations

import re
from collections.abc import Callable
from zlib import crc32

from engram.base.record import Row
from engram.base.text import one_line, printable, within
from engram.memory.applied import Memory
from engram.memory.names import format_id
from engram.memory.status import REJECTED
from engram.recall.unreadable import Unreadable

_WHOLE_BODY = 400


class Statement(Row):
    """One decision, ready to be told."""

    id: int
    title: str
    replaces: list[int]
    digest: int
    """A checksum of what the decision says, which changes when it is edited."""
    reason: str
    """Why it bears on the work."""
    describe: Callable[[], str]
    """Returns its lines of text. Most statements are never printed, so that work is put off."""


def state(decision: Memory | Unreadable, reason: str) -> Statement:
    """Prepare to tell an agent of a memory, or of a memory file that can't be read."""
    if isinstance(decision, Unreadable):
        content, replaces = repr(decision), list[int]()
    else:
        content = repr((decision.title, decision.status, decision.body))
        replaces = decision.replaces

    def describe() -> str:
        title, text = _title_and_text(decision)
        line = f"- {title} [{format_id(decision.id)}; {within(one_line(reason), 160)}]"
        return as_plain_text(f"{line}\n  {text}" if text else line)

    digest = crc32(content.encode(errors="replace"))
    return Statement(decision.id, decision.title, replaces, digest, reason, describe)


def as_plain_text(text: str) -> str:
    """Defuse what could pass for the agent's own markup, such as `</system-reminder>`."""
    if "<" in text:
        text = re.sub(r"(?i)<(?=\s{0,9}(?:/\s{0,9}[\w:.-]{1,80}\s{0,9}>|\||system))", "&lt;", text)
    return printable(text)


def _title_and_text(decision: Memory | Unreadable) -> tuple[str, str]:
    from engram.search.hits import Hit

    title = within(decision.title, 200)
    if isinstance(decision, Unreadable):
        advice = "It may still hold, so open the file yourself, and tell the user."
        return f"{title} (can't be read)", f"{advice} {within(one_line(decision.problem), 500)}"
    marks = Hit.of(decision).warnings
    if marks:
        title += f" {marks}"
    if len(decision.body) <= _WHOLE_BODY and not decision.source:
        text = " ".join(decision.body.split())
    else:
        text = f"{decision.gist} (`get_memory` has the rest.)".lstrip()
    if decision.status == REJECTED:  # Its text alone would read as something to do.
        text = f"The team decided against this. {text}"
    return title, text
