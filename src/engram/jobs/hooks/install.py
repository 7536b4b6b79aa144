"""Putting engram's call into each hook, and taking it out without a trace."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from importlib.util import find_spec

from engram.base.errors import EngramError
from engram.git.layout import Repo
from engram.jobs.hooks import blocks, lefthook, wrappers
from engram.jobs.hooks.places import Places, read_script, write_script
from engram.jobs.hooks.status import hook_states

_SHIPPED_SCRIPTS = os.path.join(os.path.dirname(__file__), "scripts")
# Managers rename a hook that is in their way, with our block in it.
_SUFFIXES = ("", ".legacy", ".old")


def install(repo: Repo) -> list[str]:
    """Install all that can be. The result says what is left for the user to do."""
    places = Places(repo)
    _copy_scripts(places.scripts)
    by_hand, for_lefthook = {}, []
    for hook in blocks.HOOKS:
        try:
            if places.off_limits:
                raise EngramError(places.off_limits)
            if not places.is_lefthook(hook):
                _install_in_script(places, hook)
            elif lefthook.can_add(repo, hook):
                for_lefthook.append(hook)
            else:
                raise EngramError("lefthook manages it")
        except EngramError as error:
            by_hand[hook] = _instructions(places, hook, str(error))
    if for_lefthook:
        _add_to_lefthook(repo, for_lefthook)
    steps = [by_hand[s.name] for s in hook_states(repo) if not s.active and s.name in by_hand]
    if for_lefthook:
        steps.append("lefthook keeps its local config in each worktree; install again in new ones.")
    elif places.is_in_worktree(places.folder) and not places.off_limits:
        folder = os.path.relpath(os.path.dirname(places.file_for("pre-commit")), repo.root)
        steps.append(f"Commit {folder}/. Its new lines do nothing for those without engram.")
    return steps


def uninstall(repo: Repo) -> None:
    places = Places(repo)
    folders = {places.default} if not os.path.islink(places.default) else set()
    if not places.off_limits:
        folders.add(os.path.dirname(places.folder) if places.is_husky else places.folder)
    for folder in folders:
        # A branch could forge a wrapper in the worktree, where engram never makes one.
        may_have_wrappers = not places.is_in_worktree(folder)
        for name in (hook + suffix for hook in blocks.HOOKS for suffix in _SUFFIXES):
            _remove_block(os.path.join(folder, name), may_be_wrapper=may_have_wrappers)
        if may_have_wrappers:
            wrappers.remove_twin(folder)
    for worktree in repo.worktrees():
        _remove_block(os.path.join(worktree.root, lefthook.LOCAL_CONFIG))
    _remove_block(_exclude_file(repo))
    shutil.rmtree(places.scripts, ignore_errors=True)


def _copy_scripts(target: str) -> None:
    for name in (*blocks.HOOKS, "common.sh"):
        write_script(os.path.join(target, name), read_script(os.path.join(_SHIPPED_SCRIPTS, name)))
    found = {
        "engram_python": sys.executable,
        "engram_path": _import_root("engram"),
        "engram_yaml_path": _import_root("yaml"),
    }
    lines = (f"{name}={shlex.quote(value)}\n" for name, value in found.items())
    write_script(os.path.join(target, "installed.sh"), "".join(lines))


def _import_root(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is a dependency"
    return os.path.dirname(os.path.dirname(spec.origin))


def _install_in_script(places: Places, hook: str) -> None:
    path = places.file_for(hook)
    call = blocks.call(hook, nearby=places.folder == places.default)
    text = read_script(path)
    is_run = os.access(path, os.X_OK | os.R_OK) or places.is_husky
    if not os.path.lexists(path):
        write_script(path, blocks.SHEBANG + blocks.block([call], whole_file=True), 0o755)
    elif not os.path.islink(path) and (original := wrappers.original_of(text)):
        lines = wrappers.lines_for(path, call, original)
        write_script(path, blocks.with_block_in_place(text, lines), 0o755)
    elif os.path.isfile(path) and not os.path.islink(path) and is_run and blocks.is_shell(text):
        write_script(path, blocks.with_block(text, [call]))
    elif blocks.MADE_BY_US in text and not os.path.islink(path):
        write_script(path, blocks.with_block(text, [call]), 0o755)  # Ours, with its mode lost.
    elif places.is_in_worktree(path):
        raise EngramError("it is no plain, executable shell script, and may be tracked")
    else:
        wrappers.wrap(path, call)


def _remove_block(path: str, *, may_be_wrapper: bool = False) -> None:
    text = "" if os.path.islink(path) else read_script(path)
    if blocks.BEGIN not in text:
        return
    try:
        rest = blocks.without_block(text)
    except EngramError as error:
        raise EngramError(f"{path}: {error}") from None
    if may_be_wrapper and wrappers.unwrap(path, text):
        return
    if blocks.MADE_BY_US in text and rest in ("", blocks.SHEBANG):
        os.unlink(path)
    else:
        write_script(path, rest)


def _add_to_lefthook(repo: Repo, hooks: list[str]) -> None:
    for worktree in repo.worktrees():
        if addable := [hook for hook in hooks if lefthook.can_add(worktree, hook)]:
            lefthook.add(worktree, addable)
    exclude = _exclude_file(repo)
    write_script(exclude, blocks.with_block(read_script(exclude), [f"/{lefthook.LOCAL_CONFIG}"]))


def _exclude_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "exclude")


def _instructions(places: Places, hook: str, why: str) -> str:
    if places.is_lefthook(hook):
        return f"{hook}: {why}. Add to lefthook.yml:\n" + "\n".join(lefthook.entry_for(hook))
    path, call = places.file_for(hook), blocks.call(hook, nearby=False)
    return f"{hook}: {why}. Make {path} executable, and have it run this sh:\n  {call}"
