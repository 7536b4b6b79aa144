"""What a branch does to the decisions, counted from where it left its base."""

from __future__ import annotations

import os
from collections.abc import Iterable

from engram.base.errors import EngramError
from engram.base.finding import Finding
from engram.base.record import Record
from engram.memory.applied import Memory
from engram.memory.names import id_in_name
from engram.repo.git import Git
from engram.repo.layout import MEMORIES, Repo
from engram.review.coverage import covering
from engram.review.globs import Files
from engram.sources.snapshots import Snapshot
from engram.sources.worktree import files_of
from engram.store.database import IN_MEMORY
from engram.store.memories import Store
from engram.sync import Sync


class Diff(Record):
    added: list[Memory]
    changed: list[Memory]
    removed: list[Memory]
    superseded: list[Memory]
    revived: list[Memory]
    touched: list[Memory]
    """Active memories whose `paths` cover code that the branch changes."""
    lifted: list[tuple[int, int]]
    """The links, newer id first, whose end revived a memory."""

    def groups(self) -> dict[str, list[Memory]]:
        return {kind: group for kind, group in vars(self).items() if kind != "lifted"}

    def to_json(self) -> dict[str, object]:
        return {kind: [m.summary() for m in group] for kind, group in self.groups().items()}


def diff(repo: Repo, base: str | None, head: str | None) -> tuple[Diff, list[Finding]]:
    """The difference, and the problems at `head`, which is the working tree by default."""
    git = Git(repo)
    base = git.default_branch() if base is None else base
    if base is None:
        raise EngramError("no default branch was found; name the base, as in `engram diff develop`")
    start = git.merge_base(base, "HEAD" if head is None else head)
    old = Snapshot.of_commit(git, start)
    new = files_of(repo) if head is None else Snapshot.of_commit(git, head)
    paths = changed_paths(git, start, head)
    names = {os.fsencode(os.path.basename(p)) for p in paths if os.path.dirname(p) == MEMORIES}
    # The diff is what a sync from the one to the other would do.
    with Store(IN_MEMORY, indexed=False) as store:
        Sync(old, store).apply()
        before = _get_all(store, {found for found in map(id_in_name, names) if found is not None})
        replaced_before, links_before = _replaced(store), store.rows("links")
        result = Sync(new, store).apply(among=names)
        replaced_after = _replaced(store)
        revived = _get_all(store, replaced_before - replaced_after)
        return Diff(
            added=_get_all(store, result.applied),
            changed=_get_all(store, result.updated),
            removed=[memory for memory in before if not store.get(memory.id)],
            superseded=_get_all(store, replaced_after - replaced_before),
            revived=revived,
            touched=list(covering(store, Files.of(repo, without_memories(paths)))),
            lifted=_links_to(revived, links_before),
        ), result.problems


def _get_all(store: Store, ids: Iterable[int]) -> list[Memory]:
    return list(filter(None, map(store.get, sorted(ids))))


def _replaced(store: Store) -> set[int]:
    return {memory_id for memory_id, (successor, _) in store.verdicts().items() if successor}


def _links_to(memories: list[Memory], links: set[tuple[int, int]]) -> list[tuple[int, int]]:
    ids = {memory.id for memory in memories}
    return sorted((newer, older) for older, newer in links if older in ids)


def changed_paths(git: Git, start: str | None, head: str | None) -> list[str]:
    """What differs from the commit `start`. With no `head`, uncommitted work counts too."""
    paths = git.uncommitted() if head is None else []
    if start:
        options = ("-r", "--name-only", "--no-renames")
        paths += git.paths("diff-tree", *options, start, git.commit(head or "HEAD"))
    return paths


def without_memories(paths: list[str]) -> list[str]:
    return [path for path in paths if not path.startswith(f"{MEMORIES}/")]
