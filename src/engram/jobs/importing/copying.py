"""Copying records into ordinary memories, and adopting the stray notes in the memories folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import EngramError, ParseError
from engram.base.progress import Track
from engram.base.record import Row
from engram.base.system import is_within, relative, to_bytes, to_text
from engram.cache.freshness import Cache
from engram.cache.listed import ListedRecords, RecordFile
from engram.cache.parsing import ParsedRecords
from engram.cache.record_links import Linker, ambiguous_dates
from engram.cache.record_parsing import parse_record_file
from engram.cache.worktree import DiskTree
from engram.git.layout import Repo
from engram.jobs.importing.discovery import records_in_other_formats
from engram.jobs.importing.report import ImportReport
from engram.memory import frontmatter, values
from engram.memory.content import decode, read_text, trim_blank_lines
from engram.memory.copies import OUTSIDE
from engram.memory.editing import Lines
from engram.memory.file import MemoryFile
from engram.memory.id_allocator import IdAllocator
from engram.memory.lineage import JOINT
from engram.memory.names import ID_DIGITS, THE_LIST, format_id, id_in_name, is_id
from engram.records.record import looks_like_a_log
from engram.records.sources import Place

_REFUSED = ("bad-record", "masked-secret", "conflict")
"""The codes of the findings for which a record is not copied."""
_LONGEST_PART = 200


class _Original(Row):
    """A record to copy, and the file that it is in."""

    memory: MemoryFile
    is_note: bool
    """Whether it is a whole file in the memories folder, which its memory then replaces."""
    file: str
    """The file's absolute path."""


def copy_records(
    repo: Repo, places: list[str], report: ImportReport, *, split: bool, dry_run: bool, track: Track
) -> None:
    """Write a memory for each record at the absolute paths `places`, and add to the report.

    A record whose text is already a memory's body is not copied again.
    """
    if not places:
        return
    originals: dict[int, _Original] = {}
    parsed_files = []
    for place in places:
        for file, parsed in _parse_place(repo, place, report, split=split, track=track):
            parsed_files.append(parsed)
            is_note = is_within(file, repo.memories_dir) and len(parsed.memories) == 1
            originals.update((each.id, _Original(each, is_note, file)) for each in parsed.memories)
    facts = [each for parsed in parsed_files for each in parsed.facts]
    for record_id, date in ambiguous_dates(facts).items():
        originals[record_id].memory.record_date = date
    linker = Linker(facts)
    linker.link(each for parsed in parsed_files for each in parsed.references)
    report.notes += (f"{to_text(name[1:])}: {why}" for name, _, why in sorted(linker.findings))

    with IdAllocator(repo.memories_dir) as allocator:
        existing = Cache.of_worktree(repo).read(
            lambda store: {_words(each): each.id for each in store.newest() if not each.is_record}
        )
        ids, new = {}, []
        for key, original in sorted(originals.items(), key=lambda item: _order(item[1].memory)):
            if _words(original.memory) in existing and not original.is_note:
                ids[key] = existing[_words(original.memory)]
                report.already_copied += 1
            else:
                ids[key] = _new_id(allocator, original)
                new.append(key)
        drafts = {key: _draft(repo, originals[key], ids[key]) for key in new}
        for (older, newer), kind in sorted(linker.links.items()):
            if newer in drafts and (newer, older) not in linker.links:
                drafts[newer].supersedes.append(ids[older])
            if older in drafts and kind == JOINT:
                drafts[older].split_into.append(ids[newer])
        for key in track(new, len(new), "Writing"):
            record = originals[key].memory
            name = (
                f"{record.file_path} ({record.title})" if record.source_part else record.file_path
            )
            try:
                _write(allocator, originals[key], drafts[key], dry_run=dry_run)
                report.copied[name] = drafts[key].file_path
            except EngramError as error:
                report.failed[name] = str(error)


def _parse_place(
    repo: Repo, path: str, report: ImportReport, *, split: bool, track: Track
) -> Iterator[tuple[str, ParsedRecords]]:
    """Yield the absolute path and the records of each usable file in a folder, or of one file.

    Outside the repository a record's path starts at the place's own name, so that no path of this
    machine is committed.
    """
    is_inside = is_within(path, repo.root) and not is_within(path, repo.memories_dir)
    base = repo.root if is_inside else os.path.dirname(path)
    place = Place(relative(path, base), split and os.path.isfile(path), None, None)
    listed = ListedRecords(to_bytes(str(place)), lambda _: DiskTree(base))
    report.failed.update((place.path, fault) for fault in listed.faults.values())
    if os.path.isdir(path):
        beside = (f"{place.path}/{name}" for name in sorted(os.listdir(path)))
        report.failed.update(records_in_other_formats(beside))
    names = sorted(listed.listing.keys() - {THE_LIST})
    for file in track(listed.read(names), len(names), "Reading"):
        shown = to_text(file.name[1:])
        absolute = os.path.normpath(os.path.join(base, shown))
        is_memory = id_in_name(to_bytes(os.path.basename(absolute))) is not None
        if is_memory and os.path.dirname(absolute) == repo.memories_dir:
            continue
        parsed = parse_record_file(_marked_if_a_log(file))
        if faults := [why for code, _, why in parsed.findings if code in _REFUSED]:
            report.failed[shown] = faults[0]
        elif parsed.memories:
            yield absolute, parsed
        else:
            report.skipped.append(shown)


def _marked_if_a_log(file: RecordFile) -> RecordFile:
    """Return a file with the `log` option set, if its text is mostly entries."""
    name, signature, content, place, path, sidecar = file
    with suppress(ParseError):
        if place and isinstance(content, bytes) and looks_like_a_log(decode(content), path):
            as_log = Place(place.path, True, None, None)
            return RecordFile(name, signature, content, as_log, path, sidecar)
    return file


def _words(memory: MemoryFile) -> str:
    return " ".join(memory.body.split())


def _order(record: MemoryFile) -> tuple[int, str]:
    """Return a sort key by number, so that the records of one day get ids in their own order."""
    return int((record.label or "0").rpartition("-")[2]), record.file_path


def _new_id(allocator: IdAllocator, original: _Original) -> int:
    """Return a free id on the record's date or, for a note, the id that it states if that is free.

    Others may already cite a note's id.
    """
    record = original.memory
    if original.is_note:
        field = _id_field(record.body)
        stated = [values.read_text(field) if field else "", record.filename[:ID_DIGITS]]
        if wanted := next(filter(is_id, stated), None):
            return allocator.claim(int(wanted))
    return allocator.claim(record.made_at or None)


def _draft(repo: Repo, original: _Original, memory_id: int) -> MemoryFile:
    """Return the unsaved memory for a record, with `supersedes` still empty."""
    record = original.memory
    draft = MemoryFile(
        memory_id,
        record.title,
        record.body,
        topics=record.topics,
        paths=record.paths,
        forbid=record.forbid,
        forbid_files=record.forbid_files,
        status=record.status,
    )
    if not is_within(original.file, repo.memories_dir):
        draft.source, draft.imported = record.file_path, OUTSIDE
        if record.source_part:
            draft.source_part = record.body.partition("\n")[0][:_LONGEST_PART]
    return draft


def _write(
    allocator: IdAllocator, original: _Original, draft: MemoryFile, *, dry_run: bool
) -> None:
    """Write a copy's file, and delete the note that it replaces, if there is one."""
    if len(draft.split_into) < 2:
        draft.split_into = []
    content = _adopted(original.file, draft) if original.is_note else draft.serialize().encode()
    if dry_run:
        return
    # Only a note is flushed to disk at once. A record stays where it is, so a crash loses nothing.
    allocator.publish(draft.filename, content, durable=original.is_note)
    if original.is_note:
        os.unlink(original.file)
        with suppress(OSError):  # This fails unless the subfolder is now empty.
            os.removedirs(os.path.dirname(original.file))


def _adopted(note: str, draft: MemoryFile) -> bytes:
    """Return the content of the memory file that replaces the stray note at the path `note`.

    If the note is a valid memory but for its file name, its own text is kept with the id updated.
    Otherwise the content is that of `draft`, a new memory whose body is the note's text.
    """
    text = read_text(note)
    content = text.encode()
    if field := _id_field(text):
        old_id = values.read_text(field) or "\0"
        content = Lines(text).with_items_replaced(field, {old_id: format_id(draft.id)}).encode()
    with suppress(ParseError):
        if MemoryFile.parse(content, draft.filename).paths == draft.paths:
            return content
    draft.body = trim_blank_lines(text)
    return draft.serialize().encode()


def _id_field(text: str) -> frontmatter.Field | None:
    """Return the `id` field of a text's frontmatter, or None if there is none or it is invalid."""
    with suppress(ParseError):
        fields, _ = frontmatter.split(text)
        return fields.get("id")
    return None
