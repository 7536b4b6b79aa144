"""Hooks named in git's config, which 2.54 and later run whoever owns the hooks folder."""

from __future__ import annotations

import os

from engram.git.plumbing import Git
from engram.git.sharing import write_file
from engram.githooks import blocks

FIRST_GIT = (2, 54)
_ADDED_NEWLINE = "addednewline"


class ConfigHooks:
    def __init__(self, git: Git) -> None:
        self._git, self._file = git, os.path.join(git.repo.common_dir, "config")
        self._settings = git.settings(r"^hook\.")

    def events(self) -> list[str]:
        return [hook for hook in blocks.HOOKS if f"{_section(hook)}.command" in self._settings]

    def is_current(self, hook: str) -> bool:
        return self._settings.get(f"{_section(hook)}.command") == blocks.for_config(hook)

    def commands_run_for(self, hook: str) -> list[str]:
        """Anyone's, and none under a git that is too old."""
        names = self._git.configured_hooks(hook) if self._settings else []
        return [self._settings.get(f"hook.{name}.command", "") for name in names]

    def add(self, hook: str) -> None:
        ends_open = not self._read().endswith(b"\n")
        self._set(hook, "command", blocks.for_config(hook))
        self._set(hook, "event", hook)
        if ends_open:  # Git has closed the last line, and `remove` must know to undo that.
            self._set(hook, _ADDED_NEWLINE, "true")

    def remove(self, hooks: list[str]) -> None:
        present = [hook for hook in hooks if hook in self.events()]
        for hook in present:
            self._git.remove_section(_section(hook))
            del self._settings[f"{_section(hook)}.command"]
        if any(f"{_section(hook)}.{_ADDED_NEWLINE}" in self._settings for hook in present):
            write_file(self._file, self._read().removesuffix(b"\n"))

    def _set(self, hook: str, key: str, value: str) -> None:
        if self._settings.get(name := f"{_section(hook)}.{key}") != value:
            self._git.configure(name, value)
            self._settings[name] = value

    def _read(self) -> bytes:
        with open(self._file, "rb") as file:
            return file.read()


def _section(hook: str) -> str:
    return f"hook.engram-{hook}"
