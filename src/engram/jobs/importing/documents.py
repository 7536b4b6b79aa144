"""Reading a file as documents to import: the whole file, or each entry if it is a decision log."""

from __future__ import annotations

import os
import re
from collections import Counter

from engram.base.errors import ParseError
from engram.base.record import Record
from engram.base.text import one_line, shorten
from engram.jobs.importing.forms import BOILERPLATE, LOG_NAME
from engram.jobs.importing.record import DecisionRecord, parse_record
from engram.jobs.importing.written_dates import possible_dates
from engram.memory.citing import record_number
from engram.memory.origin import OUTSIDE, cut, digest_of_record, read_text, sidecar_of
from engram.memory.secrets import refuse_secrets

_MARKS = ("#", "##", "###", "-", "*")
"""The headings and bullets that can begin the entries of a log, in the order they are tried."""
_LONGEST_INTRODUCTION = 600
"""Text before a log's first entry is imported too if it has more characters than this."""
_LONGEST_PART_NAME = 200
_DATED_PREFIX = 16
"""A bullet counts as dated only if the date is within this many characters of its start."""
_LEAST_SHARE_IN_ENTRIES = 0.8
"""Unless a file is named as a log, this share of it, less an introduction, must be entries."""


class Document(Record):
    """A text that becomes one memory: a whole file, or one entry of a decision log."""

    path: str
    source: str
    """The path from the repository's root or, outside it, from above the place that was named."""
    part: str | None
    """The first line of a log's entry, just the mark for its opening, or None for a whole file."""
    text: str
    digest: str
    """A checksum of the text, or OUTSIDE if the file is not in the repository."""
    record: DecisionRecord

    @property
    def name(self) -> str:
        """Return the document's name for reports: its file's path, plus its entry if in a log."""
        if not self.part:
            return self.source
        return f"{self.source} ({self.part.lstrip('#-* ') or 'its opening'})"


def documents_in(
    path: str, source: str, *, is_inside: bool, split: bool, previous_parts: list[str | None]
) -> list[Document]:
    """Return the documents to import from a file: all of it, or each entry of a decision log.

    `previous_parts` names the entries that earlier imports took from the file (None for all of it),
    and the file is cut the same way again. An empty file, or one with a secret, raises an error.
    """
    text, sidecar_path = read_text(path), sidecar_of(path)
    sidecar = read_text(sidecar_path) if sidecar_path else ""
    refuse_secrets(f"{text}\n{sidecar}")
    if not text.strip():
        raise ParseError("it is empty; write the record or delete the file")

    def document(part: str | None, piece: str, record: DecisionRecord) -> Document:
        digest = digest_of_record(piece, "" if part else sidecar) if is_inside else OUTSIDE
        return Document(
            path=path, source=source, part=part, text=piece, digest=digest, record=record
        )

    whole = parse_record(text, source, sidecar)
    mark = next((part.partition(" ")[0] for part in previous_parts if part), None)
    if mark is None and (split or not previous_parts):
        mark = _mark_of_entries(text, source, split)
    if not mark:
        return [document(None, text, whole)]
    opening, *entries = cut(text, mark)
    documents, seen = [], Counter[str]()
    wants_opening = split or mark in previous_parts or len(opening) > _LONGEST_INTRODUCTION
    if wants_opening and _has_prose(opening):
        documents.append(document(mark, opening, parse_record(opening, source)))
    for entry in entries:
        is_bullet = mark[0] != "#" and not entry.startswith("#")
        if not is_bullet and not _has_prose(entry):
            continue
        line = shorten(one_line(entry.partition("\n")[0]), _LONGEST_PART_NAME).partition(" ")[2]
        seen[line] += 1
        repeat = f" ({seen[line]})" if seen[line] > 1 else ""
        record = parse_record(entry, source, is_entry=True)
        record.paths = record.paths or whole.paths
        documents.append(document(f"{mark} {line}{repeat}", entry, record))
    return documents or [document(None, text, whole)]


def _mark_of_entries(text: str, source: str, split: bool) -> str | None:
    """Return the markdown mark, such as `##` or `-`, that begins each entry of a decision log.

    Return None if the text is a single decision record. A text is taken for a log if its entries
    are dated. Undated headings count only with `split`, or in a file that is named as a log.
    """
    is_named_a_log = bool(LOG_NAME.fullmatch(os.path.splitext(os.path.basename(source))[0]))
    expects_entries = split or is_named_a_log
    if not expects_entries and (record_number(source) is not None or _has_a_decision(text)):
        return None
    by_heading = None
    for mark in _MARKS:
        entries = [entry for entry in cut(text, mark)[1:] if entry.startswith(f"{mark} ")]
        heads = [entry.partition("\n")[0][len(mark) + 1 :] for entry in entries]
        is_heading = mark[0] == "#"
        dated = sum(
            bool(possible_dates(head if is_heading else head[:_DATED_PREFIX])) for head in heads
        )
        fewest_entries = 1 if is_named_a_log and mark != "#" else 2
        least_length = _LEAST_SHARE_IN_ENTRIES * len(text) - _LONGEST_INTRODUCTION
        is_log = (
            len(entries) >= fewest_entries
            and dated > len(entries) / 2
            and (is_named_a_log or sum(map(len, entries)) > least_length)
        )
        if is_log and (is_heading or (is_named_a_log and not by_heading)):
            return by_heading if by_heading and not _only_groups(text, by_heading) else mark
        are_titles = sum(not BOILERPLATE.fullmatch(head) for head in heads) > len(heads) / 2
        if is_heading and len(entries) > 1 and are_titles and expects_entries:
            by_heading = by_heading or mark
    return by_heading


def _only_groups(text: str, mark: str) -> bool:
    """Tell whether the headings at one level only group other headings, without their own text.

    Such headings, as for each year of a log, are not entries.
    """
    _, *groups = cut(text, mark)
    return not any(_has_prose(re.split(r"\n#", group, maxsplit=1)[0]) for group in groups)


def _has_a_decision(text: str) -> bool:
    """Tell whether a text has a "Status" or "Decision" heading, as a single record does."""
    return re.search(r"(?im)^#{1,2} (?:status|decision(?: outcome)?)\s*$", text) is not None


def _has_prose(text: str) -> bool:
    """Tell whether a markdown text has any letters outside its frontmatter and headings."""
    return any(map(str.isalpha, re.sub(r"(?s:\A---\n.*?\n---)|(?m:^#.*)", "", text)))
