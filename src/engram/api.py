"""The Python API, which the CLI and the MCP server are thin shells over.

Jobs are imported when called: at a hundred memories, imports are most of a command's time.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial

import engram
from engram.base.errors import EngramError, MemoryNotFoundError, only_engram_errors
from engram.base.progress import Track, untracked
from engram.base.system import HAS_INOTIFY
from engram.cache import database
from engram.cache.freshness import Cache
from engram.cache.guard import discard_other_caches
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.file import SCAFFOLD
from engram.memory.findings import Answer, Finding, Results, describe_unread, errors_among
from engram.search.embeddings import has_embedder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from engram.search.embeddings.index import VectorIndex

    T = TypeVar("T")
    A = TypeVar("A", bound=Answer)


@only_engram_errors
class Engram:
    """The memories of the worktree that holds `path`. Every read sees the files as they are now."""

    def __init__(
        self, path: str | os.PathLike[str] = ".", *, track: Track = untracked, watch: bool = False
    ) -> None:
        """With `watch`, file events spare a long-lived object the scan of a large store."""
        self.repo = Repo.discover(path, only_to_read=True)
        self.problems: list[Finding] = []
        """The errors in the memory files, as of the last call."""
        self.notice: str | None = None
        """What the last call had to go without, if anything: a file, its embedder, the history."""
        self._track = track
        witness = None
        if watch and HAS_INOTIFY:
            from engram.watch.journal import SHARE_OF_A_READER, Journal

            witness = Journal(self.repo, SHARE_OF_A_READER).fingerprint
        self._cache = Cache.of_worktree(self.repo, track, witness)

    def sync(self, *, rebuild: bool = False) -> engram.SyncResult:
        """Update the cache, then any vectors. Problems are returned, not raised."""
        self.repo.require_trust()
        result = self._cache.sync(rebuild=rebuild, patience=database.PATIENCE_SECONDS)
        if rebuild:
            discard_other_caches(self.repo)
        result.notice = self.fill_vectors()
        self.problems, self.notice = result.problems, result.notice
        return result

    def fill_vectors(self) -> str | None:
        """Embed what is pending. The result says what could not be."""
        _, failure = self._with_vectors(lambda index: index.fill(self._cache, self._track))
        return failure or self.vector_state()[1]

    def vector_state(self) -> tuple[int, str | None]:
        """How many texts wait to be embedded, and any trouble with the rest."""
        state, failure = self._with_vectors(
            lambda index: self._cache.read(
                lambda store: (len(index.pending(store)), index.describe_rejected(store))
            )
        )
        return state or (0, failure)

    def search(
        self,
        query: str,
        *,
        topic: str | None = None,
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> Results[engram.Hit]:
        from engram.search.hits import Selection, recent, search
        from engram.search.query import Query

        selection, parsed = Selection(topic, limit, include_superseded), Query(query)
        if not query.strip():
            return self._read(lambda store: Results(recent(store, selection)), ref)
        # The embedder may be slow, so it is asked before the cache is opened.
        compare, failure = self._with_vectors(lambda index: index.comparer(parsed.text))

        def answer(store: Store) -> Results[engram.Hit]:
            similarities = compare(store) if compare else None
            hits = Results(search(store, parsed, selection, similarities))
            hits.notice = similarities.notice(ref) if similarities else failure
            return hits

        return self._read(answer, ref)

    def recent(
        self,
        *,
        topic: str | None = None,
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> Results[engram.Hit]:
        return self.search(
            "", topic=topic, limit=limit, include_superseded=include_superseded, ref=ref
        )

    def get(self, id: int | str, *, ref: str | None = None) -> engram.Memory:
        """`id`, here and elsewhere, may also be the path of the memory or of its source."""
        from engram.jobs.lookup import look_up

        return self._read(lambda store: look_up(self.repo, store, id, ref), ref)

    def log(self, id: int | str) -> Results[engram.LogEntry]:
        from engram.jobs.log import log

        return self._answer(log(self.repo, self._cache, id))

    def remember(
        self,
        title: str,
        body: str = SCAFFOLD,
        *,
        topics: Iterable[str] = (),
        supersedes: Iterable[int | str] = (),
        paths: Iterable[str] = (),
        status: str = "accepted",
        reuse: bool = True,
    ) -> engram.Remembered:
        """Write a memory file. With `reuse`, one that says exactly the same is returned instead."""
        from engram.jobs.lookup import id_meant_by
        from engram.jobs.remember import draft, save

        ids = [
            self._cache.read(partial(id_meant_by, self.repo, given=older))
            for older in _listed(supersedes)
        ]
        memory = draft(self.repo, title, body, _listed(topics), ids, _listed(paths), status)
        return self._answer(save(self.repo, self._cache, memory, reuse=reuse))

    def retire(self, id: int | str, why: str) -> engram.Remembered:
        """End a decision with a memory that supersedes it and says why. Nothing is edited."""
        from engram.jobs.remember import retirement, save

        memory = self._cache.read(lambda store: retirement(self.repo, store, id, why))
        return self._answer(save(self.repo, self._cache, memory, reuse=True))

    def counts(self) -> engram.Counts:
        return self._read(engram.Counts.of)

    def status(self) -> engram.Status:
        from engram.jobs.status import status

        return self._answer(status(self.repo, self._cache))

    def check(
        self, *, staged: bool = False, ref: str | None = None, against: str | None = None
    ) -> Results[Finding]:
        from engram.jobs.check import check
        from engram.jobs.tracking import sparse_warnings

        found = Results(
            check(self.repo, staged=staged, ref=ref, against=against, track=self._track)
        )
        found.notice = None if staged or ref else next(iter(sparse_warnings(self.repo)), None)
        return self._answer(found, errors_among(found))

    def for_paths(self, paths: Iterable[str]) -> Results[engram.Hit]:
        """The active memories whose `paths` cover any of these, which are relative to the root."""
        from engram.recall.coverage import covering, files_at

        files = files_at(self.repo, _listed(paths))
        return self._read(lambda store: Results(map(engram.Hit.of, covering(store, files))))

    def recall(
        self, paths: Iterable[str] = (), task: str = "", *, limit: int = 3
    ) -> Results[engram.Recollection]:
        """The decisions that bear on these paths or this task, if any do. No embedder is asked."""
        from engram.recall.answer import answer

        return self._answer(answer(self.repo, self._cache, list(_listed(paths)), task, limit))

    def context(self, paths: Iterable[str] = (), *, budget: int = 8000) -> engram.Context:
        from engram.recall.context import context_query

        return self._read(context_query(self.repo, self._cache, list(_listed(paths)), budget))

    def diff(self, base: str | None = None, head: str | None = None) -> engram.Diff:
        from engram.jobs.diff import diff

        return self._answer(*diff(self.repo, base, head))

    def stale(self, *, fix: bool = False) -> Results[engram.Stale]:
        """With `fix`, globs whose files have moved are rewritten, and those entries say so."""
        from engram.jobs.stale.run import stale

        return self._answer(stale(self.repo, self._cache, fix=fix))

    def _cache_of(self, ref: str | None) -> Cache:
        if ref is None:
            return self._cache
        from engram.cache.snapshots import Snapshot
        from engram.git.plumbing import Git

        source = Snapshot.of_commit(Git(self.repo), ref)
        return Cache.kept_as(self.repo, "ref", source, indexed=True, track=self._track)

    def _read(self, query: Callable[[Store], A], ref: str | None = None) -> A:
        cache = self._cache_of(ref)
        try:
            return self._answer(cache.read(query), cache.findings)
        except MemoryNotFoundError:
            self._answer(Answer(), cache.findings)
            raise

    def _answer(self, answer: A, findings: list[Finding] | None = None) -> A:
        """Give it what it could not draw on: by default, as the worktree's last read found."""
        findings = self._cache.findings if findings is None else findings
        distrust = None if self.repo.is_trusted() else self.repo.describe_distrust()
        notices = filter(None, [answer.notice, describe_unread(findings), distrust])
        self.problems, self.notice = errors_among(findings), ". Also, ".join(notices) or None
        answer.problems, answer.notice = answer.problems or self.problems, self.notice
        return answer

    def _with_vectors(self, action: Callable[[VectorIndex], T]) -> tuple[T | None, str | None]:
        """Run `action` if this clone has an embedder. Its failure is a notice, never an error."""
        if not has_embedder(self.repo):
            return None, None
        from engram.search.embeddings.opt_in import index_for

        try:
            index = index_for(self.repo)
            return action(index) if index else None, None
        except (EngramError, OSError) as error:
            return None, f"searching by keyword only: {error}"


def _listed(items: Iterable[T]) -> Iterable[T]:
    """One value given where several may be, which would otherwise be taken letter by letter."""
    return [items] if isinstance(items, str | int) else items  # type: ignore[list-item]
