"""The guard: a small file beside a cache that serves as its writers' lock and reveals damage.

SQLite keeps no checksums, so bytes overwritten inside a row would be served as they are. The guard
therefore holds a seal: the cache's size, mtime and change counter after engram's last write, and
engram's version. SQLite raises the counter with every write, so a new size or mtime with the old
counter means that something other than SQLite wrote to the cache.

The seal's version also decides which file to use when two versions of engram share a repository.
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
_SQLITE_HEADER_BYTES = 100
_COUNTER_IN_HEADER, _COUNTER_COPY_IN_HEADER = slice(24, 28), slice(92, 96)
_QUIET_SECONDS = 24 * 60 * 60
"""How long a cache file must go unwritten before it counts as no longer in use."""


class _Seal(Row):
    """The state of a cache file after engram's last write to it. A missing field is empty."""

    stamp: bytes
    """The file's size and mtime."""
    counter: bytes
    """The change counter in the file's SQLite header."""
    version: bytes
    """The version of engram that wrote the file."""


def intact_seal(path: str) -> bytes | None:
    """Return a cache file's seal, the record of its state after engram's last write to it.

    Return None if the file is not just as this version of engram left it. Each write to the file
    gives it a different seal.
    """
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
    """Call `write` on a cache file under the writers' lock, and return its result.

    The file is emptied first if `reset` is set, or if something other than SQLite has written to
    it. With `keep_if_intact`, such a file is kept if it passes SQLite's integrity check. If `write`
    meets damage, the file is emptied and `write` is called once more. Afterwards the file is
    sealed: its state is recorded, so that outside changes can be detected.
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


def is_sealed_by_another_version(path: str) -> bool:
    """Tell whether the cache file at `path` was last written by another version of engram."""
    seal = _read_seal(path)
    return bool(seal.stamp) and seal.version != _VERSION


def discard_other_caches(repo: Repo) -> None:
    """Mark every cache that this worktree uses, other than its main one, to be rebuilt.

    They can be damaged just as silently as the main one.
    """
    for folder in {repo.git_dir, repo.common_dir}:
        for name in list_folder(folder):
            if name.startswith("engram-") and name.endswith(".db"):
                with WriteGuard(os.path.join(folder, name)) as guard:
                    guard.break_seal()


def has_files(path: str) -> bool:
    """Tell whether the cache file at `path` and its guard (the lock file beside it) both exist."""
    return os.path.exists(path) and os.path.exists(_guard_of(path))


class WriteGuard:
    """A context manager that holds the writers' lock on a cache file, and can update its seal.

    Entering it creates the cache file and its guard if they are missing.
    """

    def __init__(self, path: str, patience: float = PATIENCE_SECONDS) -> None:
        self._path, self._patience = path, patience

    def __enter__(self) -> WriteGuard:
        make_file(_guard_of(self._path))
        self._guard = open_unfollowed(_guard_of(self._path), to_write=True)
        try:
            # Another process may be rebuilding the cache, so wait for as long as the file changes.
            if not wait_for(
                lambda: try_lock(self._guard), self._patience, lambda: _stamp(self._path)
            ):
                raise CacheUnavailableError(f"{self._path} is locked by another engram; try again")
            make_file(self._path)
            self._seal = _parse_seal(os.read(self._guard, _SEAL_BYTES))
        except BaseException:
            os.close(self._guard)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._guard)

    def shows_tampering(self) -> bool:
        """Tell whether anything but SQLite has changed the cache file since engram's last write."""
        if not self._seal.stamp or _stamp(self._path) in (self._seal.stamp, b"absent"):
            return False
        return _change_counter(self._path) in (self._seal.counter, b"")

    def seal(self) -> None:
        """Record the cache file's current state in its lock file, unless it is already recorded."""
        if (stamp := _stamp(self._path)) != self._seal.stamp or self._seal.version != _VERSION:
            self._write(stamp)

    def break_seal(self) -> None:
        """Make the next writer rebuild the cache file, by recording a state that it can't match."""
        self._write(b"broken")

    def _write(self, stamp: bytes) -> None:
        """Record a cache file's state in its lock file, so that outside changes can be detected.

        The state is `stamp` (normally the size and mtime), SQLite's current change counter and
        engram's version.
        """
        self._seal = seal = _Seal(stamp, _change_counter(self._path), _VERSION)
        os.lseek(self._guard, 0, os.SEEK_SET)
        os.write(self._guard, b" ".join(seal).ljust(_SEAL_BYTES))


def _guard_of(path: str) -> str:
    """Return the path of the guard (the lock file) that belongs to the cache file at `path`."""
    return f"{path}-guard"


def _read_seal(path: str) -> _Seal:
    """Return the state recorded for a cache file after engram's last write, without locking.

    The fields are empty if the guard file, which holds that record, can't be read.
    """
    with suppress(OSError), open(_guard_of(path), "rb", buffering=0) as guard:
        return _parse_seal(guard.read(_SEAL_BYTES))
    return _parse_seal(b"")


def _parse_seal(content: bytes) -> _Seal:
    """Parse the bytes that record a cache file's state after engram's last write to it.

    Return its three fields: size and mtime, SQLite's change counter, and engram's version. Missing
    fields are empty.
    """
    stamp, counter, version, *_ = [*content.split(b" "), b"", b""]
    return _Seal(stamp, counter, version)


def _stamp(path: str) -> bytes:
    """Return a file's size and mtime as b"<size>:<mtime_ns>", or b"absent" if it is missing."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return b"absent"
    return b"%d:%d" % (status.st_size, status.st_mtime_ns)


def _change_counter(path: str) -> bytes:
    """Return the change counter from an SQLite file's header, in hexadecimal.

    The header holds the counter twice. The result is empty if the two copies differ.
    """
    with open(path, "rb", buffering=0) as file:
        header = file.read(_SQLITE_HEADER_BYTES)
    counter = header[_COUNTER_IN_HEADER]
    return counter.hex().encode() if counter == header[_COUNTER_COPY_IN_HEADER] else b""


def file_to_use(usual: str) -> str:
    """Return the path of the cache file that this version of engram should use.

    That is the shared file `usual`, unless this version once took it over from another version,
    which has taken it back and still writes to it. This version then keeps to a file of its own, so
    that the two don't rebuild the cache in turns.
    """
    if (
        is_sealed_by_another_version(usual)
        and os.path.exists(own := _own_file(usual))
        and _is_in_use(usual)
    ):
        return own
    return usual


def note_takeover(usual: str) -> None:
    """Record that this version of engram is taking the cache file `usual` from another version.

    The record is this version's own cache file, created empty, which `file_to_use` looks for. Any
    version's own files that are no longer in use are deleted.
    """
    folder, prefix = os.path.split(f"{usual}-v")
    for name in list_folder(folder):
        if name.startswith(prefix) and not _is_in_use(path := os.path.join(folder, name)):
            with suppress(OSError):
                os.unlink(path)
    make_file(_own_file(usual))


def _own_file(usual: str) -> str:
    """Return the path of the cache file for this engram version, when another holds `usual`."""
    return f"{usual}-v{__version__}"


def _is_in_use(path: str) -> bool:
    """Tell whether the file at `path` was written within the last day."""
    with suppress(OSError):
        return time.time() - os.stat(path).st_mtime < _QUIET_SECONDS
    return False
