"""Reading a record's status from its status section.

Hiding a live decision is the worst mistake, so a doubtful record stays in force.
"""

from __future__ import annotations

import re

from engram.jobs.importing.facts import LINK
from engram.jobs.importing.written_dates import WRITTEN_DATE
from engram.memory.status import ACCEPTED, PROPOSED, REJECTED, RETIRED, read_status

_MOST_LINES = 100
_MOST_FINAL_FIRST = (RETIRED, REJECTED, ACCEPTED, PROPOSED)
_BEGINS_AN_ENTRY = re.compile(
    r"\s*(?:[-*+] |super[sc]e|replace|amend|extend|\d{4}-)", re.IGNORECASE
)
_IN_PART = re.compile(r"[^.;(]*\(?\b(?:in[ -]part|partly|partial)", re.IGNORECASE)
_LEFT_BLANK = re.compile(r"\W*\w+ by\W*(?:n/a|none|nothing|-)\W*", re.IGNORECASE)
# This matches all that a plain entry may hold beside its status word: a date, and its successor.
_NO_PROSE = re.compile(
    rf"{WRITTEN_DATE}|{LINK.pattern}|\[[^\]]*\]|<?https?://\S+|\S+\.md|(?:m?a)?dr\W*\d+|\d+"
    r"|\b(?:on|by|in|at|as of|since|and|see|par|le)\b",
    re.IGNORECASE,
)


def entries_in(lines: list[str]) -> list[str]:
    """Split the lines of a record's status section into entries, joining wrapped lines.

    Whatever is struck out, left unticked or left blank is dropped.
    """
    entries: list[str] = []
    may_continue = False
    for line in lines[:_MOST_LINES]:
        line = re.sub(r"~~.*?~~|^\W*\[ \].*|^\W*\[[xX]\]", "", line).strip()
        line = "" if _LEFT_BLANK.fullmatch(line) else line
        if line and may_continue and not _begins_an_entry(line):
            entries[-1] += f" {line}"
        elif any(map(str.isalnum, line)):
            entries.append(line)
        may_continue = bool(line and entries)
    return entries


def _begins_an_entry(line: str) -> bool:
    """Tell whether a line of a status section starts a new entry, and is not a wrapped line."""
    return bool(_BEGINS_AN_ENTRY.match(line) or (line[0].isupper() and read_status(line)))


def own_status(entries: list[str]) -> str | None:
    """Return the status that the entries of a record's status section give, or None.

    The first entry decides, unless a later one is as plain as "Superseded by 12" and gives a more
    final status. A record that is superseded only in part counts as accepted.
    """
    if not entries or _lists_the_choices(entries[0]):
        return None
    first = read_status(entries[0])
    plain: list[str | None] = []
    for entry in entries:
        sentences = re.split(r"[.;,→]|->", _NO_PROSE.sub(" ", entry))
        words = [
            sentence.strip("-*_:> ") for sentence in sentences if any(map(str.isalpha, sentence))
        ]
        if all(word.isalpha() and read_status(word) for word in words):
            plain += map(read_status, words)
    if first == RETIRED and _IN_PART.match(LINK.sub("", entries[0])):
        first = ACCEPTED
    return next((status for status in _MOST_FINAL_FIRST if status in (first, *plain)), None)


def _lists_the_choices(entry: str) -> bool:
    """Tell whether an entry lists several statuses, as a template does that nobody filled in."""
    return len({read_status(choice) for choice in re.split(r"[|/]", entry)} - {None}) > 1
