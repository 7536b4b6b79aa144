"""From a file to its text, within the limits."""

from __future__ import annotations

import os
import stat

from engram.base.errors import ParseError
from engram.base.system import open_unfollowed
from engram.memory import markdown

MAX_BYTES = 1024 * 1024
TOO_LARGE = "it is over the limit of 1 MiB a file; shorten it or split it"
NOT_REGULAR = "it is a symlink or otherwise not a regular file; put the real file in its place"


def read_regular_file(path: str | bytes | os.PathLike[str], status: os.stat_result) -> bytes:
    """Read a file that came with a branch. A link could lead anywhere, and a pipe would hang.

    One over the limit is cut just past it, for `decode` to refuse.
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


def decode(content: str | bytes) -> str:
    if len(content) > MAX_BYTES:
        raise ParseError(TOO_LARGE)
    if isinstance(content, bytes):
        try:
            content = content.decode()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ParseError("it is not UTF-8; save it as UTF-8", line) from None
    return markdown.unix_line_ends(content.removeprefix("\ufeff"))
