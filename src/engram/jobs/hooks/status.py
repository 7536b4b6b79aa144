"""Whether git will really reach engram from each hook."""

from __future__ import annotations

import os
import re
import shlex

from engram.base.record import Record
from engram.git.layout import Repo
from engram.jobs.hooks import blocks, lefthook
from engram.jobs.hooks.places import Places, read_script

_REINSTALL = "run `engram hook install`"
_FRAMEWORK_IDS = {
    **dict.fromkeys(blocks.CHECKS, "engram-check"),
    **dict.fromkeys(("post-checkout", "post-merge", "post-rewrite"), "engram-sync"),
}


class HookState(Record):
    name: str
    active: bool
    detail: str
    """Where the call stands, or why there is none and what to do."""


def hook_states(repo: Repo) -> list[HookState]:
    places = Places(repo)
    broken = _why_scripts_cannot_run(places)
    return [_state(places, hook, broken) for hook in blocks.HOOKS]


def _state(places: Places, hook: str, broken: str | None) -> HookState:
    route = _route(places, hook)
    if route and not broken:
        return HookState(name=hook, active=True, detail=route)
    if _runs_as_framework_hook(places, hook):
        return HookState(name=hook, active=True, detail=".pre-commit-config.yaml")
    reason = broken if route and broken else _why_unreached(places, hook)
    return HookState(name=hook, active=False, detail=reason)


def _route(places: Places, hook: str) -> str | None:
    """The file through which git reaches our script, if it does."""
    if not os.access(places.entry(hook), os.X_OK):
        return None
    if places.is_lefthook(hook) and lefthook.is_configured(places.repo, hook):
        return "lefthook's config"
    for path in (places.file_for(hook), places.entry(hook)):
        is_run = places.is_husky or os.access(path, os.X_OK)
        if is_run and blocks.calls_engram(read_script(path), hook):
            return os.path.relpath(path, places.repo.root)
    return None


def _why_unreached(places: Places, hook: str) -> str:
    if places.off_limits:
        return f"{places.off_limits}; `engram hook install` says what to add"
    if places.is_husky and not os.path.exists(places.entry(hook)):
        return "husky is not set up in this worktree; run `npx husky`"
    if not os.path.lexists(places.entry(hook)):
        return f"not installed; {_REINSTALL}"
    return f"the hook there does not run engram; {_REINSTALL}"


def _why_scripts_cannot_run(places: Places) -> str | None:
    recorded = read_script(os.path.join(places.scripts, "installed.sh"))
    values = dict(word.partition("=")[::2] for word in shlex.split(recorded))
    python, package = values.get("engram_python", ""), values.get("engram_path", "")
    scripts = [os.path.join(places.scripts, name) for name in (*blocks.HOOKS, "common.sh")]
    if not all(map(os.path.isfile, scripts)):
        return f"its scripts are not in this clone; {_REINSTALL}"
    if not os.access(python, os.X_OK) or not os.path.isfile(f"{package}/engram/hook_entry.py"):
        return f"the engram that installed it is gone; {_REINSTALL}"
    return None


def _runs_as_framework_hook(places: Places, hook: str) -> bool:
    if hook not in _FRAMEWORK_IDS or not places.is_framework(hook):
        return False
    config = read_script(os.path.join(places.repo.root, ".pre-commit-config.yaml"))
    return (
        re.search(rf"^[^#\n]*\bid: *[\"']?{_FRAMEWORK_IDS[hook]}\b", config, re.MULTILINE)
        is not None
    )
