"""The few settings that paths too hot to start git depend on. Includes are not followed."""

from __future__ import annotations

import os

from engram.base.system import to_text


def read_settings(*files: str) -> dict[str, str]:
    """By lowercased name. A later file overrides an earlier one."""
    settings = {}
    for file in files:
        try:
            with open(file, "rb") as config:
                lines = to_text(config.read()).splitlines()
        except OSError:
            continue
        is_in_section = False
        for line in map(str.strip, lines):
            if line.startswith("["):
                is_in_section = line.lower().startswith("[core]")
            elif is_in_section:
                name, equals, value = line.partition("=")
                value = value.strip().split('"')[1] if '"' in value else value.partition(" #")[0]
                settings[name.strip().lower()] = value.strip() if equals else "true"
    return settings


def global_configs() -> list[str]:
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [chosen]
    return [f"{config_folder()}/config", f"{_home()}/.gitconfig"]


def config_folder() -> str:
    return (os.environ.get("XDG_CONFIG_HOME") or f"{_home()}/.config") + "/git"


def _home() -> str:
    return os.environ.get("HOME") or os.path.expanduser("~")  # Git heeds HOME on Windows too.


def is_true(value: str) -> bool:
    return value.lower() in ("true", "yes", "on", "1")
