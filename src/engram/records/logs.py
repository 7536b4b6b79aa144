"""Splitting a log, which is one file of many decisions, at its entries."""

from __future__ import annotations

import re

from engram.base.record import Row
from engram.records.dates import date_in
from engram.records.forms import standard_label
from engram.records.markup import HEADING, ITEM, LINK, PARAGRAPH, Block
from engram.records.titles import clean_title, is_a_title, label_in_heading

_DEEPEST_ENTRY = 4
_DATED_PREFIX = 16
"""A bullet counts as dated only if the date is within this many characters of its start."""
_DECISION_LABEL = re.compile(r"\W*(?:status|date|decision|decided|chosen)\b[*_\s]*(?::|\||$)", re.I)
_A_DECISION = (
    r"(?:an? |the )?(?:new |future )?(?:adr|decision|entry|entrie|record|log)s?(?: record| log)?"
)
_INSTRUCTIONS = re.compile(
    rf"\W*(?:(?:{_A_DECISION} )?(?:templates?|format|index|conventions)(?: for {_A_DECISION})?"
    rf"|(?:propos|add|writ|mak|record|creat)ing {_A_DECISION}|what (?:is|are) {_A_DECISION}"
    r"|(?:how|when) to (?:use|add|write|record|read|contribute|update)\b.*|about this .*"
    r"|contents|legend|instructions|references|usage|see also|open questions"
    r"|(?:pending|future|open|upcoming) decisions"
    r"|(?:revision |change ?)(?:history|log))\W*",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(
    r"^\W*(?:about|how|what|why|purpose|scope|overview|introduction|summary|status)\b"
    r"|\b(?:this (?:file|log|document)|decisions|adrs|process|principles)\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"yyyy-mm-dd|^\W*\w*-?(?:x{3,}|n{3,})\b|[\[<{][\w ]*title[\]>}]", re.I)


class Entry(Row):
    """One decision in a log."""

    heading: str
    """The text that titles the entry, with any number and date that it has."""
    group: str
    """The heading that the entry is under, which may give its date."""
    blocks: list[Block]
    """The entry's blocks, starting with its heading or its bullet."""
    end: int | None
    """The index of the line after the entry's last, or None if it ends the file."""

    @property
    def is_marked(self) -> bool:
        """Tell whether a number, a date or a label such as "Status" marks this as a decision."""
        if label_in_heading(self.heading) or date_in(self.heading):
            return True
        for block in self.blocks[1:]:
            is_subentry = block.kind == HEADING and is_a_title(block.text)
            if is_subentry and not standard_label(block.text.partition(":")[0]):
                return False
            if any(map(_DECISION_LABEL.match, block.source.split("\n"))):
                return True
        return False


def entries_of(blocks: list[Block]) -> list[Entry]:
    """Return the entries of a log, leaving out its introduction, its tables and its instructions.

    The entries are the headings of the level at which the most are marked as decisions. Failing
    that they are the dated bullets, and failing that the topmost headings that have text.
    """
    levels = [_under_headings(blocks, level) for level in range(1, _DEEPEST_ENTRY + 1)]
    marked = [sum(entry.is_marked for entry in entries) for entries in levels]
    bullets = _dated_bullets(blocks)
    # The only top heading is the log's own title, whatever follows it.
    if len(levels[0]) == 1:
        levels[0], marked[0] = [], 0
    if max(marked) and max(marked) * 2 > len(bullets) - _dated_within(levels, marked, bullets):
        entries = levels[marked.index(max(marked))]
        first = next(index for index, entry in enumerate(entries) if entry.is_marked)
        opening = (entry for entry in entries[:first] if not _INTRODUCTION.search(entry.heading))
        return [*opening, *entries[first:]]
    with_own_text = ([entry for entry in entries if _has_own_text(entry)] for entries in levels)
    return bullets or next(filter(None, with_own_text), [])


def _dated_within(levels: list[list[Entry]], marked: list[int], bullets: list[Entry]) -> int:
    """Count the dated bullets inside the marked headings, which are notes on those entries."""
    inside = {block.line for entry in levels[marked.index(max(marked))] for block in entry.blocks}
    return sum(bullet.blocks[0].line in inside for bullet in bullets)


def _under_headings(blocks: list[Block], level: int) -> list[Entry]:
    """Return the entries that a log would have if its headings of one level began them.

    A stock heading such as "Rationale" goes on with the entry above it. One that reads "Decision",
    or is only a date, begins an entry that takes its title from the text below.
    """
    starts = [
        index
        for index, block in enumerate(blocks)
        if block.kind == HEADING and block.level <= level
    ]
    entries: list[Entry] = []
    group, is_open = "", False
    for start, stop in zip(starts, [*starts[1:], len(blocks)], strict=False):
        section, end = blocks[start:stop], blocks[stop].line if stop < len(blocks) else None
        heading = section[0].text
        is_decision = _is_only_decision(heading)
        opened_as_decision = is_open and _is_only_decision(entries[-1].blocks[0].text)
        is_stock = not is_a_title(heading) or bool(standard_label(heading))
        if opened_as_decision and not (date_in(heading) or label_in_heading(heading)):
            is_stock = True
        if section[0].level < level:
            group, is_open = heading, False
        elif is_stock and is_open and not (is_decision and opened_as_decision):
            above = entries.pop()
            entries.append(Entry(above.heading, group, [*above.blocks, *section], end))
        elif is_decision or not is_stock:
            if is_decision or not clean_title(heading):
                heading = f"{'' if is_decision else heading} {_opening_of(section)}".strip()
            is_open = _is_a_decision(heading, section) and not _INSTRUCTIONS.fullmatch(group)
            if is_open:
                entries.append(Entry(heading, group, section, end))
    return [entry for entry in entries if len(entry.blocks) > 1 or entry.is_marked]


def _is_only_decision(heading: str) -> bool:
    return heading.lower().strip(": ") == "decision"


def _is_a_decision(heading: str, section: list[Block]) -> bool:
    """Tell whether a section of a log could be a decision, unlike instructions or a mere table."""
    title = clean_title(heading)
    is_numbered = label_in_heading(heading) is not None
    if not title or _PLACEHOLDER.search(heading) or _INSTRUCTIONS.fullmatch(heading):
        return False
    prose = [block for block in section[1:] if block.kind in (PARAGRAPH, ITEM, HEADING)]
    return is_numbered or len(section) == 1 or bool(prose) or bool(date_in(heading))


def _opening_of(section: list[Block]) -> str:
    """Return the first line of the text under a heading, or "" if there is none."""
    texts = (block.text for block in section[1:] if block.text)
    return next(texts, "").partition("\n")[0]


def _has_own_text(entry: Entry) -> bool:
    """Tell whether an entry says something itself, and does not only group or link to others."""
    for block in entry.blocks[1:]:
        if block.kind == HEADING and is_a_title(block.text):
            return False
        is_link = block.kind == ITEM and LINK.match(block.text.lstrip("0123456789-:. "))
        if block.kind in (PARAGRAPH, ITEM) and not is_link:
            return True
    return False


def _dated_bullets(blocks: list[Block]) -> list[Entry]:
    """Return the entries that a log would have if each dated bullet or paragraph began one."""
    entries: list[Entry] = []
    group, is_open = "", False
    for index, block in enumerate(blocks):
        end = blocks[index + 1].line if index + 1 < len(blocks) else None
        is_outermost = (block.kind, block.level) in ((ITEM, 1), (PARAGRAPH, 0))
        opening = block.source[:_DATED_PREFIX].lstrip("*_[(")
        if is_outermost and opening[:1].isdigit() and date_in(opening):
            heading = block.text.partition("\n")[0]
            is_open = is_a_title(clean_title(heading)) and "log of updates" not in heading.lower()
            if is_open:
                entries.append(Entry(heading, group, [block], end))
        elif block.kind == HEADING:
            group, is_open = block.text, False
        elif is_open:
            above = entries.pop()
            entries.append(Entry(above.heading, group, [*above.blocks, block], end))
    return entries
