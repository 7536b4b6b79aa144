"""Which files a memory's `paths` cover."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from engram.base.errors import EngramError
from engram.memory.applied import Memory
from engram.repo.layout import Repo
from engram.review.globs import Files
from engram.store.memories import Store


def from_root(repo: Repo, paths: Iterable[str]) -> list[str]:
    """Paths as git would give them. A folder's ends in a slash."""
    relative = []
    for path in filter(None, paths):
        full = os.path.normpath(os.path.join(repo.root, path.replace("\0", "")))
        if not full.startswith(repo.root + "/"):  # It may lead to the root through a symlink.
            full = os.path.realpath(full)
        is_folder = path.endswith("/") or os.path.isdir(full)
        relative.append((os.path.relpath(full, repo.root) + "/" * is_folder).removeprefix("./"))
    if any(path.startswith("../") for path in relative):
        raise EngramError(f"a path is outside the worktree {repo.root}; ask in the one that has it")
    return relative


def covering(store: Store, paths: list[str]) -> Iterator[Memory]:
    """The active memories that cover one of `paths`, or something in it, newest first."""
    files = Files(paths)
    folders = tuple(path for path in paths if path.endswith("/") or not path)
    for memory in store.with_paths() if paths else ():
        is_inside = folders and any(glob.lstrip("/").startswith(folders) for glob in memory.paths)
        if (is_inside or files.covered_by(memory.paths)) and (whole := store.get(memory.id)):
            yield whole
