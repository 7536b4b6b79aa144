"""Importing records and rules, and updating previous imports whose records have changed."""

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
from engram.jobs.importing.discovery import files_in, usual_places
from engram.jobs.importing.documents import Document, documents_in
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
    """Import decision records as memories, and return a report of what became of each.

    `places` names the files and folders to read. If it is empty, the usual ones such as `docs/adr`
    are read, and the files of previous imports. `split` makes a memory of each section of a file,
    and `dry_run` writes nothing.
    """
    report = ImportReport()
    with IdAllocator(repo.memories_dir) as allocator:
        previous_imports = PreviousImports(repo)
        followed = [
            source
            for source, memories in previous_imports.by_source.items()
            if any(map(previous_imports.is_here, memories))
        ]
        named = places or [repo.native(place) for place in usual_places(repo)[0]]
        files = {path: source for place in named for path, source in _files_at(repo, place, report)}
        # Records replace each other, so those imported before from the same folders are read too.
        folders = {os.path.dirname(source) for source in files.values()} - {""}
        also_read = {
            repo.native(source): source
            for source in followed
            if not places or os.path.dirname(source) in folders
        }
        documents: list[Document] = []
        everything = sorted((also_read | files).items(), key=lambda item: _natural_order(item[0]))
        for path, source in track(everything, len(everything), "Reading"):
            try:
                documents += _read_documents(
                    repo, previous_imports, path, source, split=split and path in files
                )
            except (EngramError, OSError) as error:
                report.failed[source] = getattr(error, "strerror", None) or str(error)
        known = previous_imports.match(documents)
        to_write = [
            document
            for document in documents
            if document.path in files or not places or document.name in known
        ]
        writer = Writer(repo, allocator, previous_imports, report, dry_run=dry_run)
        writer.write(to_write, known, track)
    return report


def _read_documents(
    repo: Repo, previous_imports: PreviousImports, path: str, source: str, *, split: bool
) -> list[Document]:
    """Return the documents to import from one file: all of it, or each entry of a decision log.

    Raise an error if a memory that was imported from the file before can't be parsed.
    """
    if source in previous_imports.unreadable:
        raise EngramError(
            f"its memory {previous_imports.unreadable[source]} is broken; mend that first"
        )
    is_inside = is_within(path, repo.root)
    memories = previous_imports.by_source.get(source, []) if is_inside else []
    parts = [memory.source_part for memory in memories]
    return documents_in(path, source, is_inside=is_inside, split=split, previous_parts=parts)


def _files_at(repo: Repo, place: str, report: ImportReport) -> Iterator[tuple[str, str]]:
    """Yield each file to import from the file or folder `place`, as a pair of paths.

    The first is absolute, and the second is for the memory's `source` field. That one starts at the
    repository's root or, outside the repository, at the name of `place`, so that no path of this
    machine is committed. Files that are already memories are skipped.
    """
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
    """Return a sort key that orders the numbers in paths by value, so that 2 comes before 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", path)]
