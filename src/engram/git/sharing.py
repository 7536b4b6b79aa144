"""Creates files in the git directory with the owner and mode that a shared repository needs."""

from __future__ import annotations

import os
import stat

from engram.base.files import replace_file
from engram.base.system import inherit_owner
from engram.git.config import is_true, read_settings
from engram.git.layout import common_dir_around

# These are the permission bits that the named values of `core.sharedRepository` stand for.
_SHARED_BITS = {"group": 0o660, "all": 0o664, "world": 0o664, "everybody": 0o664, "2": 0o664}


def make_folder(folder: str) -> None:
    """Create a folder and any missing parents, each usable by all who share the repository."""
    if not os.path.isdir(folder):
        make_folder(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        share(folder)


def make_file(path: str) -> None:
    """Create an empty file, usable by all who share the repository, unless the path exists."""
    if not os.path.lexists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
        share(path)


def write_file(path: str, content: bytes, mode: int | None = None) -> None:
    """Write a file atomically, and make it usable by all who share the repository."""
    make_folder(os.path.dirname(path))
    replace_file(path, content, mode)
    share(path)


def share(path: str) -> None:
    """Set the owner and mode of a new file or folder so that the repository's users can use it.

    What root creates is given to the owner of its folder, and the mode follows git's
    `core.sharedRepository`. A path outside a git directory is left as it is.
    """
    if not (common_dir := common_dir_around(path)):
        return
    inherit_owner(path)
    setting = read_settings(os.path.join(common_dir, "config")).get("sharedrepository", "").lower()
    is_octal = len(setting) > 2 and not setting.strip("01234567")
    if is_octal:
        bits = int(setting, 8) & 0o666
    else:
        bits = _SHARED_BITS.get("group" if is_true(setting) else setting, 0)
    if not bits:
        return
    mode = os.lstat(path).st_mode
    if mode & stat.S_IXUSR:
        bits |= (bits & 0o444) >> 2  # Whoever may read it may also execute it.
    if stat.S_ISDIR(mode):
        bits |= stat.S_ISGID
    # As in git, an octal setting replaces the mode, and a named one adds to it.
    os.chmod(path, bits if is_octal else stat.S_IMODE(mode) | bits)
