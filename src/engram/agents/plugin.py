"""Writing opencode's plugin into a file that may also hold lines of the user's own."""

from __future__ import annotations

import re
from importlib.resources import files
from zlib import crc32

from engram.agents.config_files import UnsafeEditError
from engram.base.errors import EngramError

# Our block runs from its first comment to the brace that ends the plugin's function.
_BLOCK = re.compile(
    r"(?ms)^(?P<code>// Written by `engram setup.*?^\}\n)"
    r"(?:// End of engram's block (?P<sum>\w+)\n)?"
)
# Versions 0.3.0 and 0.3.1 wrote no checksum. These are the checksums of their plugins.
_SUMS_BEFORE_0_4 = ("2778a240", "258e356b", "b9e9300b", "1d03d540")


def with_plugin(file: str, text: str, start_only: bool) -> str:
    """Return the text of opencode's plugin file with engram's code added or brought up to date.

    Raise `UnsafeEditError` if the file has other content but none of engram's code.
    """
    code = files(__package__).joinpath("opencode.js").read_text("utf-8")
    if start_only:
        code = code.replace("START_ONLY = false", "START_ONLY = true")
    block = f"{code}// End of engram's block {_checksum(code)}\n"
    if not text:
        return block
    found = _BLOCK.search(text.replace("\r\n", "\n"))
    if not found:
        raise UnsafeEditError(f"{file} is not engram's")
    if found["sum"] == _checksum(code):  # The block is up to date, so any edits in it can stay.
        return text
    return _replaced(file, text, found, block)


def without_plugin(file: str, text: str) -> str:
    """Return the text of opencode's plugin file with engram's code taken out."""
    found = _BLOCK.search(text.replace("\r\n", "\n"))
    return _replaced(file, text, found, "") if found else text


def _replaced(file: str, text: str, found: re.Match[str], block: str) -> str:
    """Return the text of opencode's plugin file with engram's old code replaced by `block`.

    `found` is the regex match of the old code. Raise `EngramError` if the user has edited that
    code, since those edits would be lost.
    """
    if _checksum(found["code"]) not in (found["sum"], *_SUMS_BEFORE_0_4):
        raise EngramError(
            f"engram's own lines in {file} have been edited, so nothing was changed;"
            " delete the file, run this again, and make your edits anew"
        )
    edited = found.string[: found.start()] + block + found.string[found.end() :]
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _checksum(code: str) -> str:
    return f"{crc32(code.encode()):08x}"
