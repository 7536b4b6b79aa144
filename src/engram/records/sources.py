"""The syntax of `sources.txt`, the committed list of the folders and files that hold records.

Each line is a path from the repository's root, followed by any options, each after a `|`:

    docs/adr | was: doc/adr
    web/NOTES.md | log | root: web

Every read parses the list, so this module imports nothing that is slow.
"""

from __future__ import annotations

from engram.base.errors import ParseError
from engram.base.record import Row
from engram.git.layout import MEMORIES
from engram.memory.content import decode
from engram.records.files import DOCUMENTS, sidecar_names

ROOT = "."
"""How the list writes the path of the repository's root."""
_MOST_LINES = 1000
_MOST_PATHS_FOR_HOOKS = 32
_LONGEST_PATH = 1000
_OPTIONS = "`log`, `root: FOLDER` and `was: PATH`"


class Place(Row):
    """A folder or a file that the list names, with the options on its line."""

    path: str
    is_log: bool
    """Whether the file holds many decisions, each of which is a record."""
    root: str | None
    """The folder at which the globs in these records start, if the line names one."""
    was: str | None
    """The path that this place had before it moved. Its records' ids are made from that."""

    def __str__(self) -> str:
        parts = [f"./{self.path}" if self.path.startswith("#") else self.path]
        if self.is_log:
            parts.append("log")
        if self.root:
            parts.append(f"root: {self.root}")
        if self.was:
            parts.append(f"was: {self.was}")
        return " | ".join(parts)

    def holds(self, path: str) -> bool:
        """Tell whether `path` is this place itself, or lies somewhere under it."""
        return self.path == ROOT or f"{path}/".startswith(f"{self.path}/")

    def original_path(self, path: str) -> str:
        """Return the path that a file in this place had before the place was moved."""
        if not self.was:
            return path
        if path == self.path:
            return self.was
        inside = path if self.path == ROOT else path[len(self.path) + 1 :]
        return inside if self.was == ROOT else f"{self.was}/{inside}"


class SourceList:
    """The places in one version of `sources.txt`, and the faults in its lines."""

    def __init__(self, content: bytes | ParseError | None) -> None:
        """Parse the list's `content`, which is None if there is no list.

        A line with a fault is left out, and the others still count.
        """
        self.places: dict[int, Place] = {}
        """The place on each line, by line number."""
        self.faults: dict[int, str] = {}
        """A message for each faulty line, by line number. The number 0 is the whole file."""
        self._moved_from: dict[str, str] = {}
        """The path of each place that has `was`, by its old path."""
        try:
            if isinstance(content, ParseError):
                raise content
            lines = decode(content or b"").split("\n")
        except ParseError as error:
            self.faults[error.line or 0] = error.reason
            return
        for number, line in enumerate(map(str.strip, lines), 1):
            if len(self.places) + len(self.faults) == _MOST_LINES and line:
                self.faults[number] = "the list is over the limit of 1,000 paths; name folders"
                break
            if line and not line.startswith("#"):
                self._add(number, line)

    def _add(self, number: int, line: str) -> None:
        try:
            place = parse_line(line)
            if place.was and self._moved_from.setdefault(place.was, place.path) != place.path:
                raise ParseError("another line has the same `was`; keep it on only one")
            self.places[number] = place
        except ParseError as error:
            self.faults[number] = error.reason

    def place_of(self, path: str) -> Place | None:
        """Return the place that holds a file, or None if no line covers it.

        Of several, the one with the longest path counts, and among equals the last.
        """
        holders = [place for place in reversed(self.places.values()) if place.holds(path)]
        return max(holders, key=lambda place: (place.path != ROOT, len(place.path)), default=None)

    def original_path(self, path: str) -> str:
        """Return the path from which the id of the listed file at `path` is made.

        If the file has taken the old path of one that moved, which keeps that id, a mark is added.
        """
        place = self.place_of(path)
        if place and place.was:
            return place.original_path(path)
        is_reused = any(f"{path}/".startswith(f"{old}/") for old in self._moved_from)
        return f"{path} again" if is_reused else path

    def paths_for_hooks(self) -> list[str]:
        """Return a few paths that cover all the places, since a shell script is slow with many."""
        paths = set(self.paths_to_scan())
        while len(paths) > _MOST_PATHS_FOR_HOOKS:
            deepest = max(path.count("/") for path in paths)
            paths = {p.rpartition("/")[0] or ROOT if p.count("/") == deepest else p for p in paths}
        return sorted(paths)

    def paths_to_scan(self) -> list[str]:
        """Return the listed paths that are in no other listed one, and their possible sidecars."""
        listed = {place.path for place in self.places.values()}
        if ROOT in listed:
            return [ROOT]
        paths = []
        for path in sorted(listed):
            names = path.split("/")
            if listed.isdisjoint("/".join(names[:depth]) for depth in range(1, len(names))):
                paths.append(path)
                if path.lower().endswith(DOCUMENTS):
                    paths += ("/".join([*names[:-1], name]) for name in sidecar_names(names[-1]))
        return paths


def parse_line(line: str) -> Place:
    """Return the place that one line of the list names, or raise ParseError."""
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        raise ParseError("this is a conflict marker; resolve the merge conflict")
    if line.startswith("!") or "*" in line.partition("#")[0]:
        raise ParseError("the list takes no patterns; name a folder, or each file")
    typed, *options = line.partition(" #")[0].split("|")
    path, is_log, root, was = _clean_path(typed), False, None, None
    if f"{path}/".startswith(f"{MEMORIES}/"):
        raise ParseError(f"{MEMORIES} is read already; remove this line")
    for option in options:
        key, _, value = option.partition(":")
        key = key.strip().lower()
        if key == "log":
            is_log = True
        elif key == "root":
            root = _clean_path(value)
        elif key == "was":
            was = _clean_path(value)
        elif key:
            raise ParseError(f"this line has an unknown option; the options are {_OPTIONS}")
    return Place(path, is_log, root, was)


def _clean_path(typed: str) -> str:
    """Return a path as git spells it, or raise ParseError if it could lead out of the worktree."""
    text = typed.strip().replace("\\", "/")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    names = [name for name in text.split("/") if name not in ("", ".")]
    if not text or len(text) > _LONGEST_PATH or not text.isprintable():
        raise ParseError("this line lacks a usable path; give one such as docs/adr")
    if ".." in names or ".git" in map(str.lower, names):
        raise ParseError("a path may not hold `..` or `.git`; give it from the repository's root")
    return "/".join(names) or ROOT
