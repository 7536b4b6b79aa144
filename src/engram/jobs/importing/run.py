"""Importing records and rules, and bringing earlier imports in line with their sources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.progress import Track, untracked
from engram.base.system import is_within, relative
from engram.git.layout import Repo
from engram.jobs.importing import forms
from engram.jobs.importing.documents import Document, documents_in
from engram.jobs.importing.finding import files_in, usual_places
from engram.jobs.importing.previous_imports import PreviousImports
from engram.jobs.importing.report import ImportReport
from engram.jobs.importing.writing import Writer
from engram.memory.id_allocator import IdAllocator
from engram.memory.names import id_in_name


def import_records(
    repo: Repo,
    places: list[str],
    *,
    split: bool = False,
    dry_run: bool = False,
    track: Track = untracked,
) -> ImportReport:
    """With no places: the usual ones for records, and the sources of earlier imports."""
    report = ImportReport()
    with IdAllocator(repo.memories_dir) as allocator:
        earlier = PreviousImports(repo)
        followed = [
            source for source, each in earlier.by_source.items() if any(map(earlier.is_here, each))
        ]
        named = places or [repo.native(each) for each in usual_places(repo)[0]]
        files = {path: source for place in named for path, source in _files_at(repo, place, report)}
        # Records replace each other, so those imported from the same folders are read along.
        folders = {os.path.dirname(source) for source in files.values()}
        along = {
            repo.native(source): source
            for source in followed
            if not places or (os.path.dirname(source) in folders and os.path.dirname(source))
        }
        documents: list[Document] = []
        everything = sorted((along | files).items(), key=lambda each: _natural_order(each[0]))
        for path, source in track(everything, len(everything), "Reading"):
            is_inside = is_within(path, repo.root)
            parts = [
                memory.source_part for memory in earlier.by_source.get(source, []) if is_inside
            ]
            try:
                if source in earlier.unreadable:
                    raise EngramError(
                        f"its memory {earlier.unreadable[source]} is broken; mend that first"
                    )
                documents += documents_in(
                    path, source, is_inside=is_inside, split=split and path in files, earlier=parts
                )
            except (EngramError, OSError) as error:
                report.failed[source] = getattr(error, "strerror", None) or str(error)
        known = earlier.match(documents)
        asked = [
            each for each in documents if each.path in files or not places or each.name in known
        ]
        Writer(repo, allocator, earlier, report, dry_run=dry_run).write(asked, known, track)
    return report


def _files_at(repo: Repo, place: str, report: ImportReport) -> Iterator[tuple[str, str]]:
    """Each file with its source. Outside the repository, no path of this machine goes into that."""
    if is_within(typed := os.path.abspath(place), repo.root):
        refuse_symlinks(repo.root, relative(typed, repo.root))
    if not os.path.exists(place := os.path.realpath(place)):
        raise EngramError(f"{place} does not exist; name a record or a folder, such as docs/adr")
    is_folder, ending = os.path.isdir(place), os.path.splitext(place.lower())[1]
    base = repo.root if is_within(place, repo.root) else os.path.dirname(place)
    if not is_folder and not place.lower().endswith((*forms.MARKDOWN, ".txt")) and ending:
        remedy = forms.OTHER_DOCUMENTS.get(ending, "only markdown is read")
        report.leave(place, f"{ending} file", remedy)
        return
    for path in files_in(place, report) if is_folder else [place]:
        folder, name = os.path.split(path)
        if folder != repo.memories_dir or id_in_name(os.fsencode(name)) is None:
            yield path, relative(path, base)


def _natural_order(path: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", path)]
