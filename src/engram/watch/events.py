"""File events from the OS, through watchdog."""

from __future__ import annotations

import os
from contextlib import suppress
from queue import SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from engram.git.layout import Repo
from engram.memory.names import is_ignored
from engram.watch.batches import Change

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


class FileEvents:
    def __init__(self, changes: SimpleQueue[Change | None]) -> None:
        self._changes = changes
        self._watches: dict[str, list[ObservedWatch]] = {}
        self._observer = Observer()
        self._observer.start()

    def arm(self, repo: Repo) -> None:
        """Watch afresh, since a watch on a folder that was removed is silent for good.

        Raises OSError if the OS has no watches left.
        """
        self.disarm(repo.root)
        handler, watches = _Handler(repo, self._changes), self._watches.setdefault(repo.root, [])
        parent = os.path.dirname(repo.memories_dir)
        # From the top down, so that a folder made meanwhile is either seen or reported.
        for folder in (repo.root, parent, repo.memories_dir):
            if os.path.isdir(folder) and not os.path.islink(folder):
                with suppress(FileNotFoundError, NotADirectoryError):
                    watches.append(self._observer.schedule(handler, folder, event_filter=_WANTED))
            else:
                break
        if len(watches) > 1:  # The root is busy, and on macOS reports all that is under it.
            self._observer.unschedule(watches.pop(0))

    def disarm(self, root: str) -> None:
        for watch in self._watches.pop(root, []):
            self._observer.unschedule(watch)

    def close(self) -> None:
        self._observer.stop()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, repo: Repo, changes: SimpleQueue[Change | None]) -> None:
        self._root, self._changes = repo.root, changes
        self._folder = os.fsencode(repo.memories_dir)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsencode, filter(None, (event.src_path, event.dest_path))):
            parent, name = os.path.split(path)
            if (
                isinstance(event, events.EventsLostEvent)
                or (self._folder + b"/").startswith(path + b"/")
                or (parent == self._folder and event.is_directory)
            ):
                self._changes.put((self._root, None))
            elif parent == self._folder and not is_ignored(name):
                self._changes.put((self._root, name))
