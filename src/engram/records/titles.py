"""Separating a record's title from the number, the date and the markup around it."""

from __future__ import annotations

import re

from engram.memory.citing import record_name
from engram.records.dates import WRITTEN_DATE
from engram.records.forms import BOILERPLATE
from engram.records.markup import LINK

_SERIES = r"(?i:m?[a-z]?dr|rfc|kep|dec|decision|(?:architectur(?:e|al) )?decision record)|A?D"
_SEPARATOR = r"\]?[\s.:)|·–—-]*"
_NUMBERING = re.compile(
    rf"\[?(?:[A-Z]{{2,8}}-)?(?P<series>{_SERIES}|[A-Z]{{1,8}}(?=[- ]?0\d))[-_ #:]*"
    rf"(?P<number>\d{{1,5}})(?![\d/]|-\d\d-\d\d)(?:[a-z]\b|\.\d+\b)?{_SEPARATOR}"
    r"|[\[#]?(?P<bare>\d{1,4}(?=[.):\]]\s|\s+[-–—]\s)|0\d{1,3}(?=[\s_-]))"
    rf"{_SEPARATOR}"
)
_KIND = re.compile(
    r"\[?(?:m?adr|(?:architectur(?:e|al) )?decision(?: record)?(?: \(adr\))?|title)"
    rf"(?:[- ](?:{WRITTEN_DATE}|\d{{8}})|-[\w-]{{1,20}}(?=:))?(?:\]|\s*:|\s+[-–—])\s*",
    re.IGNORECASE,
)
_LONGEST_HEADING = 600
_ANCHOR = re.compile(r"\{#[\w-]+\}")
_TIME = r"(?:[ T]\d\d:\d\d(?::\d\d)?(?: ?(?:Z|UTC))?)?"
_DATE_AT_AN_END = re.compile(
    rf"^[\s\[(]*(?:{WRITTEN_DATE}){_TIME}[\s\]):|·.–—-]*"
    rf"|[\s(\[:|·,–—-]{{1,5}}(?:{WRITTEN_DATE}){_TIME}[)\]]?$"
)


def clean_title(heading: str) -> str:
    """Return a heading without link targets, a date at either end, or a prefix such as "ADR-1:"."""
    title = " ".join(_ANCHOR.sub("", LINK.sub(r"\1", heading)).split())[:_LONGEST_HEADING]
    if title.startswith("`") and title.endswith("`") and title.count("`") == 2:
        title = title[1:-1]
    title = _DATE_AT_AN_END.sub("", title)
    for prefix in (_NUMBERING, _KIND, _NUMBERING):
        if found := prefix.match(title):
            title = _DATE_AT_AN_END.sub("", title[found.end() :])
    return title


def label_in_heading(heading: str) -> str | None:
    """Return the number at the start of a heading as "ADR-12", or "-12" if it names no series."""
    found = _NUMBERING.match(_DATE_AT_AN_END.sub("", LINK.sub(r"\1", heading).strip()))
    if not found:
        return None
    series = (found["series"] or "").upper()
    return f"{'' if 'DECISION' in series else series}-{int(found['number'] or found['bare'])}"


def is_a_title(text: str) -> bool:
    """Tell whether a text can serve as a title, unlike a stock heading such as "Context"."""
    return any(map(str.isalnum, text)) and not BOILERPLATE.fullmatch(text.rstrip(": "))


def title_from_name(path: str) -> str:
    """Make a title from a record's file name, dropping its number and separators."""
    stem = record_name(path).removesuffix(".instructions")
    words = re.sub(r"^(?:(?:adr|rfc)?[-_. ]*\d+)+", "", stem, flags=re.IGNORECASE)
    return " ".join(re.split(r"[-_. ]+", words)).strip() or stem
