"""A small file beside a cache that orders engram's writers and shows damage from outside.

SQLite keeps no checksums, so bytes overwritten inside a row would be served as they are. The
guard holds a seal: the cache's stat and change counter after our last write, and our version.
SQLite raises the counter with every write, so a new stat with the old counter means that
something else wrote.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from engram import __version__
from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.base.files import wait_for
from engram.base.record import Row
from engram.base.system import open_unfollowed, try_lock
from engram.cache.database import PATIENCE_SECONDS
from engram.git.layout import Repo, list_folder
from engram.git.sharing import make_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol, Self, TypeVar

    class _CacheFile(Protocol):
        def __enter__(self) -> Self: ...
        def __exit__(self, *_: object) -> None: ...
        def is_intact(self) -> bool: ...
        def reset(self) -> None: ...

    File = TypeVar("File", bound=_CacheFile)
    T = TypeVar("T")

_SEAL_BYTES = 128
_VERSION = __version__.encode()


class _Seal(Row):
    stamp: bytes
    counter: bytes
    version: bytes


def intact_seal(path: str) -> bytes | None:
    """The seal, if the cache is just as this version last left it. Each write makes another."""
    seal = _read_seal(path)
    with suppress(OSError):
        if seal.version == _VERSION and seal.stamp == _stamp(path):
            return b" ".join(seal)
    return None


def write_and_seal(
    path: str,
    open_file: Callable[[], File],
    write: Callable[[File], T],
    *,
    reset: bool = False,
    keep_if_intact: bool = False,
    patience: float = PATIENCE_SECONDS,
) -> T:
    """Call `write` on a cache file under the writers' lock, then seal the file.

    The file is emptied first if `reset` is set, or if something other than SQLite has written to
    it. With `keep_if_intact`, such a file is kept if it passes SQLite's integrity check. If `write`
    meets damage, the file is emptied and `write` is called once more.
    """

    def attempt(guard: WriteGuard, reset: bool) -> T:
        with open_file() as file:
            if reset or (guard.shows_tampering() and not (keep_if_intact and file.is_intact())):
                file.reset()
            try:
                return write(file)
            finally:
                guard.seal()  # SQLite has rolled back whatever a failure left half done.

    try:
        with WriteGuard(path, patience) as guard:
            try:
                return attempt(guard, reset)
            except CacheDamagedError:
                return attempt(guard, reset=True)
    except OSError as error:
        raise CacheUnavailableError(
            f"{path} can't be written ({error.strerror}); check permissions and free space"
        ) from error


def is_another_versions(path: str) -> bool:
    seal = _read_seal(path)
    return bool(seal.stamp) and seal.version != _VERSION


def discard_other_caches(repo: Repo) -> None:
    """All that this worktree uses beside its own, which can be damaged just as silently."""
    for folder in {repo.git_dir, repo.common_dir}:
        for name in list_folder(folder):
            if name.startswith("engram-") and name.endswith(".db"):
                with WriteGuard(os.path.join(folder, name)) as guard:
                    guard.break_seal()


def has_files(path: str) -> bool:
    return os.path.exists(path) and os.path.exists(_guard_of(path))


class WriteGuard:
    def __init__(self, path: str, patience: float = PATIENCE_SECONDS) -> None:
        self._path, self._patience = path, patience

    def __enter__(self) -> WriteGuard:
        make_file(_guard_of(self._path))
        self._guard = open_unfollowed(_guard_of(self._path), to_write=True)
        try:
            # A rebuild keeps the file growing, and is waited for as long as it does.
            if not wait_for(
                lambda: try_lock(self._guard), self._patience, lambda: _stamp(self._path)
            ):
                raise CacheUnavailableError(f"{self._path} is locked by another engram; try again")
            make_file(self._path)
            self._seal = _parse(os.read(self._guard, _SEAL_BYTES))
        except BaseException:
            os.close(self._guard)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._guard)

    def shows_tampering(self) -> bool:
        if not self._seal.stamp or _stamp(self._path) in (self._seal.stamp, b"absent"):
            return False
        return _change_counter(self._path) in (self._seal.counter, b"")

    def seal(self) -> None:
        if (stamp := _stamp(self._path)) != self._seal.stamp or self._seal.version != _VERSION:
            self._write(stamp)

    def break_seal(self) -> None:
        """The next writer then starts afresh."""
        self._write(b"broken")

    def _write(self, stamp: bytes) -> None:
        self._seal = seal = _Seal(stamp, _change_counter(self._path), _VERSION)
        os.lseek(self._guard, 0, os.SEEK_SET)
        os.write(self._guard, b" ".join(seal).ljust(_SEAL_BYTES))


def _guard_of(path: str) -> str:
    return f"{path}-guard"


def _read_seal(path: str) -> _Seal:
    with suppress(OSError), open(_guard_of(path), "rb", buffering=0) as guard:
        return _parse(guard.read(_SEAL_BYTES))
    return _parse(b"")


def _parse(seal: bytes) -> _Seal:
    return _Seal(*[*seal.split(b" "), b"", b""][:3])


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


_QUIET_SECONDS = 24 * 60 * 60


def file_to_use(usual: str) -> str:
    if is_another_versions(usual) and os.path.exists(own := _own_file(usual)) and _is_in_use(usual):
        return own
    return usual


def note_takeover(usual: str) -> None:
    folder, prefix = os.path.split(f"{usual}-v")
    for name in list_folder(folder):
        if name.startswith(prefix) and not _is_in_use(path := os.path.join(folder, name)):
            with suppress(OSError):
                os.unlink(path)
    make_file(_own_file(usual))


def _own_file(usual: str) -> str:
    return f"{usual}-v{__version__}"


def _is_in_use(path: str) -> bool:
    with suppress(OSError):
        return time.time() - os.stat(path).st_mtime < _QUIET_SECONDS
    return False
