"""Gitignore-style globs.

They come with a branch, so matching is left to fnmatch a segment at a time: unlike a regex for the
whole glob, it can't be made to backtrack for hours.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from fnmatch import fnmatchcase

_WILDCARDS = re.compile(r"\*+|\?|\[.*\]|\\")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 64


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
            self._matches[glob] = set().union(*map(self._match, _alternatives(glob)))
        return self._matches[glob]

    def _match(self, glob: str) -> Iterable[str]:
        glob = glob[1:] if glob.startswith("./") else glob
        segments = glob.strip("/").split("/")
        literals = _WILDCARDS.split(glob.lstrip("/"))
        if "/" in glob.rstrip("/"):
            start = bisect_left(self._paths, literals[0])
            end = bisect_left(self._paths, literals[0] + "\U0010ffff", start)
            candidates = self._paths[start:end]
        else:  # With no slash, it matches at any depth.
            segments.insert(0, "**")
            longest = max(literals, key=len)
            candidates = [path for path in self._paths if longest in path]
        # A folder stands for all that is in it, and a closing slash or `**` asks for a folder.
        if segments[-1] == "**":
            segments[-1] = "*"
        if glob.endswith("/"):
            segments.append("*")
        return (path for path in candidates if _leads_to(segments, path.split("/")))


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
    if "\\" in segment or "[^" in segment:
        segment = re.sub(r"\\(.)", r"[\1]", segment.replace("[^", "[!"))
    return fnmatchcase(name, segment)


def _alternatives(glob: str) -> list[str]:
    """`*.{ts,tsx}` is not gitignore's syntax, but people write it."""
    done, pending = [], [glob]
    for _ in range(2 * _MOST_ALTERNATIVES):
        if not pending:
            break
        glob = pending.pop()
        if braces := _BRACES.search(glob):
            options = braces[1].split(",")[:_MOST_ALTERNATIVES]
            pending += (
                glob[: braces.start()] + option + glob[braces.end() :] for option in options
            )
        else:
            done.append(glob)
    return done
