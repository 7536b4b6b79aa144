"""The Python API, which the CLI and the MCP server are thin layers over.

Each method imports what it needs when it is called. Every command loads this module, and with a
hundred memories, imports take most of a command's time.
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
    """Reads and writes the memories of one git worktree.

    Every read sees the files as they are now. A method that takes `ref` reads that commit instead.
    Wherever a memory's id is expected, the path of the memory or record also works, and so does a
    record's label, such as "ADR-12".
    """

    def __init__(
        self, path: str | os.PathLike[str] = ".", *, track: Track = untracked, watch: bool = False
    ) -> None:
        """Open the memories of the worktree that contains `path`.

        `track` reports the progress of slow work. With `watch`, a long-lived object listens for
        file events, so that it need not scan a large folder of memories before each read.
        """
        self.repo = Repo.discover(path, only_to_read=True)
        self.problems: list[Finding] = []
        """The errors that the last call found in the memory files."""
        self.notice: str | None = None
        """A message on what the last call could not use: a file, the embedder or the history."""
        self._track = track
        get_fingerprint = None
        if watch and HAS_INOTIFY:
            from engram.watch.journal import SHARE_OF_A_READER, Journal

            get_fingerprint = Journal(self.repo, SHARE_OF_A_READER).fingerprint
        self._cache = Cache.of_worktree(self.repo, track, get_fingerprint)

    def sync(self, *, rebuild: bool = False) -> engram.SyncResult:
        """Bring the cache in line with the memory files, then embed any text that has no vector.

        Problems in the files are returned in the result, not raised. With `rebuild`, start from
        empty caches.
        """
        self.repo.require_trust()
        result = self._cache.sync(rebuild=rebuild, patience=database.PATIENCE_SECONDS)
        if rebuild:
            discard_other_caches(self.repo)
        result.notice = self.fill_vectors()
        self.problems, self.notice = result.problems, result.notice
        return result

    def fill_vectors(self) -> str | None:
        """Embed the memory texts that have no vector yet, if this clone has an embedder.

        Return a message that says what could not be embedded, or None if all went well.
        """
        _, failure = self._with_vectors(lambda index: index.fill(self._cache, self._track))
        if failure:
            return failure
        _, trouble = self.vector_state()
        return trouble

    def vector_state(self) -> tuple[int, str | None]:
        """Return how many texts have no vector yet, and a message on any trouble with embedding."""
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
        paths: Iterable[str] = (),
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> Results[engram.Hit]:
        """Return the memories that match `query`, best first. A blank query lists the newest.

        With `paths`, only the decisions in force whose globs cover one of those files or folders
        are considered. The paths are relative to the root of the worktree.
        """
        from engram.search.hits import Selection, recent, search
        from engram.search.query import Query

        governing = None
        if paths := list(_as_iterable(paths)):
            from engram.recall.coverage import covering, files_at

            governing = partial(covering, files=files_at(self.repo, paths, ref))
        selection, parsed = Selection(topic, limit, include_superseded, governing), Query(query)
        if not query.strip():
            return self._read(lambda store: Results(recent(store, selection)), ref)
        # The embedder may be slow, so it is asked before the cache is opened.
        compare, failure = self._with_vectors(lambda index: index.prepare_query(parsed.text))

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
        paths: Iterable[str] = (),
        limit: int = 10,
        include_superseded: bool = False,
        ref: str | None = None,
    ) -> Results[engram.Hit]:
        """Return the most recent memories, newest first."""
        return self.search(
            "",
            topic=topic,
            paths=paths,
            limit=limit,
            include_superseded=include_superseded,
            ref=ref,
        )

    def get(self, id: int | str, *, ref: str | None = None) -> engram.Memory:
        """Return one memory, with what it supersedes and what supersedes it.

        `id` may also be a path, or a record's label such as "ADR-12". Raise `MemoryNotFoundError`
        if there is no such memory.
        """
        from engram.jobs.lookup import look_up

        return self._read(lambda store: look_up(self.repo, store, id, ref), ref)

    def log(self, id: int | str) -> Results[engram.LogEntry]:
        """Return a decision's history: the memories that superseded one another, oldest first.

        Each entry also names the commit that added the memory.
        """
        from engram.jobs.log import log

        return self._with_problems(log(self.repo, self._cache, id))

    def remember(
        self,
        title: str,
        body: str = SCAFFOLD,
        *,
        topics: Iterable[str] = (),
        supersedes: Iterable[int | str] = (),
        paths: Iterable[str] = (),
        forbid: Iterable[str] = (),
        forbid_files: Iterable[str] = (),
        status: str = "accepted",
        reuse: bool = True,
    ) -> engram.Remembered:
        """Write a new memory file, and return its id, its path and any similar memories.

        With `forbid`, the result also tells which lines use those terms already. With `reuse`, if
        an existing memory says exactly the same, return that and write nothing.
        """
        from engram.jobs.lookup import id_meant_by
        from engram.jobs.remember import draft, save, with_old_copies

        given = list(_as_iterable(supersedes))

        def ids_in(store: Store) -> list[int]:
            return with_old_copies(store, [id_meant_by(self.repo, store, each) for each in given])

        ids = self._cache.read(ids_in) if given else []
        memory = draft(
            self.repo,
            title,
            body,
            topics=_as_iterable(topics),
            supersedes=ids,
            paths=_as_iterable(paths),
            forbid=_as_iterable(forbid),
            forbid_files=_as_iterable(forbid_files),
            status=status,
        )
        return self._with_problems(save(self.repo, self._cache, memory, reuse=reuse))

    def edit(
        self,
        id: int | str,
        *,
        paths: Iterable[str] | None = None,
        forbid: Iterable[str] | None = None,
        forbid_files: Iterable[str] | None = None,
        topics: Iterable[str] | None = None,
        status: str | None = None,
    ) -> engram.Edited:
        """Change some keys of a memory or a record, and nothing else in its file.

        None leaves a key as it is, and an empty list removes it.
        """
        from engram.jobs.edit import edit

        lists = {"paths": paths, "forbid": forbid, "forbid-files": forbid_files, "topics": topics}
        typed: dict[str, list[str] | str] = {
            key: list(_as_iterable(items)) for key, items in lists.items() if items is not None
        }
        if status is not None:
            typed["status"] = status
        return self._with_problems(edit(self.repo, self._cache, id, typed))

    def suggest(self, *, limit: int = 20) -> engram.Suggestions:
        """Return leads for filling the store, the best first, and write nothing.

        They are up to `limit` sets of paths for decisions that have none, and up to `limit` places
        in the documents and the history that may state a decision which is not yet recorded.
        """
        from engram.jobs.suggest.run import suggest

        return self._with_problems(suggest(self.repo, self._cache, limit, self._track))

    def retire(self, id: int | str, why: str) -> engram.Remembered:
        """End a decision by writing a new memory that supersedes it and says why.

        No existing file is edited. Return the new memory's id and path.
        """
        from engram.jobs.remember import draft_retirement, save

        memory = self._cache.read(lambda store: draft_retirement(self.repo, store, id, why))
        return self._with_problems(save(self.repo, self._cache, memory, reuse=True))

    def counts(self) -> engram.Counts:
        """Count the active and the superseded memories."""
        return self._read(engram.Counts.of)

    def status(self) -> engram.Status:
        """Return a report on the memories, the git hooks, the file watcher and the embedder."""
        from engram.jobs.status import status

        return self._with_problems(status(self.repo, self._cache))

    def check(
        self,
        *,
        staged: bool = False,
        ref: str | None = None,
        against: str | None = None,
        existing: bool = False,
    ) -> Results[Finding]:
        """Return every error and warning in the memory files, and any forbidden code.

        Read the working tree, or git's index with `staged`, or the commit `ref`. With `against`,
        also report ids that collide with those in that commit. The forbidden code is what the
        branch adds with `against`, what is being committed with `staged`, and all with `existing`.
        """
        from engram.jobs.check import check
        from engram.jobs.tracking import sparse_warnings

        findings = Results(
            check(
                self.repo,
                staged=staged,
                ref=ref,
                against=against,
                existing=existing,
                track=self._track,
            )
        )
        warnings = [] if staged or ref else sparse_warnings(self.repo)
        findings.notice = next(iter(warnings), None)
        return self._with_problems(findings, errors_among(findings))

    def for_paths(self, paths: Iterable[str]) -> Results[engram.Hit]:
        """Return the active memories whose `paths` globs cover any of the given files or folders.

        The paths are relative to the root of the worktree.
        """
        from engram.recall.coverage import covering, files_at

        files = files_at(self.repo, _as_iterable(paths))
        return self._read(lambda store: Results(map(engram.Hit.of, covering(store, files))))

    def recall(
        self, paths: Iterable[str] = (), task: str = "", *, patch: str = "", limit: int = 3
    ) -> Results[engram.Recollection]:
        """Return the decisions that are relevant to some file paths, a task or a change.

        `patch` is the change as a unified diff. The result is empty if none is relevant.
        Semantic search (the embedder) is never used.
        """
        from engram.recall.answer import answer

        return self._with_problems(
            answer(self.repo, self._cache, list(_as_iterable(paths)), task, patch, limit)
        )

    def context(self, paths: Iterable[str] = (), *, budget: int = 8000) -> engram.Context:
        """Return a short list of the team's decisions, to show at the start of an agent's session.

        It takes at most `budget` bytes. It begins with the decisions that apply to the files in
        `paths`, or to the changed files if no paths are given.
        """
        from engram.recall.context import context_query

        return self._read(context_query(self.repo, self._cache, list(_as_iterable(paths)), budget))

    def diff(self, base: str | None = None, head: str | None = None) -> engram.Diff:
        """Return how the decisions change from the merge base of `base` and `head`, up to `head`.

        `base` defaults to the default branch, and `head` to the working tree.
        """
        from engram.jobs.diff import diff

        return self._with_problems(*diff(self.repo, base, head))

    def stale(self, *, fix: bool = False) -> Results[engram.Stale]:
        """Return the memories that may be out of date because the code that they cover has changed.

        Either a memory's `paths` globs match nothing any more, or the code that they match is
        mostly new. With `fix`, rewrite the globs whose files have moved, and mark those results as
        `fixed`.
        """
        from engram.jobs.stale.run import stale

        return self._with_problems(stale(self.repo, self._cache, fix=fix))

    def page(self, *, ref: str | None = None) -> engram.Page:
        """Return one self-contained HTML document that shows all the decisions."""
        from engram.jobs.page.build import build_page

        cache = self._cache_of(ref)
        return self._with_problems(build_page(self.repo, cache, ref, self._track), cache.findings)

    def _cache_of(self, ref: str | None) -> Cache:
        """Return the cache of the memories in the commit `ref`, or in the working tree if None."""
        if ref is None:
            return self._cache
        from engram.cache.snapshots import Snapshot
        from engram.git.plumbing import Git

        source = Snapshot.of_commit(Git(self.repo), ref)
        return Cache.named(self.repo, "ref", source, indexed=True, track=self._track)

    def _read(self, query: Callable[[Store], A], ref: str | None = None) -> A:
        """Call `query` with the up-to-date SQLite cache of the memories, and return its result.

        The memories are those of the working tree, or of the commit `ref`. Errors in their files
        are set as the result's `problems`, and any warning as its `notice`.
        """
        cache = self._cache_of(ref)
        try:
            return self._with_problems(cache.read(query), cache.findings)
        except MemoryNotFoundError:
            # The caller still needs `self.problems`, which may explain why the memory is missing.
            self._with_problems(Answer(), cache.findings)
            raise

    def _with_problems(self, answer: A, findings: list[Finding] | None = None) -> A:
        """Record the memory files' errors and any warning on an API call's result, and return it.

        They are set as `problems` and `notice`, on both `answer` and this object. They come from
        `findings`, which default to the errors and warnings from the working tree's last read.
        """
        findings = self._cache.findings if findings is None else findings
        distrust = None if self.repo.is_trusted() else self.repo.describe_distrust()
        notices = filter(None, [answer.notice, describe_unread(findings), distrust])
        self.problems = errors_among(findings)
        self.notice = ". Also, ".join(notices) or None
        answer.problems = answer.problems or self.problems
        answer.notice = self.notice
        return answer

    def _with_vectors(self, action: Callable[[VectorIndex], T]) -> tuple[T | None, str | None]:
        """Call `action` with the clone's index of embeddings, and return (result, error message).

        A failure is never raised, but returned as (None, message). If the clone has no embedder,
        both values are None.
        """
        if not has_embedder(self.repo):
            return None, None
        from engram.search.embeddings.opt_in import index_for

        try:
            index = index_for(self.repo)
            result = action(index) if index else None
            return result, None
        except (EngramError, OSError) as error:
            return None, f"searching by keyword only: {error}"


def _as_iterable(items: Iterable[T]) -> Iterable[T]:
    """Wrap a lone string or number in a list, and return any other iterable unchanged.

    A string that is passed where several are expected would otherwise be read letter by letter.
    """
    return [items] if isinstance(items, str | int) else items  # type: ignore[list-item]
