"""Reading and decoding a memory file within its size limit, and helpers for Markdown text."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator

from engram.base.errors import ParseError
from engram.base.system import open_unfollowed

MAX_BYTES = 1024 * 1024
TOO_LARGE = "it is over the limit of 1 MiB a file; shorten it or split it"
NOT_REGULAR = "it is a symlink or otherwise not a regular file; put the real file in its place"
_SHORTEST_MARKER = 4


def read_regular_file(path: str | bytes | os.PathLike[str], status: os.stat_result) -> bytes:
    """Return a file's bytes, or raise ParseError if its stat, `status`, is not a regular file's.

    The file came with a branch, so it is not trusted: a symlink could lead anywhere, and a pipe
    would hang. A file over the size limit is read only far enough for `decode` to refuse it.
    """
    if not stat.S_ISREG(status.st_mode):
        raise ParseError(NOT_REGULAR)
    descriptor = open_unfollowed(os.fspath(path))
    try:
        content = os.read(descriptor, min(status.st_size, MAX_BYTES) + 1)
        has_grown = len(content) > status.st_size
        return content + os.read(descriptor, MAX_BYTES) if has_grown else content
    finally:
        os.close(descriptor)


def read_text(path: str) -> str:
    """Return the text of a regular UTF-8 file, under the same limits as a memory file."""
    return decode(read_regular_file(path, os.lstat(path)))


def decode(content: str | bytes) -> str:
    """Return a file's content as text with LF line ends and no byte order mark.

    Raise ParseError if the content is over the size limit or is not UTF-8.
    """
    if len(content) > MAX_BYTES:
        raise ParseError(TOO_LARGE)
    if isinstance(content, bytes):
        try:
            content = content.decode()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ParseError("it is not UTF-8; save it as UTF-8", line) from None
    return unix_line_ends(content.removeprefix("\ufeff"))


def unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def trim_blank_lines(text: str) -> str:
    """Return a text without its leading and trailing blank lines. Other lines keep their spaces."""
    text = text.strip("\n")
    if not (text[:1].isspace() or text[-1:].isspace()):
        return text
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) if filled else ""


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line of a Markdown text that is outside code fences, with its number from 1."""
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        bare = line.strip()
        if fence:
            if bare.startswith(fence) and not bare.strip(fence[0]):
                fence = ""
        elif bare.startswith("~~~") or (bare.startswith("```") and "`" not in bare.lstrip("`")):
            fence = bare[: len(bare) - len(bare.lstrip(bare[0]))]
        else:
            yield number, line


def find_conflict_marker(text: str) -> int | None:
    """Return the line number of the first merge conflict marker outside code fences, or None.

    `=======` alone does not count, because it also underlines headings.
    """
    if "<<<<" not in text and ">>>>>>>" not in text:
        return None
    words = [(number, line.partition(" ")[0].rstrip()) for number, line in prose_lines(text)]
    seen = {word for _, word in words}
    for number, word in words:
        # Markers of another length (`conflict-marker-size`) count only as a whole set.
        is_opener = len(word) >= _SHORTEST_MARKER and not word.strip("<")
        opens_whole_set = is_opener and {"=" * len(word), ">" * len(word)} <= seen
        if word in ("<<<<<<<", ">>>>>>>") or opens_whole_set:
            return number
    return None
