"""Helpers for files: replacing one atomically, refusing symlinks, and polling for a change."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.system import inherit_owner, is_link, move_over, relative, slashed

_DRAFT_ENDING = ".engram.tmp"
_DRAFT_NAME_CHARACTERS = 40
"""How much of a file's name its temporary file repeats, so that the name is never too long."""
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.001, 0.02


def replace_file(path: str | os.PathLike[str], content: bytes, mode: int | None = None) -> None:
    """Write `content` to `path` so that a crash or a full disk leaves the old content or the new.

    The content goes to a temporary file, which is then renamed. Missing folders are created. An
    existing file keeps its mode unless `mode` is given.
    """
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if mode is None and os.path.exists(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    draft = draft_path(path)
    try:
        with open(draft, "xb") as file:
            file.write(content)
        if mode is not None:
            os.chmod(draft, mode)
        inherit_owner(draft)
        move_over(draft, path)
    finally:
        remove_file(draft)


def draft_path(path: str | os.PathLike[str]) -> str:
    """Return an unused path beside `path`, for a temporary file that will be renamed to `path`."""
    folder, name = os.path.split(path)
    draft_name = f".{name[:_DRAFT_NAME_CHARACTERS]}.{os.urandom(4).hex()}{_DRAFT_ENDING}"
    return os.path.join(folder, draft_name)


def remove_drafts(folder: str) -> None:
    """Delete the temporary files that a killed engram left in a folder."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(_DRAFT_ENDING):
                remove_file(os.path.join(folder, name))


def remove_file(path: str | os.PathLike[str]) -> None:
    """Delete a file if it exists."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def refuse_symlinks(root: str, inside: str) -> str:
    """Join `root` and the relative path `inside`, raising if any part of `inside` is a symlink.

    A link that was checked out with a branch could lead anywhere.
    """
    path = root
    for part in slashed(inside).split("/"):
        path = os.path.join(path, part)
        if is_link(path):
            shown = relative(path, root)
            raise EngramError(
                f"{shown} is a symlink, which engram does not follow; put the real thing there"
            )
    return path


def wait_for(
    condition: Callable[[], object], seconds: float, progress: Callable[[], object] = lambda: None
) -> bool:
    """Poll `condition` until it is true, and tell whether that happened in time.

    The wait ends after `seconds`, but the clock restarts whenever `progress` returns a new value.
    """
    deadline, last, pause = time.monotonic() + seconds, None, _FIRST_PAUSE_SECONDS
    while not condition():
        if (current := progress()) != last:
            deadline, last = time.monotonic() + seconds, current
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
    return True
