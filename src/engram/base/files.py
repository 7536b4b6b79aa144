"""Writing files so that a crash or a full disk leaves the old content or the new."""

import os
import stat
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
