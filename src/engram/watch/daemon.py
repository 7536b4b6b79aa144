"""Running the watcher detached from its caller."""

from __future__ import annotations

import os
from collections.abc import Callable

from engram.git.layout import Repo
from engram.git.sharing import make_file
from engram.watch.lease import Lease

_LOG_BYTES = 256 * 1024


def log_path(repo: Repo) -> str:
    return os.path.join(repo.state_dir, "watch.log")


def detach(repo: Repo, lease: Lease, work: Callable[[Callable[[str], None]], None]) -> None:
    """Hand the lease to a new process, which calls `work` with a function that logs a line."""
    if os.fork():
        os.close(lease.descriptor)
        return
    try:
        os.setsid()
        os.chdir("/")
        _let_go_of_descriptors(lease)
        _run_logged(repo, work)
    finally:
        os._exit(0)


def _let_go_of_descriptors(lease: Lease) -> None:
    """A caller that reads our pipes to their end would otherwise wait for ever."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor not in (lease.descriptor, nowhere):
            os.dup2(nowhere, descriptor)


def _run_logged(repo: Repo, work: Callable[[Callable[[str], None]], None]) -> None:
    import logging.handlers

    make_file(log_path(repo))
    handler = logging.handlers.RotatingFileHandler(
        log_path(repo), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace"
    )
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(message)s", level=logging.INFO)
    try:
        work(logging.info)
    except Exception:
        logging.exception("the watcher failed")
