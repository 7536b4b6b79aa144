"""The lock that makes a process the clone's one watcher.

The OS holds it, so a crash leaves nothing in the way. A watcher runs only while its lock file is
in place: deleting the file stops it, and no process is ever signalled on the word of a pid.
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
_STATE_BYTES = 256


class Lease:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path, self.descriptor = path, descriptor

    @classmethod
    def acquire(cls, repo: Repo) -> Lease | None:
        """None if another watcher has it."""
        make_folder(repo.state_dir)
        while True:
            make_file(lease_path(repo))
            lease = cls(lease_path(repo), open_unfollowed(lease_path(repo), to_write=True))
            if try_lock(lease.descriptor) and lease.is_valid():
                os.ftruncate(lease.descriptor, 0)
                return lease
            # Someone who only asks for the status holds the lock too, shared and for a moment.
            is_taken = not try_lock(lease.descriptor, shared=True)
            os.close(lease.descriptor)
            if is_taken:
                return None

    def is_valid(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), os.fstat(self.descriptor))
        except OSError:
            return False

    def announce(self, **state: object) -> None:
        text = json.dumps({"pid": os.getpid(), **state})
        os.lseek(self.descriptor, 0, os.SEEK_SET)
        os.write(self.descriptor, text.encode().ljust(_STATE_BYTES))


def running_watcher(repo: Repo) -> dict[str, object] | None:
    """What the watcher has announced: empty while it starts, and None if there is none."""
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
    """`is_starting` is about our own child, which ends if another's takes the lease first."""
    wait_for(lambda: running_watcher(repo) or not is_starting(), _PATIENCE_SECONDS)
    wait_for(lambda: running_watcher(repo) != {}, _PATIENCE_SECONDS)
    return running_watcher(repo)


def stop_watcher(repo: Repo) -> None:
    """Return once it is gone."""
    with (
        suppress(FileNotFoundError),
        open(open_unfollowed(lease_path(repo)), "rb", buffering=0) as file,
    ):
        # On Windows, a file that is open may keep its name after it is deleted.
        move_over(lease_path(repo), stopped := f"{lease_path(repo)}-{os.getpid()}")
        remove_file(stopped)
        if not wait_for(lambda: try_lock(file.fileno(), shared=True), _PATIENCE_SECONDS):
            raise SurroundingsError("the watcher is suspended or busy; it will end when it wakes")


def describe_watcher(state: dict[str, object] | None) -> str:
    if not state:
        return "not running" if state is None else "starting"
    return f"running (pid {state['pid']}, {state['mode']}, worktrees: {state['worktrees']})"
