"""Checks, for each git hook, whether git will reach a working engram.

A hook counts as active only if every step from git to engram can be shown to work, either because
its text is known or by running engram's own scripts. The user's hooks are never run.
"""

from __future__ import annotations

import os
import re
import subprocess

from engram.base.errors import REFUSE
from engram.base.record import Record
from engram.base.system import find_interpreter, program, relative, slashed
from engram.git.layout import Repo
from engram.githooks import blocks
from engram.githooks.in_config import FIRST_GIT, ConfigHooks
from engram.githooks.places import Places, read_config, read_script
from engram.githooks.scripts_folder import ScriptsFolder

_REINSTALL = "run `engram hook install`"
# For each git hook, this is the id of engram's hook in a pre-commit or prek config.
_FRAMEWORK_IDS = {
    **dict.fromkeys(blocks.CHECKS, "engram-check"),
    **dict.fromkeys(("post-checkout", "post-merge", "post-rewrite"), "engram-sync"),
}
_SHEBANG = re.compile(r"#! *(?:\S*/env +(?:-S +)?)?(\S+)(?: -[eux]+)? *\n")
# Blank lines, comments and `set` options can't end a script before it reaches engram's call.
_HARMLESS = re.compile(r"(?:[ \t]*(?:#.*|set -[eux]*(?:o pipefail)?)?\n)*")
_HUSKY_ENTRY = re.compile(r'#!/usr/bin/env sh\n\. "(?:\$\(dirname "\$0"\)|\$\{0%/\*\})/h"\s*')
_PROVE = 'engram_hooks=$1 engram_hook=prove; . "$1/common.sh"; run_engram prove'


class HookState(Record):
    """Whether one git hook is known to run engram, as `engram hook status` reports it."""

    name: str
    active: bool
    detail: str
    """Where engram's call is or, for an inactive hook, why it may not run and what to do."""


class _UnprovenError(Exception):
    """One route from git to engram can't be shown to work, for the reason in the message.

    An empty message means that the route is not in use at all.
    """


def hook_states(repo: Repo) -> list[HookState]:
    """Return the state of each git hook that engram uses: whether it will run engram.

    Each state also says where engram's command is or, for an inactive hook, why it may not run.
    """
    places = Places(repo)
    config, scripts_failure = ConfigHooks(places.git), _why_scripts_fail(repo)
    return [_state(places, config, hook, scripts_failure) for hook in blocks.HOOKS]


def _state(
    places: Places, config: ConfigHooks, hook: str, scripts_failure: str | None
) -> HookState:
    """Work out whether the git hook `hook` will run engram, and return that as a `HookState`.

    It may do so through git's config, the hooks folder, or pre-commit or prek. `scripts_failure` is
    the reason why engram's own scripts in the clone don't work, or None if they do.
    """
    doubts = []
    for route in (_through_config, _through_folder, _through_framework):
        try:
            where = route(places, config, hook)
        except _UnprovenError as doubt:
            doubts.append(str(doubt))
            continue
        # pre-commit and prek bring their own engram, so they don't need the clone's scripts.
        if not scripts_failure or route is _through_framework:
            return HookState(name=hook, active=True, detail=where)
        doubts.append(scripts_failure)
    reason = next(filter(None, doubts), None) or _why_unreached(places, hook)
    return HookState(name=hook, active=False, detail=reason)


def _require(condition: object, otherwise: str = "") -> None:
    """Raise `_UnprovenError` with the message `otherwise` unless `condition` is true."""
    if not condition:
        raise _UnprovenError(otherwise)


def _through_config(places: Places, config: ConfigHooks, hook: str) -> str:
    """Check that a command in git's config runs engram for `hook`, or raise `_UnprovenError`.

    Return the label "git's config", which tells the user where the hook is installed.
    """
    _require(hook in config.events())
    _require(config.is_current(hook), f"its command in git's config is outdated; {_REINSTALL}")
    if blocks.for_config(hook) not in config.commands_run_for(hook):
        too_old = (
            f"it is in git's config, which only git 2.54 and later run; {_REINSTALL} with this git"
        )
        _require(places.git.runner.version() >= FIRST_GIT, too_old)
        raise _UnprovenError(f"git's config turns it off; see `git hook list {hook}`")
    return "git's config"


def _through_folder(places: Places, config: ConfigHooks, hook: str) -> str:
    """Check that the script that git runs for `hook` leads to engram, or raise `_UnprovenError`.

    Engram's command may be in that script, in another that a hook manager runs from it, or in
    lefthook's config. Return the path of the script that holds it, or the label "lefthook's
    config", to show to the user.
    """
    _require(os.access(places.entry(hook), os.X_OK))
    if places.is_lefthook(hook):
        # That module imports YAML, which `engram status` seldom needs.
        from engram.githooks.lefthook import why_unproven

        if (doubt := why_unproven(places, hook)) is not None:
            raise _UnprovenError(doubt)
        _require_generated(places, hook, "\ncall_lefthook run")
        return "lefthook's config"
    path = places.file_for(hook)
    if places.is_husky:
        _require_husky(places, hook)
    elif "engram_hooks" in read_script(places.entry(hook)):
        path = places.entry(hook)
    elif places.is_framework(hook):
        _require(os.access(path, os.X_OK))
        _require_generated(places, hook, "\nHERE=")
    shown = relative(path, places.repo.root)
    _require_our_call_first(read_script(path), hook, shown, places)
    return shown


def _require_our_call_first(text: str, hook: str, shown: str, places: Places) -> None:
    """Raise `_UnprovenError` unless a hook script, given as `text`, is sure to run engram.

    The script must hold the exact lines that this version installs, and must run in a plain shell.
    Only comments and `set` options may come before those lines. `shown` is the script's path, for
    messages.
    """
    _require("engram_hooks" in text)
    may_be_nearby = os.path.realpath(places.folder) == os.path.realpath(places.default)
    calls = (blocks.call(hook, nearby=nearby) for nearby in {False, may_be_nearby})
    unindented = re.sub(r"(?m)^ +", "", text)
    start = max(f"\n{unindented}\n".find(f"\n{call}\n") for call in calls)
    _require(start >= 0, f"engram's lines in {shown} are outdated, edited or CRLF; {_REINSTALL}")
    if text.startswith("#!") and not places.is_husky:
        shebang = _SHEBANG.match(text)
        is_run = shebang and blocks.is_shell(shebang[0]) and find_interpreter(shebang[1])
        _require(is_run, f"can't be sure: the first line of {shown} starts no plain shell")
    _require(
        _HARMLESS.fullmatch(unindented[:start]),
        f"can't be sure: lines above engram's in {shown} may end it first; move them below",
    )


def _require_generated(places: Places, hook: str, work_begins: str) -> None:
    """Raise `_UnprovenError` if a hook manager's script was edited so that it may end early.

    `work_begins` is the text at which the script starts its real work. A carriage return, or an
    unindented `exit` or `exec`, before that point counts as such an edit.
    """
    top = read_script(places.entry(hook)).partition(work_begins)[0]
    is_edited = "\r" in top or re.search(r"(?m)^(?!#|\s).*\b(?:exit|exec)\b", top)
    _require(not is_edited, f"can't be sure: {places.entry(hook)} was edited, and may end early")


def _require_husky(places: Places, hook: str) -> None:
    """Raise `_UnprovenError` unless husky's own scripts are unedited and husky is turned on."""
    is_known = _HUSKY_ENTRY.fullmatch(read_script(places.entry(hook)))
    runs_ours = 'sh -e "$s"' in read_script(f"{places.folder}/h")
    _require(is_known and runs_ours, "can't be sure: husky's scripts are not as it writes them")
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    is_off = re.search(r"(?m)^[^#]*(?:HUSKY=\W?0|\bexit\b)", read_script(f"{folder}/husky/init.sh"))
    _require(os.environ.get("HUSKY") != "0" and not is_off, "HUSKY=0 turns husky's hooks off")


def _through_framework(places: Places, config: ConfigHooks, hook: str) -> str:
    """Check that pre-commit or prek runs engram for `hook`, and return its config file's name.

    That tool may be started by its script in the hooks folder, or from git's config. Raise
    `_UnprovenError` if it can't be shown to run engram.
    """
    _require(wanted := _FRAMEWORK_IDS.get(hook))
    if not any("hook-impl" in command for command in config.commands_run_for(hook)):
        _require(places.is_framework(hook) and os.access(places.entry(hook), os.X_OK))
        _require_generated(places, hook, "\nHERE=")
    skipped = f"{os.environ.get('SKIP', '')},{os.environ.get('PREK_SKIP', '')}"
    for name in ("prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml"):
        if not (settings := read_config(os.path.join(places.repo.root, name))):
            continue
        try:
            listed = [
                (entry, repo["repo"]) for repo in settings["repos"] for entry in repo["hooks"]
            ]
            is_run = any(
                _always_runs_engram(entry, url, hook, settings)
                for entry, url in listed
                if entry["id"] == wanted
            )
        except (KeyError, TypeError):
            is_run = False
        _require(is_run and wanted not in [name.strip() for name in skipped.split(",")])
        return name
    raise _UnprovenError


def _always_runs_engram(
    entry: dict[str, object], url: str, hook: str, settings: dict[str, object]
) -> bool:
    """Tell whether an entry in pre-commit's or prek's config runs engram each time `hook` fires.

    `url` is the `repo` that the entry is listed under, and `settings` is the whole config.
    """
    # A local entry inherits no defaults from engram's own definition of the hook.
    is_local = url == "local"
    default_stages = settings.get("default_stages") if is_local else None
    stages = entry.get("stages") or default_stages or [hook]
    always = str(entry.get("always_run", not is_local)).lower() == "true"
    command = str(entry.get("entry", "" if is_local else "git-engram hook run check"))
    accepted = r"\S*engram hook run \w+"
    if hook != "pre-push":
        accepted += r"|\S*engram check --staged.*"
    return always and hook in str(stages) and re.fullmatch(accepted, command) is not None


def _why_unreached(places: Places, hook: str) -> str:
    """Return a message that says why the git hook `hook` does not run engram, and how to fix it."""
    if places.off_limits:
        return f"{places.off_limits}; `engram hook install` says what to add"
    if places.is_husky and not os.path.exists(places.entry(hook)):
        return "husky is not set up in this worktree; run `npx husky`"
    if not os.path.lexists(places.entry(hook)):
        return f"not installed; {_REINSTALL}"
    return f"the hook there does not run engram; {_REINSTALL}"


def _why_scripts_fail(repo: Repo) -> str | None:
    """Return the reason why the clone's hook scripts can't start engram, or None if they can.

    If the scripts start a different installation of engram from the running one, they are run once,
    as a test, to see whether that installation rejects a known bad input.
    """
    scripts = ScriptsFolder(repo)
    if not scripts.python:
        return f"its scripts are not in this clone; {_REINSTALL}"
    if not scripts.is_as_shipped():
        return f"its scripts are outdated or damaged; {_REINSTALL}"
    if scripts.starts_this_engram():
        return None
    quiet = subprocess.DEVNULL
    trial = [program("sh"), "-c", _PROVE, "sh", slashed(scripts.path)]
    if subprocess.call(trial, cwd=repo.root, stdin=quiet, stdout=quiet, stderr=quiet) != REFUSE:
        return f"the engram that it starts is gone or does not work; {_REINSTALL}"
    return None
