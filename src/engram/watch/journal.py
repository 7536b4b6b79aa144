"""Keeps a worktree's fingerprint current from inotify's events, so readers need not scan.

The kernel queues an event before the call that caused it returns. So emptying the queue reveals
every earlier change, and no marker file is needed. Watchdog can't be used for this, because it
reads the queue on a thread of its own.
"""

from __future__ import annotations

import os
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread

from inotify_simple import INotify, flags

from engram.base.system import is_link
from engram.cache.listed import ListedRecords
from engram.cache.source import FOLDER_ITSELF, Listing, fingerprint
from engram.cache.watcher_client import PATIENCE_SECONDS, address_of, identity_of, is_own_user
from engram.cache.worktree import DiskTree, WorkingTree, may_be_sparse, read_list
from engram.git.layout import Repo
from engram.memory.names import LIST_NAME

# Events are trusted only on the file systems where tests/trials/write_then_read.py has been run.
# On network mounts and overlays, a file can change with no event.
_RELIABLE_FILE_SYSTEMS = ("ext4", "tmpfs")
_WATCH_LIMIT_FILE = Path("/proc/sys/fs/inotify/max_user_watches")
# A journal may use only a fraction of the user's inotify watches, since editors and build tools
# need them too. A reader gets less than the watcher, because there may be many readers.
SHARE_OF_THE_WATCHER, SHARE_OF_A_READER = 1 / 2, 1 / 8
_CONTENT_EVENTS = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
_NAME_EVENTS = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
_WANTED = _CONTENT_EVENTS | _NAME_EVENTS | flags.DONT_FOLLOW
# A file that was moved away keeps its watch, so unused watches pile up. The journal starts afresh
# when it holds more than this many for each file, plus the spare ones.
_MOST_WATCHES_PER_FILE, _SPARE_WATCHES = 1.5, 100


class Journal:
    """Keeps the listing and fingerprint of one worktree's memories folder current, using inotify.

    Each file has a watch of its own, since the folder's watch reports nothing when a file is
    written through a hard link elsewhere. `share` is the fraction of the user's inotify watches
    that the journal may use.
    """

    def __init__(self, repo: Repo, share: float = SHARE_OF_THE_WATCHER) -> None:
        self._share = share
        self._repo, self._tree, self._lock = repo, WorkingTree(repo.memories_dir), Lock()
        self._events: INotify | None = None
        self._folder: tuple[int, int] | None = None
        """The device and inode of the memories folder, when it was last looked at."""
        self._folder_watch, self._most_watches, self._fingerprint = 0, 0, 0
        self._names: dict[int, tuple[bytes, ...]] = {}
        """The file names for each watch descriptor. A hard-linked file has several names."""
        self._listing: Listing = {}
        self._records = _WatchedRecords(repo)

    @property
    def watches(self) -> int:
        """Return the number of inotify watches that this object holds on memories and records."""
        return len(self._names) + self._records.watches

    def fingerprint(self, taken: int = 0) -> int | None:
        """Return the memory files' fingerprint (one number for their state) from inotify's events.

        It is what a scan of the folder would give now. The result is None if events can't be relied
        on, and the caller must then scan. `taken` is how many of the allowed inotify watches are
        already in use for other worktrees.
        """
        with self._lock:
            try:
                return self._catch_up(taken)
            except OSError as error:
                # Forgetting a missing folder makes the next call start afresh. After any other
                # error, such as having no watches left, the journal stays closed.
                if isinstance(error, FileNotFoundError):
                    self._folder = None
                self.close()
                return None

    def close(self) -> None:
        """Release all the inotify watches, and forget the recorded state of the memory files."""
        if self._events:
            self._events.close()
        self._records.close()
        self._events, self._names, self._listing, self._fingerprint = None, {}, {}, 0

    __del__ = close

    def _catch_up(self, taken: int) -> int | None:
        """Update the recorded state of the memory files from inotify's pending events.

        Return the fingerprint (one number for that state), or None if events can't be relied on.
        """
        folder = self._repo.memories_dir
        if is_link(os.path.dirname(folder)) or is_link(folder) or may_be_sparse(self._repo):
            return None
        status, known = os.lstat(folder), self._folder
        self._folder = (status.st_dev, status.st_ino)
        changed = self._read_changed_names() if self._folder == known else None
        tolerated = len(self._listing) * _MOST_WATCHES_PER_FILE + _SPARE_WATCHES
        if changed is None or len(self._names) > tolerated:
            changed = self._start_afresh(status.st_dev)
        if self._events and changed:
            self._refresh_files(changed, self._events, self._most_watches - taken)
        if not self._events:
            return None
        if LIST_NAME.encode() in changed or self._records.may_have_changed():
            self._records.scan_again(self._most_watches - taken - len(self._names))
        if self._records.paths and may_be_sparse(self._repo, self._records.paths):
            return None
        return self._fingerprint + self._records.fingerprint

    def _read_changed_names(self) -> set[bytes] | None:
        """Empty inotify's queue, and return the names of the files that its events are about.

        The result is None if events were lost, or if the folder itself changed.
        """
        changed: set[bytes] = set()
        if not self._events:
            return changed
        for watch, mask, _, name in self._events.read(timeout=0):
            if mask & flags.Q_OVERFLOW or (watch == self._folder_watch and not name):
                return None
            changed.update(self._names.get(watch) or [os.fsencode(name)])
            if mask & flags.IGNORED:
                self._names.pop(watch, None)
        return changed

    def _start_afresh(self, device: int) -> set[bytes]:
        """Drop all inotify watches, watch the memories folder anew, and return the names in it.

        On a file system whose events are not known to be reliable, nothing is watched and no names
        are returned.
        """
        self.close()
        self._most_watches = int(int(_WATCH_LIMIT_FILE.read_text()) * self._share)
        if _file_system(device) not in _RELIABLE_FILE_SYSTEMS:
            return set()
        self._events = INotify()
        self._folder_watch = self._events.add_watch(self._repo.memories_dir, _WANTED)
        return set(os.listdir(os.fsencode(self._repo.memories_dir)))

    def _refresh_files(self, changed: set[bytes], events: INotify, most_watches: int) -> None:
        """Put an inotify watch on each changed memory file, and record a hash of its stat.

        The fingerprint (one number for the state of all the files) is updated to match. Raise
        `OSError` if that would need more than `most_watches` in all, or if the folder can't be
        read.
        """
        names = [name for name in changed if name and not name.startswith(b".")]
        if self.watches + sum(name not in self._listing for name in names) > most_watches:
            raise OSError("it would take too many watches")
        folder = os.fsencode(self._repo.memories_dir)
        # Each file is watched before its stat is read, so any change shows in one or the other.
        for name in names:
            with suppress(FileNotFoundError):
                watch = events.add_watch(folder + b"/" + name, _WANTED)
                self._names[watch] = tuple({*self._names.get(watch, ()), name})
        # A listing holds a subfolder under its name with a slash added.
        listed = (name + end for name in names for end in (b"", b"/"))
        before = {name: self._listing.pop(name) for name in listed if name in self._listing}
        if FOLDER_ITSELF in (now := self._tree.memory_signatures(names)):
            raise OSError("the folder can't be read")
        self._listing.update(now)
        self._fingerprint += fingerprint(now) - fingerprint(before)


class _WatchedRecords(DiskTree):
    """Scans the listed records, and watches every folder and file that the scan looks at.

    Until one of those watches reports an event, another scan would give the same result.
    """

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo.root)
        self._repo = repo
        self._events: INotify | None = None
        self._wanted: dict[int, set[bytes] | None] = {}
        """For each watch, the names in its folder that matter, or None if every event does."""
        self._most_watches = 0
        self.paths: list[str] = []
        self.fingerprint = 0

    @property
    def watches(self) -> int:
        return len(self._wanted)

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._wanted, self.paths, self.fingerprint = None, {}, [], 0

    def may_have_changed(self) -> bool:
        """Empty inotify's queue, and tell whether any event in it could change a scan."""
        for watch, _, _, name in self._events.read(timeout=0) if self._events else ():
            wanted = self._wanted.get(watch)
            if wanted is None or not name or os.fsencode(name) in wanted:
                return True
        return False

    def scan_again(self, most_watches: int) -> None:
        """Scan the records afresh. Raise `OSError` if they can't all be watched."""
        self.close()
        content = read_list(self._repo)
        if content is None:
            return
        self._events, self._most_watches = INotify(), most_watches
        records = ListedRecords(content, lambda _: self)
        if self._events is None:
            raise OSError("the records can't all be watched")
        self.paths, self.fingerprint = records.paths, fingerprint(records.listing)

    def scan(self, folder: bytes, names: Collection[bytes] | None) -> Listing:
        # Each is watched before its stat is read, so any change shows in one or the other.
        path = self._root + folder
        try:
            if os.lstat(path).st_dev != os.lstat(self._repo.memories_dir).st_dev:
                raise OSError("its file system's events may not be reliable")
            self._watch(path, names)
            for name in super().scan(folder, names):
                if not name.endswith(b"/"):
                    self._watch(path + name, None)
        except FileNotFoundError:
            pass  # The watch on the folder above has reported that.
        except OSError:
            self.close()
        return super().scan(folder, names)

    def _watch(self, path: bytes, names: Collection[bytes] | None) -> None:
        if not self._events or self.watches >= self._most_watches:
            raise OSError("it would take too many watches")
        watch = self._events.add_watch(path, _WANTED)
        wanted = self._wanted.get(watch, set())
        self._wanted[watch] = None if names is None or wanted is None else wanted.union(names)


def _file_system(device: int) -> str | None:
    """Return the type of the file system on a device, such as "ext4", or None if it is unknown."""
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    kinds = (line.partition(" - ")[2].split()[0] for line in mounts if line.split()[2] == number)
    return next(kinds, None)


def answer_readers(repo: Repo) -> None:
    """Start a thread that tells other engram processes a worktree's fingerprint, over a socket.

    The fingerprint is one number for the state of all the memory files, and saves a reader from
    scanning them. With a thread of its own, no reader waits for a sync. If the socket can't be
    opened, nothing is started, and readers scan instead.
    """
    with suppress(OSError):
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind(address_of(repo))
        listener.listen()
        Thread(target=_serve, args=(repo, listener), daemon=True).start()


def _serve(repo: Repo, listener: socket.socket) -> None:
    """Accept connections for ever, and send each the fingerprint of the worktree that it names.

    The fingerprint is one number for the state of all the worktree's memory files. Only processes
    of the same user are answered.
    """
    journals: dict[str, Journal] = {}
    while True:
        with suppress(OSError), listener.accept()[0] as connection:
            connection.settimeout(PATIENCE_SECONDS)
            if not is_own_user(connection):
                continue
            asked, worktrees = connection.recv(100), repo.worktrees()
            # Every worktree gets a journal, which costs nothing until its fingerprint is asked for.
            journals = {tree.root: journals.get(tree.root) or Journal(tree) for tree in worktrees}
            for root, journal in journals.items():
                if identity_of(root) != asked:
                    continue
                taken = sum(journals[other].watches for other in journals if other != root)
                connection.send(str(journal.fingerprint(taken)).encode())
