"""Telling readers the fingerprint of their worktree, so that they need not scan it."""

from __future__ import annotations

import socket
from contextlib import suppress
from threading import Thread

from engram.cache.witness import PATIENCE_SECONDS, address_of, identity_of, is_own_user
from engram.git.layout import Repo
from engram.watch.journal import Journal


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
