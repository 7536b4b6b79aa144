"""Which file is this version's, where another version of engram uses the same worktree.

A version takes a cache over once, and leaves an empty file of its own as the record of that. If
the cache is then taken back, as by an old watcher, that file is used until the other goes quiet.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from engram import __version__
from engram.cache.guard import is_another_versions
from engram.git.layout import list_folder
from engram.git.sharing import make_file

_QUIET_SECONDS = 24 * 60 * 60


def file_to_use(usual: str) -> str:
    if is_another_versions(usual) and os.path.exists(own := _own_file(usual)) and _is_in_use(usual):
        return own
    return usual


def note_takeover(usual: str) -> None:
    folder, prefix = os.path.split(f"{usual}-v")
    for name in list_folder(folder):
        if name.startswith(prefix) and not _is_in_use(path := os.path.join(folder, name)):
            with suppress(OSError):
                os.unlink(path)
    make_file(_own_file(usual))


def _own_file(usual: str) -> str:
    return f"{usual}-v{__version__}"


def _is_in_use(path: str) -> bool:
    with suppress(OSError):
        return time.time() - os.stat(path).st_mtime < _QUIET_SECONDS
    return False
