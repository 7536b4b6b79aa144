"""The `status` command: the state of a worktree's memories, hooks, watcher and embedder."""

from __future__ import annotations

import os
from collections import Counter
from itertools import chain

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.githooks.status import hook_states
from engram.jobs.activity import Activity, activity
from engram.memory.findings import Answer, Finding
from engram.memory.names import id_in_path
from engram.search.embeddings import COMMITTED_EMBEDDER, has_embedder, settings
from engram.watch.lease import running_watcher


class Counts(Record, Answer):
    """The numbers of active and superseded memories, and the time of the last change."""

    active: int
    superseded: int
    last_sync_at: str | None
    """When a sync last changed a memory."""

    @classmethod
    def of(cls, store: Store) -> Counts:
        return cls(**store.counts(), last_sync_at=store.meta("last_sync_at"))


class Status(Record, Answer):
    """Everything that `engram status` reports about a worktree."""

    root: str
    branch: str | None
    active: int
    superseded: int
    topics: dict[str, int]
    """How many active memories have each topic, the most common first."""
    problems: list[Finding]
    uncommitted: list[str]
    """Memory files that differ from HEAD. They follow a checkout onto other branches."""
    hooks: dict[str, bool]
    """Whether each git hook is active, by its name."""
    watcher: dict[str, object] | None
    embedder_enabled: bool
    embedder: str
    db_path: str
    last_sync_at: str | None
    activity: Activity


def status(repo: Repo, cache: Cache) -> Status:
    """Return what `engram status` shows: memory counts, topics, errors and uncommitted memories.

    It also holds the state of the git hooks, the file watcher, semantic search and the cache.
    """

    def survey(store: Store) -> tuple[Counts, Counter[str], list[Finding], Activity]:
        return (
            Counts.of(store),
            Counter(chain.from_iterable(store.active_topics())),
            store.findings(),
            activity(repo, store),
        )

    counts, topics, problems, done = cache.read(survey)
    git = Git(repo)
    embedder_enabled, embedder = embedder_state(repo)
    return Status(
        root=repo.root,
        branch=git.branch(),
        active=counts.active,
        superseded=counts.superseded,
        topics=dict(topics.most_common()),
        problems=problems,
        uncommitted=[path for path in git.uncommitted(MEMORIES) if id_in_path(path) is not None],
        hooks={state.name: state.active for state in hook_states(repo)},
        watcher=running_watcher(repo),
        embedder_enabled=embedder_enabled,
        embedder=embedder,
        db_path=repo.db_path,
        last_sync_at=counts.last_sync_at,
        activity=done,
    )


def embedder_state(repo: Repo) -> tuple[bool, str]:
    """Return whether semantic search is on, and a short description of the embedder or "off"."""
    if not has_embedder(repo):
        if os.path.lexists(os.path.join(repo.root, COMMITTED_EMBEDDER)):
            return (
                False,
                f"off; {COMMITTED_EMBEDDER} is not used until you run `engram embed trust`",
            )
        return False, "off"

    try:
        chosen = settings.load(repo)
    except EngramError as error:
        return False, f"off; {error}"
    return chosen is not None, str(chosen or "off")
