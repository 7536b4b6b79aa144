"""lefthook erases other hooks, so our calls go in the config that it keeps for one user."""

from __future__ import annotations

import os
import re
from shutil import which

import yaml

from engram.base.system import is_link
from engram.git.layout import Repo
from engram.githooks import blocks
from engram.githooks.places import (
    Places,
    lefthook_configs,
    read_config,
    read_script,
    write_script,
)

LOCAL_CONFIG = "lefthook-local.yml"
_ANY_FILE = "git rev-parse --git-path HEAD"
_REMEDY = "move that to your own commands, or install again with git 2.54 or later"


def entry_for(hook: str) -> list[str]:
    arguments = "" if hook in ("pre-commit", "pre-merge-commit") else " {0}"
    options = []
    if hook == "pre-push":  # It skips a command where HEAD has nothing new, unless given files.
        options, arguments = (
            ["      use_stdin: true", f"      files: {_ANY_FILE}"],
            " {0} # {files}",
        )
    run = f"        {blocks.command(hook)}{arguments}"
    return [f"{hook}:", "  commands:", "    engram:", *options, "      run: |", run]


def why_unproven(places: Places, hook: str) -> str | None:
    """None if lefthook will run our command. Empty if that is not in its config."""
    repo = places.repo
    configs = {name: read_config(f"{repo.root}/{name}") for name in lefthook_configs(repo)}
    sections = {name: _table(config.get(hook)) for name, config in configs.items()}
    ours = {
        name: _table(_table(each.get("commands")).get("engram")) for name, each in sections.items()
    }
    if not any(blocks.command(hook) in str(entry.get("run")) for entry in ours.values()):
        return ""
    for name, config in configs.items():
        for key in ("skip", "only", "exclude_tags", "files", "glob", "exclude", "root"):
            if any(
                table.get(key, False) not in (False, "false", _ANY_FILE)
                for table in (sections[name], ours[name])
            ):
                return f"`{key}` under {hook} in {name} applies to engram too; {_REMEDY}"
        if config.keys() & {"extends", "remotes"}:
            return f"can't be sure: {name} takes in other config, which could skip it; {_REMEDY}"
    if os.environ.get("LEFTHOOK") in ("0", "false") or "engram" in os.environ.get(
        "LEFTHOOK_EXCLUDE", ""
    ):
        return "LEFTHOOK or LEFTHOOK_EXCLUDE in the environment turns it off"
    named = re.findall(r"elif (\S+) -h", read_script(places.entry(hook)))
    if not any(map(which, [*named, f"{repo.root}/node_modules/.bin/lefthook"])):
        return "lefthook itself was not found, and its hook then lets git go on; install it"
    return None


def _table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def can_add(repo: Repo, hook: str) -> bool:
    """Whether the local config would read back as it is plus our entry, and be in use."""
    path = os.path.join(repo.root, LOCAL_CONFIG)
    others = [name for name in lefthook_configs(repo) if "-local" in name and name != LOCAL_CONFIG]
    own_text = blocks.without_block(read_script(path))
    if others or is_link(path) or own_text[-1:] not in "\n":
        return False
    ours = "\n".join(entry_for(hook)) + "\n"
    try:
        theirs = yaml.load(own_text, yaml.BaseLoader) or {}
        together = yaml.load(own_text + blocks.block([ours]), yaml.BaseLoader)
        return hook not in theirs and together == theirs | yaml.load(ours, yaml.BaseLoader)
    except (yaml.YAMLError, TypeError, RecursionError):
        return False


def add(repo: Repo, hooks: list[str]) -> None:
    config = os.path.join(repo.root, LOCAL_CONFIG)
    own_text = blocks.without_block(read_script(config))
    lines = [line for hook in hooks for line in entry_for(hook)]
    write_script(config, own_text + blocks.block(lines, whole_file=not own_text))
