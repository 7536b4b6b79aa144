"""Installs engram's call in each git hook, and uninstalls it without leaving a trace."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from itertools import product

from engram.base.errors import EngramError
from engram.base.files import remove_drafts, remove_file
from engram.base.system import is_link, relative
from engram.git.layout import Repo, list_folder
from engram.githooks import blocks, lefthook, wrappers
from engram.githooks.in_config import FIRST_GIT, ConfigHooks
from engram.githooks.places import Places, read_script, write_script
from engram.githooks.scripts_folder import ScriptsFolder
from engram.githooks.status import hook_states

# A hook manager renames a hook that is in its way, so engram's block may be under these suffixes.
_SUFFIXES = ("", ".legacy", ".old")


def install(repo: Repo) -> list[str]:
    """Install every git hook that can be installed, and return the steps left for the user to take.

    For each hook, the command that runs engram goes in one of three places: a hook script, git's
    config, or lefthook's config.
    """
    places = Places(repo)
    config, is_recent = ConfigHooks(places.git), places.git.runner.version() >= FIRST_GIT
    by_hand, in_folder, for_lefthook = {}, [], []
    for hook in blocks.HOOKS:
        try:
            if is_recent and not places.is_simple(hook):
                config.add(hook)
                _remove_from_folders(places, [hook], also_tracked=False)
            elif places.off_limits:
                raise EngramError(places.off_limits)
            elif places.is_lefthook(hook):
                if not lefthook.can_add(repo, hook):
                    raise EngramError("lefthook manages it")
                for_lefthook.append(hook)
            else:
                _install_in_script(places, hook)
                in_folder.append(hook)
        except EngramError as error:
            by_hand[hook] = _instructions(places, hook, str(error))
    config.remove(in_folder + for_lefthook)
    ScriptsFolder(repo).write(config.events())
    _set_in_lefthook(repo, for_lefthook)
    inactive = [state.name for state in hook_states(repo) if not state.active]
    steps = [by_hand[hook] for hook in inactive if hook in by_hand]
    if for_lefthook:
        steps.append("lefthook keeps its local config in each worktree; install again in new ones.")
    elif in_folder and places.is_in_worktree(places.folder):
        folder = relative(os.path.dirname(places.file_for("pre-commit")), repo.root)
        steps.append(f"Commit {folder}/. Its new lines do nothing for those without engram.")
    if config.events():
        steps.append(
            f"{', '.join(config.events())}: these go through git's config, which a git older than"
            " 2.54 (as some GUIs bundle) does not run."
        )
    return steps


def uninstall(repo: Repo, *, also_tracked: bool = True) -> None:
    """Remove engram from a clone's git hooks, and delete its scripts and their state files.

    Without `also_tracked`, engram's lines stay in a hooks folder that is in the worktree. They do
    nothing once the scripts are gone.
    """
    places = Places(repo)
    _remove_from_folders(places, list(blocks.HOOKS), also_tracked=also_tracked)
    ConfigHooks(places.git).remove(list(blocks.HOOKS))
    _set_in_lefthook(repo, [])
    shutil.rmtree(ScriptsFolder(repo).path, ignore_errors=True)
    remove_file(os.path.join(repo.state_dir, "clean-tips"))
    for worktree in repo.worktrees():
        for name in list_folder(worktree.git_dir):
            if name.startswith(("engram-warned", "engram-staged.db")):
                remove_file(os.path.join(worktree.git_dir, name))
    with suppress(OSError):
        os.rmdir(repo.state_dir)


def _remove_from_folders(places: Places, hooks: list[str], *, also_tracked: bool) -> None:
    """Remove the lines that engram added to the script of each git hook in `hooks`.

    Both git's default hooks folder and the one in `core.hooksPath` are cleaned. A folder inside the
    worktree, whose files may be tracked, is edited only if `also_tracked` is set.
    """
    folders = {places.default} if not is_link(places.default) else set()
    if not places.off_limits:
        folders.add(os.path.dirname(places.folder) if places.is_husky else places.folder)
    for folder in folders:
        # A branch could forge a wrapper in the worktree, where engram never makes one.
        is_private = not places.is_in_worktree(folder)
        if is_private or also_tracked:
            for hook, suffix in product(hooks, _SUFFIXES):
                _remove_block(os.path.join(folder, hook + suffix), may_be_wrapper=is_private)
        scripts = (read_script(os.path.join(folder, name)) for name in list_folder(folder))
        if is_private and not any(map(blocks.original_of, scripts)):
            wrappers.remove_originals_folder(folder)


def _install_in_script(places: Places, hook: str) -> None:
    """Make the script for the git hook `hook` run engram, creating or editing it as needed.

    A script that can't be edited is replaced by a wrapper that runs engram and then the original.
    If such a script is in the worktree, where engram makes no wrapper, raise an error instead.
    """
    path = places.file_for(hook)
    remove_drafts(os.path.dirname(path))
    call = blocks.call(hook, nearby=places.folder == places.default)
    text = read_script(path)
    is_run = os.access(path, os.X_OK | os.R_OK) or places.is_husky
    is_ours = blocks.MADE_BY_US in text or not os.path.lexists(path)
    text = text.replace("\r\n", "\n") if is_ours else text
    own_lines = [call, *blocks.lfs_call(hook)] if is_ours else [call]
    if not os.path.lexists(path):
        write_script(path, blocks.SHEBANG + blocks.block(own_lines, whole_file=True), 0o755)
    elif not is_link(path) and (original := blocks.original_of(text)):
        lines = wrappers.lines_for(path, call, original)
        write_script(path, blocks.with_block_in_place(text, lines), 0o755)
    elif os.path.isfile(path) and not is_link(path) and is_run and blocks.is_shell(text):
        write_script(path, blocks.with_block(text, own_lines))
    elif is_ours and not is_link(path):
        # Engram made this file, and it has since lost its executable bit.
        write_script(path, blocks.with_block(text, own_lines), 0o755)
    elif places.is_in_worktree(path):
        raise EngramError("it is no plain, executable shell script, and may be tracked")
    else:
        wrappers.wrap(path, call)


def _remove_block(path: str, *, may_be_wrapper: bool = False) -> None:
    """Remove the lines that engram added to the file at `path`; delete it if engram wrote it all.

    If `may_be_wrapper` is set and the file is a script that engram put in place of another hook,
    that original hook is put back.
    """
    text = "" if is_link(path) else read_script(path)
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


def _set_in_lefthook(repo: Repo, hooks: list[str]) -> None:
    """Make lefthook's local config in every worktree run engram for exactly `hooks`.

    The config file is also listed in git's `info/exclude`. With no hooks, the lines that engram
    added are removed from both files.
    """
    for worktree in repo.worktrees():
        path = os.path.join(worktree.root, lefthook.LOCAL_CONFIG)
        if addable := [hook for hook in hooks if lefthook.can_add(worktree, hook)]:
            lefthook.add(worktree, addable)
        else:
            _remove_block(path)
    exclude = os.path.join(repo.common_dir, "info", "exclude")
    if hooks:
        write_script(
            exclude, blocks.with_block(read_script(exclude), [f"/{lefthook.LOCAL_CONFIG}"])
        )
    else:
        _remove_block(exclude)


def _instructions(places: Places, hook: str, why: str) -> str:
    """Return the message that tells the user why `hook` was not installed, and how to add it."""
    if places.is_lefthook(hook):
        return f"{hook}: {why}. Add to lefthook.yml:\n" + "\n".join(lefthook.entry_for(hook))
    path, call = places.file_for(hook), blocks.call(hook, nearby=False)
    return f"{hook}: {why}. Make {path} executable, and have it begin with this sh:\n{call}"
