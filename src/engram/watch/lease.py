"""The lease: a locked file that makes one process the only watcher of a clone.

The OS holds the lock, so a crash leaves nothing in the way. A watcher runs only while its lock file
is in place, and deleting the file stops it. So engram never has to signal a pid, which might by
then belong to another process.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress

from engram.base.errors import SurroundingsError
from engram.base.files import remove_file, wait_for
from engram.base.system import move_over, open_unfollowed, try_lock
from engram.cache.watcher_client import lease_path
from engram.git.layout import Repo
from engram.git.sharing import make_file, make_folder

_PATIENCE_SECONDS = 30
# The state is padded to this size, so that each write covers the whole of the one before.
_STATE_BYTES = 256


class Lease:
    """The running watcher's exclusive lock on the lease file, where it also reports its state."""

    def __init__(self, path: str, descriptor: int) -> None:
        self._path, self.descriptor = path, descriptor

    @classmethod
    def acquire(cls, repo: Repo) -> Lease | None:
        """Take and return the lock that makes this process the clone's only watcher.

        Return None if another process holds it.
        """
        make_folder(repo.state_dir)
        while True:
            make_file(lease_path(repo))
            lease = cls(lease_path(repo), open_unfollowed(lease_path(repo), to_write=True))
            if try_lock(lease.descriptor) and lease.is_valid():
                os.ftruncate(lease.descriptor, 0)
                return lease
            # A process that only asks for the status also holds the lock, briefly and shared. If a
            # shared lock can be had, no watcher holds the file, so try again.
            is_taken = not try_lock(lease.descriptor, shared=True)
            os.close(lease.descriptor)
            if is_taken:
                return None

    def is_valid(self) -> bool:
        """Tell whether the watcher's lock file is still in place. If not, the watcher must stop."""
        try:
            return os.path.samestat(os.stat(self._path), os.fstat(self.descriptor))
        except OSError:
            return False

    def announce(self, **state: object) -> None:
        """Write the watcher's pid and `state` to its lock file as JSON, for others to read."""
        text = json.dumps({"pid": os.getpid(), **state})
        os.lseek(self.descriptor, 0, os.SEEK_SET)
        os.write(self.descriptor, text.encode().ljust(_STATE_BYTES))


def running_watcher(repo: Repo) -> dict[str, object] | None:
    """Return the pid, mode and worktree count of the clone's watcher, or None if none is running.

    They come as a dict, which is empty while the watcher is still starting.
    """
    try:
        with open(open_unfollowed(lease_path(repo)), "rb", buffering=0) as file:
            if try_lock(file.fileno(), shared=True):
                return None
            return dict(json.loads(file.read(_STATE_BYTES)))
    except OSError:
        return None
    except ValueError:
        return {}


def await_watcher(repo: Repo, is_starting: Callable[[], bool]) -> dict[str, object] | None:
    """Wait for a watcher to start, and return the status it reports, or None if none runs.

    `is_starting` tells whether the child process that the caller spawned is still alive. That child
    ends if another process becomes the clone's watcher first, and then the other is waited for.
    """
    wait_for(lambda: running_watcher(repo) or not is_starting(), _PATIENCE_SECONDS)
    wait_for(lambda: running_watcher(repo) != {}, _PATIENCE_SECONDS)
    return running_watcher(repo)


def stop_watcher(repo: Repo) -> None:
    """Stop the clone's watcher, if any, by deleting its lock file, and wait for it to end."""
    with (
        suppress(FileNotFoundError),
        open(open_unfollowed(lease_path(repo)), "rb", buffering=0) as file,
    ):
        # The file is renamed first, since on Windows an open file may keep its name when deleted.
        move_over(lease_path(repo), stopped := f"{lease_path(repo)}-{os.getpid()}")
        remove_file(stopped)
        if not wait_for(lambda: try_lock(file.fileno(), shared=True), _PATIENCE_SECONDS):
            raise SurroundingsError("the watcher is suspended or busy; it will end when it wakes")


def describe_watcher(state: dict[str, object] | None) -> str:
    """Return the watcher's status in words for the user: not running, starting or running.

    `state` is a result of `running_watcher`.
    """
    if not state:
        return "not running" if state is None else "starting"
    return f"running (pid {state['pid']}, {state['mode']}, worktrees: {state['worktrees']})"
