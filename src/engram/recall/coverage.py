"""Turning the paths that a user gives into files, and finding the memories that govern them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache

from engram.base.errors import EngramError
from engram.base.system import is_within, relative, slashed, to_text
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.memory.globs import keys_of_path
from engram.memory.scope import Files
from engram.memory.stored import Memory


def from_root(repo: Repo, paths: Iterable[str]) -> list[str]:
    """Return the paths relative to the worktree's root, with a trailing slash on each folder.

    They are spelled as git would spell them, and the root itself becomes the empty string. Raise
    `EngramError` for a path outside the worktree.
    """
    found = []
    for path in filter(None, paths):
        full = os.path.normpath(os.path.join(repo.root, path.replace("\0", "")))
        if not is_within(full, repo.root):
            full = os.path.realpath(full)  # The path may lead into the worktree through a symlink.
        if not is_within(full, repo.root):
            raise EngramError(
                f"a path is outside the worktree {repo.root}; run engram in the one that has it"
            )
        name = relative(full, repo.root)
        if slashed(path).endswith("/") or os.path.isdir(full):
            name += "/"
        found.append(name.removeprefix("./"))
    return found


def files_at(repo: Repo, paths: Iterable[str], ref: str | None = None) -> Files:
    """Return the given paths together with the files inside any of them that are folders.

    Those files are the worktree's, or the ones in the commit `ref`.
    """
    named = from_root(repo, paths)
    folders = [path for path in named if not os.path.isfile(os.path.join(repo.root, path))]
    if not (folders or ref) or not repo.is_trusted():
        return Files.of(repo, named)
    # This is imported late because agents' hooks load this module, and seldom need to run git.
    from engram.git.plumbing import Git, literally

    if ref:
        git = Git(repo)
        entries = git.tree(git.require_commit(ref), *literally(path or "." for path in named))
        return Files.of(repo, [*named, *(to_text(entry.path) for entry in entries)])
    # Git matches a folder's name byte for byte, and would miss another case or Unicode form. So if
    # a name is not ASCII, or git finds nothing, the folders are looked for in a list of all files.
    inside = Git(repo).files(*folders) if all(map(str.isascii, folders)) else []
    if not inside:
        everything = Files.of(repo, Git(repo).files())
        inside = [path for folder in folders for path in everything.inside(folder)]
    return Files.of(repo, [*named, *inside])


def covering(store: Store, files: Files) -> Iterator[Memory]:
    """Yield the memories in force whose `paths` cover any of the files.

    The memory with the narrowest matching glob comes first, and among equals the newest.
    """
    if files.folders:  # A glob may name a file in the folder that does not exist yet.
        candidates = store.with_paths()
    else:
        candidates = store.with_paths(set().union(*map(keys_of_path, map(storable, files.paths))))
    best_narrowness = cache(lambda globs: files.best_narrowness(list(globs)))
    narrowness = {
        memory.id: fit for memory in candidates if (fit := best_narrowness(tuple(memory.paths)))
    }
    return filter(
        None, map(store.get, sorted(narrowness, key=narrowness.__getitem__, reverse=True))
    )


def without_memories(paths: list[str]) -> list[str]:
    """Return the paths that are not inside the memories folder."""
    return [path for path in paths if not path.startswith(f"{MEMORIES}/")]
