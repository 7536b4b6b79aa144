"""Receives file events from the OS through watchdog, and gathers them into batches of changes."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from unicodedata import normalize

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from engram.base.system import USES_FSEVENTS, is_link, is_within, slashed
from engram.git.layout import Repo
from engram.memory.names import LIST_NAME, is_ignored
from engram.records.files import DOCUMENTS, SIDECAR_ENDINGS
from engram.records.sources import ROOT

# Each watch takes a thread and one of the user's few inotify instances. Records in further folders
# are synced by the regular rescan, and by every read.
_MOST_FOLDERS_OF_RECORDS = 16
_RECORD_ENDINGS = (*DOCUMENTS, *SIDECAR_ENDINGS)
# Events for opening and reading are left out, or each sync would cause the next.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


def reporting_losses(emitter: type[Any]) -> type[Any]:
    """Return a subclass of watchdog's FSEvents emitter that reports when events were lost.

    macOS sets a flag when it has dropped events, and watchdog's own emitter ignores that flag.
    """

    def queue_events(self: Any, timeout: float, native: list[Any]) -> None:
        if any(event.must_scan_subdirs for event in native):
            self.queue_event(events.EventsLostEvent(self.watch.path))
        emitter.queue_events(self, timeout, native)

    return type(emitter.__name__, (emitter,), {"queue_events": queue_events})


def _observer() -> BaseObserver:
    """Create the watchdog observer for this platform."""
    if not USES_FSEVENTS:
        return Observer()
    from watchdog.observers.fsevents import FSEventsEmitter

    return BaseObserver(reporting_losses(FSEventsEmitter))


class FileEvents:
    """Watches the memories folders of worktrees, and puts each change on a queue."""

    def __init__(self, changes: SimpleQueue[ChangedName | None]) -> None:
        self._changes = changes
        self._watches: dict[str, list[ObservedWatch]] = {}
        self._observer = _observer()
        self._observer.start()

    def arm(self, repo: Repo, record_paths: list[str]) -> None:
        """Watch a worktree's memories folder and listed records, replacing any earlier watches.

        The watches are made anew because one on a folder that was removed never reports again. If
        the folder is missing, its nearest existing parent is watched. Raise `OSError` if the OS has
        no watches left.
        """
        self.disarm(repo.root)
        handler = Handler(repo, self._changes, record_paths)
        watches = self._watches.setdefault(repo.root, [])
        parent = os.path.dirname(repo.memories_dir)
        # Watches are added from the top down, so that a folder made meanwhile is either seen by
        # this loop or reported by its parent's watch.
        for folder in (repo.root, parent, repo.memories_dir):
            if os.path.isdir(folder) and not is_link(folder):
                with suppress(FileNotFoundError, NotADirectoryError):
                    watches.append(self._watch(handler, folder))
            else:
                break
        if len(watches) > 1:
            # The root's watch is no longer needed. It is busy, and on macOS it would report
            # everything in the worktree.
            self._observer.unschedule(watches.pop(0))
        for folder, is_recursive in _folders_of_records(repo, record_paths):
            with suppress(FileNotFoundError, NotADirectoryError):
                if (watch := self._watch(handler, folder, recursive=is_recursive)) not in watches:
                    watches.append(watch)

    def _watch(self, handler: Handler, folder: str, *, recursive: bool = False) -> ObservedWatch:
        """Send the events in one folder to `handler`, and return the new watch."""
        # FSEvents reports everything under a folder in any case. If the watch were not recursive,
        # watchdog would filter out the events for new subfolders.
        return self._observer.schedule(
            handler, folder, recursive=recursive or USES_FSEVENTS, event_filter=_WANTED
        )

    def disarm(self, root: str) -> None:
        """Stop watching the worktree at `root`."""
        for watch in self._watches.pop(root, []):
            self._observer.unschedule(watch)

    def close(self) -> None:
        self._observer.stop()


def _folders_of_records(repo: Repo, record_paths: list[str]) -> list[tuple[str, bool]]:
    """Return the folders to watch for the listed paths, each with whether to watch subfolders too.

    For a file, or a path that is missing, that is the nearest real folder above it.
    """
    folders = set()
    for path in record_paths:
        folder, is_listed_folder = repo.root, path != ROOT
        for name in path.split("/"):
            inner = os.path.normpath(os.path.join(folder, name))
            if is_link(inner) or not os.path.isdir(inner) or not is_within(inner, folder):
                is_listed_folder = False
                break
            folder = inner
        folders.add((folder, is_listed_folder))
    return sorted(folders)[:_MOST_FOLDERS_OF_RECORDS]


class Handler(events.FileSystemEventHandler):
    """Turns the file events in and above a worktree's memories folder into `ChangedName`s."""

    def __init__(
        self, repo: Repo, changes: SimpleQueue[ChangedName | None], record_paths: Iterable[str] = ()
    ) -> None:
        self._root, self._changes = repo.root, changes
        self._listed = tuple(_folded(repo.native(path)) for path in record_paths)
        self._folder = _folded(repo.memories_dir)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Queue the name of each memory file that an event touches.

        Queue None instead, which asks for a full scan, if events were lost, or if the event is
        about the memories folder itself, one of its parents or a subfolder, or about the list of
        records or a folder on the way to them. For a record, the list's name is queued.
        """
        if isinstance(event, events.EventsLostEvent):
            self._changes.put((self._root, None))
            return
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            parent, name = os.path.split(path)
            folded, is_inside = _folded(path), _folded(parent) == self._folder
            leads_to_records = any(listed.startswith(folded) for listed in self._listed)
            needs_new_watches = (
                self._folder.startswith(folded)
                or (is_inside and name == LIST_NAME)
                or (event.is_directory and (is_inside or leads_to_records))
            )
            may_be_read = event.is_directory or name.lower().endswith(_RECORD_ENDINGS)
            if needs_new_watches:
                self._changes.put((self._root, None))
            elif is_inside and not is_ignored(raw := os.fsencode(name)):
                self._changes.put((self._root, raw))
            elif not is_inside and may_be_read and folded.startswith(self._listed):
                self._changes.put((self._root, LIST_NAME.encode()))


def _folded(folder: str) -> str:
    """Normalize a folder's path for comparison: NFC, case-folded, and with a final slash.

    macOS may report a folder in another case or Unicode form than the one that was asked for.
    """
    return normalize("NFC", slashed(folder)).casefold().rstrip("/") + "/"


ChangedName = tuple[str, bytes | None]
"""A worktree's root, and the name of a changed file in its memories folder.

The name is None if any file may have changed.
"""

Batch = dict[str, set[bytes] | None]
"""The changed file names by worktree root, or None where any file may have changed."""

# A batch ends after this many seconds without a change. One saved file is synced almost at once,
# while a burst of changes, such as a checkout, is given time to finish.
_QUIET_AFTER_A_SAVE, _QUIET_AFTER_A_BURST = 0.003, 0.05
_LONGEST_BATCH_SECONDS = 0.5
# A batch with no more names than this counts as one save, since a rename touches two names.
_NAMES_IN_A_SAVE = 2


def next_batch(changes: SimpleQueue[ChangedName | None], seconds: float) -> Batch:
    """Wait up to `seconds` for a memory file to change, then collect changes until they pause.

    Return the changed file names by worktree root, with None where any file may have changed. The
    result is empty if nothing changed. Collecting also ends after `_LONGEST_BATCH_SECONDS`, or when
    None on the queue says that the watcher is stopping.
    """
    batch: Batch = {}
    deadline, wait = None, max(0.0, seconds)
    while wait >= 0:
        try:
            change = changes.get(timeout=wait)
        except Empty:
            break
        if change is None:
            break
        root, name = change
        names = batch.setdefault(root, set())
        if name is None or names is None:
            batch[root] = None
        else:
            names.add(name)
        deadline = deadline or time.monotonic() + _LONGEST_BATCH_SECONDS
        is_save = all(
            changed is not None and len(changed) <= _NAMES_IN_A_SAVE for changed in batch.values()
        )
        quiet = _QUIET_AFTER_A_SAVE if is_save else _QUIET_AFTER_A_BURST
        wait = min(quiet, deadline - time.monotonic())
    return batch
