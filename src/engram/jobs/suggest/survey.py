"""What every search for suggestions needs to know of a repository: its files and its messages."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.git.runner import GitError

_MOST_COMMITS = 50_000
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|testdata|test_data|fixtures?|__snapshots__|dist)/"
    r"|(?:\.lock|-lock\.\w+|\.sum|\.min\.js|\.snap|\.svg|\.png|\.jpe?g|\.pb\.go)$"
)
"""Matches the path of a file that the team does not write by hand."""
_NAMED_PATH = re.compile(r"[\w.@-]{0,80}+(?:/[\w.@\[\]*-]{1,80}+){1,12}/?|[\w-]{2,80}+\.\w{1,5}\b")
_FEWEST_FOR_A_FOLDER, _SHARE_FOR_A_FOLDER = 3, 0.4
"""A folder's glob stands for its files if there are this many, and they are this share of it."""
_LARGEST_NAMED_FOLDER = 60
_MOST_NAMESAKES = 30
"""If more files have one name, a text must give the whole path to mean one of them."""


class Survey:
    """A repository's hand-written files, without its decisions, and its commit messages."""

    def __init__(self, git: Git, paths: list[str]) -> None:
        self.git = git
        self.files = {path for path in paths if path.isprintable() and not _FOREIGN.search(path)}
        self.notice: str | None = None
        """A message on what could not be read."""
        self._sizes = Counter(folder for path in self.files for folder in _folders_above(path))
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in (*self.files, *self._sizes):
            self._by_name[posixpath.basename(path)].append(path)

    @cached_property
    def messages(self) -> dict[str, str]:
        """Return the message of each of the latest commits but merges, by id, the newest first."""
        if self.git.is_shallow():
            self.notice = (
                "this clone is shallow; to search its history, run `git fetch --unshallow`"
            )
        return self.git.messages(_MOST_COMMITS)

    def commits(self, ids: list[str]) -> list[Commit]:
        """Return some commits with the files that they changed, or none if git lacks those."""
        with suppress(GitError):
            return self.git.read_commits(ids, only_exact_renames=True) if ids else []
        self.notice = "this clone lacks the files of old commits, so those were passed over"
        return []

    def paths_named_in(self, text: str) -> list[str]:
        """Return the files, and the small folders, that a text names without ambiguity."""
        found: dict[str, None] = {}
        words = (word for word in text.split() if "/" in word or "." in word[:-1])
        for named in _NAMED_PATH.findall(" ".join(dict.fromkeys(words))):
            ending = named.rpartition("./")[2].partition("*")[0].strip("/").rstrip(".")
            namesakes = self._by_name.get(posixpath.basename(ending), [])
            if "/" in ending and (ending in self.files or ending in self._sizes):
                matching = [ending]
            elif len(namesakes) <= _MOST_NAMESAKES:
                matching = [path for path in namesakes if f"/{path}".endswith(f"/{ending}")]
            else:
                continue
            if len(matching) == 1 and self._sizes[matching[0]] <= _LARGEST_NAMED_FOLDER:
                found[matching[0]] = None
        return list(found)

    def globs_for(self, weights: dict[str, float], most: int) -> list[str]:
        """Return up to `most` narrow globs that cover the heaviest of some files and folders."""
        files = [path for path in weights if path in self.files]
        chosen = Counter(folder for path in files for folder in _folders_above(path))
        folders = {path for path in weights if path in self._sizes}
        folders.update(
            folder
            for folder, number in chosen.items()
            if number >= max(_FEWEST_FOR_A_FOLDER, _SHARE_FOR_A_FOLDER * self._sizes[folder])
        )
        totals = Counter[str]()
        for path, weight in weights.items():
            if path in self.files or path in folders:
                outermost = next((each for each in _folders_above(path) if each in folders), path)
                totals[outermost] += weight  # type: ignore[assignment]
        best = sorted(totals, key=lambda path: (-totals[path], path))[:most]
        return [_glob_of(path, is_folder=path in folders) for path in best]


def shallowest_first(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _folders_above(path: str) -> Iterable[str]:
    """Return the folders that hold a path, the outermost first."""
    return (path[:at] for at, character in enumerate(path) if character == "/")


def _glob_of(path: str, *, is_folder: bool) -> str:
    """Return the glob that matches just one file, or all that is in one folder."""
    # A comma would split the glob on the command line, and the others are globs' own syntax.
    glob = re.sub(r"[*,{}\\]|^!", "?", path)
    if is_folder:
        return f"{glob}/**"
    return glob if "/" in glob else f"/{glob}"
