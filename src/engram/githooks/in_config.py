"""Manages engram's hooks in git's config, which git 2.54+ runs whoever owns the hooks folder."""

from __future__ import annotations

import os

from engram.git.plumbing import Git
from engram.git.sharing import write_file
from engram.githooks import blocks

FIRST_GIT = (2, 54)
"""The first version of git that runs hooks defined in its config."""
_ADDED_NEWLINE = "addednewline"


class ConfigHooks:
    """Reads, adds and removes the `hook.engram-<hook>` sections of a clone's git config."""

    def __init__(self, git: Git) -> None:
        self._git, self._file = git, os.path.join(git.repo.common_dir, "config")
        self._settings = git.settings(r"^hook\.")

    def events(self) -> list[str]:
        """Return the names of the git hooks for which git's config has a command to run engram."""
        return [hook for hook in blocks.HOOKS if f"{_section(hook)}.command" in self._settings]

    def is_current(self, hook: str) -> bool:
        """Tell whether engram's command for `hook` in git's config is up to date."""
        return self._settings.get(f"{_section(hook)}.command") == blocks.for_config(hook)

    def commands_run_for(self, hook: str) -> list[str]:
        """Return the commands in git's config that git would run for `hook`, whoever added them.

        A git older than 2.54 runs none.
        """
        names = self._git.configured_hooks(hook) if self._settings else []
        return [self._settings.get(f"hook.{name}.command", "") for name in names]

    def add(self, hook: str) -> None:
        """Add engram's command for `hook` to the clone's git config, or bring it up to date."""
        lacked_final_newline = not self._read().endswith(b"\n")
        self._set(hook, "command", blocks.for_config(hook))
        self._set(hook, "event", hook)
        if lacked_final_newline:
            # Git has added a newline to the file's last line, and `remove` must know to undo that.
            self._set(hook, _ADDED_NEWLINE, "true")

    def remove(self, hooks: list[str]) -> None:
        """Remove engram's sections for `hooks` from git's config.

        If adding them made git append a newline to the file's last line, that is removed too.
        """
        present = [hook for hook in hooks if hook in self.events()]
        for hook in present:
            self._git.remove_section(_section(hook))
            del self._settings[f"{_section(hook)}.command"]
        if any(f"{_section(hook)}.{_ADDED_NEWLINE}" in self._settings for hook in present):
            write_file(self._file, self._read().removesuffix(b"\n"))

    def _set(self, hook: str, key: str, value: str) -> None:
        """Set a key in the `hook.engram-<hook>` section of git's config, if its value differs."""
        if self._settings.get(name := f"{_section(hook)}.{key}") != value:
            self._git.configure(name, value)
            self._settings[name] = value

    def _read(self) -> bytes:
        """Return the bytes of the clone's git config file."""
        with open(self._file, "rb") as file:
            return file.read()


def _section(hook: str) -> str:
    """Return the name of the section in git's config that holds engram's command for `hook`."""
    return f"hook.engram-{hook}"
