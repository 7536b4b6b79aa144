"""Running the watcher detached from its caller. It is spawned, since a fork is unsafe on macOS."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable

from engram.base.system import DETACHED
from engram.git.layout import Repo
from engram.git.sharing import make_file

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
