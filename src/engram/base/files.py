"""Writing files so that a crash or a full disk leaves the old content or the new."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.system import inherit_owner, is_link, move_over, relative, slashed

_DRAFT_ENDING = ".engram.tmp"


def replace_file(path: str | os.PathLike[str], content: bytes, mode: int | None = None) -> None:
    """Write `path` through a temporary file. An existing file keeps its mode."""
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
    """Return an unused name beside `path`, for a file that will be renamed to it."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:40]}.{os.urandom(4).hex()}{_DRAFT_ENDING}")


def remove_drafts(folder: str) -> None:
    """Delete the temporary files that a killed engram left in a folder."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(_DRAFT_ENDING):
                remove_file(os.path.join(folder, name))


def remove_file(path: str | os.PathLike[str]) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def refuse_symlinks(root: str, inside: str) -> str:
    """Join the two, unless a link that came with the branch would lead somewhere else."""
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
    """Poll `condition` until it holds, or until `progress` has stood still for `seconds`."""
    deadline, last, pause = time.monotonic() + seconds, None, 0.001
    while not condition():
        if (current := progress()) != last:
            deadline, last = time.monotonic() + seconds, current
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return True
