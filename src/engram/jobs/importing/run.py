"""Importing a folder of decision records."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.progress import untracked
from engram.base.text import shorten
from engram.git.layout import Repo, is_within, list_folder
from engram.jobs.importing.days import days_of
from engram.jobs.importing.earlier import ONE_DAY, EarlierImports
from engram.jobs.importing.links import Links
from engram.jobs.importing.record import DecisionRecord, parse_record
from engram.memory.claims import Claims
from engram.memory.content import decode, read_regular_file
from engram.memory.file import MAX_TITLE, MemoryFile
from engram.memory.names import format_id, id_in_name
from engram.memory.secrets import refuse_secrets

if TYPE_CHECKING:
    from engram.base.progress import Track

_NO_RECORD = re.compile(
    r"(?:readme|_?index|toc|summary|contributing|changelog|licen[cs]e|(?:decision|adr)[-_]log)(?:\.\w\w)?"
    r"|(?:[\W_0xn]|adr|madr|decision|record|yyyy|mm|dd)*template"
    r"(?:[-_.](?:m?adr|nygard|bare|minimal|short|long|full|\w\w))*"
)
_NUMBERED = re.compile(r"(?:adr[-_]?)?\d", re.IGNORECASE)
_OTHER_FORMATS = (".rst", ".adoc", ".asciidoc", ".txt", ".org")


@dataclass
class ImportReport:
    imported: dict[str, MemoryFile] = field(default_factory=dict)
    present: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def import_records(
    repo: Repo, folder: str, *, dry_run: bool = False, track: Track = untracked
) -> ImportReport:
    if is_within(typed := os.path.abspath(folder), repo.root):
        refuse_symlinks(repo.root, os.path.relpath(typed, repo.root))
    folder = os.path.realpath(folder)
    if not os.path.isdir(folder) or is_within(folder, repo.memories_dir):
        raise EngramError(
            f"{folder} is not a folder of decision records; name one, such as docs/adr"
        )
    report = ImportReport()
    records, drafts = {}, {}
    paths = sorted(_candidates(folder, report), key=_natural_order)
    for path in track(paths, len(paths), "Reading"):
        try:
            records[path], drafts[path] = _read(os.path.join(folder, path))
        except (EngramError, OSError) as error:
            report.failed[path] = getattr(error, "strerror", None) or str(error)
    days = days_of(folder, records, report.notes)
    # Outside the repository, the folder's own name stands in for a path of this machine.
    base = repo.root if is_within(folder, repo.root) else os.path.dirname(folder)
    sources = {path: os.path.relpath(os.path.join(folder, path), base) for path in records}
    with Claims(repo.memories_dir) as claims:
        here = EarlierImports(repo)
        siblings = [EarlierImports(other) for other in repo.worktrees() if other.root != repo.root]
        used = {id_in_name(os.fsencode(name)) for name in list_folder(repo.memories_dir)}
        for path, draft in drafts.items():
            day = int(f"{days[path]:%Y%m%d}")
            if memory_id := here.find(draft, sources[path], base == repo.root):
                report.present.append(path)
            else:
                # The id that another worktree gave the same record lets the two merge as one.
                theirs = (
                    sibling.find(draft, sources[path], base == repo.root) for sibling in siblings
                )
                free = (each for each in theirs if each and each not in used)
                memory_id = next(free, None) or claims.claim(day * ONE_DAY)
            used.add(memory_id)
            drafts[path] = draft.with_id(memory_id)
        _link(records, drafts, report)
        new = sorted(drafts.keys() - report.present, key=_natural_order)
        for path in track(new, len(new), "Writing"):
            try:
                drafts[path].source = sources[path]
                text = drafts[path].serialize()
            except EngramError as error:
                report.failed[path] = str(error)
                continue
            if not dry_run:  # Not flushed to disk one by one: the sources are still there.
                claims.publish(drafts[path].filename, text.encode(), durable=False)
            report.imported[path] = drafts[path]
    return report


def _candidates(folder: str, report: ImportReport) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        # A numbered folder with no numbered file in it is one record, named README or index.
        is_own_folder = parent != folder and bool(_NUMBERED.match(os.path.basename(parent)))
        is_own_folder &= not any(map(_NUMBERED.match, files))
        for name in sorted(files):
            path = os.path.relpath(os.path.join(parent, name), folder)
            stem, extension = os.path.splitext(name.lower())
            if extension in _OTHER_FORMATS and _NUMBERED.match(name):
                report.failed[path] = "it is not markdown; convert it, with pandoc for one"
            elif extension not in (".md", ".markdown", ".mdx") or name[0] == ".":
                continue
            elif is_own_folder and stem in ("readme", "index"):
                yield path
            elif _NO_RECORD.fullmatch(stem) or re.search(r"(^|/)_?templates?/", path):
                report.skipped.append(path)
            else:
                yield path


def _natural_order(path: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", path)]


def _read(path: str) -> tuple[DecisionRecord, MemoryFile]:
    text = decode(read_regular_file(path, os.lstat(path)))
    refuse_secrets(text)
    record = parse_record(text)
    return record, MemoryFile(0, shorten(record.title, MAX_TITLE), text, topics=record.tags)


def _link(
    records: dict[str, DecisionRecord], drafts: dict[str, MemoryFile], report: ImportReport
) -> None:
    pairs, unresolved = Links(records).find()
    present, claimed = set(report.present), set(pairs)
    for newer, older in pairs:
        if (older, newer) in claimed:
            report.notes.append(f"{newer}: it and {older} each claim to replace the other")
        elif newer in present and older not in present:
            missing = format_id(drafts[older].id)
            report.notes.append(
                f"{older}: add {missing} to `supersedes` in {drafts[newer].file_path}"
            )
        else:
            drafts[newer].supersedes.append(drafts[older].id)
    for path in unresolved:
        report.notes.append(f"{path}: its successor is not among the records, so it stays active")
