"""Writing engram's skill where an agent finds it, and never over what a person has edited."""

from __future__ import annotations

import os
from importlib.resources import files
from zlib import crc32

from engram.base.system import is_within, relative
from engram.git.layout import Repo

_FOOTER = "<!-- `engram setup` wrote this file, and updates it until you edit it. {} -->\n"


def with_skill(text: str) -> str:
    """Return the current skill to replace a file's `text`, or that text if a person edited it."""
    if text and not _is_as_written(text):
        return text
    skill = files(__package__).joinpath("SKILL.md").read_text("utf-8") + "\n"
    current = skill + _footer_for(skill)
    return text if text.replace("\r\n", "\n") == current else current


def without_skill(text: str) -> str:
    """Return "" for a skill's file that is as engram wrote it, and the text of any other."""
    return "" if _is_as_written(text) else text


def real_place(repo: Repo, file: str) -> str | None:
    """Return the path from the root that a skill's file really has, or None if that is off limits.

    Teams often link one agent's folder of skills to another's. A link that leaves the worktree, or
    leads to anything but another folder of skills, is not followed.
    """
    path = os.path.realpath(repo.native(file))
    real = relative(path, repo.root) if is_within(path, repo.root) else ""
    is_a_skill = f"/{real}".endswith("/skills/engram/SKILL.md") and ".git" not in real.split("/")
    return real if is_a_skill else None


def _is_as_written(text: str) -> bool:
    skill, mark, rest = text.replace("\r\n", "\n").rpartition("<!-- `engram setup`")
    return mark + rest == _footer_for(skill)


def _footer_for(skill: str) -> str:
    return _FOOTER.format(f"{crc32(skill.encode()):08x}")
