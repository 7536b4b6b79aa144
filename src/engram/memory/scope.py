"""Matching a memory's gitignore-style globs against paths.

Globs come with a branch and are not trusted, so they are matched with fnmatch one segment at a
time. Unlike a regex for the whole glob, that can't be made to backtrack for hours.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from engram.git.layout import Repo
from engram.memory.globs import expand, is_literal, narrowness, normalize_path

_FEW_CANDIDATES = 16
"""With this many candidate paths or fewer, trying each is cheaper than narrowing them further."""


class Files:
    """A set of paths from the repository root, indexed for matching globs against them quickly.

    A path that ends in a slash stands for a folder, and the empty path for the root.
    """

    def __init__(self, paths: Iterable[str], *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._spellings: dict[str, list[str]] = {}
        """The paths as they were given, keyed by their normalized form."""
        for path in paths:
            self._spellings.setdefault(normalize_path(path, ignore_case), []).append(path)
        self.paths = sorted(self._spellings)
        self.folders = tuple(path for path in self.paths if path.endswith("/") or not path)
        self._matches: dict[str, set[str]] = {}

    @classmethod
    def of(cls, repo: Repo, paths: Iterable[str]) -> Files:
        """Build a set of paths to match globs against, ignoring case if git is set to.

        The setting is the repository's `core.ignoreCase`.
        """
        return cls(paths, ignore_case=repo.is_on("ignorecase"))

    def best_narrowness(self, globs: list[str]) -> tuple[int, int] | None:
        """Return how specific the narrowest glob that applies to this set of paths is.

        The result is a sort key, higher for a narrower glob, or None if no glob applies. A glob
        applies if it matches a path that is not excluded by a `!` glob, or if it names something
        inside one of the folders among the paths.
        """
        covered = self.covered_by(globs) if any(glob.startswith("!") for glob in globs) else None

        def fits(glob: str) -> bool:
            start = normalize_path(glob, self._ignore_case).removeprefix("./").lstrip("/")
            if start.startswith(self.folders):
                return True
            if covered is not None:
                return not covered.isdisjoint(self._matching_one(glob))
            return next(self._match(glob), None) is not None

        wanted = (glob for options in expand(globs) for glob in options if not glob.startswith("!"))
        return max(map(narrowness, filter(fits, wanted)), default=None)

    def covered_by(self, globs: list[str]) -> set[str]:
        """Return the paths that a list of globs covers. A `!` glob removes earlier matches."""
        covered: set[str] = set()
        for glob in (glob for alternatives in expand(globs) for glob in alternatives):
            if glob.startswith("!"):
                covered -= self._matching_one(glob[1:])
            else:
                covered |= self._matching_one(glob)
        return covered

    def matching(self, glob: str) -> set[str]:
        """Return the paths that one glob matches, expanding any braces in it."""
        return self.covered_by([glob]) if "{" in glob else self._matching_one(glob)

    def inside(self, folder: str) -> list[str]:
        """Return the paths that lie under a folder, at any depth."""
        start = normalize_path(folder.rstrip("/") + "/", self._ignore_case).lstrip("/")
        return [
            path
            for normalized in _with_prefix(self.paths, start)
            for path in self._spellings[normalized]
        ]

    def _matching_one(self, glob: str) -> set[str]:
        """Return the paths in this set that match a glob without braces, spelled as given."""
        if glob not in self._matches:
            spellings = map(self._spellings.__getitem__, self._match(glob))
            self._matches[glob] = {path for group in spellings for path in group}
        return self._matches[glob]

    def _match(self, glob: str) -> Iterator[str]:
        """Yield those of this object's paths that match a glob, by gitignore's rules.

        The glob must have no braces. Paths are yielded in the normalized form used for matching.
        """
        glob = normalize_path(glob[1:] if glob.startswith("./") else glob, self._ignore_case)
        segments = glob.strip("/").split("/")
        candidates = self._candidates(glob, segments)
        if "/" not in glob.rstrip("/"):  # With no slash, it matches at any depth.
            segments.insert(0, "**")
        # A folder stands for all that is in it, and a closing slash or `**` asks for a folder.
        if segments[-1] == "**":
            segments[-1] = "*"
        if glob.endswith("/"):
            segments.append("*")
        return (path for path in candidates if _matches_path(segments, path.split("/")))

    def _candidates(self, glob: str, segments: list[str]) -> list[str]:
        """Return a shortlist of this set's paths that is sure to include all of a glob's matches.

        A path is listed if it starts with the glob's text before any wildcard or, where that leaves
        fewer, if it has a file or folder name that could match one of the glob's segments.
        """
        fewest = self.paths
        if "/" in glob.rstrip("/") and len(fewest) > _FEW_CANDIDATES:
            fewest = _with_prefix(self.paths, _literals(glob.lstrip("/"))[0])
        for segment in sorted(segments, key=is_literal, reverse=True):
            if len(fewest) <= _FEW_CANDIDATES:
                break
            found = self._names.paths_for(segment, len(fewest))
            if found is not None:
                fewest = found
        return fewest

    @cached_property
    def _names(self) -> _NameIndex:
        return _NameIndex(self.paths)


class _NameIndex:
    """An index of the file and folder names in some paths, by prefix, suffix and trigram."""

    def __init__(self, paths: list[str]) -> None:
        self._paths: dict[str, list[str]] = {}
        for path in paths:
            for name in set(path.split("/")):
                self._paths.setdefault(name, []).append(path)
        self._forwards = sorted(self._paths)
        self._backwards = sorted(name[::-1] for name in self._paths)

    def paths_for(self, segment: str, fewer_than: int) -> list[str] | None:
        """Return the indexed paths with a file or folder name that could match a glob's segment.

        Return None if that would not narrow the search to fewer than `fewer_than` paths.
        """
        literals = _literals(segment)
        if len(literals) == 1:
            names = [segment] if segment in self._paths else []
        else:
            by_end = _with_prefix(self._backwards, literals[-1][::-1])
            trigrams = (text[at : at + 3] for text in literals[1:-1] for at in range(len(text) - 2))
            options = [_with_prefix(self._forwards, literals[0]), by_end]
            names = min(
                [*options, *(self._by_trigram.get(trigram, []) for trigram in trigrams)], key=len
            )
            if len(names) >= min(fewer_than, len(self._paths)):
                return None
            names = [name[::-1] for name in names] if names is by_end else names
        if sum(len(self._paths[name]) for name in names) >= fewer_than:
            return None
        return list({path for name in names for path in self._paths[name]})

    @cached_property
    def _by_trigram(self) -> dict[str, list[str]]:
        """Map each run of three characters to the file and folder names that contain it."""
        names: dict[str, list[str]] = {}
        for name in self._paths:
            for trigram in {name[at : at + 3] for at in range(len(name) - 2)}:
                names.setdefault(trigram, []).append(name)
        return names


def _literals(glob: str) -> list[str]:
    """Split a glob at its wildcards and escapes, and return the literal text around them."""
    return [glob] if is_literal(glob) else re.split(r"\*+|\?|\[.*\]|\\", glob)


def _with_prefix(ordered: list[str], prefix: str) -> list[str]:
    """Return the strings in a sorted list that begin with `prefix`, by binary search."""
    start = bisect_left(ordered, prefix)
    return (
        ordered[start : bisect_left(ordered, prefix + "\U0010ffff", start)] if prefix else ordered
    )


def _matches_path(segments: list[str], names: list[str]) -> bool:
    """Tell whether a glob matches a path or a folder above it. Both come split at their slashes."""
    reached = {0}  # These are the numbers of names that the segments so far can have matched.
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(names)))
        else:
            reached = {
                at + 1 for at in reached if at < len(names) and _matches_name(segment, names[at])
            }
        if not reached:
            return False
    return True


def _matches_name(segment: str, name: str) -> bool:
    """Tell whether one segment of a glob matches one file or folder name."""
    # A segment also matches its own text, since the brackets in `app/[id]/page.tsx` are more
    # often part of a real path than a character class.
    if segment in ("*", name):
        return True
    if is_literal(segment):
        return False
    first, *middle = segment.split("*")
    # Most segments have one star and no other wildcard, and so need no regex to be compiled.
    if len(middle) == 1 and is_literal(first + middle[0]):
        return name.startswith(first) and name[len(first) :].endswith(middle[0])
    if "\\" in segment or "[^" in segment:
        segment = re.sub(r"\\(.)", r"[\1]", segment.replace("[^", "[!"))
    return fnmatchcase(name, segment)
