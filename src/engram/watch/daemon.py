"""Running the watcher detached from its caller. It is spawned, since a fork is unsafe on macOS."""

from __future__ import annotations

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
    return os.path.join(repo.state_dir, "watch.log")


def start_engram(*arguments: str) -> subprocess.Popen[bytes]:
    """With none of our pipes, for whose end a caller would wait, and nothing imported from here."""
    command, nowhere = [sys.executable, "-P", "-m", "engram", *arguments], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, **DETACHED)


def run_logged(repo: Repo, work: Callable[[Callable[[str], None]], None]) -> None:
    """Call `work` with a function that logs a line."""
    import logging.handlers

    def log(line: str, *, with_traceback: bool = False) -> None:
        # Opened for each line, since on Windows an open file keeps its clone from being deleted.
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
    def __init__(self) -> None:
        self._filled_at: dict[str, int] = {}
        """By worktree, when its cache had last been written as a child was started for it."""
        self._child: subprocess.Popen[bytes] | None = None

    def tend(self, worktrees: list[Repo]) -> None:
        """Start a child for a cache that has changed, whether the watcher or a hook changed it."""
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
        if self._child:
            self._child.terminate()
            self._child.wait()
