"""Asking the clone's watcher for the fingerprint that a scan of the memory files would give."""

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
"""How long a reader waits for the watcher before it scans the files itself."""
_MOST_REPLY_BYTES = 100
# The kernel's `struct ucred` holds a pid, a uid and a gid, of four bytes each.
_CREDENTIALS_BYTES, _UID_IN_CREDENTIALS = 12, slice(4, 8)


def lease_path(repo: Repo) -> str:
    """Return the path of the lock file that the clone's watcher holds while it runs."""
    return os.path.join(repo.state_dir, "watcher")


def ask_watcher(repo: Repo) -> int | None:
    """Ask the background watcher for this worktree's fingerprint, and return it.

    The fingerprint is one number for the state of all the memory files. Return None if no watcher
    of this version and user is running, or if it is slow or can't be sure.
    """
    if not os.path.exists(lease_path(repo)):
        return None
    import _socket  # Importing `socket` would take longer than scanning a thousand files.

    kind = (_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    with suppress(OSError, ValueError), closing(_socket.socket(*kind)) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(address_of(repo))
        if is_own_user(connection):
            connection.send(identity_of(repo.root))
            return int(connection.recv(_MOST_REPLY_BYTES))
    return None


def address_of(repo: Repo) -> bytes:
    """Return the address of the Unix socket on which the clone's watcher listens.

    The address is in Linux's abstract namespace, so that there is no file to leave behind.
    """
    return b"\0engram %b %b" % (__version__.encode(), identity_of(repo.common_dir))


def identity_of(folder: str) -> bytes:
    """Return a folder's device and inode numbers, which identify it whatever path leads there."""
    status = os.stat(folder)
    return b"%d:%d" % (status.st_dev, status.st_ino)


def is_own_user(connection: socket) -> bool:
    """Tell whether the process at the other end of a Unix socket runs as the current user."""
    import _socket

    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, _CREDENTIALS_BYTES)
    return int.from_bytes(credentials[_UID_IN_CREDENTIALS], sys.byteorder) == os.geteuid()
