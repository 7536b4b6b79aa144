"""Turning one listed file into memories. A fault in such a file is only ever a warning.

This module loads the markdown parser, so it is imported only when a listed file has changed.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from engram.base.errors import ParseError
from engram.base.system import to_text
from engram.base.text import storable
from engram.cache.listed import RecordFile
from engram.cache.parsing import FileFinding, ParsedRecords, references_of
from engram.cache.sync_tables import CLAIMS, SUPERSEDED_BY, SUPERSEDES, RecordFacts, Reference
from engram.git.layout import MEMORIES
from engram.memory.content import decode, find_conflict_marker
from engram.memory.file import MemoryFile
from engram.memory.globs import describe_faults, starting_at
from engram.memory.names import format_id, id_in_name, is_record_id, record_id
from engram.memory.rules import describe_rule_faults
from engram.memory.salvage import salvage_links
from engram.memory.secrets import mask_file, mask_secrets
from engram.memory.status import ACCEPTED, STATUSES
from engram.records.facts import split_frontmatter
from engram.records.files import folder_above, rule_place
from engram.records.forms import RULE_KEYS, is_a_record
from engram.records.record import DecisionRecord, parse_records
from engram.records.sources import ROOT, Place

_RULE_ON_A_LOG = (
    "this rule has no effect, since it is in no entry of the log; set it with `engram edit`"
)
_CONFLICT_MARKER = re.compile(r"(?m)^(?:<{7} .*|={7}|\|{7} .*|>{7} .*)$")


def parse_record_file(file: RecordFile) -> ParsedRecords:
    """Parse a listed file with its secrets masked, and return its memories and its warnings."""
    parsed = ParsedRecords(file.name, file.signature, file.content is not None, [], [], [], [])
    path, place = to_text(file.name[1:]), file.place
    if not parsed.exists or not place or (path != place.path and not is_a_record(path, place.path)):
        return parsed
    try:
        if not path.isprintable() or mask_file(file.name)[1]:
            raise ParseError("its name is not UTF-8, or holds what looks like a secret; rename it")
        text, root = _readable_text(file.content, parsed.findings), _root_of(path, place)
        if not _add_memory_file(parsed, text, file.original_path, root):
            for record in parse_records(text, path, _sidecar_text(file), is_log=place.is_log):
                _add_record(parsed, record, file.original_path, root)
        if "forbid" in text:
            parsed.findings.extend(_idle_rules(text, is_log=any(f.entry for f in parsed.facts)))
        if not parsed.memories and path == place.path:
            raise ParseError("no entries were found in this log; give each decision a heading")
    except ParseError as error:
        parsed.findings.append(("bad-record", error.line or 0, error.reason))
    except (ValueError, RecursionError):  # One file that trips a library must cost only that file.
        parsed.findings.append(("bad-record", 0, "it can't be parsed; simplify its metadata"))
    for memory in parsed.memories:
        faults = [*describe_faults(memory.paths), *describe_rule_faults(memory)]
        parsed.findings.extend((code, 0, why) for code, why in faults)
        if memory.status not in STATUSES:
            advice = f"begin it with one of {', '.join(STATUSES)} or superseded"
            message = f"the status {memory.status!r} is not known, and is shown marked; {advice}"
            parsed.findings.append(("unknown-status", 0, message))
    return parsed


def _idle_rules(text: str, *, is_log: bool) -> Iterator[FileFinding]:
    """Yield a warning for each key in a record's frontmatter that looks like a rule and is none."""
    keys, _ = split_frontmatter(text)
    for key in (key for key in keys if key.startswith("forbid")):
        if key.replace("_", "-") not in RULE_KEYS:
            yield "unknown-key", 0, f"`{key}` is ignored; did you mean `forbid` or `forbid-files`?"
        elif is_log:
            yield "bad-rule", 0, _RULE_ON_A_LOG


def _sidecar_text(file: RecordFile) -> str:
    """Return the text of a record's sidecar, or "" if it has none."""
    try:
        if isinstance(file.sidecar, ParseError):
            raise file.sidecar
        return decode(mask_file(file.sidecar)[0])
    except ParseError as error:
        raise ParseError(f"the file of metadata beside it can't be read: {error.reason}") from None


def _safe(text: str) -> str:
    """Return a parsed value fit for the store. Unescaping may have revealed a secret in it."""
    return mask_secrets(storable(text))[0]


def _readable_text(content: bytes | ParseError | None, findings: list[FileFinding]) -> str:
    """Decode a record, mask its secrets and drop any conflict markers, with a warning for each."""
    if isinstance(content, ParseError):
        raise content
    masked, secrets = mask_file(content or b"")
    if b"\\_" in masked:  # Formatters escape the underscores in a token.
        unescaped, more = mask_file(masked.replace(b"\\_", b"_"))
        masked, secrets = unescaped if more else masked, secrets | more
    for line, kind in secrets.items():
        message = f"this looks like a secret ({kind}), so answers mask it; remove it and revoke it"
        findings.append(("masked-secret", line, message))
    text = decode(masked)
    if line_of_conflict := find_conflict_marker(text):
        message = "it has conflict markers, so both sides are read; resolve the merge conflict"
        findings.append(("conflict", line_of_conflict, message))
        return _CONFLICT_MARKER.sub("", text)
    return text


def _add_record(
    parsed: ParsedRecords, record: DecisionRecord, original_path: str, root: str
) -> None:
    """Add the memory for one record to `parsed`, with what is needed to link it to others.

    Its id is made from `original_path`, and its globs start at the folder `root`.
    """
    path = to_text(parsed.name[1:])
    memory = MemoryFile(
        record_id(original_path, record.entry),
        _safe(record.title),
        record.body,
        topics=map(_safe, record.tags),
        paths=map(_safe, record.paths),
        forbid=map(_safe, record.forbid),
        forbid_files=map(_safe, record.forbid_files),
        status=_safe(record.status or ACCEPTED),
        file_path=path,
    )
    _confine_to(root, memory)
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
            stated_status=memory.status if record.status else "",
            date_if_day_first=day_first,
            date_if_month_first=month_first,
        )
    )
    for is_to_successor, *target in record.pointers:
        kind = SUPERSEDED_BY if is_to_successor else CLAIMS
        parsed.references.append(
            Reference(parsed.name, memory.id, kind, path, None, *map(_safe, target))
        )


def _add_memory_file(parsed: ParsedRecords, text: str, original_path: str, root: str) -> bool:
    """Add a package's or another repository's memory to `parsed`, and tell whether it is one.

    It gets an id of a record's form, so that it can't collide with ours.
    """
    name, path = parsed.name, to_text(parsed.name[1:])
    own_id, home = id_in_name(name.rpartition(b"/")[2]), folder_above(path, MEMORIES)
    if own_id is None:
        return False

    def id_here(id_at_home: int) -> int:
        return record_id(f"{posixpath.dirname(original_path)}/{format_id(id_at_home)}")

    def supersede(ids_at_home: list[int]) -> None:
        for older in ids_at_home:
            # A record's id was made from its path at home, which the linker has to look for.
            target_id, folder = (older, home or "") if is_record_id(older) else (id_here(older), "")
            parsed.references.append(
                Reference(
                    name, memory_id, SUPERSEDES, path, target_id, folder, format_id(older), ""
                )
            )

    memory_id = id_here(own_id)
    try:
        memory = MemoryFile.parse(text, path)
    except ParseError:
        if home is None:  # It is an ordinary record that is named by its time.
            return False
        supersede(salvage_links(name.rpartition(b"/")[2], text.encode())[1])
        raise
    supersede(memory.replaces)
    memory.id = memory_id
    if memory.source and home:
        memory.source = f"{home}/{memory.source}"
    parsed.references.extend(each for each in references_of(memory, name) if not each.target_id)
    memory.record_date = own_id // 10**6
    memory.supersedes, memory.superseded_labels = [], []
    memory.split_into = list(map(id_here, memory.split_into))
    memory.source, memory.source_part, memory.imported = path, None, None
    _confine_to(root, memory)
    parsed.memories.append(memory)
    parsed.facts.append(
        RecordFacts(memory_id, name, path, original_path, "", "", memory.title, "", 0, 0)
    )
    return True


def _confine_to(root: str, memory: MemoryFile) -> None:
    """Make a record's globs start at the folder `root`, and its terms apply only inside that."""
    if root and memory.forbid and all(glob.startswith("!") for glob in memory.paths):
        memory.paths.insert(0, "**")
    memory.paths = starting_at(root, memory.paths)
    memory.forbid_files = starting_at(root, memory.forbid_files)


def _root_of(path: str, place: Place) -> str:
    """Return the folder at which a record's globs start, or "" for the repository's root.

    Unless the list says otherwise, a package's own rules and memories start at that package.
    """
    if place.root:
        return "" if place.root == ROOT else place.root
    return folder_above(path, rule_place(path) or MEMORIES) or ""
