"""`recall` as the API gives it."""

from __future__ import annotations

from itertools import islice

from engram.base.errors import EngramError
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.findings import Results
from engram.recall.commits import Commits, read_commits
from engram.recall.coverage import files_at, from_root
from engram.recall.run import files_named_in, recall
from engram.search.hits import Hit, Recollection


def answer(
    repo: Repo, cache: Cache, given: list[str], task: str, limit: int
) -> Results[Recollection]:
    if limit < 1:
        raise EngramError(f"the limit is {limit}; make it 1 or more")
    paths = from_root(repo, given) or files_named_in(repo, repo.root, task)
    files = files_at(repo, [path or "." for path in paths])

    def ask(commits: Commits, store: Store) -> Results[Recollection]:
        found = islice(recall(repo, store, commits, files, paths, task), min(limit, 10**9))
        return Results(
            Recollection(**vars(Hit.of(each.memory, each.score)), reason=each.reason)
            for each in found
        )

    return read_commits(repo, lambda commits: cache.read(lambda store: ask(commits, store)))
