"""Editing `sources.txt`, keeping its comments, its other lines and its line ends."""

from __future__ import annotations

import os
from collections.abc import Iterable

from engram.base.errors import EngramError, ParseError
from engram.base.files import refuse_symlinks, replace_file
from engram.cache.listed import ListedRecords
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.memory.content import decode
from engram.memory.names import LIST_PATH
from engram.records.sources import Place, SourceList, parse_line

_HEADER = (
    "# The folders and files whose decision records engram reads, one on each line.",
    "# Options follow a bar:  PATH | log | root: PACKAGE | was: OLD_PATH",
)


class ListFile(Checkout):
    """A draft of the list. As a source, it gives the worktree as it would be with that draft."""

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._path = refuse_symlinks(repo.root, LIST_PATH)
        self.memory_signatures()
        content = self._read_list()
        try:
            if isinstance(content, ParseError):
                raise content
            text = "\n".join(_HEADER) if content is None else decode(content)
        except ParseError as error:
            raise EngramError(f"{LIST_PATH}: {error.reason}") from None
        self._lines = text.removesuffix("\n").split("\n") if text else []
        self._line_end = "\r\n" if b"\r\n" in (content or b"") else "\n"
        self.exists = content is not None
        self.written: dict[str, Place] = {}
        """The line that was added or changed for each path."""

    @property
    def sources(self) -> SourceList:
        return SourceList(self._content())

    def scan_records(self) -> ListedRecords:
        return ListedRecords(self._content(), self._open_tree)

    def put(self, places: Iterable[Place], replacing: str | None = None) -> None:
        """Write each place's line over the one for its path, or for `replacing`, or add it."""
        for place in places:
            if parse_line(str(place)) != place:
                raise EngramError(f"the list can't hold the name {place.path}; rename it")
            listed = self.sources.places
            if place in listed.values() and all(each.path != replacing for each in listed.values()):
                continue
            self.written[place.path] = place
            numbers = [n for n, each in listed.items() if each.path in (replacing, place.path)]
            if numbers:
                _, mark, comment = self._lines[numbers[-1] - 1].partition(" #")
                self._lines[numbers[-1] - 1] = f"{place}{mark}{comment}"
            else:
                self._lines.append(str(place))

    def save(self) -> None:
        """Write the list, if it is new or has changed."""
        if self.exists and not os.path.exists(self._path) and self.written:
            raise EngramError(f"{LIST_PATH} is not on disk; run `git sparse-checkout add .agents`")
        if self.written or not self.exists:
            replace_file(self._path, self._content())

    def _content(self) -> bytes:
        return "".join(line + self._line_end for line in self._lines).encode(errors="replace")
