"""Which files a memory's gitignore-style globs cover.

They come with a branch, so matching is left to fnmatch a segment at a time: unlike a regex for the
whole glob, it can't be made to backtrack for hours.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from engram.git.layout import Repo
from engram.memory.globs import expand, is_literal, narrowness, plain

_FEW = 16


class Files:
    """Paths from the root, arranged so that a glob is tried only on those that it could match."""

    def __init__(self, paths: Iterable[str], *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._spellings: dict[str, list[str]] = {}
        for path in paths:
            self._spellings.setdefault(plain(path, ignore_case), []).append(path)
        self.paths = sorted(self._spellings)
        self.folders = tuple(path for path in self.paths if path.endswith("/") or not path)
        self._matches: dict[str, set[str]] = {}

    @classmethod
    def of(cls, repo: Repo, paths: Iterable[str]) -> Files:
        return cls(paths, ignore_case=repo.is_on("ignorecase"))

    def fit_of(self, globs: list[str]) -> tuple[int, int] | None:
        """The narrowness of the best glob that covers a path, or names something in a folder."""
        left = self.covered_by(globs) if any(glob.startswith("!") for glob in globs) else None

        def fits(glob: str) -> bool:
            start = plain(glob, self._ignore_case).removeprefix("./").lstrip("/")
            if start.startswith(self.folders):
                return True
            if left is not None:
                return not left.isdisjoint(self._matching_one(glob))
            return next(self._match(glob), None) is not None

        wanted = (glob for each in expand(globs) for glob in each if not glob.startswith("!"))
        return max(map(narrowness, filter(fits, wanted)), default=None)

    def covered_by(self, globs: list[str]) -> set[str]:
        covered: set[str] = set()
        for glob in (glob for alternatives in expand(globs) for glob in alternatives):
            if glob.startswith("!"):
                covered -= self._matching_one(glob[1:])
            else:
                covered |= self._matching_one(glob)
        return covered

    def matching(self, glob: str) -> set[str]:
        return self.covered_by([glob]) if "{" in glob else self._matching_one(glob)

    def inside(self, folder: str) -> list[str]:
        start = plain(folder.rstrip("/") + "/", self._ignore_case).lstrip("/")
        return [path for each in _starting(self.paths, start) for path in self._spellings[each]]

    def _matching_one(self, glob: str) -> set[str]:
        if glob not in self._matches:
            spellings = map(self._spellings.__getitem__, self._match(glob))
            self._matches[glob] = {path for each in spellings for path in each}
        return self._matches[glob]

    def _match(self, glob: str) -> Iterator[str]:
        glob = plain(glob[1:] if glob.startswith("./") else glob, self._ignore_case)
        segments = glob.strip("/").split("/")
        candidates = self._candidates(glob, segments)
        if "/" not in glob.rstrip("/"):  # With no slash, it matches at any depth.
            segments.insert(0, "**")
        # A folder stands for all that is in it, and a closing slash or `**` asks for a folder.
        if segments[-1] == "**":
            segments[-1] = "*"
        if glob.endswith("/"):
            segments.append("*")
        return (path for path in candidates if _leads_to(segments, path.split("/")))

    def _candidates(self, glob: str, segments: list[str]) -> list[str]:
        """The fewest paths that hold all its matches: by its start, or by one of its names."""
        fewest = self.paths
        if "/" in glob.rstrip("/") and len(fewest) > _FEW:
            fewest = _starting(self.paths, _literals(glob.lstrip("/"))[0])
        for segment in sorted(segments, key=is_literal, reverse=True):
            if (
                len(fewest) > _FEW
                and (found := self._names.paths_for(segment, len(fewest))) is not None
            ):
                fewest = found
        return fewest

    @cached_property
    def _names(self) -> _Names:
        return _Names(self.paths)


class _Names:
    """The names of files and folders, by how they begin, how they end and what they hold."""

    def __init__(self, paths: list[str]) -> None:
        self._paths: dict[str, list[str]] = {}
        for path in paths:
            for name in set(path.split("/")):
                self._paths.setdefault(name, []).append(path)
        self._forwards = sorted(self._paths)
        self._backwards = sorted(name[::-1] for name in self._paths)

    def paths_for(self, segment: str, fewer_than: int) -> list[str] | None:
        """Those with a name that could fit the segment, unless they are too many to help."""
        literals = _literals(segment)
        if len(literals) == 1:
            names = [segment] if segment in self._paths else []
        else:
            by_end = _starting(self._backwards, literals[-1][::-1])
            runs = (text[at : at + 3] for text in literals[1:-1] for at in range(len(text) - 2))
            options = [_starting(self._forwards, literals[0]), by_end]
            names = min([*options, *(self._by_run.get(run, []) for run in runs)], key=len)
            if len(names) >= min(fewer_than, len(self._paths)):
                return None
            names = [name[::-1] for name in names] if names is by_end else names
        if sum(len(self._paths[name]) for name in names) >= fewer_than:
            return None
        return list({path for name in names for path in self._paths[name]})

    @cached_property
    def _by_run(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._paths:
            for run in {name[at : at + 3] for at in range(len(name) - 2)}:
                names.setdefault(run, []).append(name)
        return names


def _literals(glob: str) -> list[str]:
    return [glob] if is_literal(glob) else re.split(r"\*+|\?|\[.*\]|\\", glob)


def _starting(ordered: list[str], prefix: str) -> list[str]:
    start = bisect_left(ordered, prefix)
    return (
        ordered[start : bisect_left(ordered, prefix + "\U0010ffff", start)] if prefix else ordered
    )


def _leads_to(segments: list[str], names: list[str]) -> bool:
    """Whether the glob's segments match the path, or a folder above it."""
    reached = {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(segment, names[at])}
        if not reached:
            return False
    return True


def _fits(segment: str, name: str) -> bool:
    # As typed, too: `app/[id]/page.tsx` is more often a real path than a character class.
    if segment in ("*", name):
        return True
    if is_literal(segment):
        return False
    first, *middle = segment.split("*")
    if len(middle) == 1 and is_literal(first + middle[0]):  # Most are, and need no regex compiled.
        return name.startswith(first) and name[len(first) :].endswith(middle[0])
    if "\\" in segment or "[^" in segment:
        segment = re.sub(r"\\(.)", r"[\1]", segment.replace("[^", "[!"))
    return fnmatchcase(name, segment)
