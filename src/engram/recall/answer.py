"""The entry point behind `Engram.recall`, which the command and the MCP tool both call."""

from __future__ import annotations

import os
import time
from functools import partial
from itertools import islice

from engram.base.errors import EngramError
from engram.base.system import is_within
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.findings import Results
from engram.recall.commit_index import SECONDS_FOR_HISTORY, CommitIndex, with_commit_index
from engram.recall.coverage import files_at, from_root
from engram.recall.run import declared, files_named_in, recall
from engram.recall.work import Work, read_patch
from engram.search.hits import Hit, Recollection

_SECONDS_IF_GOVERNED = 0.3
"""The time allowed for indexing new commits when some memory's `paths` cover the files.

Such a match is certain and needs no history, so it should not be kept waiting.
"""
_MOST_FOLDERS_DROPPED = 3
"""How many leading folders may be dropped from a path in a patch, in order to find its file."""
_HIGHEST_LIMIT = 10**9
"""A higher limit is lowered to this one, because `islice` rejects very large numbers."""


def answer(
    repo: Repo, cache: Cache, given_paths: list[str], task: str, patch: str, limit: int
) -> Results[Recollection]:
    """Return up to `limit` memories that are relevant to paths, a task or a patch, best first.

    If no paths are given, the files that the task names are used. The result carries a notice if
    there was no time to index all new commits.
    """
    if limit < 1:
        raise EngramError(f"the limit is {limit}; make it 1 or more")
    change = read_patch(patch)
    if patch.strip() and not (change.paths or change.added or "diff --git" in patch):
        raise EngramError("that is not a patch; pass a unified diff, such as `git diff` prints")
    in_patch = filter(None, (_located(repo, path) for path in change.paths))
    paths = from_root(repo, [*given_paths, *in_patch]) or files_named_in(repo, repo.root, task)
    work = Work(list(dict.fromkeys(paths)), task, change.added)
    files = files_at(repo, [path or "." for path in paths])

    limit = min(limit, _HIGHEST_LIMIT)

    def query(commits: CommitIndex, store: Store) -> Results[Recollection]:
        found = Results(
            Recollection(**vars(Hit.of(match.memory, match.score)), reason=match.reason)
            for match in islice(recall(repo, store, commits, files, work), limit)
        )
        found.notice = commits.notice
        return found

    def is_governed(store: Store) -> bool:
        return next(declared(store, files), None) is not None

    def deadline() -> float:
        seconds = _SECONDS_IF_GOVERNED if cache.read(is_governed) else SECONDS_FOR_HISTORY
        return time.monotonic() + seconds

    return with_commit_index(repo, lambda commits: cache.read(partial(query, commits)), deadline)


def _located(repo: Repo, path: str) -> str | None:
    """Return the absolute path of the file that a patch names, or None if that is outside the root.

    A patch may have been made in the current folder, or between two copies of the worktree. So if
    the root has no such file, that folder is tried, and then the path without its first folders.
    """
    names = path.replace("\0", "").split("/")
    shorter = (repo.native("/".join(names[start:])) for start in range(1, len(names)))
    as_given = repo.native("/".join(names))
    candidates = (
        as_given,
        os.path.abspath("/".join(names)),
        *islice(shorter, _MOST_FOLDERS_DROPPED),
    )
    inside = [each for each in candidates if is_within(each, repo.root)]
    # A file that the patch creates is not there yet, but its folder often is.
    if as_given in inside and "/" in path and os.path.isdir(os.path.dirname(as_given)):
        return as_given
    return next(filter(os.path.isfile, inside), as_given if as_given in inside else None)
