"""Which files a memory's `paths` cover."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from engram.repo.layout import Repo
from engram.store.memories import Memory, Store

_WILDCARDS = re.compile(r"\*+|\?|\[.*\]|\\")
# Matching time grows as the name's length to the power of the number of stars.
_MAX_STARS = 6


class Files:
    """Paths from the root, arranged so that a glob is tried only on those that it could match."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths)
        self._matches: dict[str, set[str]] = {}

    def covered_by(self, globs: list[str]) -> set[str]:
        covered: set[str] = set()
        for glob in globs:
            if glob.startswith("!"):
                covered -= self.matching(glob[1:])
            else:
                covered |= self.matching(glob)
        return covered

    def matching(self, glob: str) -> set[str]:
        if glob not in self._matches:
            self._matches[glob] = self._match(glob[1:] if glob.startswith("./") else glob)
        return self._matches[glob]

    def _match(self, glob: str) -> set[str]:
        literals = _WILDCARDS.split(glob.lstrip("/"))
        if "/" in glob.rstrip("/"):
            candidates = self._beginning_with(literals[0])
            if (glob.endswith("/**") and len(literals) == 2) or candidates == literals == [glob]:
                return set(candidates)  # The usual globs need no regex, and compiling one is slow.
        else:
            longest = max(literals, key=len)
            candidates = [path for path in self._paths if longest in path]
        if not candidates or len(re.findall(r"\*+", glob)) > _MAX_STARS:
            return set()
        from pathspec import PathSpec

        try:
            spec = PathSpec.from_lines("gitignore", [glob], backend="simple")
        except (ValueError, re.error):
            return set()
        return set(filter(spec.match_file, candidates))

    def _beginning_with(self, prefix: str) -> list[str]:
        start = bisect_left(self._paths, prefix)
        return self._paths[start : bisect_left(self._paths, prefix + "\U0010ffff", start)]


def from_root(repo: Repo, paths: Iterable[str]) -> list[str]:
    """Paths as git would give them. A folder's ends in a slash."""
    relative = []
    for path in filter(None, paths):
        full = os.path.normpath(os.path.join(repo.root, path.replace("\0", "")))
        if not full.startswith(repo.root + "/"):  # It may lead to the root through a symlink.
            full = os.path.realpath(full)
        is_folder = path.endswith("/") or os.path.isdir(full)
        relative.append((os.path.relpath(full, repo.root) + "/" * is_folder).removeprefix("./"))
    return [path for path in relative if not path.startswith("../")]


def covering(store: Store, paths: list[str]) -> Iterator[Memory]:
    """The active memories that cover one of `paths`, or something in it, newest first."""
    files = Files(paths)
    folders = tuple(path for path in paths if path.endswith("/") or not path)
    for memory in store.with_paths() if paths else ():
        is_inside = folders and any(glob.lstrip("/").startswith(folders) for glob in memory.paths)
        if (is_inside or files.covered_by(memory.paths)) and (whole := store.get(memory.id)):
            yield whole
