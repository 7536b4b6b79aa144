"""Reading a cache so that every answer matches the memory files as they are now.

A Store that is kept on disk is read only through this module.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.base.progress import untracked
from engram.base.system import HAS_INOTIFY, OPEN_FILES_CAN_BE_DELETED
from engram.cache.database import IN_MEMORY
from engram.cache.guard import (
    file_to_use,
    intact_seal,
    is_sealed_by_another_version,
    note_takeover,
    write_and_seal,
)
from engram.cache.schema import FINGERPRINT_KEY
from engram.cache.store import Store
from engram.cache.sync import Sync, SyncResult, stale_names
from engram.cache.watcher_client import ask_watcher
from engram.cache.worktree import Checkout
from engram.memory.findings import ERRORS, UNREAD, Finding
from engram.memory.names import LIST_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from engram.base.progress import Track
    from engram.cache.source import Listing, Source
    from engram.git.layout import Repo

    T = TypeVar("T")
    AskFingerprint = Callable[[], int | None]

_SMALL_STORE = 200
"""The number of memories up to which a sync scans every file, even if told which ones changed."""
_SHORT_WAIT_SECONDS = 0.1
"""How long a hook or a read waits for another program to release the cache file."""


class _OutOfDateError(Exception):
    """One way of reading can't confirm that the store is fresh, so the next way must be tried."""


class Cache:
    """A source of memory files, and the file (if any) in which its Store is kept between uses."""

    def __init__(
        self,
        source: Source,
        path: str | None = None,
        *,
        indexed: bool = True,
        for_check: bool = False,
        track: Track = untracked,
        known_fingerprint: AskFingerprint | None = None,
        after_write: Callable[[], None] | None = None,
        head_start: Callable[[Listing, Store], bool] | None = None,
    ) -> None:
        """Set up a cache of `source`'s memories in the file at `path`, or in memory if it is None.

        Only an `indexed` cache can be searched. With `for_check`, it holds every warning and few
        of the memories' bodies. `track` reports a sync's progress. `known_fingerprint` returns the
        fingerprint (one number for the state of all the files) that a scan would give, or None if
        it can't be sure. `after_write` is called after each write to the file. `head_start` may
        fill an empty store from another cache, and tells whether it did.
        """
        self._known_fingerprint, self._after_write = known_fingerprint, after_write
        self._head_start = head_start
        self._source, self._usual_path = source, path
        self._indexed, self._for_check, self._track = indexed, for_check, track
        self._readers = Readers(indexed=indexed)
        self.findings: list[Finding] = []
        """The findings about files that have errors or could not be read, as of the last read."""

    @property
    def path(self) -> str | None:
        """Return the path of the cache file that this engram version uses, or None if in memory."""
        return file_to_use(self._usual_path) if self._usual_path else None

    @classmethod
    def of_worktree(
        cls, repo: Repo, track: Track = untracked, known_fingerprint: AskFingerprint | None = None
    ) -> Cache:
        """Return the cache of the memory files in a repository's working tree.

        Where there is inotify, a read first tries to learn whether the files have changed without a
        scan, by asking `known_fingerprint` and then the background watcher. In a repository that
        git does not trust, no cache file is used.
        """
        path = repo.db_path if repo.is_trusted() else None

        def ask_caller_then_watcher() -> int | None:
            fingerprint = known_fingerprint() if known_fingerprint else None
            return fingerprint or ask_watcher(repo)

        ask = ask_caller_then_watcher if HAS_INOTIFY else None
        files = Checkout(repo)

        def start_from_a_sibling(listing: Listing, store: Store) -> bool:
            if not path or not os.path.isdir(os.path.join(repo.common_dir, "worktrees")):
                return False
            from engram.cache.siblings import start_from_sibling  # Only a first sync needs it.

            return start_from_sibling(repo, files, listing, store)

        return cls(
            files,
            path,
            track=track,
            known_fingerprint=ask,
            after_write=files.tell_hooks,
            head_start=start_from_a_sibling,
        )

    @classmethod
    def named(
        cls,
        repo: Repo,
        name: str,
        source: Source,
        *,
        indexed: bool = False,
        for_check: bool = False,
        track: Track = untracked,
    ) -> Cache:
        """Return a cache of `source`'s memories, kept in the git directory as `engram-<name>.db`.

        Each use parses only the files that differ from the last use of the same name.
        """
        folder = repo.common_dir if source.signs_by_content else repo.git_dir
        path = os.path.join(folder, f"engram-{name}.db") if repo.is_trusted() else None
        return cls(source, path, indexed=indexed, for_check=for_check, track=track)

    def read(self, query: Callable[[Store], T]) -> T:
        """Call `query` with an up-to-date database of the memories, and return its result.

        The ways to get a database that matches the memory files are tried in turn, cheapest first.
        `query` is called again if it finds the database damaged.
        """

        def answer(store: Store) -> T:
            self.findings = store.findings((*ERRORS, *UNREAD))
            return query(store)

        path = self.path
        if path is None:
            return self._read_in_memory(self._source.signatures(), answer)
        with suppress(*_TRY_THE_NEXT_WAY):
            return self._read_without_a_scan(path, answer)
        listing = self._source.signatures()
        with suppress(*_TRY_THE_NEXT_WAY):
            return self._read_if_unchanged(path, listing, answer)
        with suppress(*_TRY_THE_NEXT_WAY):
            return self._read_after_a_sync(path, listing, answer)
        with suppress(*_TRY_THE_NEXT_WAY):
            return self._read_from_a_copy(path, listing, answer)
        return self._read_in_memory(listing, answer)

    def sync(
        self,
        names: Collection[bytes] | None = None,
        *,
        rebuild: bool = False,
        patience: float = _SHORT_WAIT_SECONDS,
    ) -> SyncResult:
        """Update the cache file from all the memory files, or only from those in `names`.

        `rebuild` empties the cache first. `patience` is how many seconds to wait for another
        program's lock.
        """
        path = self._usual_path if rebuild else self.path
        assert path, "a cache without a file has nothing to keep in step"
        if names is not None and LIST_NAME.encode() in names:  # Any record may have changed.
            names = None
        listing = self._source.signatures() if names is None else None

        def apply(store: Store) -> SyncResult:
            if rebuild:
                return self._sync_of(store).apply(listing)
            # A new cache file lacks the other memories too, and a small store is quick to scan.
            # An error may have been fixed in any file, and must then no longer be reported.
            if store.size() <= _SMALL_STORE or store.tables.findings.rows(code=ERRORS):
                return self._sync_all(
                    store, self._source.signatures() if listing is None else listing
                )
            return self._sync_of(store).apply(listing, among=names)

        return self._write(path, apply, reset=rebuild, patience=patience)

    def _read_without_a_scan(self, path: str, answer: Callable[[Store], T]) -> T:
        """Call `answer` on the cache file and return its result, without scanning the memory files.

        Raise `_OutOfDateError` unless the cache's fingerprint (one number for the state of all the
        files) equals the one known from file events.
        """
        if not self._known_fingerprint:
            raise _OutOfDateError
        seal = _require_seal(path)
        # A small store keeps no fingerprint. The current one is asked for outside any
        # transaction, so that no writer has to wait for the reply.
        has_fingerprint = self._readers.read(path, seal, lambda store: store.meta(FINGERPRINT_KEY))
        if not has_fingerprint or (fingerprint := self._known_fingerprint()) is None:
            raise _OutOfDateError

        def answer_if_equal(store: Store) -> T:
            if store.meta(FINGERPRINT_KEY) != str(fingerprint):
                raise _OutOfDateError
            return answer(store)

        return self._readers.read(path, seal, answer_if_equal)

    def _read_if_unchanged(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Call `answer` on the cache file, without the writers' lock, and return its result.

        Raise `_OutOfDateError` if `listing`, a scan of the memory files, shows that any has
        changed.
        """

        def answer_if_fresh(store: Store) -> T:
            if stale_names(listing, store):
                raise _OutOfDateError
            return answer(store)

        return self._readers.read(path, _require_seal(path), answer_if_fresh)

    def _read_after_a_sync(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Sync the cache file under the writers' lock, and return what `answer` gives for it."""
        return self._write(path, lambda store: answer(self._synced(store, listing)))

    def _read_from_a_copy(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Sync an in-memory copy of an unwritable cache file, and return `answer(copy)`."""
        seal = _require_seal(path)
        with Store(IN_MEMORY, indexed=self._indexed) as store:
            store.database.copy_from(path)
            if intact_seal(path) != seal:  # It was written while it was being copied.
                raise _OutOfDateError
            return answer(self._synced(store, listing))

    def _read_in_memory(self, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Parse every memory file into an in-memory database, and return `answer(database)`."""
        with Store(IN_MEMORY, indexed=self._indexed) as store:
            return answer(self._synced(store, listing))

    def _synced(self, store: Store, listing: Listing) -> Store:
        """Sync `store` with the memory files, which `listing` is a scan of, and return `store`."""
        self._sync_all(store, listing)
        return store

    def _sync_all(self, store: Store, listing: Listing) -> SyncResult:
        """Sync `store` with all the memory files, with a head start if it is empty."""
        if self._head_start and listing and store.is_empty() and self._head_start(listing, store):
            return self._sync_of(store).apply_to_a_copy(listing)
        return self._sync_of(store).apply(listing)

    def _sync_of(self, store: Store) -> Sync:
        return Sync(self._source, store, self._track, for_check=self._for_check)

    def _write(
        self,
        path: str,
        write: Callable[[Store], T],
        *,
        reset: bool = False,
        patience: float = _SHORT_WAIT_SECONDS,
    ) -> T:
        """Call `write` on the cache file at `path` under the writers' lock, and return its result.

        The file is then sealed: its state is recorded, so that outside changes can be detected.
        """

        def open_store() -> Store:
            if is_sealed_by_another_version(path):
                note_takeover(path)
            return Store(path, indexed=self._indexed, patience=patience)

        result = write_and_seal(path, open_store, write, reset=reset)
        if self._after_write:
            self._after_write()
        return result


_TRY_THE_NEXT_WAY = (_OutOfDateError, CacheDamagedError, CacheUnavailableError)


def _require_seal(path: str) -> bytes:
    """Return a cache file's seal, the record of its state after engram's last write to it.

    Raise `_OutOfDateError` if the file is not as this version of engram last left it.
    """
    if seal := intact_seal(path):
        return seal
    raise _OutOfDateError


class Readers:
    """Keeps a read-only connection to a cache file open between reads, for reuse."""

    def __init__(self, *, indexed: bool) -> None:
        self._indexed = indexed
        # The key is the seal at the time of opening, since a write may have replaced the file.
        self._idle: dict[bytes, Store] = {}

    def read(self, path: str, seal: bytes, query: Callable[[Store], T]) -> T:
        """Run `query` on the cache file at `path` in one read transaction, and return its result.

        The last connection is reused if it was opened under the same `seal`, a token that changes
        with each write to the file. The connection holds no lock afterwards.
        """
        store = self._idle.pop(seal, None) or Store(path, indexed=self._indexed, read_only=True)
        self.close()
        try:
            with store.database.transaction("DEFERRED"):
                answer = query(store)
        except BaseException:
            store.close()
            raise
        self._idle = {seal: store}
        if not OPEN_FILES_CAN_BE_DELETED:
            # An open connection would keep git from removing the worktree.
            self.close()
        return answer

    def close(self) -> None:
        """Close the connection that is being kept for reuse, if there is one."""
        while self._idle:
            _, store = self._idle.popitem()
            store.close()

    __del__ = close
