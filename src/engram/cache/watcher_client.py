"""Asking the clone's watcher for the fingerprint that a scan would give."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress

from engram import __version__
from engram.git.layout import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

PATIENCE_SECONDS = 0.02


def lease_path(repo: Repo) -> str:
    """Return the path of the lock file that the clone's watcher holds while it runs."""
    return os.path.join(repo.state_dir, "watcher")


def ask_watcher(repo: Repo) -> int | None:
    """None if there is none of this version and user, or it is slow or can't be sure."""
    if not os.path.exists(lease_path(repo)):
        return None
    import _socket  # `socket` would take longer to import than a thousand files to scan.

    kind = (_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    with suppress(OSError, ValueError), closing(_socket.socket(*kind)) as line:
        line.settimeout(PATIENCE_SECONDS)
        line.connect(address_of(repo))
        if is_own_user(line):
            line.send(identity_of(repo.root))
            return int(line.recv(100))
    return None


def address_of(repo: Repo) -> bytes:
    """In the abstract namespace, so that there is no file to leave behind."""
    return b"\0engram %b %b" % (__version__.encode(), identity_of(repo.common_dir))


def identity_of(folder: str) -> bytes:
    status = os.stat(folder)
    return b"%d:%d" % (status.st_dev, status.st_ino)


def is_own_user(line: socket) -> bool:
    import _socket

    credentials = line.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()
