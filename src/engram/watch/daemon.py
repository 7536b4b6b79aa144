"""Starts the watcher and its children in the background, and writes the watcher's log.

Each process is spawned afresh, since forking is unsafe on macOS.
"""

from __future__ import annotations

import logging.handlers
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from engram.base.system import DETACHED
from engram.git.layout import Repo
from engram.git.sharing import make_file
from engram.search.embeddings import settings_path

_LOG_BYTES = 256 * 1024


def log_path(repo: Repo) -> str:
    """Return the path of the log file that the clone's background watcher writes."""
    return os.path.join(repo.state_dir, "watch.log")


def start_engram(*arguments: str) -> subprocess.Popen[bytes]:
    """Start an engram command as a detached background process, and return the process.

    It inherits none of this process's pipes, since a caller would wait for them to close. Python's
    `-P` keeps it from importing anything from the current folder.
    """
    command, nowhere = [sys.executable, "-P", "-m", "engram", *arguments], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, **DETACHED)


def run_logged(repo: Repo, work: Callable[[Callable[[str], None]], None]) -> None:
    """Call `work`, passing it a function that appends a line to the watcher's log file.

    An exception from `work` is logged instead of raised. The process first leaves its current
    folder for the root of the file system.
    """

    def log(line: str, *, with_traceback: bool = False) -> None:
        # The file is opened anew for each line, since on Windows an open file keeps its clone from
        # being deleted.
        make_file(log_path(repo))
        handler = logging.handlers.RotatingFileHandler(
            log_path(repo), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace"
        )
        logging.basicConfig(handlers=[handler], format="%(asctime)s %(message)s", force=True)
        logging.warning(line, exc_info=with_traceback)
        handler.close()

    os.chdir(os.sep)  # A folder that is in use can't be unmounted, nor on Windows deleted.
    try:
        work(log)
    except Exception:
        log("the watcher failed", with_traceback=True)


class VectorFiller:
    """Keeps embedding vectors current by running `engram sync` in one child process at a time."""

    def __init__(self) -> None:
        self._filled_at: dict[str, int] = {}
        """By worktree root, the mtime that its cache had when a child was last started for it."""
        self._child: subprocess.Popen[bytes] | None = None

    def start_if_needed(self, worktrees: list[Repo]) -> None:
        """Refresh one worktree's embedding vectors, by starting `engram sync` in a child process.

        The worktree is the first whose cache has changed since the last such run, whether the
        watcher or a hook changed it. Nothing starts while a child is still running, or if
        embeddings are not set up.
        """
        if self._child and self._child.poll() is None:
            return
        self._child = None
        if not worktrees or not os.path.exists(settings_path(worktrees[0])):
            return
        for repo in worktrees:
            with suppress(OSError):
                written = os.stat(repo.db_path).st_mtime_ns
                if written != self._filled_at.get(repo.root):
                    self._filled_at[repo.root] = written
                    self._child = start_engram("-C", repo.root, "sync")
                    return

    def close(self) -> None:
        """Stop the child process, if there is one, and wait for it to end."""
        if self._child:
            self._child.terminate()
            self._child.wait()
