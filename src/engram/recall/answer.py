"""`recall` as the API gives it."""

from __future__ import annotations

import time
from functools import partial
from itertools import islice

from engram.base.errors import EngramError
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.findings import Results
from engram.recall.commit_index import SECONDS_FOR_HISTORY, CommitIndex, with_commit_index
from engram.recall.coverage import files_at, from_root
from engram.recall.run import declared, files_named_in, recall
from engram.search.hits import Hit, Recollection

# What `paths` declare is certain and needs no history, so it must not be kept waiting for that.
_SECONDS_IF_GOVERNED = 0.3


def answer(
    repo: Repo, cache: Cache, given: list[str], task: str, limit: int
) -> Results[Recollection]:
    if limit < 1:
        raise EngramError(f"the limit is {limit}; make it 1 or more")
    paths = from_root(repo, given) or files_named_in(repo, repo.root, task)
    files = files_at(repo, [path or "." for path in paths])

    limit = min(limit, 10**9)

    def ask(commits: CommitIndex, store: Store) -> Results[Recollection]:
        found = Results(
            Recollection(**vars(Hit.of(each.memory, each.score)), reason=each.reason)
            for each in islice(recall(repo, store, commits, files, paths, task), limit)
        )
        found.notice = commits.notice
        return found

    def is_governed(store: Store) -> bool:
        return next(declared(store, files), None) is not None

    def deadline() -> float:
        seconds = _SECONDS_IF_GOVERNED if cache.read(is_governed) else SECONDS_FOR_HISTORY
        return time.monotonic() + seconds

    return with_commit_index(repo, lambda commits: cache.read(partial(ask, commits)), deadline)
