"""Reads git's `core` settings from its config files, for code that has no time to start git.

`include` directives are not followed.
"""

from __future__ import annotations

import os

from engram.base.system import to_text


def read_settings(*files: str) -> dict[str, str]:
    """Return the `[core]` settings in the given git config files, by lowercased name.

    A later file overrides an earlier one, and a file that can't be read is skipped.
    """
    settings = {}
    for file in files:
        try:
            with open(file, "rb") as config:
                lines = to_text(config.read()).splitlines()
        except OSError:
            continue
        is_in_core = False
        for line in map(str.strip, lines):
            if line.startswith("["):
                is_in_core = line.lower().startswith("[core]")
            elif is_in_core:
                name, equals, value = line.partition("=")
                if value.lstrip().startswith('"'):
                    value = value.split('"')[1]
                else:
                    value = value.partition("#")[0].partition(";")[0]
                settings[name.strip().lower()] = value.strip() if equals else "true"
    return settings


def global_configs() -> list[str]:
    """Return the paths of the user's global git config files, in the order that git reads them."""
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [chosen]
    return [f"{config_folder()}/config", f"{_home()}/.gitconfig"]


def config_folder() -> str:
    """Return the user's XDG folder for git, which is usually `~/.config/git`."""
    return (os.environ.get("XDG_CONFIG_HOME") or f"{_home()}/.config") + "/git"


def _home() -> str:
    return os.environ.get("HOME") or os.path.expanduser("~")  # Git heeds HOME on Windows too.


def is_true(value: str) -> bool:
    """Tell whether a config value is one of git's spellings of "true"."""
    return value.lower() in ("true", "yes", "on", "1")
