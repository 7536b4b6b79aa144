"""Installs and checks engram's hooks in a repository that uses lefthook.

lefthook erases other hooks, so engram's calls go in `lefthook-local.yml`, the config that lefthook
keeps for one user.
"""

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
# As a `files` command, this always prints one path.
_ANY_FILE = "git rev-parse --git-path HEAD"
_REMEDY = "move that to your own commands, or install again with git 2.54 or later"


def entry_for(hook: str) -> list[str]:
    """Return the lines of YAML that make lefthook run engram for `hook`."""
    arguments = "" if hook in ("pre-commit", "pre-merge-commit") else " {0}"
    options = []
    if hook == "pre-push":
        # lefthook skips a pre-push command when HEAD has nothing new, unless it is given files.
        options = ["      use_stdin: true", f"      files: {_ANY_FILE}"]
        arguments = " {0} # {files}"
    run = f"        {blocks.command(hook)}{arguments}"
    return [f"{hook}:", "  commands:", "    engram:", *options, "      run: |", run]


def why_unproven(places: Places, hook: str) -> str | None:
    """Return the reason why lefthook might not run engram for `hook`, or None if it will.

    The reason is "" if engram's command is not in lefthook's config at all.
    """
    repo = places.repo
    configs = {name: read_config(f"{repo.root}/{name}") for name in lefthook_configs(repo)}
    sections = {name: _as_dict(config.get(hook)) for name, config in configs.items()}
    ours = {
        name: _as_dict(_as_dict(section.get("commands")).get("engram"))
        for name, section in sections.items()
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
    is_excluded = "engram" in os.environ.get("LEFTHOOK_EXCLUDE", "")
    if os.environ.get("LEFTHOOK") in ("0", "false") or is_excluded:
        return "LEFTHOOK or LEFTHOOK_EXCLUDE in the environment turns it off"
    # lefthook's script tries each place where its program may be, in a line `elif <program> -h`.
    programs = re.findall(r"elif (\S+) -h", read_script(places.entry(hook)))
    if not any(map(which, [*programs, f"{repo.root}/node_modules/.bin/lefthook"])):
        return "lefthook itself was not found, and its hook then lets git go on; install it"
    return None


def _as_dict(value: object) -> dict[str, object]:
    """Return a value from a parsed config if it is a mapping, and otherwise an empty dict."""
    return value if isinstance(value, dict) else {}


def can_add(repo: Repo, hook: str) -> bool:
    """Tell whether YAML that runs engram for `hook` can safely be added to `lefthook-local.yml`.

    The file must be lefthook's only local config, must not define the hook already, and with the
    new entry appended must parse as its old content plus that entry.
    """
    path = os.path.join(repo.root, LOCAL_CONFIG)
    others = [name for name in lefthook_configs(repo) if "-local" in name and name != LOCAL_CONFIG]
    own_text = blocks.without_block(read_script(path))
    lacks_final_newline = own_text != "" and not own_text.endswith("\n")
    if others or is_link(path) or lacks_final_newline:
        return False
    ours = "\n".join(entry_for(hook)) + "\n"
    try:
        theirs = yaml.load(own_text, yaml.BaseLoader) or {}
        together = yaml.load(own_text + blocks.block([ours]), yaml.BaseLoader)
        return hook not in theirs and together == theirs | yaml.load(ours, yaml.BaseLoader)
    except (yaml.YAMLError, TypeError, RecursionError):
        return False


def add(repo: Repo, hooks: list[str]) -> None:
    """Append YAML that runs engram for `hooks` to `lefthook-local.yml`, replacing any it added."""
    config = os.path.join(repo.root, LOCAL_CONFIG)
    own_text = blocks.without_block(read_script(config))
    lines = [line for hook in hooks for line in entry_for(hook)]
    write_script(config, own_text + blocks.block(lines, whole_file=not own_text))
