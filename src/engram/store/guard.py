"""A small file beside a cache that orders engram's writers and shows damage from outside.

SQLite keeps no checksums, so bytes overwritten inside a row would be served as they are. The
guard holds a seal: the cache's stat and change counter after our last write. SQLite raises the
counter with every write, so a new stat with the old counter means that something else wrote.
"""

from __future__ import annotations

import os

from engram.base.errors import CacheUnavailableError
from engram.base.locks import try_lock, wait_for
from engram.repo.sharing import make_file
from engram.store.database import PATIENCE_SECONDS

_SEAL_BYTES = 128


def intact_seal(path: str) -> bytes | None:
    """The seal, if the cache is just as engram last left it. Each write makes another."""
    try:
        with open(_guard_of(path), "rb", buffering=0) as guard:
            seal = guard.read(_SEAL_BYTES)
        return seal if _parse(seal)[0] == _stamp(path) else None
    except OSError:
        return None


def has_files(path: str) -> bool:
    return os.path.exists(path) and os.path.exists(_guard_of(path))


class WriteGuard:
    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> WriteGuard:
        make_file(_guard_of(self._path))
        self._guard = os.open(_guard_of(self._path), os.O_RDWR | os.O_NOFOLLOW)
        try:
            # A rebuild keeps the file growing, and is waited for as long as it does.
            if not wait_for(
                lambda: try_lock(self._guard), PATIENCE_SECONDS, lambda: _stamp(self._path)
            ):
                raise CacheUnavailableError(f"{self._path} is locked by another engram; try again")
            make_file(self._path)
            self._sealed_stamp, self._sealed_counter = _parse(os.read(self._guard, _SEAL_BYTES))
        except BaseException:
            os.close(self._guard)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._guard)

    def shows_tampering(self) -> bool:
        if not self._sealed_stamp or _stamp(self._path) in (self._sealed_stamp, b"absent"):
            return False
        return _change_counter(self._path) in (self._sealed_counter, b"")

    def seal(self) -> None:
        if (stamp := _stamp(self._path)) != self._sealed_stamp:
            seal = stamp + b" " + _change_counter(self._path)
            os.pwrite(self._guard, seal.ljust(_SEAL_BYTES), 0)


def _guard_of(path: str) -> str:
    return f"{path}-guard"


def _parse(seal: bytes) -> tuple[bytes, bytes]:
    stamp, _, counter = seal.strip().partition(b" ")
    return stamp, counter


def _stamp(path: str) -> bytes:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return b"absent"
    return b"%d:%d" % (status.st_size, status.st_mtime_ns)


def _change_counter(path: str) -> bytes:
    """From the SQLite header, which holds it twice. Empty if the two differ."""
    with open(path, "rb", buffering=0) as file:
        header = file.read(100)
    return header[24:28].hex().encode() if header[24:28] == header[92:96] else b""
