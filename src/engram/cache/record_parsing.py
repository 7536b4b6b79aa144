"""Turning one listed file into memories. A fault in such a file is only ever a warning.

This module loads the markdown parser, so it is imported only when a listed file has changed.
"""

from __future__ import annotations

import posixpath
import re

from engram.base.errors import ParseError
from engram.base.system import to_text
from engram.cache.listed import RecordFile
from engram.cache.parsing import FileFinding, ParsedRecords, references_of
from engram.cache.sync_tables import CLAIMS, SUPERSEDED_BY, SUPERSEDES, RecordFacts, Reference
from engram.git.layout import MEMORIES
from engram.memory.content import decode, find_conflict_marker
from engram.memory.file import MemoryFile
from engram.memory.globs import describe_faults, starting_at
from engram.memory.names import format_id, id_in_name, is_record_id, record_id
from engram.memory.secrets import mask_file
from engram.memory.status import ACCEPTED, STATUSES
from engram.records.files import folder_above, rule_place
from engram.records.forms import is_a_record
from engram.records.record import DecisionRecord, parse_records
from engram.records.sources import ROOT, Place

_CONFLICT_MARKER = re.compile(r"(?m)^(?:<{7} .*|={7}|\|{7} .*|>{7} .*)$")


def parse_record_file(file: RecordFile) -> ParsedRecords:
    """Parse a listed file with its secrets masked, and return its memories and its warnings."""
    name, signature, content, place, sidecar = file
    parsed = ParsedRecords(name, signature, content is not None, [], [], [], [])
    path = to_text(name[1:])
    if (
        content is None
        or place is None
        or (path != place.path and not is_a_record(path, place.path))
    ):
        return parsed
    try:
        if isinstance(content, ParseError):
            raise content
        if not path.isprintable() or mask_file(name)[1]:
            raise ParseError("its name is not UTF-8, or holds what looks like a secret; rename it")
        text = _readable_text(content, parsed.findings)
        if not _add_memory_file(parsed, text, path, place):
            metadata = mask_file(sidecar)[0].decode("utf-8-sig", "replace").replace("\r", "")
            for record in parse_records(text, path, metadata, is_log=place.is_log):
                _add_record(parsed, record, path, place)
        if not parsed.memories and path == place.path:
            raise ParseError("no entries were found in this log; give each decision a heading")
    except ParseError as error:
        parsed.findings.append(("bad-record", error.line or 0, error.reason))
    for memory in parsed.memories:
        parsed.findings.extend((code, 0, why) for code, why in describe_faults(memory.paths))
        if memory.status not in STATUSES:
            advice = f"begin it with one of {', '.join(STATUSES)} or superseded"
            message = f"the status {memory.status!r} is not known, and is shown marked; {advice}"
            parsed.findings.append(("unknown-status", 0, message))
    return parsed


def _readable_text(content: bytes, findings: list[FileFinding]) -> str:
    """Decode a record, mask its secrets and drop any conflict markers, with a warning for each."""
    masked, secrets = mask_file(content)
    for line, kind in secrets.items():
        message = f"this looks like a secret ({kind}), so answers mask it; remove it and revoke it"
        findings.append(("masked-secret", line, message))
    text = decode(masked)
    if line_of_conflict := find_conflict_marker(text):
        message = "it has conflict markers, so both sides are read; resolve the merge conflict"
        findings.append(("conflict", line_of_conflict, message))
        return _CONFLICT_MARKER.sub("", text)
    return text


def _add_record(parsed: ParsedRecords, record: DecisionRecord, path: str, place: Place) -> None:
    """Add the memory for one record to `parsed`, with what is needed to link it to others."""
    original_path = place.original_path(path)
    memory = MemoryFile(
        record_id(original_path, record.entry),
        record.title,
        record.body,
        topics=record.tags,
        paths=starting_at(_root_of(path, place), record.paths),
        status=record.status or ACCEPTED,
        file_path=path,
    )
    memory.source, memory.source_part, memory.label = path, record.entry or None, record.label
    day_first, month_first = record.date
    is_ambiguous = day_first and month_first and day_first != month_first
    memory.record_date = 0 if is_ambiguous else max(record.date)
    parsed.memories.append(memory)
    parsed.facts.append(
        RecordFacts(
            id=memory.id,
            name=parsed.name,
            path=path,
            original_path=original_path,
            entry=record.entry,
            label=record.label or "",
            title=memory.title,
            says_accepted=record.status == ACCEPTED,
            date_if_day_first=day_first,
            date_if_month_first=month_first,
        )
    )
    for is_to_successor, *target in record.pointers:
        kind = SUPERSEDED_BY if is_to_successor else CLAIMS
        parsed.references.append(Reference(parsed.name, memory.id, kind, path, None, *target))


def _add_memory_file(parsed: ParsedRecords, text: str, path: str, place: Place) -> bool:
    """Add a package's or another repository's memory to `parsed`, and tell whether it is one.

    It gets an id of a record's form, so that it can't collide with ours.
    """
    own_id, home = id_in_name(parsed.name.rpartition(b"/")[2]), folder_above(path, MEMORIES)
    if own_id is None:
        return False
    try:
        memory = MemoryFile.parse(text, path)
    except ParseError:
        if home is None:  # It is an ordinary record that is named by its time.
            return False
        raise
    folder = posixpath.dirname(place.original_path(path))

    def id_here(id_at_home: int) -> int:
        return record_id(f"{folder}/{format_id(id_at_home)}")

    name, memory_id = parsed.name, id_here(own_id)
    for reference in references_of(memory, name):
        # What it says of records is relative to its own repository.
        at_home = posixpath.join(home or "", reference.path).rstrip("/")
        parsed.references.append(
            Reference(name, memory_id, *reference[2:5], at_home, *reference[6:])
        )
    for older in memory.replaces:
        if not is_record_id(older):
            reference = Reference(name, memory_id, SUPERSEDES, path, id_here(older), "", "", "")
            parsed.references.append(reference)
    memory.id, memory.record_date = memory_id, own_id // 10**6
    memory.supersedes, memory.superseded_labels = [], []
    memory.split_into = list(map(id_here, memory.split_into))
    memory.source, memory.source_part, memory.imported = path, None, None
    memory.paths = starting_at(_root_of(path, place), memory.paths)
    parsed.memories.append(memory)
    original_path = place.original_path(path)
    parsed.facts.append(
        RecordFacts(memory_id, name, path, original_path, "", "", memory.title, False, 0, 0)
    )
    return True


def _root_of(path: str, place: Place) -> str:
    """Return the folder at which a record's globs start, or "" for the repository's root.

    Unless the list says otherwise, a package's own rules and memories start at that package.
    """
    if place.root:
        return "" if place.root == ROOT else place.root
    return folder_above(path, rule_place(path) or MEMORIES) or ""
