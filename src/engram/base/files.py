"""Writing files so that a crash or a full disk leaves the old content or the new."""

import os
import stat
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.system import inherit_owner, is_link, move_over, relative, slashed


def replace_file(path: str | os.PathLike[str], content: bytes, mode: int | None = None) -> None:
    """Write `path` through a temporary file. An existing file keeps its mode."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    if mode is None and os.path.exists(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    draft = os.path.join(folder, f".{name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(content)
        if mode is not None:
            os.chmod(draft, mode)
        inherit_owner(draft)
        move_over(draft, path)
    finally:
        remove_file(draft)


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
