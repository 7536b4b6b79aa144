"""Taking engram out of a clone. No decision is ever touched."""

from __future__ import annotations

import os
import re
import shutil

from engram.agents.setup import remove_from_all
from engram.base.errors import EngramError
from engram.base.files import remove_file
from engram.base.record import Record
from engram.git.layout import Repo, list_folder
from engram.githooks import install as git_hooks
from engram.watch.lease import running_watcher, stop_watcher

_OWN_FILE = re.compile(r"engram(?:-\w+)?\.db(?:-.*)?|engram-(?:renumbering|rules|sources|warned)")


class Uninstalled(Record):
    """What an uninstall did, and what it could not do."""

    steps: list[str]
    failures: list[str]


def uninstall(repo: Repo, *, keep_committed: bool) -> Uninstalled:
    """Stop the watcher, and remove the git hooks, the agents' entries and engram's own files.

    With `keep_committed`, nothing in the worktree that the team shares is changed.
    A file that can't be edited safely is reported, and the other steps are still taken.
    """
    repo.require_trust()
    result = Uninstalled(steps=[], failures=[])
    if running_watcher(repo) is not None:
        stop_watcher(repo)
        result.steps.append("Stopped the watcher.")
    try:
        git_hooks.uninstall(repo, also_tracked=not keep_committed)
        result.steps.append("Removed engram from git's hooks.")
    except EngramError as error:
        result.failures.append(str(error))
    if not keep_committed:
        files, failures = remove_from_all(repo)
        result.steps += [f"Removed engram from {file}" for file in files]
        result.failures += failures
    _delete_own_files(repo)
    result.steps.append("Deleted engram's caches and settings from the git directory.")
    return result


def _delete_own_files(repo: Repo) -> None:
    """Delete what engram keeps in the git directory, for every worktree that it has ever had."""
    linked = os.path.join(repo.common_dir, "worktrees")
    for folder in (repo.common_dir, *(os.path.join(linked, name) for name in list_folder(linked))):
        for name in list_folder(folder):
            path = os.path.join(folder, name)
            if _OWN_FILE.fullmatch(name) and os.path.isfile(path):
                remove_file(path)
    if os.path.isdir(repo.state_dir):
        shutil.rmtree(repo.state_dir)
