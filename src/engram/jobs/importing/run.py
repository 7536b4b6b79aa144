"""Adding the places that hold records to `sources.txt`, and reporting what is then read."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.progress import Track, untracked
from engram.base.system import is_within, relative
from engram.cache.freshness import Cache
from engram.cache.listed import SUBMODULE
from engram.cache.store import Store
from engram.cache.sync_tables import COPY_OF, EDITED_COPY_OF
from engram.git import objects
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.importing.copying import copy_records
from engram.jobs.importing.discovery import records_in_other_formats, usual_places
from engram.jobs.importing.list_file import ListFile
from engram.jobs.importing.renames import Renames
from engram.jobs.importing.report import ImportReport
from engram.memory.content import read_text
from engram.memory.lineage import COPY, EDITED_COPY
from engram.memory.names import LIST_PATH, is_listed, path_of
from engram.records.files import DOCUMENTS, folder_above, rule_place
from engram.records.forms import is_a_record, is_named_as_a_log
from engram.records.record import looks_like_a_log
from engram.records.sources import ROOT, Place, SourceList

_FAILURES = ("bad-record", "bad-source", "absent-record")


def import_records(
    repo: Repo,
    paths: list[str],
    *,
    split: bool = False,
    copy: bool = False,
    dry_run: bool = False,
    track: Track = untracked,
) -> ImportReport:
    """Have the records at `paths` read from now on, and return a report of what is read.

    With no paths, the usual places such as `docs/adr` are taken. Records outside the repository,
    and all with `copy`, are copied into memories instead. `split` says that the files are logs, and
    `dry_run` writes nothing.
    """
    repo.require_trust()
    report = ImportReport()
    places = [_real_path(repo, path) for path in paths]
    places = places or list(map(repo.native, usual_places(repo).records))
    to_copy = [place for place in places if copy or not _can_be_listed(repo, place)]
    copy_records(repo, to_copy, report, split=split, dry_run=dry_run, track=track)
    if not copy and (not paths or len(to_copy) < len(places)):
        to_list = [relative(place, repo.root) for place in places if place not in to_copy]
        lister = _Lister(repo, report, track)
        lister.update_list(to_list, split=split)
        lister.finish(to_list if paths else [ROOT], dry_run=dry_run)
    return report


def _real_path(repo: Repo, typed: str) -> str:
    """Return the absolute path that a user typed, or raise an error if it is not to be read."""
    if is_within(path := os.path.abspath(typed), repo.root):
        refuse_symlinks(repo.root, relative(path, repo.root))
    if not os.path.exists(path := os.path.realpath(path)):
        raise EngramError(f"{typed} does not exist; name a record or a folder, such as docs/adr")
    return path


def _can_be_listed(repo: Repo, path: str) -> bool:
    """Tell whether a path is in the repository, and not among notes in the memories folder."""
    return is_within(path, repo.root) and not is_within(path, repo.memories_dir)


class _Lister:
    """Drafts the new version of the list, and reports what is read with it."""

    def __init__(self, repo: Repo, report: ImportReport, track: Track) -> None:
        self._repo, self._report, self._git = repo, report, Git(repo)
        self._draft = ListFile(repo)
        # The worktree's own cache is used, so that no record is parsed twice. Its next read drops
        # whatever came from a draft that is not saved.
        self._cache = Cache(self._draft, repo.db_path, track=track)
        self._has_copies = False

    def update_list(self, paths: list[str], *, split: bool) -> None:
        """Add lines for `paths` and for the records of old copies, and follow what has moved."""
        draft, renames = self._draft, Renames(self._repo)
        for package in self._packages(paths):
            self._adopt_list_of(package)
        for place in sorted(draft.sources.places.values(), key=lambda place: place.path):
            if not self._exists(place.path) and (new_path := renames.new_path_of(place.path)):
                was = place.was or place.path
                moved = Place(new_path, place.is_log, place.root, None if was == new_path else was)
                draft.put([moved], replacing=place.path)
        for path in paths:
            for inner in self._places_at(path):
                self._add(inner, is_log=split and os.path.isfile(self._repo.native(inner)))
        copies = self._cache.read(_copied_files)
        self._has_copies = bool(copies)
        for path, is_log in sorted(copies.items()):
            if self._exists(path) and path.lower().endswith(DOCUMENTS):
                self._add(path, is_log=is_log)
        lost = self._cache.read(
            lambda store: [*renames.lines_for_lost_records(store, draft.sources)]
        )
        draft.put(lost)

    def _packages(self, paths: list[str]) -> list[str]:
        """Return the folders, among `paths` or above a listed place, that have their own list."""
        listed = (place.path for place in self._draft.sources.places.values())
        above = (folder_above(path, MEMORIES) for path in (*paths, *listed))
        folders = {folder for folder in (*paths, *above) if folder and folder != ROOT}
        return sorted(folder for folder in folders if self._exists(f"{folder}/{LIST_PATH}"))

    def _adopt_list_of(self, package: str) -> None:
        """Add the lines of a package's or a subtree's own list, with its folder prefixed."""
        if self._is_in_a_submodule(package):
            return
        text = read_text(self._repo.native(f"{package}/{LIST_PATH}"))
        is_subtree = self._is_subtree(package)
        for theirs in SourceList(text.encode()).places.values():
            path, root, was = (
                posixpath.normpath(f"{package}/{each or ROOT}")
                for each in (theirs.path, theirs.root, theirs.was)
            )
            if is_subtree:
                root = ROOT if rule_place(path) else ""
            place = Place(path, theirs.is_log, root or None, was if theirs.was else None)
            self._draft.put(
                [place], replacing=was if theirs.was and not self._exists(was) else None
            )

    @cached_property
    def _submodules(self) -> list[str]:
        entries = self._git.tracked()
        return [os.fsdecode(each.path) for each in entries if each.mode == objects.SUBMODULE]

    @cached_property
    def _subtrees(self) -> set[str]:
        return self._git.subtree_folders()

    def _is_in_a_submodule(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{each}/") for each in self._submodules)

    def _exists(self, path: str) -> bool:
        with suppress(EngramError):
            return os.path.exists(refuse_symlinks(self._repo.root, path))
        return False

    def _places_at(self, path: str) -> list[str]:
        """Return the places to list for a path that was named or found.

        That is the path itself, unless it is a whole project whose records lie deeper.
        """
        if self._is_in_a_submodule(path):
            self._report.failed[path] = f"it {SUBMODULE}"
            return []
        if os.path.isfile(self._repo.native(path)):
            if path.lower().endswith(DOCUMENTS):
                return [path]
            self._report.failed[path] = "only markdown, reStructuredText and AsciiDoc are read"
            return []
        is_whole_project = (
            path == ROOT or self._exists(f"{path}/{MEMORIES}") or self._is_subtree(path)
        )
        return (is_whole_project and usual_places(self._repo, path).records) or [path]

    def _is_subtree(self, folder: str) -> bool:
        return bool(folder) and folder in self._subtrees

    def _add(self, path: str, *, is_log: bool) -> None:
        """Add a line for a path unless it is read already, and one for each log that is in it."""
        draft = self._draft
        around = draft.sources.place_of(path)
        # A folder's line does not cover what is hidden in it.
        if around and around.path != path and "/." in f"/{path}"[len(around.path) :]:
            around = None
        # Another repository's globs are meant for whichever repository takes its decisions in.
        package = folder_above(path, rule_place(path) or MEMORIES)
        root = ROOT if package and self._is_subtree(package) else None
        if not around:
            around = Place(path, False, root, None)
            draft.put([around])
        for document in self._documents_at(path):
            place = draft.sources.place_of(document) or around
            # A file that was read as one record stays so, since memories may hold its id.
            is_new = place.path in draft.written
            if not place.is_log and (is_log or (is_new and self._looks_like_a_log(document, path))):
                was = place.original_path(document) if place.was else None
                draft.put([Place(document, True, place.root, was)])

    def _documents_at(self, path: str) -> list[str]:
        if os.path.isfile(self._repo.native(path)):
            return [path]
        files = self._git.files(path)
        visible = (file for file in files if "/." not in f"/{file}"[len(path) :])
        return [file for file in visible if file.lower().endswith(DOCUMENTS)]

    def _looks_like_a_log(self, path: str, named: str) -> bool:
        """Tell whether a file needs the `log` option, which its name alone does not give it."""
        if is_named_as_a_log(path) or (path != named and not is_a_record(path, named)):
            return False
        with suppress(EngramError, OSError):
            return looks_like_a_log(read_text(refuse_symlinks(self._repo.root, path)), path)
        return False

    def finish(self, asked: list[str], *, dry_run: bool) -> None:
        """Save the list, and report on the records under the paths that were `asked` about."""
        draft, report = self._draft, self._report
        report.added_lines = list(map(str, draft.written.values()))
        self._cache.read(lambda store: self._describe(store, asked))
        for path in report.read:
            if os.path.isdir(self._repo.native(path)):
                report.failed.update(records_in_other_formats(self._git.files(path)))
            if path != ROOT and self._git.ignores(path):
                report.notes.append(f"{path}: git ignores it, so other clones may not have it")
        if not dry_run and (draft.written or self._has_copies):
            draft.save()
        Cache.of_worktree(self._repo).read(Store.size)

    def _describe(self, store: Store, asked: list[str]) -> None:
        """Fill in the report from a store that matches the draft."""
        report, sources = self._report, self._draft.sources
        scopes = [Place(path, False, None, None) for path in asked]

        def is_asked(path: str) -> bool:
            return any(scope.holds(path) for scope in scopes)

        listed = sorted({place.path for place in sources.places.values()})
        outermost = [p for p in listed if not any(p.startswith(f"{other}/") for other in listed)]
        records = [record.path for record in store.tables.records.rows()]
        report.read = {}
        for path in outermost:
            place = Place(path, False, None, None)
            if is_asked(path) or any(map(place.holds, asked)):
                report.read[path] = sum(map(place.holds, records))
        for finding in store.findings():
            is_about_records = not finding.file_path.startswith(f"{MEMORIES}/")
            if finding.code in _FAILURES and (not is_about_records or is_asked(finding.file_path)):
                line = f":{finding.line}" if finding.line else ""
                report.failed[finding.file_path + line] = finding.message
            elif finding.code == "stray-copy" or (is_about_records and is_asked(finding.file_path)):
                report.notes.append(f"{finding.file_path}: {finding.message}")
        unread = (path_of(row.name) for row in store.tables.skipped.rows() if is_listed(row.name))
        failed = {LIST_PATH, *(name.partition(":")[0] for name in report.failed)}
        report.skipped = sorted(path for path in unread if is_asked(path) and path not in failed)
        report.notes += _notes_on_copies(store, is_first_import=not self._draft.exists)


def _copied_files(store: Store) -> dict[str, bool]:
    """Return the path of each file that old copies were made from, and whether it is a log."""
    copies = store.tables.references.rows(kind=[COPY_OF, EDITED_COPY_OF])
    logs = {copy.path for copy in copies if copy.title}
    return {copy.path: copy.path in logs for copy in copies if not is_listed(copy.name)}


def _notes_on_copies(store: Store, *, is_first_import: bool) -> Iterator[str]:
    """Yield what the user should know of the copies that earlier versions of `import` made."""
    hidden = {link.older for link in store.tables.stated_links.rows(kind=[COPY])}
    edited = {link.newer for link in store.tables.stated_links.rows(kind=[EDITED_COPY])}
    if hidden and is_first_import:
        yield (
            f"the records now supersede their unedited copies ({len(hidden)}), which stay as they"
            " are, so that their ids still work"
        )
    for copy in sorted(store.tables.references.rows(kind=[COPY_OF, EDITED_COPY_OF]), key=repr):
        if copy.id in edited:
            yield (
                f"{copy.origin} has been edited, so it stays in force over {copy.path}; to have the"
                " record read, move the edit there and delete the copy"
            )
