"""The work that recall is asked about, and reading it from a patch."""

from __future__ import annotations

import re
from collections import Counter

from engram.base.record import Row

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_GIT_HEADER = re.compile(r"diff --git \w/(.{1,1000}) \w/\1")
_FILE_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
"""How the patches that Codex and other agents apply name a file."""


class Work(Row):
    """Some files, a task and a change, any of which may be empty."""

    paths: list[str]
    task: str
    added: str
    """The lines that the change adds."""


class Patch(Row):
    """The files that a patch touches, as it names them, and the lines that it adds and removes."""

    paths: list[str]
    added: str
    removed: str


def read_patch(text: str) -> Patch:
    """Parse a unified diff, or a patch in the form that agents apply. Other lines are ignored."""
    paths: dict[str, None] = {}
    added, removed = [], []
    lines = _COLOUR.sub("", text).replace("\r\n", "\n").split("\n")
    for previous, line, following in zip(["", *lines[:-1]], lines, [*lines[1:], ""], strict=True):
        # An added line may itself begin with "++ ", so only a pair of lines is a file's header.
        opens_header = line.startswith("--- ") and following.startswith("+++ ")
        closes_header = line.startswith("+++ ") and previous.startswith("--- ")
        if opens_header or closes_header:
            paths[_path_in_header(line)] = None
        elif same_name := _GIT_HEADER.fullmatch(line):  # A binary file has no other header.
            paths[same_name[1]] = None
        elif line.startswith(_FILE_HEADERS):
            paths[line.partition(": ")[2].strip()] = None
        elif line.startswith(("rename from ", "rename to ")):
            paths[_unquoted(line.split(" ", 2)[2])] = None
        elif line.startswith("+"):
            added.append(line[1:])
        elif line.startswith("-"):
            removed.append(line[1:])
    return Patch(
        [path for path in paths if path], new_lines(removed, added), new_lines(added, removed)
    )


def new_lines(before: list[str], after: list[str]) -> str:
    """Return the lines of `after` that are new, and not only moved or indented, as one text."""
    unused = Counter(line.strip() for line in before)
    kept = []
    for line in after:
        if unused[line.strip()] > 0:
            unused[line.strip()] -= 1
        else:
            kept.append(line)
    return "\n".join(kept)


def _path_in_header(line: str) -> str:
    """Return the path in a `---` or `+++` line, or "" if the file does not exist on that side."""
    path = _unquoted(line[4:].partition("\t")[0])
    if path == "/dev/null":
        return ""
    # Git puts a letter before each side, such as `a/` and `b/`, or `i/` and `w/`.
    return path[2:] if path[:2] in ("a/", "b/", "c/", "i/", "o/", "w/") else path


def _unquoted(path: str) -> str:
    """Undo the C-style quoting that git applies to a path with unusual characters."""
    if not (len(path) > 1 and path[0] == path[-1] == '"'):
        return path
    escaped = path[1:-1].encode(errors="replace")
    return (
        escaped.decode("unicode_escape", "replace")
        .encode("latin-1", "replace")
        .decode(errors="replace")
    )
