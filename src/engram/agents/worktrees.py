"""Finding the worktrees that an agent's event concerns, and the files in each that it touched."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from engram.base.errors import SurroundingsError
from engram.base.record import Row
from engram.base.system import changed_at, is_within, relative
from engram.cache.worktree import clock_tick, may_be_sparse
from engram.git.layout import Repo

_NANOSECONDS_PER_SECOND = 10**9


class Worktree(Row):
    """A worktree, with the files in it that one event concerns."""

    repo: Repo
    paths: list[str]
    """The files that the tool reads or edits, from this worktree's root."""
    changed: list[str]
    """The files that the shell command changed or deleted, from this worktree's root."""


def repos_around(folder: str) -> list[Repo]:
    """Return the repositories that contain a folder, such as a submodule and then its parent.

    Each clone appears once, as its innermost worktree, because a main worktree may contain a linked
    one that is on another branch.
    """
    repos: dict[str, Repo] = {}
    while repo := Repo.find(folder):
        repos.setdefault(repo.common_dir, repo)
        folder = os.path.dirname(repo.root)
        if folder == repo.root:
            break
    return list(repos.values())


def has_memories(repo: Repo) -> bool:
    """Tell whether a worktree has a memories folder, or may have one that is not checked out."""
    return os.path.isdir(repo.memories_dir) or may_be_sparse(repo)


def home_among(repos: list[Repo]) -> Repo:
    """Given nested repositories, return the one in which to save an agent conversation's state.

    It is the outermost one that has memories, so that a `cd` into a submodule does not lose the
    state. If none has any, it is the innermost.
    """
    return next(filter(has_memories, reversed(repos)), repos[0])


def worktrees_for(current: list[Repo], paths: list[str], changed: list[str]) -> list[Worktree]:
    """Return the worktrees that contain the given files, each with its files' relative paths.

    `paths` are the files that an agent's tool reads or edits, and `changed` those that its shell
    command changed. Both are absolute. `current` are the repositories that contain the agent's
    working directory. Each of those is returned too, even with no files, unless a file is in
    another worktree of the same clone.
    """
    found: dict[str, Worktree] = {}
    around: dict[str, list[Repo]] = {}

    def worktrees_containing(path: str) -> Iterable[Worktree]:
        folder = os.path.dirname(path)
        if folder not in around:
            around[folder] = repos_around(folder)
        by_clone: dict[str, Repo] = {}
        # A path through a symlinked folder can lie in the current repository by its name alone.
        for repo in (*around[folder], *current):
            if is_within(path, repo.root):
                by_clone.setdefault(repo.common_dir, repo)
        return [found.setdefault(repo.root, Worktree(repo, [], [])) for repo in by_clone.values()]

    for name in dict.fromkeys(name for path in paths for name in names_of(path)):
        for worktree in worktrees_containing(name):
            worktree.paths.append(relative(name, worktree.repo.root))
    for path in changed:
        for worktree in worktrees_containing(path):
            worktree.changed.append(relative(path, worktree.repo.root))
    clones = {worktree.repo.common_dir for worktree in found.values()}
    others = (Worktree(repo, [], []) for repo in current if repo.common_dir not in clones)
    return [*found.values(), *others]


def names_of(path: str) -> list[str]:
    """Return a file's real path, then its other paths with only some of the symlinks resolved."""
    names, as_typed = [os.path.realpath(path)], os.path.normpath(path)
    folder = as_typed
    while as_typed != names[0] and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        names.append(os.path.join(os.path.realpath(folder), os.path.relpath(as_typed, folder)))
    return names


def files_changed_since(repo: Repo, since: float, deadline: float) -> list[str]:
    """Return the absolute paths of the files that were edited, added or deleted after `since`.

    That includes files that were then committed, but not those that a checkout or a pull brought.
    """
    # This is imported late because only the events after a shell command need to run git.
    from engram.git.plumbing import Git

    git, paths, changed = Git(repo, offline=True, deadline=deadline), [], []
    with suppress(SurroundingsError):
        paths += git.uncommitted()
        if since and _was_touched(repo.git_dir, since):  # Any commit makes a lock file there.
            paths += git.committed_since(since)
    # A name that ends in a slash is an unrelated repository or worktree that lies inside this one.
    for path in map(repo.native, dict.fromkeys(path for path in paths if path[-1] != "/")):
        if submodule := Repo.at(path):
            changed += files_changed_since(submodule, since, deadline)
        elif _was_touched(path, since):
            changed.append(path)
    return changed


def _was_touched(path: str, since: float) -> bool:
    """Tell whether a file has changed since the time `since`, going by its change time.

    For a deleted file, the nearest folder above it that still exists is used.
    """
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    changed = changed_at(os.lstat(path))
    return changed + clock_tick(changed) >= since * _NANOSECONDS_PER_SECOND
