"""Gitignore-style globs.

They come with a branch, so matching is left to fnmatch a segment at a time: unlike a regex for the
whole glob, it can't be made to backtrack for hours.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from fnmatch import fnmatchcase
from unicodedata import normalize

from engram.git.layout import Repo

_WILDCARDS = re.compile(r"\*+|\?|\[.*\]|\\")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 64


class Files:
    """Paths from the root, arranged so that a glob is tried only on those that it could match."""

    def __init__(self, paths: Iterable[str], *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._spellings: dict[str, list[str]] = {}
        for path in paths:
            self._spellings.setdefault(self._plain(path), []).append(path)
        self._paths = sorted(self._spellings)
        self._folders = tuple(path for path in self._paths if path.endswith("/") or not path)
        self._matches: dict[str, set[str]] = {}

    @classmethod
    def of(cls, repo: Repo, paths: Iterable[str]) -> Files:
        return cls(paths, ignore_case=repo.is_on("ignorecase"))

    def __bool__(self) -> bool:
        return bool(self._paths)

    def are_governed_by(self, globs: list[str]) -> bool:
        """Whether the globs cover one of the paths, or name something in a folder among them."""
        starts = (self._plain(glob).removeprefix("./").lstrip("/") for glob in globs)
        return any(start.startswith(self._folders) for start in starts) or bool(
            self.covered_by(globs)
        )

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
            found = set().union(*map(self._match, _alternatives(self._plain(glob))))
            self._matches[glob] = {path for plain in found for path in self._spellings[plain]}
        return self._matches[glob]

    def inside(self, folder: str) -> list[str]:
        start = self._plain(folder.rstrip("/") + "/").lstrip("/")
        return [path for plain in self._starting(start) for path in self._spellings[plain]]

    def _starting(self, prefix: str) -> list[str]:
        start = bisect_left(self._paths, prefix)
        return self._paths[start : bisect_left(self._paths, prefix + "\U0010ffff", start)]

    def _plain(self, text: str) -> str:
        return normalize("NFC", text.lower() if self._ignore_case else text)

    def _match(self, glob: str) -> Iterable[str]:
        glob = glob[1:] if glob.startswith("./") else glob
        segments = glob.strip("/").split("/")
        literals = _WILDCARDS.split(glob.lstrip("/"))
        if "/" in glob.rstrip("/"):
            candidates = self._starting(literals[0])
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
