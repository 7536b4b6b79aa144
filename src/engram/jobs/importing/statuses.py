"""What a record's own status says. Hiding a live decision is worst, so doubt keeps it in force."""

from __future__ import annotations

import re

from engram.jobs.importing.facts import LINK
from engram.jobs.importing.written_dates import WRITTEN_DATE
from engram.memory.status import ACCEPTED, PROPOSED, REJECTED, RETIRED, read_status

_LATER_FIRST = (RETIRED, REJECTED, ACCEPTED, PROPOSED)
_BEGINS_AN_ENTRY = re.compile(
    r"\s*(?:[-*+] |super[sc]e|replace|amend|extend|\d{4}-)", re.IGNORECASE
)
_IN_PART = re.compile(r"[^.;(]*\(?\b(?:in[ -]part|partly|partial)", re.IGNORECASE)
_LEFT_BLANK = re.compile(r"\W*\w+ by\W*(?:n/a|none|nothing|-)\W*", re.IGNORECASE)
# All that a plain entry holds beside its word: a date, and who replaced it.
_NO_PROSE = re.compile(
    rf"{WRITTEN_DATE}|{LINK.pattern}|\[[^\]]*\]|<?https?://\S+|\S+\.md|(?:m?a)?dr\W*\d+|\d+"
    r"|\b(?:on|by|in|at|as of|since|and|see|par|le)\b",
    re.IGNORECASE,
)


def entries_in(lines: list[str]) -> list[str]:
    """The lines with wrapped ones joined, and without what is struck out or left unticked."""
    entries: list[str] = []
    is_open = False
    for line in lines[:100]:
        line = re.sub(r"~~.*?~~|^\W*\[ \].*|^\W*\[[xX]\]", "", line).strip()
        line = "" if _LEFT_BLANK.fullmatch(line) else line
        if (
            line
            and is_open
            and not (_BEGINS_AN_ENTRY.match(line) or (line[0].isupper() and read_status(line)))
        ):
            entries[-1] += f" {line}"
        elif any(map(str.isalnum, line)):
            entries.append(line)
        is_open = bool(line and entries)
    return entries


def own_status(entries: list[str]) -> str | None:
    """The first entry's, unless a later one is as plain as "Superseded by 12" and goes further."""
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
    return next((status for status in _LATER_FIRST if status in (first, *plain)), None)


def _lists_the_choices(entry: str) -> bool:
    """As a template does, which nobody has filled in."""
    return len({read_status(choice) for choice in re.split(r"[|/]", entry)} - {None}) > 1
