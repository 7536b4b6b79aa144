"""File events from the OS, through watchdog."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from unicodedata import normalize

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from engram.base.system import USES_FSEVENTS, is_link, slashed
from engram.git.layout import Repo
from engram.memory.names import is_ignored

# Opening and reading are left out, or each sync would cause the next.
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
    """For the emitter on FSEvents, which passes over the flag that says that events were lost."""

    def queue_events(self: Any, timeout: float, native: list[Any]) -> None:
        if any(each.must_scan_subdirs for each in native):
            self.queue_event(events.EventsLostEvent(self.watch.path))
        emitter.queue_events(self, timeout, native)

    return type(emitter.__name__, (emitter,), {"queue_events": queue_events})


def _observer() -> BaseObserver:
    if not USES_FSEVENTS:
        return Observer()
    from watchdog.observers.fsevents import FSEventsEmitter

    return BaseObserver(reporting_losses(FSEventsEmitter))


class FileEvents:
    def __init__(self, changes: SimpleQueue[ChangedName | None]) -> None:
        self._changes = changes
        self._watches: dict[str, list[ObservedWatch]] = {}
        self._observer = _observer()
        self._observer.start()

    def arm(self, repo: Repo) -> None:
        """Watch afresh, since a watch on a folder that was removed is silent for good.

        Raises OSError if the OS has no watches left.
        """
        self.disarm(repo.root)
        handler, watches = Handler(repo, self._changes), self._watches.setdefault(repo.root, [])
        parent = os.path.dirname(repo.memories_dir)
        # From the top down, so that a folder made meanwhile is either seen or reported.
        for folder in (repo.root, parent, repo.memories_dir):
            if os.path.isdir(folder) and not is_link(folder):
                with suppress(FileNotFoundError, NotADirectoryError):
                    watches.append(self._watch(handler, folder))
            else:
                break
        if len(watches) > 1:  # The root is busy, and on macOS reports all that is under it.
            self._observer.unschedule(watches.pop(0))

    def _watch(self, handler: Handler, folder: str) -> ObservedWatch:
        # FSEvents reports all that is under a folder. Watchdog's filter drops new subfolders.
        return self._observer.schedule(
            handler, folder, recursive=USES_FSEVENTS, event_filter=_WANTED
        )

    def disarm(self, root: str) -> None:
        for watch in self._watches.pop(root, []):
            self._observer.unschedule(watch)

    def close(self) -> None:
        self._observer.stop()


class Handler(events.FileSystemEventHandler):
    """Turns the events around a worktree's memories folder into changes."""

    def __init__(self, repo: Repo, changes: SimpleQueue[ChangedName | None]) -> None:
        self._root, self._changes = repo.root, changes
        self._folder = _folded(repo.memories_dir)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._changes.put((self._root, None))
            return
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            parent, name = os.path.split(path)
            is_inside = _folded(parent) == self._folder
            if self._folder.startswith(_folded(path)) or (is_inside and event.is_directory):
                self._changes.put((self._root, None))
            elif is_inside and not is_ignored(raw := os.fsencode(name)):
                self._changes.put((self._root, raw))


def _folded(folder: str) -> str:
    """macOS may report a folder in another case or Unicode form than it was asked for."""
    return normalize("NFC", slashed(folder)).casefold().rstrip("/") + "/"


ChangedName = tuple[str, bytes | None]
"""A worktree's root, and a changed name in its memories folder. None: anything may have changed."""

Batch = dict[str, set[bytes] | None]

_QUIET_AFTER_A_SAVE, _QUIET_AFTER_A_BURST, _CEILING = 0.003, 0.05, 0.5
# A rename touches two names.
_NAMES_IN_A_SAVE = 2


def next_batch(changes: SimpleQueue[ChangedName | None], seconds: float) -> Batch:
    """Wait `seconds` for a change, then gather until it is quiet or the ceiling is reached."""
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
        deadline = deadline or time.monotonic() + _CEILING
        is_save = all(each is not None and len(each) <= _NAMES_IN_A_SAVE for each in batch.values())
        wait = min(
            _QUIET_AFTER_A_SAVE if is_save else _QUIET_AFTER_A_BURST, deadline - time.monotonic()
        )
    return batch
