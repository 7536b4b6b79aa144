"""Options that several commands take."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace, _MutuallyExclusiveGroup

from engram.base.errors import EngramError
from engram.base.system import is_within, slashed
from engram.git.layout import Repo
from engram.memory.values import split_commas, split_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_json(parser: ArgumentParser | _MutuallyExclusiveGroup) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_ref(parser: ArgumentParser | _MutuallyExclusiveGroup) -> None:
    parser.add_argument("--ref", metavar="REV", help="read a commit instead of the working tree")


def add_selection(parser: ArgumentParser) -> None:
    """Add the options that `search` and `recent` share, such as `--topic` and `--limit`."""
    parser.add_argument("--topic", metavar="T", help="only decisions with this topic")
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        help="only decisions in force whose `paths` cover this file or folder",
        metavar="PATH",
    )
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="at most N (default 10)")
    parser.add_argument("--all", action="store_true", help="include superseded decisions")
    add_ref(parser)
    add_json(parser)


def add_id(parser: ArgumentParser) -> None:
    """Add the positional argument that names one memory."""
    parser.add_argument(
        "id", metavar="ID", help="its 14 digits, its file, or a record's number (ADR-12)"
    )


def add_keys(parser: ArgumentParser) -> None:
    """Add the options by which `new` and `edit` set a decision's keys."""
    for name, split, metavar, about in (
        ("--paths", split_commas, "GLOB,..", "the code that it governs, as gitignore-style globs"),
        ("--forbid", split_terms, "TERM,..", "literal code that no change may add in those paths"),
        ("--forbid-files", split_commas, "GLOB,..", "files that may not be added or changed"),
        ("--topics", split_commas, "A,B", "topics to file it under"),
    ):
        parser.add_argument(name, type=split, action="extend", metavar=metavar, help=about)
    parser.add_argument("--status", metavar="S", help="accepted, proposed, rejected or retired")


def keys_from(options: Namespace, repo: Repo) -> dict[str, Any]:
    """Return `--paths`, `--forbid` and the other keys that the user gave, as keyword arguments."""
    names = ("paths", "forbid", "forbid_files", "topics", "status")
    keys = {name: value for name in names if (value := getattr(options, name)) is not None}
    for name in keys.keys() & {"paths", "forbid_files"}:
        keys[name] = [_resolve_relative_glob(repo, glob) for glob in keys[name]]
    return keys


def _resolve_relative_glob(repo: Repo, glob: str) -> str:
    """Make a glob that starts with `./` or `../` absolute, resolving it as the shell would.

    Any other glob starts at the root of the worktree, and is returned unchanged.
    """
    negation, path = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if slashed(path).partition("/")[0] not in (".", ".."):
        return glob
    if not is_within(full := os.path.abspath(path), repo.root):
        raise EngramError(f"{glob} is outside the worktree; name code that is in it")
    trailing_slash = "/" if path.endswith("/") else ""
    return negation + slashed(full) + trailing_slash
