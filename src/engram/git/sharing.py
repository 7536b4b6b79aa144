"""Making files in the git directory so that all who may use the repository can go on using it."""

from __future__ import annotations

import os
import stat

from engram.base.files import replace_file
from engram.base.system import inherit_owner
from engram.git.config import is_true, read_settings
from engram.git.layout import common_dir_around

_SHARED_BITS = {"group": 0o660, "all": 0o664, "world": 0o664, "everybody": 0o664, "2": 0o664}


def make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        make_folder(os.path.dirname(folder))
        os.makedirs(folder, exist_ok=True)
        share(folder)


def make_file(path: str) -> None:
    """An empty one, unless it is there."""
    if not os.path.lexists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
        share(path)


def write_file(path: str, content: bytes, mode: int | None = None) -> None:
    make_folder(os.path.dirname(path))
    replace_file(path, content, mode)
    share(path)


def share(path: str) -> None:
    """Give a new file or folder to the repository's owner, under `core.sharedRepository`."""
    if not (common_dir := common_dir_around(path)):
        return
    inherit_owner(path)
    setting = read_settings(os.path.join(common_dir, "config")).get("sharedrepository", "").lower()
    is_octal = len(setting) > 2 and not setting.strip("01234567")
    bits = int(setting, 8) & 0o666 if is_octal else _SHARED_BITS.get(setting, 0)
    if not (bits := 0o660 if is_true(setting) else bits):
        return
    mode = os.lstat(path).st_mode
    bits |= (bits & 0o444) >> 2 if mode & stat.S_IXUSR else 0
    bits |= stat.S_ISGID if stat.S_ISDIR(mode) else 0
    os.chmod(path, bits if is_octal else stat.S_IMODE(mode) | bits)
