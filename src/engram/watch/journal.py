"""What a scan of a memories folder would give, kept up from inotify's events instead.

The kernel queues an event before the call that caused it returns. So emptying the queue brings
every earlier change, and no marker file is needed. Watchdog can't do that, as it reads on a thread.
"""

from __future__ import annotations

import os
import socket
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread

from inotify_simple import INotify, flags

from engram.base.system import is_link
from engram.cache.source import FOLDER_ITSELF, Listing, fingerprint
from engram.cache.watcher_client import PATIENCE_SECONDS, address_of, identity_of, is_own_user
from engram.cache.worktree import WorkingTree, may_be_sparse
from engram.git.layout import Repo

# Those on which the trial has run. Network mounts and overlays can change with no event.
_PROVEN = ("ext4", "tmpfs")
_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
# Of the user's watches, which editors and build tools need too. There may be many readers.
SHARE_OF_THE_WATCHER, SHARE_OF_A_READER = 1 / 2, 1 / 8
_OF_CONTENT = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
_OF_NAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
_WANTED = _OF_CONTENT | _OF_NAMES | flags.DONT_FOLLOW


class Journal:
    """Each file has a watch too, since its folder hears nothing of a write through a hard link."""

    def __init__(self, repo: Repo, share: float = SHARE_OF_THE_WATCHER) -> None:
        self._share = share
        self._repo, self._tree, self._lock = repo, WorkingTree(repo.memories_dir), Lock()
        self._events: INotify | None = None
        self._folder: tuple[int, int] | None = None
        self._folder_watch, self._most, self._total = 0, 0, 0
        self._names: dict[int, tuple[bytes, ...]] = {}
        """By watch. A hard-linked file has several."""
        self._listing: Listing = {}

    @property
    def watches(self) -> int:
        return len(self._names)

    def fingerprint(self, taken: int = 0) -> int | None:
        """None if events can't be relied on. Others have `taken` some watches of its share."""
        with self._lock:
            try:
                return self._catch_up(taken)
            except OSError as error:
                if isinstance(error, FileNotFoundError):
                    self._folder = None
                self.close()  # For another cause, such as no watches left, it stays closed.
                return None

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._names, self._listing, self._total = None, {}, {}, 0

    __del__ = close

    def _catch_up(self, taken: int) -> int | None:
        folder = self._repo.memories_dir
        if is_link(os.path.dirname(folder)) or is_link(folder) or may_be_sparse(self._repo):
            return None
        status, known = os.lstat(folder), self._folder
        self._folder = (status.st_dev, status.st_ino)
        changed = self._changed() if self._folder == known else None
        # A file that was moved away keeps its watch.
        if changed is None or self.watches > len(self._listing) * 1.5 + 100:
            changed = self._start_afresh(status.st_dev)
        if self._events and changed:
            self._look_at(changed, self._events, self._most - taken)
        return self._total if self._events else None

    def _changed(self) -> set[bytes] | None:
        """None if events were lost, or the folder itself changed."""
        changed: set[bytes] = set()
        for watch, mask, _, name in self._events.read(timeout=0) if self._events else ():
            if mask & flags.Q_OVERFLOW or (watch == self._folder_watch and not name):
                return None
            changed.update(self._names.get(watch) or [os.fsencode(name)])
            if mask & flags.IGNORED:
                self._names.pop(watch, None)
        return changed

    def _start_afresh(self, device: int) -> set[bytes]:
        self.close()
        self._most = int(int(_LIMIT.read_text()) * self._share)
        if _file_system(device) not in _PROVEN:
            return set()
        self._events = INotify()
        self._folder_watch = self._events.add_watch(self._repo.memories_dir, _WANTED)
        return set(os.listdir(os.fsencode(self._repo.memories_dir)))

    def _look_at(self, changed: set[bytes], events: INotify, most: int) -> None:
        names = [name for name in changed if name and not name.startswith(b".")]
        if self.watches + sum(name not in self._listing for name in names) > most:
            raise OSError("it would take too many watches")
        folder = os.fsencode(self._repo.memories_dir)
        for name in names:  # Watched first, so that a change is either in the stat or reported.
            with suppress(FileNotFoundError):
                watch = events.add_watch(folder + b"/" + name, _WANTED)
                self._names[watch] = tuple({*self._names.get(watch, ()), name})
        listed = (name + end for name in names for end in (b"", b"/"))
        before = {name: self._listing.pop(name) for name in listed if name in self._listing}
        if FOLDER_ITSELF in (now := self._tree.signatures(names)):
            raise OSError("the folder can't be read")
        self._listing.update(now)
        self._total += fingerprint(now) - fingerprint(before)


def _file_system(device: int) -> str | None:
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    kinds = (line.partition(" - ")[2].split()[0] for line in mounts if line.split()[2] == number)
    return next(kinds, None)


def answer_readers(repo: Repo) -> None:
    """On a thread, so that no reader waits for a sync. Without an address, readers scan."""
    with suppress(OSError):
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind(address_of(repo))
        listener.listen()
        Thread(target=_serve, args=(repo, listener), daemon=True).start()


def _serve(repo: Repo, listener: socket.socket) -> None:
    journals: dict[str, Journal] = {}
    while True:
        with suppress(OSError), listener.accept()[0] as line:
            line.settimeout(PATIENCE_SECONDS)
            if not is_own_user(line):
                continue
            asked, worktrees = line.recv(100), repo.worktrees()
            # A journal costs nothing until it is asked.
            journals = {each.root: journals.get(each.root) or Journal(each) for each in worktrees}
            for root in (each for each in journals if identity_of(each) == asked):
                taken = sum(journals[other].watches for other in journals if other != root)
                line.send(str(journals[root].fingerprint(taken)).encode())
