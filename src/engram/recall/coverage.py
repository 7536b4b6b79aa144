"""Which files a memory's `paths` cover."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache

from engram.base.errors import EngramError
from engram.base.system import is_within, relative, slashed
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.memory.applied import Memory
from engram.memory.globs import keys_of_path
from engram.memory.scope import Files


def from_root(repo: Repo, paths: Iterable[str]) -> list[str]:
    """Paths as git would give them. A folder's ends in a slash."""
    found = []
    for path in filter(None, paths):
        full = os.path.normpath(os.path.join(repo.root, path.replace("\0", "")))
        # It may lead to the root through a symlink.
        if not is_within(full, repo.root) and not is_within(
            full := os.path.realpath(full), repo.root
        ):
            raise EngramError(
                f"a path is outside the worktree {repo.root}; ask in the one that has it"
            )
        is_folder = slashed(path).endswith("/") or os.path.isdir(full)
        found.append((relative(full, repo.root) + "/" * is_folder).removeprefix("./"))
    return found


def files_at(repo: Repo, paths: Iterable[str]) -> Files:
    """The given paths, and the files in those that are folders."""
    named = from_root(repo, paths)
    folders = [path for path in named if not os.path.isfile(os.path.join(repo.root, path))]
    if not folders or not repo.is_trusted():
        return Files.of(repo, named)
    from engram.git.plumbing import Git

    # Git matches a folder's name to the byte, so one that it does not know is looked for among all.
    inside = Git(repo).files(*folders) if all(map(str.isascii, folders)) else []
    if not inside:
        everything = Files.of(repo, Git(repo).files())
        inside = [path for folder in folders for path in everything.inside(folder)]
    return Files.of(repo, [*named, *inside])


def covering(store: Store, files: Files) -> Iterator[Memory]:
    """The memories in force that govern one of the files: the narrowest first, then the newest."""
    if files.folders:  # A glob may name something in one that does not exist yet.
        candidates = store.with_paths()
    else:
        candidates = store.with_paths(set().union(*map(keys_of_path, files.paths)))
    fit_of = cache(lambda globs: files.fit_of(list(globs)))
    fits = {memory.id: fit for memory in candidates if (fit := fit_of(tuple(memory.paths)))}
    return filter(None, map(store.get, sorted(fits, key=fits.__getitem__, reverse=True)))


def without_memories(paths: list[str]) -> list[str]:
    return [path for path in paths if not path.startswith(f"{MEMORIES}/")]
