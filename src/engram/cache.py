"""The one owner of freshness: a Store that is kept on disk is read only through here."""

from __future__ import annotations

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.base.finding import ERRORS, UNREAD, Finding
from engram.base.progress import untracked
from engram.sources.worktree import files_of
from engram.store.database import IN_MEMORY
from engram.store.guard import WriteGuard, intact_seal
from engram.store.memories import Store
from engram.store.readers import Readers
from engram.sync import Sync, SyncResult, stale_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import TypeVar

    from engram.base.progress import Track
    from engram.repo.layout import Repo
    from engram.sources.source import Listing, Source
    from engram.sync.changes import Lint

    T = TypeVar("T")


class Cache:
    """A source, and the file (if any) in which its Store is kept between uses."""

    def __init__(
        self,
        source: Source,
        path: str | None = None,
        *,
        indexed: bool = True,
        lint: Lint | None = None,
        track: Track = untracked,
    ) -> None:
        self._source, self._path = source, path
        self._indexed, self._lint, self._track = indexed, lint, track
        self._readers = Readers(path or IN_MEMORY, indexed=indexed)
        self.problems: list[Finding] = []
        """The errors in the files, as of the last read."""
        self.unread: list[Finding] = []

    @classmethod
    def of_worktree(cls, repo: Repo, track: Track = untracked) -> Cache:
        return cls(files_of(repo), repo.db_path if repo.is_trusted() else None, track=track)

    def read(self, query: Callable[[Store], T]) -> T:
        """Answer from the files as they are now. `query` runs again if it meets damage."""

        def answer(store: Store) -> T:
            self.problems, self.unread = store.findings(ERRORS), store.findings(UNREAD)
            return query(store)

        def answer_if_fresh(store: Store) -> list[T]:
            return [] if stale_names(listing, store) else [answer(store)]

        listing = self._source.signatures()
        if self._path and (seal := intact_seal(self._path)):
            try:
                if answers := self._readers.read(seal, answer_if_fresh):
                    return answers[0]
            except (CacheDamagedError, CacheUnavailableError):
                pass  # The writer's path finds out which it is, and what to do.
        if self._path:
            try:
                return self._refresh(self._path, listing, None, answer)[1]
            except CacheUnavailableError:
                pass
        with Store(IN_MEMORY, indexed=self._indexed) as store:
            Sync(self._source, store, self._lint, self._track).apply(listing)
            return answer(store)

    def sync(self, names: Collection[bytes] | None = None, *, rebuild: bool = False) -> SyncResult:
        """Update the file, looking at all names or only at the given ones."""
        assert self._path, "a cache without a file has nothing to keep in step"
        listing = self._source.signatures(names)
        return self._refresh(self._path, listing, names, lambda _: None, rebuild)[0]

    def _refresh(
        self,
        path: str,
        listing: Listing,
        names: Collection[bytes] | None,
        query: Callable[[Store], T],
        rebuild: bool = False,
    ) -> tuple[SyncResult, T]:
        def attempt(reset: bool) -> tuple[SyncResult, T]:
            with Store(path, indexed=self._indexed) as store:
                if reset:
                    store.reset()
                sync = Sync(self._source, store, self._lint, self._track)
                # A new file knows nothing of the other names either.
                is_known = names is None or store.generation()
                result = sync.apply(listing, names) if is_known else sync.apply()
                guard.seal()
                return result, query(store)

        try:
            with WriteGuard(path) as guard:
                try:
                    return attempt(reset=rebuild or guard.shows_tampering())
                except CacheDamagedError:
                    return attempt(reset=True)
        except OSError as error:
            raise CacheUnavailableError(
                f"{path} can't be written ({error.strerror}); check permissions and free space"
            ) from error
