"""Writing files so that a crash or a full disk leaves the old content or the new."""

import os
import stat
from contextlib import suppress

from engram.base.errors import EngramError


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
        os.replace(draft, path)
    finally:
        remove_file(draft)


def inherit_owner(path: str) -> None:
    """What root makes in another's folder would lock that person out."""
    if os.geteuid() == 0 and (folder := os.stat(os.path.dirname(path))).st_uid:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def remove_file(path: str | os.PathLike[str]) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def refuse_symlinks(root: str, relative: str) -> str:
    """Join the two, unless a link that came with the branch would lead somewhere else."""
    path = root
    for part in relative.split("/"):
        path = os.path.join(path, part)
        if os.path.islink(path):
            shown = os.path.relpath(path, root)
            raise EngramError(
                f"{shown} is a symlink, which engram does not follow; put the real thing there"
            )
    return path
