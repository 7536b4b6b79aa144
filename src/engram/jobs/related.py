"""Finding the decisions that a branch's code may bear on, although their `paths` don't cover it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from engram.cache.store import Store
from engram.git.plumbing import Git
from engram.memory.citing import citations_in
from engram.memory.content import MAX_BYTES
from engram.memory.status import REJECTED, RETIRED
from engram.recall import ranking
from engram.recall.citations import Citations
from engram.recall.commit_index import CommitIndex
from engram.recall.evidence import CITED_IN_CODE, read_from_disk
from engram.recall.run import FILES_AT_A_TIME, weigh
from engram.recall.work import Work, read_patch

MOST_FILES = 500
"""How many of the changed files are examined."""
_MOST_INFERRED = 5
"""How many decisions are listed for each batch of files, besides those that its code cites."""


def related_decisions(
    git: Git, store: Store, commits: CommitIndex, start: str, head: str | None, changed: list[str]
) -> dict[int, str]:
    """Return, by id, the reason why each decision in `store` may bear on a branch.

    The branch has `changed` those files between the commit `start` and `head`, which is None for
    the working tree.
    """
    reasons: dict[int, str] = {}
    for first in range(0, min(len(changed), MOST_FILES), FILES_AT_A_TIME):
        paths = changed[first : first + FILES_AT_A_TIME]
        reasons = _related_to_files(git, store, commits, start, head, paths) | reasons
    return reasons


def _related_to_files(
    git: Git, store: Store, commits: CommitIndex, start: str, head: str | None, paths: list[str]
) -> dict[int, str]:
    """Return, by id, the reason why each decision may bear on the change to a few files."""
    read_file = partial(read_from_disk, git.repo) if head is None else _reader_of(git, head, paths)
    patch = read_patch(git.patch(start, head, paths))
    # Git's diff leaves out the files that it does not track yet.
    untracked = [path for path in paths if head is None and path not in patch.paths]
    new_files = (content for content in map(read_file, untracked) if b"\0" not in content)
    added = "\n".join([patch.added, *(content.decode(errors="replace") for content in new_files)])
    signs, question = weigh(git.repo, store, commits, Work(paths, "", added.strip()), read_file)
    ranked = list(ranking.rank(signs, question))
    sure = [each for each in ranked if ranking.is_sure(signs[each], question)][:_MOST_INFERRED]
    reasons = {memory_id: ranking.reason(signs[memory_id]) for memory_id in sure}
    for memory_id, each in signs.items():
        if CITED_IN_CODE in each:
            reasons[memory_id] = each[CITED_IN_CODE].reason
    uncited = Citations(store).resolve(key for key, _ in citations_in(patch.removed[:MAX_BYTES]))
    for memory in filter(None, map(store.get, uncited.values())):
        if not memory.superseded_by and memory.status not in (REJECTED, RETIRED):
            reasons.setdefault(memory.id, "the change removes a line that cites it")
    return reasons


def _reader_of(git: Git, head: str, paths: list[str]) -> Callable[[str], bytes]:
    """Return a function that gives the content of each of `paths` in a commit, or else nothing."""
    wanted = [path for path in paths if "\n" not in path]
    blobs = git.blobs_at([(git.require_commit(head), path) for path in wanted])
    present = {path: blob for path, blob in zip(wanted, blobs, strict=True) if blob}
    contents = dict(zip(present, git.blobs(list(present.values()), MAX_BYTES), strict=True))
    return lambda path: contents.get(path) or b""
