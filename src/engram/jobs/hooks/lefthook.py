"""lefthook erases other hooks, so our calls go in the config that it keeps for one user."""

from __future__ import annotations

import os
from glob import glob

import yaml

from engram.git.layout import Repo
from engram.jobs.hooks import blocks
from engram.jobs.hooks.places import read_script, write_script

LOCAL_CONFIG = "lefthook-local.yml"


def entry_for(hook: str) -> list[str]:
    arguments = "" if hook in blocks.CHECKS else " {0}"
    run = f"        {blocks.command(hook)}{arguments}"
    return [f"{hook}:", "  commands:", "    engram:", "      run: |", run]


def configs(repo: Repo) -> list[str]:
    patterns = ("lefthook*.*", ".lefthook*.*", ".config/lefthook*.*")
    return [name for pattern in patterns for name in glob(pattern, root_dir=repo.root)]


def is_configured(repo: Repo, hook: str) -> bool:
    texts = (read_script(os.path.join(repo.root, name)) for name in configs(repo))
    return any(blocks.calls_engram(text, hook) for text in texts)


def can_add(repo: Repo, hook: str) -> bool:
    """Whether the local config would read back as it is plus our entry, and be in use."""
    path = os.path.join(repo.root, LOCAL_CONFIG)
    others = [name for name in configs(repo) if "-local" in name and name != LOCAL_CONFIG]
    own_text = blocks.without_block(read_script(path))
    if others or os.path.islink(path) or own_text[-1:] not in "\n":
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
