"""A file as the records in it: itself, or each entry if it is a log."""

from __future__ import annotations

import os
import re
from collections import Counter

from engram.base.errors import ParseError
from engram.base.record import Record
from engram.base.text import one_line, shorten
from engram.jobs.importing.forms import BOILERPLATE, LOG_NAME
from engram.jobs.importing.record import DecisionRecord, parse_record
from engram.jobs.importing.written_dates import readings
from engram.memory.citing import number_in
from engram.memory.origin import OUTSIDE, cut, digest_of_text, read_text, sidecar_of
from engram.memory.secrets import refuse_secrets

_MARKS = ("#", "##", "###", "-", "*")
_LONGEST_INTRODUCTION = 600


class Document(Record):
    path: str
    source: str
    """From the repository's root. For a file outside it, from above the folder that was named."""
    part: str | None
    text: str
    digest: str
    record: DecisionRecord

    @property
    def name(self) -> str:
        return (
            f"{self.source} ({self.part.lstrip('#-* ') or 'its opening'})"
            if self.part
            else self.source
        )


def documents_in(
    path: str, source: str, *, is_inside: bool, split: bool, earlier: list[str | None]
) -> list[Document]:
    """`earlier` are the parts that it was imported as before, which settle how it is cut."""
    text, sidecar_path = read_text(path), sidecar_of(path)
    sidecar = read_text(sidecar_path) if sidecar_path else ""
    refuse_secrets(f"{text}\n{sidecar}")
    if not text.strip():
        raise ParseError("it is empty; write the record or delete the file")

    def document(part: str | None, piece: str, record: DecisionRecord) -> Document:
        digest = digest_of_text(piece, "" if part else sidecar) if is_inside else OUTSIDE
        return Document(
            path=path, source=source, part=part, text=piece, digest=digest, record=record
        )

    whole = parse_record(text, source, sidecar)
    mark = next((part.partition(" ")[0] for part in earlier if part), None)
    if mark is None and (split or not earlier):
        mark = _mark_of_entries(text, source, split)
    if not mark:
        return [document(None, text, whole)]
    opening, *entries = cut(text, mark)
    documents, seen = [], Counter[str]()
    if (split or mark in earlier or len(opening) > _LONGEST_INTRODUCTION) and _has_prose(opening):
        documents.append(document(mark, opening, parse_record(opening, source)))
    for entry in (
        each for each in entries if _has_prose(each) or (mark[0] != "#" and each[0] != "#")
    ):
        line = shorten(one_line(entry.partition("\n")[0]), 200).partition(" ")[2]
        seen[line] += 1
        record = parse_record(entry, source, is_entry=True)
        record.paths = record.paths or whole.paths
        documents.append(
            document(f"{mark} {line}" + f" ({seen[line]})" * (seen[line] > 1), entry, record)
        )
    return documents or [document(None, text, whole)]


def _mark_of_entries(text: str, source: str, split: bool) -> str | None:
    is_named_a_log = LOG_NAME.fullmatch(os.path.splitext(os.path.basename(source))[0])
    if (
        not split
        and not is_named_a_log
        and (number_in(source) is not None or _has_a_decision(text))
    ):
        return None
    by_heading = None
    for mark in _MARKS:
        _, *entries = (
            entry
            for at, entry in enumerate(cut(text, mark))
            if not at or entry.startswith(f"{mark} ")
        )
        heads = [entry.partition("\n")[0][len(mark) + 1 :] for entry in entries]
        is_heading = mark[0] == "#"
        dated = sum(bool(readings(head if is_heading else head[:16])) for head in heads)
        is_log = (
            len(entries) > 1 - bool(is_named_a_log and mark != "#") and dated > len(entries) / 2
        )
        is_log &= (
            bool(is_named_a_log) or sum(map(len, entries)) > 0.8 * len(text) - _LONGEST_INTRODUCTION
        )
        if is_log and (is_heading or (is_named_a_log and not by_heading)):
            return by_heading if by_heading and not _are_periods(text, by_heading) else mark
        is_own = sum(not BOILERPLATE.fullmatch(head) for head in heads) > len(heads) / 2
        if is_heading and len(entries) > 1 and is_own and (split or is_named_a_log):
            by_heading = by_heading or mark
    return by_heading


def _are_periods(text: str, mark: str) -> bool:
    """Whether the headings only group the entries below them, and have no text of their own."""
    _, *groups = cut(text, mark)
    return not any(_has_prose(re.split(r"\n#", group, maxsplit=1)[0]) for group in groups)


def _has_a_decision(text: str) -> bool:
    return re.search(r"(?im)^#{1,2} (?:status|decision(?: outcome)?)\s*$", text) is not None


def _has_prose(text: str) -> bool:
    return any(map(str.isalpha, re.sub(r"(?s:\A---\n.*?\n---)|(?m:^#.*)", "", text)))
