"""Parsing a decision record or an agent's rule into its title, date, status, tags and paths."""

from __future__ import annotations

import re
from datetime import date

from engram.base.record import Record
from engram.jobs.importing.facts import LINK, Facts, read_facts
from engram.jobs.importing.forms import ALWAYS, BOILERPLATE, RULE_PLACES, rule_place
from engram.jobs.importing.statuses import entries_in, own_status
from engram.jobs.importing.written_dates import WRITTEN_DATE, possible_dates
from engram.memory.citing import record_name, record_number
from engram.memory.status import STATUSES
from engram.memory.values import split_commas

_NUMBERING = re.compile(
    r"\[?(?:M?A)?DR[-_ #]*(\d+)\]?[\s.:)–—-]*|(\d{1,4})(?:[.):]\s+|\s+[-–—]\s+)|(0\d{2,3})[\s-]+",
    re.IGNORECASE,
)
_DATE_AT_AN_END = re.compile(
    rf"^[-*+\s\[(]*(?:{WRITTEN_DATE})[\s\])*:–—-]*|[\s(\[:–—-]+(?:{WRITTEN_DATE})[)\]]?$"
)
_NO_TOPICS = ("n/a", "none", *STATUSES, "draft", "superseded", "deprecated")
_MOST_LINES, _MOST_DATE_LINES = 50, 20
_MOST_BYLINE_WORDS = 7
_MOST_DIGITS = 9
_LONGEST_TAG = 50


class DecisionRecord(Record):
    """What was read from one of a team's decision records, or from one rule for an agent."""

    title: str
    number: int | None
    date: str
    """The text that holds the date labelled as the record's own, or "" if there is none."""
    loose_date: str
    """The text of an unlabelled date: from under the title, a status or a changelog."""
    tags: list[str]
    paths: list[str]
    status: str | None
    """The status in engram's terms, or None if the record gives none that is recognised."""
    stated_status: str
    """The first entry of the status, as the record words it."""
    statements: list[str]
    """The passages, from the status and the links, that may say which record replaces which."""


def parse_record(
    text: str, source: str, sidecar: str = "", *, is_entry: bool = False
) -> DecisionRecord:
    """Read the title, number, dates, tags, paths and status from the text of a record.

    `source` is the record's path, and `sidecar` the text of the metadata file beside it. With
    `is_entry` the text is an entry of a log, which has its title, and perhaps its date, in its
    first line.
    """
    first_line, _, rest = text.partition("\n")
    entry = first_line.lstrip("#-*+ ") if is_entry else ""
    facts = read_facts(f"# Entry\n{rest}" if is_entry else text, sidecar)
    # Site generators keep a short menu label in `title`, so a top heading goes before it.
    titles = [*facts["heading"], *facts["title"], *facts["description"], *facts["subheading"]]
    titles = [_DATE_AT_AN_END.sub("", entry), *titles[1:], entry] if is_entry else titles
    title = next(
        (each for each in titles if _is_a_title(_clean_title(each))), _name_as_title(source)
    )
    numbering, number = _NUMBERING.match(title), None if is_entry else record_number(source)
    entries = entries_in(facts["status"])
    # The date in "superseded on ..." is that of another decision.
    dated = [line for line in entries if not re.search("super[sc]ede", line, re.IGNORECASE)]
    changes = sorted(filter(_date_in, facts["updated"][:_MOST_LINES]), key=_date_in)
    bylines = [line for line in facts["byline"] if len(line.split()) <= _MOST_BYLINE_WORDS]
    pointers = [
        f"{kind} {what}" for kind in ("supersedes", "superseded by") for what in facts[kind]
    ]
    statements = [*entries, *entries_in(facts["later status"]), *facts["notice"], *facts["links"]]
    return DecisionRecord(
        title=_clean_title(title),
        number=_first_number(numbering) if number is None else number,
        date=_first_date([entry, *facts["date"]]),
        loose_date=_first_date([*bylines, *dated, *changes]),
        tags=[tag for line in facts["tags"][:_MOST_LINES] for tag in _tags_in(line)],
        paths=_paths_of(facts, source),
        status=own_status(entries),
        stated_status=entries[0] if entries else "",
        statements=statements + pointers,
    )


def _first_number(numbering: re.Match[str] | None) -> int | None:
    """Return the record number in a title's prefix, such as "ADR-12: ", or None without one."""
    return int(next(filter(None, numbering.groups()))[:_MOST_DIGITS]) if numbering else None


def _date_in(line: str) -> list[date]:
    """Return each possible reading of the date in a line, ignoring markdown links.

    The list has two dates for one such as 03/04/2020, and is empty if the line has none.
    """
    return possible_dates(LINK.sub("", line))


def _first_date(lines: list[str]) -> str:
    """Return the first line that holds a date, without its markdown links, or "" if none does."""
    return next(
        filter(possible_dates, (LINK.sub("", line) for line in lines[:_MOST_DATE_LINES])), ""
    )


def _paths_of(facts: Facts, source: str) -> list[str]:
    """Return the globs that a record or rule applies to, which are `**` if it always applies."""
    if any(facts[key][:1] and facts[key][0].lower() == value for key, value in ALWAYS.items()):
        return ["**"]
    if globs := [glob for value in facts["paths"] for glob in split_commas(value)]:
        return ["**" if glob == "**/*" else glob for glob in globs if glob not in ("null", "~")]
    is_always = RULE_PLACES.get(rule_place(source) or "")
    return ["**"] if is_always and not any(facts[key] for key in ALWAYS) else []


def _is_a_title(text: str) -> bool:
    """Tell whether a text can serve as a title, unlike a stock heading such as "Context"."""
    return any(map(str.isalnum, text)) and not BOILERPLATE.fullmatch(text)


def _clean_title(title: str) -> str:
    """Return a title without link targets, enclosing markup, or numbering such as "ADR-12: "."""
    title = " ".join(LINK.sub(r"\1", title).split())
    for mark in ("**", "`"):
        if title.startswith(mark) and title.endswith(mark) and title.count(mark) == 2:
            title = title[len(mark) : -len(mark)]
    numbering = _NUMBERING.match(title)
    if not numbering:
        return title
    return title[numbering.end() :] or title


def _name_as_title(source: str) -> str:
    """Make a title from a record's file name, dropping its number and separators."""
    stem = record_name(source).removesuffix(".instructions")
    words = re.sub(r"^(?:(?:adr|rfc)?[-_. ]*\d+)+", "", stem, flags=re.IGNORECASE)
    return " ".join(re.split(r"[-_. ]+", words)).strip() or stem


def _tags_in(line: str) -> list[str]:
    """Split a line into tags, leaving out placeholders, status words and overlong text."""
    tags = (tag.strip("-*#`[]'\" ") for tag in re.split(r"[,;]|\s#", line))
    return [tag for tag in tags if 0 < len(tag) <= _LONGEST_TAG and tag.lower() not in _NO_TOPICS]
