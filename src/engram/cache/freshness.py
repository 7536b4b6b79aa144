"""The one owner of freshness: a Store that is kept on disk is read only through here."""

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
    is_another_versions,
    note_takeover,
    write_and_seal,
)
from engram.cache.schema import LISTING_KEY
from engram.cache.store import Store
from engram.cache.sync import Sync, SyncResult, stale_names
from engram.cache.watcher_client import ask_watcher
from engram.cache.worktree import files_of
from engram.memory.findings import ERRORS, UNREAD, Finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from engram.base.progress import Track
    from engram.cache.source import Listing, Source
    from engram.git.layout import Repo

    T = TypeVar("T")
    Witness = Callable[[], int | None]

_SMALL = 200
_BRIEFLY = 0.1
"""The seconds that a hook or a read waits for another program to let go of the file."""


class _OutOfDateError(Exception):
    """One way of reading can't vouch for the store, so the next must be tried."""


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
        witness: Witness | None = None,
    ) -> None:
        """A `witness` gives the fingerprint that a scan would, or None if it can't be sure."""
        self._witness = witness
        self._source, self._usual_path = source, path
        self._indexed, self._for_check, self._track = indexed, for_check, track
        self._readers = Readers(indexed=indexed)
        self.findings: list[Finding] = []
        """The errors in the files, and the files that were not read, as of the last read."""

    @property
    def path(self) -> str | None:
        return self._usual_path and file_to_use(self._usual_path)

    @classmethod
    def of_worktree(
        cls, repo: Repo, track: Track = untracked, witness: Witness | None = None
    ) -> Cache:
        path = repo.db_path if repo.is_trusted() else None

        def any_witness() -> int | None:
            return (witness and witness()) or ask_watcher(repo)

        return cls(files_of(repo), path, track=track, witness=any_witness if HAS_INOTIFY else None)

    @classmethod
    def kept_as(
        cls,
        repo: Repo,
        name: str,
        source: Source,
        *,
        indexed: bool = False,
        for_check: bool = False,
        track: Track = untracked,
    ) -> Cache:
        """For any source. Each use pays only for what differs from the last under that name."""
        folder = repo.common_dir if source.signs_by_content else repo.git_dir
        path = os.path.join(folder, f"engram-{name}.db") if repo.is_trusted() else None
        return cls(source, path, indexed=indexed, for_check=for_check, track=track)

    def read(self, query: Callable[[Store], T]) -> T:
        """Run `query` on a store that matches the files as they are now.

        The ways to get one are tried from the cheapest on. `query` runs again if it meets damage.
        """

        def answer(store: Store) -> T:
            self.findings = store.findings((*ERRORS, *UNREAD))
            store.origins = self._source.origins()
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
        patience: float = _BRIEFLY,
    ) -> SyncResult:
        """Update the file, looking at all names or only at the given ones."""
        path = self._usual_path if rebuild else self.path
        assert path, "a cache without a file has nothing to keep in step"
        listing = self._source.signatures() if names is None else None

        def apply(store: Store) -> SyncResult:
            # A new file knows nothing of the other names, and a small store is soon scanned.
            if names is None or store.size() <= _SMALL:
                return self._sync_of(store).apply(listing)
            # Errors are looked at again, so that none is reported once it is mended.
            erring = store.tables.findings.rows(code=ERRORS)
            return self._sync_of(store).apply(among={*names, *(each.name for each in erring)})

        return self._write(path, apply, reset=rebuild, patience=patience)

    def _read_without_a_scan(self, path: str, answer: Callable[[Store], T]) -> T:
        """Answer from the file if the witness's fingerprint is the stored one."""
        if not self._witness:
            raise _OutOfDateError
        seal = _require_seal(path)
        # A small store keeps no fingerprint. The witness is asked outside any transaction, so that
        # no writer waits for it.
        has_fingerprint = self._readers.read(path, seal, lambda store: store.meta(LISTING_KEY))
        if not has_fingerprint or (fingerprint := self._witness()) is None:
            raise _OutOfDateError

        def answer_if_equal(store: Store) -> T:
            if store.meta(LISTING_KEY) != str(fingerprint):
                raise _OutOfDateError
            return answer(store)

        return self._readers.read(path, seal, answer_if_equal)

    def _read_if_unchanged(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Answer from the file, with no lock, if no memory file has changed since the last sync."""

        def answer_if_fresh(store: Store) -> T:
            if stale_names(listing, store):
                raise _OutOfDateError
            return answer(store)

        return self._readers.read(path, _require_seal(path), answer_if_fresh)

    def _read_after_a_sync(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Bring the file up to date under the writers' lock, and answer from it."""
        return self._write(path, lambda store: answer(self._synced(store, listing)))

    def _read_from_a_copy(self, path: str, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Copy a file that can't be written into memory, and bring the copy up to date."""
        seal = _require_seal(path)
        with Store(IN_MEMORY, indexed=self._indexed) as store:
            store.database.copy_from(path)
            if intact_seal(path) != seal:  # It was written while it was being copied.
                raise _OutOfDateError
            return answer(self._synced(store, listing))

    def _read_in_memory(self, listing: Listing, answer: Callable[[Store], T]) -> T:
        """Parse every memory file into a store in memory, and answer from that."""
        with Store(IN_MEMORY, indexed=self._indexed) as store:
            return answer(self._synced(store, listing))

    def _synced(self, store: Store, listing: Listing) -> Store:
        self._sync_of(store).apply(listing)
        return store

    def _sync_of(self, store: Store) -> Sync:
        return Sync(self._source, store, self._track, for_check=self._for_check)

    def _write(
        self,
        path: str,
        write: Callable[[Store], T],
        *,
        reset: bool = False,
        patience: float = _BRIEFLY,
    ) -> T:
        def open_store() -> Store:
            if is_another_versions(path):
                note_takeover(path)
            return Store(path, indexed=self._indexed, patience=patience)

        return write_and_seal(path, open_store, write, reset=reset)


_TRY_THE_NEXT_WAY = (_OutOfDateError, CacheDamagedError, CacheUnavailableError)


def _require_seal(path: str) -> bytes:
    """Return the file's seal, if it is just as this version of engram last left it."""
    if seal := intact_seal(path):
        return seal
    raise _OutOfDateError


class Readers:
    def __init__(self, *, indexed: bool) -> None:
        self._indexed = indexed
        # By the seal that it was opened under: after a write, the file may be another one.
        self._idle: dict[bytes, Store] = {}

    def read(self, path: str, seal: bytes, query: Callable[[Store], T]) -> T:
        """Run `query` on one snapshot. The connection holds no lock afterwards."""
        store = self._idle.pop(seal, None) or Store(path, indexed=self._indexed, read_only=True)
        self.close()
        try:
            with store.database.transaction("DEFERRED"):
                answer = query(store)
        except BaseException:
            store.close()
            raise
        self._idle = {seal: store}
        if not OPEN_FILES_CAN_BE_DELETED:  # It would keep git from removing the worktree.
            self.close()
        return answer

    def close(self) -> None:
        while self._idle:
            _, store = self._idle.popitem()
            store.close()

    __del__ = close
