"""Telling which files hold code, and getting the code out of a file's bytes."""

from __future__ import annotations

import json
from contextlib import suppress

from engram.base.record import Row
from engram.memory.content import unix_line_ends
from engram.records.files import DOCUMENTS

_PROSE_ENDINGS = (*DOCUMENTS, ".txt", ".org", ".tex", ".pod", ".rdoc", ".textile")
_PROSE_NAMES = ("README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG", "NEWS")
_CODE_IN_TXT = ("requirements", "constraints", "cmakelists", "conanfile")
"""A `.txt` file is code if its own name or its folder's has one of these in it."""
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_BYTES_SEARCHED_FOR_A_NUL = 8000  # Git goes by as many.


class SourceText(Row):
    """One version of a file's code, with LF line ends."""

    path: str
    text: str

    @property
    def fingerprint(self) -> tuple[str, int]:
        """Return a key for this version that is quick to compare, however long the text is."""
        return self.path, hash(self.text)


def is_prose(path: str) -> bool:
    """Tell by its name whether a file is written for people, so that terms in it don't count."""
    *folders, name = path.split("/")
    if name.lower().endswith(".txt"):
        last_names = "/".join([*folders[-1:], name]).lower()
        return not any(word in last_names for word in _CODE_IN_TXT)
    return name.lower().endswith(_PROSE_ENDINGS) or name in _PROSE_NAMES


def is_binary(content: bytes) -> bool:
    """Tell whether a file's bytes are no text, or only stand for a file that git-lfs keeps."""
    return b"\0" in content[:_BYTES_SEARCHED_FOR_A_NUL] or content.startswith(_LFS_POINTER)


def source_text(path: str, content: bytes) -> SourceText:
    """Return a file's code. That of a Jupyter notebook is its code cells, one after another."""
    text = content.decode("utf-8-sig", errors="replace")
    if path.endswith(".ipynb"):
        # What is not a whole notebook is the text of one cell, from an agent's edit.
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
            text = "\n".join("".join(cell["source"]) for cell in cells)
    return SourceText(path, unix_line_ends(text))
