"""The watcher's main loop, which keeps the caches of all a clone's worktrees current."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from stat import S_ISDIR

from engram.base.errors import EngramError
from engram.base.system import ENDING_SIGNALS, HAS_INOTIFY, WATCHES_HOLD_FOLDERS
from engram.cache.freshness import Cache
from engram.cache.guard import has_files, intact_seal
from engram.cache.sync import SyncResult
from engram.cache.worktree import read_list
from engram.git.layout import Repo
from engram.memory.findings import Finding
from engram.records.sources import SourceList
from engram.watch.daemon import VectorFiller
from engram.watch.events import ChangedName, FileEvents, next_batch
from engram.watch.lease import Lease

Report = Callable[[str, SyncResult | str], None]
"""A function that the watcher calls with a worktree's root, and a sync's result or a message."""

_TICK_SECONDS, _LONGEST_TICK_SECONDS = 0.5, 2.0
_RESCAN_SECONDS, _LONGEST_RESCAN_SECONDS = 60.0, 900.0
# A changed file is looked at again after this long, when its stat can be trusted.
_SETTLING_SECONDS = 0.05
# The pauses between ticks and between rescans grow, up to the limits above, so that each kind of
# work takes no more than this share of a core.
_IDLE_SHARE = 0.0004
# A sync waits only briefly for a locked cache, since the other worktrees wait meanwhile. If it
# fails, it is tried again at the next tick.
_PATIENCE_SECONDS = 0.02


class _Worktree:
    """What the watcher remembers about one worktree between syncs. Times are `time.monotonic()`."""

    def __init__(self, repo: Repo) -> None:
        self.repo, self.cache = repo, Cache.of_worktree(repo)
        self.folders: object = None
        """The inodes that the watched folders had when the watches were made."""
        self.record_paths: list[str] = []
        """The paths that `sources.txt` listed when the watches were made."""
        self.is_polled = False
        self.is_behind = False
        """Whether a sync failed or was put off, so that the next tick must do a full one."""
        self.missing_since: float | None = float("-inf")
        """When the cache was first found missing. The start value lets the first sync create it."""
        self.rescan_at = 0.0
        self.problems: list[Finding] | None = None
        self.failure = ""
        """The last sync's error message, kept so that the same error is reported only once."""
        self.unsettled: set[bytes] = set()
        """The names of files read too soon after a change for their stat to be trusted."""
        self.settles_at = 0.0


class Watcher:
    """Syncs the cache of each worktree in a clone when its memory files change.

    Changes are found through file events, or by polling if `poll` is set or events are unavailable.
    A regular tick catches whatever sends no event.
    """

    def __init__(self, repo: Repo, lease: Lease, report: Report, *, poll: bool = False) -> None:
        self._repo, self._lease, self._report = repo, lease, report
        self._changes: SimpleQueue[ChangedName | None] = SimpleQueue()
        self._events = None if poll or WATCHES_HOLD_FOLDERS else FileEvents(self._changes)
        self._worktrees: dict[str, _Worktree] = {}
        self._vectors = VectorFiller()
        self._announced: object = None
        self._is_running = True

    def run(self) -> None:
        """Watch the memory files of a clone's worktrees, and sync their caches as they change.

        This runs until a signal arrives, `engram watch --stop` is run, or the repository is
        deleted.
        """
        for ending in ENDING_SIGNALS:
            signal.signal(signal.Signals[ending], self._stop)
        if self._events and HAS_INOTIFY:
            # The journal needs inotify, which only Linux has.
            from engram.watch.journal import answer_readers

            answer_readers(self._repo)
        try:
            tick_at = 0.0
            while self._is_running:
                if time.monotonic() >= tick_at:
                    pause = self._tick()
                    tick_at = time.monotonic() + pause
                for root, names in next_batch(self._changes, tick_at - time.monotonic()).items():
                    if worktree := self._worktrees.get(root):
                        self._sync(worktree, names, rearm=names is None)
                        worktree.unsettled |= names or set()
                        worktree.settles_at = time.monotonic() + _SETTLING_SECONDS
        finally:
            self._vectors.close()
            if self._events:
                self._events.close()

    def _stop(self, *_: object) -> None:
        """Make the watcher's loop end, waking it if need be. This is also the signal handler."""
        self._is_running = False
        self._changes.put(None)

    def _tick(self) -> float:
        """Do the watcher's periodic work, and return the seconds until it is next due.

        This checks that the watcher's lock file is still in place, notices added and removed
        worktrees, runs the syncs that are due, updates embedding vectors, and writes the watcher's
        status for other processes to read.
        """
        started = time.thread_time()
        if not self._lease.is_valid() or not os.path.isdir(f"{self._repo.common_dir}/objects"):
            self._stop()
            return 0
        self._follow_worktrees()
        due = [worktree for worktree in self._worktrees.values() if self._needs_rescan(worktree)]
        cost = time.thread_time() - started
        pause = max(_TICK_SECONDS, min(_LONGEST_TICK_SECONDS, cost / _IDLE_SHARE))
        for worktree in self._worktrees.values():
            if worktree in due or worktree.is_polled:
                self._sync(worktree, None, rearm=worktree in due)
            elif worktree.unsettled and time.monotonic() > worktree.settles_at:
                self._sync(worktree, worktree.unsettled, rearm=False)
                worktree.unsettled = set()
        self._vectors.start_if_needed([worktree.repo for worktree in self._worktrees.values()])
        polling = any(worktree.is_polled for worktree in self._worktrees.values())
        state = {"mode": "polling" if polling else "events", "worktrees": len(self._worktrees)}
        if state != self._announced:
            self._lease.announce(**state)
            self._announced = state
        return _TICK_SECONDS if polling else pause

    def _follow_worktrees(self) -> None:
        """Add the clone's new worktrees to the watcher, and drop any removed or replaced ones."""
        found = {repo.root: repo for repo in self._repo.worktrees()}
        for root, worktree in list(self._worktrees.items()):
            if root not in found or found[root].git_dir != worktree.repo.git_dir:
                del self._worktrees[root]
                if self._events:
                    self._events.disarm(root)
                self._report(root, "no longer watched")
        for root in found.keys() - self._worktrees.keys():
            self._worktrees[root] = _Worktree(found[root])

    def _needs_rescan(self, worktree: _Worktree) -> bool:
        """Tell whether a worktree needs new file watches and a full sync of its cache.

        It does if a sync failed or was put off, its regular rescan is due, its watched folders were
        replaced, or its cache file is not as this version of engram last left it.
        """
        return (
            worktree.is_behind
            or time.monotonic() > worktree.rescan_at
            or _identify_folders(worktree) != worktree.folders
            or not intact_seal(worktree.cache.path or "")
        )

    def _sync(self, worktree: _Worktree, names: set[bytes] | None, *, rearm: bool) -> None:
        """Sync one worktree's cache, and report any change, new problem or new failure.

        Only the files in `names` are looked at, or all of them if it is None. With `rearm`, the
        watches are renewed first, and the next full rescan is scheduled afterwards.
        """
        repo = worktree.repo
        if not self._may_write(worktree):
            worktree.is_behind = True
            return
        started = time.thread_time()
        if rearm:
            self._arm(worktree)
        try:
            result = worktree.cache.sync(names, patience=_PATIENCE_SECONDS)
        except (EngramError, OSError) as error:
            if str(error) != worktree.failure and self._lease.is_valid():
                self._report(repo.root, f"sync failed, and will be tried again: {error}")
            worktree.failure, worktree.is_behind = str(error), True
            return
        if rearm:
            cost = (time.thread_time() - started) * len(self._worktrees)
            pause = max(_RESCAN_SECONDS, min(_LONGEST_RESCAN_SECONDS, cost / _IDLE_SHARE))
            # Files that the first scan finds changed may be unsettled too. No event will name them,
            # so the whole folder is scanned again soon.
            is_unsettled = result.changed and not worktree.rescan_at
            worktree.rescan_at = time.monotonic() + (_SETTLING_SECONDS if is_unsettled else pause)
            worktree.failure, worktree.is_behind = "", False
        if result.changed or result.problems != worktree.problems:
            self._report(repo.root, result)
        worktree.problems = result.problems

    def _may_write(self, worktree: _Worktree) -> bool:
        """Tell whether it is safe for the watcher to write a worktree's cache now.

        It is not if the worktree or the watcher's lock file is gone. Nor is it just after the cache
        has vanished: someone may be deleting the repository, and a new file would make that fail.
        """
        repo = worktree.repo
        if not (repo.named_by_environment or Repo.at(repo.root)) or not self._lease.is_valid():
            return False
        if has_files(repo.db_path):
            worktree.missing_since = None
            return True
        worktree.missing_since = worktree.missing_since or time.monotonic()
        return time.monotonic() - worktree.missing_since > _TICK_SECONDS

    def _arm(self, worktree: _Worktree) -> None:
        """Renew the file watches for a worktree, or fall back to polling it if none can be had."""
        worktree.record_paths = SourceList(read_list(worktree.repo)).paths_to_scan()
        worktree.folders = _identify_folders(worktree)
        was_polled, worktree.is_polled = worktree.is_polled, self._events is None
        try:
            if self._events:
                self._events.arm(worktree.repo, worktree.record_paths)
        except OSError as error:
            worktree.is_polled = True
            if not was_polled:
                self._report(
                    worktree.repo.root,
                    f"no more files can be watched ({error.strerror}), so polling instead;"
                    " on Linux, raise the limits under fs.inotify",
                )


def _identify_folders(worktree: _Worktree) -> list[int]:
    """Return the inodes of `.agents`, its memories folder and the listed folders that exist.

    The watcher compares these to notice that a folder was renamed, which sends no event.
    """
    repo, inodes = worktree.repo, []
    listed = map(repo.native, worktree.record_paths)
    for folder in (os.path.dirname(repo.memories_dir), repo.memories_dir, *listed):
        with suppress(OSError):
            if S_ISDIR((status := os.lstat(folder)).st_mode):
                inodes.append(status.st_ino)
    return inodes
