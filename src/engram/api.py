"""The Python API, which the CLI and the MCP server are thin shells over.

Operations are imported when called: at a hundred memories, imports are most of a command's time.
"""

from __future__ import annotations

import os

from engram.base.errors import EngramError, MemoryNotFoundError, only_engram_errors
from engram.base.finding import describe_unread
from engram.base.progress import untracked
from engram.cache import Cache
from engram.memory.file import SCAFFOLD
from engram.memory.names import ID_DIGITS, id_in_path, parse_id
from engram.repo.layout import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    from engram.agents.context import Context
    from engram.base.finding import Finding
    from engram.base.progress import Track
    from engram.embeddings.index import Similarities, VectorIndex
    from engram.memory.applied import Memory
    from engram.operations.remember import Remembered
    from engram.operations.status import Status
    from engram.review.diff import Diff
    from engram.review.stale import Stale
    from engram.search.hits import Hit
    from engram.store.memories import Store
    from engram.sync import SyncResult

    T = TypeVar("T")


@only_engram_errors
class Engram:
    """The memories of the worktree that holds `path`. Every read sees the files as they are now."""

    def __init__(self, path: str | os.PathLike[str] = ".", *, track: Track = untracked) -> None:
        self.repo = Repo.discover(path, only_to_read=True)
        self.problems: list[Finding] = []
        """The errors in the memory files, as of the last call."""
        self.notice: str | None = None
        """What the last call had to go without, if anything: a file, its embedder, the history."""
        self._track = track
        self._worktree_cache = Cache.of_worktree(self.repo, track)

    def sync(self, *, rebuild: bool = False) -> SyncResult:
        """Update the cache, then any vectors. Problems are returned, not raised."""
        self.repo.require_trust()
        result = self._worktree_cache.sync(rebuild=rebuild)
        self.problems = result.problems
        self.fill_vectors()
        return result

    def fill_vectors(self) -> None:
        self._with_vectors(lambda index: index.fill(self._worktree_cache, self._track))
        self._note_rejected_texts()

    def pending_vectors(self) -> int:
        """How many texts wait to be embedded."""
        pending = self._with_vectors(lambda index: len(self._read(index.pending))) or 0
        self._note_rejected_texts()
        return pending

    def _note_rejected_texts(self) -> None:
        self.notice = self.notice or self._with_vectors(
            lambda index: self._worktree_cache.read(index.describe_rejected)
        )

    def search(
        self,
        query: str,
        *,
        topic: str | None = None,
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> list[Hit]:
        from engram.search.hits import Selection, search
        from engram.search.query import Query

        selection, parsed = Selection(topic, limit, include_superseded), Query(query)
        if not query.strip():
            return self.recent(
                topic=topic, limit=limit, include_superseded=include_superseded, ref=ref
            )
        # The embedder may be slow, so it is asked before the cache is opened.
        embedded = self._with_vectors(lambda index: (index, index.embed_query(parsed.text)))
        embedder_failure = self.notice

        def answer(store: Store) -> list[Hit]:
            similarities: Similarities | None = None
            self.notice = embedder_failure
            if embedded and embedded[1] is not None:
                similarities = embedded[0].compare(store, embedded[1])
                self.notice = similarities.notice(ref)
            return search(store, parsed, selection, similarities)

        return self._read(answer, ref)

    def recent(
        self,
        *,
        topic: str | None = None,
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> list[Hit]:
        from engram.search.hits import Selection, recent

        selection = Selection(topic, limit, include_superseded)
        return self._read(lambda store: recent(store, selection), ref)

    def get(self, id: int | str, *, ref: str | None = None) -> Memory:
        memory_id = parse_id(str(id).zfill(ID_DIGITS))  # JSON drops an id's leading zeros.
        if memory := self._read(lambda store: store.get(memory_id), ref):
            return memory
        for problem in self.problems:
            if id_in_path(problem.file_path) == memory_id:
                raise MemoryNotFoundError(f"{memory_id:014d} is left out: {problem}")
        raise MemoryNotFoundError(
            f"no memory has the id {memory_id:014d} {f'at {ref}' if ref else 'here'};"
            " it may be on another branch, or see `engram recent --all`"
        )

    def remember(
        self,
        title: str,
        body: str = SCAFFOLD,
        *,
        topics: Iterable[str] = (),
        supersedes: Iterable[int | str] = (),
        paths: Iterable[str] = (),
        reuse: bool = True,
    ) -> Remembered:
        """Write a memory file. With `reuse`, one that says exactly the same is returned instead."""
        from engram.operations.remember import draft, save

        memory = draft(self.repo, title, body, _listed(topics), _listed(supersedes), _listed(paths))
        return self._ask(lambda cache: save(self.repo, cache, memory, reuse=reuse))

    def counts(self) -> tuple[dict[str, int], str | None]:
        """How many memories are active and superseded, and when a sync last changed any."""
        return self._read(lambda store: (store.counts(), store.last_sync_at()))

    def status(self) -> Status:
        from engram.operations.status import status

        return self._ask(lambda cache: status(self.repo, cache))

    def check(
        self, *, staged: bool = False, ref: str | None = None, against: str | None = None
    ) -> list[Finding]:
        from engram.operations.check import check
        from engram.operations.tracking import sparse_warnings

        findings = check(self.repo, staged=staged, ref=ref, against=against, track=self._track)
        self.problems = [finding for finding in findings if finding.level == "error"]
        self.notice = None if staged or ref else next(iter(sparse_warnings(self.repo)), None)
        return findings

    def for_paths(self, paths: Iterable[str]) -> list[Hit]:
        """The active memories whose `paths` cover any of these, which are relative to the root."""
        from engram.review.coverage import covering, files_at
        from engram.search.hits import Hit

        files = files_at(self.repo, _listed(paths))
        return self._read(lambda store: list(map(Hit.of, covering(store, files))))

    def context(self, paths: Iterable[str] = (), *, budget: int = 8000) -> Context:
        from engram.agents.context import context

        return self._ask(lambda cache: context(self.repo, cache, list(_listed(paths)), budget))

    def diff(self, base: str | None = None, head: str | None = None) -> Diff:
        from engram.review.diff import diff

        result, findings = diff(self.repo, base, head)
        self.problems = [finding for finding in findings if finding.level == "error"]
        self.notice = describe_unread(findings)
        return result

    def stale(self) -> list[Stale]:
        from engram.review.stale import stale

        found, notice = self._ask(lambda cache: stale(self.repo, cache))
        self._note(notice)
        return found

    def _cache(self, ref: str | None = None) -> Cache:
        if ref is None:
            return self._worktree_cache
        from engram.repo.git import Git
        from engram.sources.snapshots import Snapshot

        return Cache(Snapshot.of_commit(Git(self.repo), ref), track=self._track)

    def _read(self, query: Callable[[Store], T], ref: str | None = None) -> T:
        return self._ask(lambda cache: cache.read(query), ref)

    def _ask(self, question: Callable[[Cache], T], ref: str | None = None) -> T:
        cache, self.notice = self._cache(ref), None
        answer = question(cache)
        self.problems = cache.problems
        self._note(describe_unread(cache.unread))
        self._note(None if self.repo.is_trusted() else self.repo.describe_distrust())
        return answer

    def _note(self, notice: str | None) -> None:
        self.notice = ". Also, ".join(filter(None, [self.notice, notice])) or None

    def _with_vectors(self, action: Callable[[VectorIndex], T]) -> T | None:
        """Run `action` if this clone has an embedder. Its failure is a notice, never an error."""
        self.notice = None
        if not self.repo.has_embedder():
            return None
        from engram.embeddings.index import index_for

        try:
            index = index_for(self.repo)
            return action(index) if index else None
        except (EngramError, OSError) as error:
            self.notice = f"searching by keyword only: {error}"
            return None


def _listed(items: Iterable[T]) -> Iterable[T]:
    """One value given where several may be, which would otherwise be taken letter by letter."""
    return [items] if isinstance(items, str | int) else items  # type: ignore[list-item]
