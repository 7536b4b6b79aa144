"""Manages a clone's copy of the hook scripts, and the file that says which engram they start.

Every command loads this module, so it imports as little as it can, and some of that late.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

import engram
from engram.base.errors import EngramError
from engram.base.files import remove_drafts
from engram.base.system import slashed, to_bytes, to_text
from engram.git.layout import Repo, list_folder
from engram.git.sharing import write_file

_INSTALLED_SH = "installed.sh"
# The pre-push hook that engram made before 0.4 called git-lfs even where it was not installed.
_LFS_CALL_BEFORE_0_4 = b'lfs/objects" ] || git lfs pre-push'
_LFS_CALL = b'lfs/objects" ] || ! git lfs version >/dev/null 2>&1 ||\n\tgit lfs pre-push'
_OWN_PATH = os.path.dirname(os.path.dirname(engram.__file__))


class ScriptsFolder:
    """The folder `engram/hooks` in a clone's git directory, which holds engram's hook scripts.

    The attributes come from `installed.sh` in that folder, and are empty if it is missing. They
    name the version, Python and package path of the engram that the scripts start, and the hooks
    that run through git's config.
    """

    def __init__(self, repo: Repo) -> None:
        self.path = os.path.join(repo.state_dir, "hooks")
        lines = to_text(_read(os.path.join(self.path, _INSTALLED_SH))).split("\n")
        pairs = (line.removeprefix("engram_").partition("=") for line in lines)
        # This undoes the quoting of `shlex.quote`, without the cost of importing shlex.
        recorded = {name: value.strip("'").replace("'\"'\"'", "'") for name, _, value in pairs}
        self.version, self.python = recorded.get("version", ""), recorded.get("python", "")
        self.package_path, self._yaml_path = recorded.get("path", ""), recorded.get("yaml_path", "")
        self.in_config = recorded.get("in_config", "").split()

    def starts_this_engram(self) -> bool:
        """Tell whether the hook scripts start the same installation of engram that is running now.

        If they do, that installation is known to work.
        """
        return _read(os.path.join(self.path, _INSTALLED_SH)) == self._installed_sh(self.in_config)

    def is_left_behind(self) -> bool:
        """Tell whether the engram that the hook scripts start is gone, or older than this one."""
        needed = (f"{self.package_path}/engram/hook_entry.py", f"{self._yaml_path}/yaml")
        is_there = os.access(self.python, os.X_OK) and all(map(os.path.exists, needed))
        return not is_there or _version_numbers(self.version) < _version_numbers(engram.__version__)

    def is_as_shipped(self) -> bool:
        """Tell whether the clone's copies of engram's hook scripts still match their originals.

        The originals are those shipped with the installation of engram that the scripts run.
        """
        shipped = _shipped(self.package_path)
        return bool(shipped) and all(
            _read(f"{self.path}/{name}") == shipped[name] for name in shipped
        )

    def write(self, in_config: list[str]) -> None:
        """Copy this engram's hook scripts into the clone, with an `installed.sh` that points to it.

        `in_config` lists the hooks that run through git's config. Each script is written after the
        files that it sources, in case a hook runs meanwhile.
        """
        scripts = _shipped(_OWN_PATH)
        files = {
            _INSTALLED_SH: self._installed_sh(in_config),
            "common.sh": scripts["common.sh"],
            **scripts,
        }
        remove_drafts(self.path)
        for name, content in files.items():
            write_file(os.path.join(self.path, name), content)

    def _installed_sh(self, in_config: list[str]) -> bytes:
        """Return the content of `installed.sh`: shell variables that locate the running engram."""
        from importlib.util import find_spec
        from shlex import quote

        yaml = find_spec("yaml")
        assert yaml, "it is a dependency"
        assert yaml.origin, "it is a dependency"
        values = {
            "version": engram.__version__,
            "python": slashed(sys.executable),
            "path": slashed(_OWN_PATH),
            "yaml_path": slashed(os.path.dirname(os.path.dirname(yaml.origin))),
            "in_config": " ".join(in_config),
        }
        return to_bytes("".join(f"engram_{key}={quote(text)}\n" for key, text in values.items()))


def repair_scripts(repo: Repo, *, only_after_upgrade: bool = False) -> None:
    """Rewrite a clone's hook scripts if they are damaged, or if they run an old or missing engram.

    Intact scripts that run another installation of engram, no older than this one, are left as they
    are. With `only_after_upgrade`, damage alone is no reason to rewrite them.
    """
    scripts = ScriptsFolder(repo)
    if not os.path.isdir(scripts.path):
        return
    is_upgrade = bool(scripts.python) and scripts.is_left_behind()
    if not is_upgrade and (only_after_upgrade or scripts.is_as_shipped()):
        return
    # A failure is silent here, because `engram hook status` reports what is wrong.
    with suppress(OSError, EngramError):
        repo.require_trust()
        scripts.write(scripts.in_config)
        pre_push = os.path.join(repo.common_dir, "hooks", "pre-push")
        if _LFS_CALL_BEFORE_0_4 in (text := _read(pre_push)):
            write_file(pre_push, text.replace(_LFS_CALL_BEFORE_0_4, _LFS_CALL))


def _shipped(package_path: str) -> dict[str, bytes]:
    """Return, by file name, the content of each hook script in the engram at `package_path`."""
    folder = os.path.join(package_path, "engram", "hook_scripts")
    if not os.path.isdir(folder):  # An editable install runs from src/, which is beside hooks/.
        folder = os.path.join(os.path.dirname(package_path), "hooks")
    # However the package came to this machine, sh needs LF.
    return {name: _read(f"{folder}/{name}").replace(b"\r\n", b"\n") for name in list_folder(folder)}


def _version_numbers(version: str) -> list[int]:
    """Return the numeric parts of a version such as "0.4.1", for comparing versions."""
    return [int(part) for part in version.split(".") if part.isdecimal()]


def _read(path: str) -> bytes:
    """Return a file's bytes, or empty bytes if it can't be read."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read()
    return b""
