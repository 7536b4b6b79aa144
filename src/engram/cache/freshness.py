"""The one owner of freshness: a Store that is kept on disk is read only through here."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.base.progress import untracked
from engram.base.system import HAS_INOTIFY
from engram.cache.database import IN_MEMORY
from engram.cache.guard import WriteGuard, intact_seal, is_another_versions
from engram.cache.readers import Readers
from engram.cache.schema import LISTING_KEY
from engram.cache.store import Store
from engram.cache.sync import Sync, SyncResult, stale_names
from engram.cache.versions import file_to_use, note_takeover
from engram.cache.witness import ask_watcher
from engram.cache.worktree import files_of
from engram.memory.findings import ERRORS, UNREAD, Finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from engram.base.progress import Track
    from engram.cache.source import Listing, Source
    from engram.cache.verdict import Judge
    from engram.git.layout import Repo

    T = TypeVar("T")
    Witness = Callable[[], int | None]

_SMALL = 200
_BRIEFLY = 0.1
"""The seconds that a hook or a read waits for another program to let go of the file."""


class Cache:
    """A source, and the file (if any) in which its Store is kept between uses."""

    def __init__(
        self,
        source: Source,
        path: str | None = None,
        *,
        indexed: bool = True,
        judge: Judge | None = None,
        track: Track = untracked,
        witness: Witness | None = None,
    ) -> None:
        """A `witness` gives the fingerprint that a scan would, or None if it can't be sure."""
        self._witness = witness
        self._source, self._usual_path = source, path
        self._indexed, self._judge, self._track = indexed, judge, track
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
        track: Track = untracked,
    ) -> Cache:
        """For any source. Each use pays only for what differs from the last under that name."""
        from engram.cache.kept_verdicts import KeptVerdicts

        folder = repo.common_dir if source.signs_by_content else repo.git_dir
        path = os.path.join(folder, f"engram-{name}.db") if repo.is_trusted() else None
        return cls(source, path, indexed=indexed, judge=KeptVerdicts(repo), track=track)

    def read(self, query: Callable[[Store], T]) -> T:
        """Answer from the files as they are now. `query` runs again if it meets damage."""

        def answer(store: Store) -> T:
            self.findings = store.findings((*ERRORS, *UNREAD))
            store.origins = self._source.origins()
            return query(store)

        def answer_if_fresh(store: Store) -> list[T]:
            return [] if stale_names(listing, store) else [answer(store)]

        path = self.path
        for witnessed in self._without_a_scan(path, answer) if path else ():
            return witnessed
        listing = self._source.signatures()
        if path and (seal := intact_seal(path)):
            # The writer's path finds out what is wrong, and what to do.
            with suppress(CacheDamagedError, CacheUnavailableError):
                for fresh in self._readers.read(path, seal, answer_if_fresh):
                    return fresh
        if path:
            with suppress(CacheUnavailableError):
                _, refreshed = self._refresh(path, listing, None, answer)
                return refreshed

        def in_memory(copy_of: str | None) -> T:
            with Store(IN_MEMORY, indexed=self._indexed) as store:
                if copy_of:
                    store.database.copy_from(copy_of)
                    if intact_seal(copy_of) != seal:
                        raise CacheUnavailableError(f"{copy_of} changed while it was copied")
                Sync(self._source, store, self._judge, self._track).apply(listing)
                return answer(store)

        if path and (seal := intact_seal(path)):
            with suppress(CacheDamagedError, CacheUnavailableError):
                return in_memory(path)
        return in_memory(None)

    def _without_a_scan(self, path: str, answer: Callable[[Store], T]) -> list[T]:
        """The answer, if the witness vouches for the store. A small one keeps no fingerprint."""

        def kept(store: Store) -> str | None:
            return store.meta(LISTING_KEY)

        if self._witness and (seal := intact_seal(path)):
            with suppress(CacheDamagedError, CacheUnavailableError):
                # It is asked between two snapshots, so that no writer waits for it.
                if self._readers.read(path, seal, kept) and (seen := self._witness()) is not None:
                    return self._readers.read(
                        path,
                        seal,
                        lambda store: [answer(store)] if kept(store) == str(seen) else [],
                    )
        return []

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
        result, _ = self._refresh(path, listing, names, lambda _: None, rebuild, patience)
        return result

    def _refresh(
        self,
        path: str,
        listing: Listing | None,
        names: Collection[bytes] | None,
        query: Callable[[Store], T],
        rebuild: bool = False,
        patience: float = _BRIEFLY,
    ) -> tuple[SyncResult, T]:
        def attempt(reset: bool) -> tuple[SyncResult, T]:
            with Store(path, indexed=self._indexed, patience=patience) as store:
                if reset:
                    store.database.reset()
                sync = Sync(self._source, store, self._judge, self._track)
                # A new file knows nothing of the other names, and a small store is soon scanned.
                if names is None or store.size() <= _SMALL:
                    result = sync.apply(listing)
                else:  # Errors are looked at again, so that none is reported once it is mended.
                    erring = store.ledger.findings.rows(code=ERRORS)
                    result = sync.apply(among={*names, *(each.name for each in erring)})
                guard.seal()
                return result, query(store)

        try:
            with WriteGuard(path) as guard:
                if is_another_versions(path):
                    note_takeover(path)
                try:
                    return attempt(reset=rebuild or guard.shows_tampering())
                except CacheDamagedError:
                    return attempt(reset=True)
        except OSError as error:
            raise CacheUnavailableError(
                f"{path} can't be written ({error.strerror}); check permissions and free space"
            ) from error
