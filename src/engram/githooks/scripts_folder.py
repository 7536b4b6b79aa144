"""A clone's copy of the hook scripts, with the record of which engram they start.

Every command looks at it, so this imports next to nothing.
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

_RECORD = "installed.sh"
_LFS_CALL_BEFORE_0_4 = b'lfs/objects" ] || git lfs pre-push'
_LFS_CALL = b'lfs/objects" ] || ! git lfs version >/dev/null 2>&1 ||\n\tgit lfs pre-push'
_OWN_PATH = os.path.dirname(os.path.dirname(engram.__file__))


class ScriptsFolder:
    def __init__(self, repo: Repo) -> None:
        self.path = os.path.join(repo.state_dir, "hooks")
        lines = to_text(_read(os.path.join(self.path, _RECORD))).split("\n")
        pairs = (line.removeprefix("engram_").partition("=") for line in lines)
        recorded = {name: value.strip("'").replace("'\"'\"'", "'") for name, _, value in pairs}
        self.version, self.python = recorded.get("version", ""), recorded.get("python", "")
        self.package_path, self._yaml_path = recorded.get("path", ""), recorded.get("yaml_path", "")
        self.in_config = recorded.get("in_config", "").split()

    def starts_this_engram(self) -> bool:
        """Then it is known to work, since it is running."""
        return _read(os.path.join(self.path, _RECORD)) == self._record(self.in_config)

    def is_left_behind(self) -> bool:
        """Whether its engram is gone, or older than this one."""
        needed = (f"{self.package_path}/engram/hook_entry.py", f"{self._yaml_path}/yaml")
        is_there = os.access(self.python, os.X_OK) and all(map(os.path.exists, needed))
        return not is_there or _numbers(self.version) < _numbers(engram.__version__)

    def is_as_shipped(self) -> bool:
        """Whether the scripts are those of the engram that they start, to the byte."""
        shipped = _shipped(self.package_path)
        return bool(shipped) and all(
            _read(f"{self.path}/{name}") == shipped[name] for name in shipped
        )

    def write(self, in_config: list[str]) -> None:
        """Copy this engram's scripts into the clone, each after the files that it reads."""
        scripts = _shipped(_OWN_PATH)
        files = {_RECORD: self._record(in_config), "common.sh": scripts["common.sh"], **scripts}
        remove_drafts(self.path)
        for name, content in files.items():
            write_file(os.path.join(self.path, name), content)

    def _record(self, in_config: list[str]) -> bytes:
        from importlib.util import find_spec
        from shlex import quote

        yaml = find_spec("yaml")
        assert yaml and yaml.origin, "it is a dependency"
        values = {
            "version": engram.__version__,
            "python": slashed(sys.executable),
            "path": slashed(_OWN_PATH),
            "yaml_path": slashed(os.path.dirname(os.path.dirname(yaml.origin))),
            "in_config": " ".join(in_config),
        }
        return to_bytes("".join(f"engram_{key}={quote(text)}\n" for key, text in values.items()))


def mend_scripts(repo: Repo, *, only_after_upgrade: bool = False) -> None:
    """Bring installed hooks up to date. Those of another engram that works are left to it."""
    scripts = ScriptsFolder(repo)
    if not os.path.isdir(scripts.path):
        return
    is_upgrade = bool(scripts.python) and scripts.is_left_behind()
    if not is_upgrade and (only_after_upgrade or scripts.is_as_shipped()):
        return
    # Where it can't be done, `hook status` says what is amiss.
    with suppress(OSError, EngramError):
        repo.require_trust()
        scripts.write(scripts.in_config)
        pre_push = os.path.join(repo.common_dir, "hooks", "pre-push")
        if _LFS_CALL_BEFORE_0_4 in (text := _read(pre_push)):
            write_file(pre_push, text.replace(_LFS_CALL_BEFORE_0_4, _LFS_CALL))


def _shipped(package_path: str) -> dict[str, bytes]:
    """Return each hook script, by name, of the engram that is installed in `package_path`."""
    folder = os.path.join(package_path, "engram", "hook_scripts")
    if not os.path.isdir(folder):  # An editable install runs from src/, which is beside hooks/.
        folder = os.path.join(os.path.dirname(package_path), "hooks")
    # However the package came to this machine, sh needs LF.
    return {name: _read(f"{folder}/{name}").replace(b"\r\n", b"\n") for name in list_folder(folder)}


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def _read(path: str) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read()
    return b""
