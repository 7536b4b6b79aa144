"""Write a new memory, and print its path.

With no --body it gets a Decision/Why/Rejected scaffold, and on a terminal git's editor opens.
A scaffold that is left untouched there is removed.

examples:
  engram new "Retry webhooks from a queue" --topics billing,queues --paths 'src/billing/**'
  engram new "Keep money as integer cents" --body "Floats lose cents when summed."
  engram new "Read settings in one place" --paths 'src/**,!src/env.ts' --forbid process.env
"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from engram.base.errors import EngramError, ParseError
from engram.base.files import remove_file
from engram.base.system import is_within, program, relative, slashed
from engram.base.text import warn
from engram.cli.output import complain, is_terminal, open_engram, report_problems, say
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.memory.content import MAX_BYTES, decode
from engram.memory.file import SCAFFOLD
from engram.memory.values import split_commas, split_terms


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("title", metavar="TITLE", help="the decision, in one line")
    for name, metavar, about in (
        ("--topics", "A,B", "topics to file it under"),
        ("--supersedes", "ID,..", "the memories that it replaces"),
        ("--paths", "GLOB,..", "the code that it governs, as gitignore-style globs"),
        ("--forbid-files", "GLOB,..", "files that may not be added or changed"),
    ):
        parser.add_argument(
            name, type=split_commas, action="extend", default=[], metavar=metavar, help=about
        )
    parser.add_argument(
        "--forbid",
        type=split_terms,
        action="extend",
        default=[],
        metavar="TERM,..",
        help="literal code that no change may add within its paths",
    )
    parser.add_argument(
        "--status",
        default="accepted",
        metavar="S",
        help="accepted (the default), proposed, rejected or retired",
    )
    parser.add_argument("--body", metavar="TEXT", help="its markdown, or - to read stdin")


def run(options: Namespace) -> None:
    engram = open_engram()
    saved = engram.remember(
        options.title,
        _read_body(options.body),
        topics=options.topics,
        supersedes=options.supersedes,
        paths=[_resolve_relative_glob(engram.repo, glob) for glob in options.paths],
        forbid=options.forbid,
        forbid_files=[_resolve_relative_glob(engram.repo, glob) for glob in options.forbid_files],
        status=options.status,
        reuse=False,
    )
    path = os.path.join(engram.repo.root, saved.file_path)
    uses_editor = options.body is None and is_terminal() and os.isatty(0)
    if uses_editor:
        _edit(engram.repo, path)
    say(relative(path))
    if uses_editor:
        engram.recent(limit=1)  # Any read finds the problems in what was typed.
    report_problems(engram)
    complain(saved.warnings)
    if saved.reach:
        complain(saved.reach.describe())
    for hit in saved.similar:
        other = f"{hit.shown_id} ({hit.title})"
        warn(f"it resembles {other}; if it replaces that, add it to `supersedes`")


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


def _read_body(given: str | None) -> str:
    """Return the new memory's body: the `--body` text, stdin if that is `-`, or else a template."""
    if given != "-":
        return SCAFFOLD if given is None else given
    try:
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1))
    except ParseError as error:
        raise ParseError(error.reason, error.line, "stdin") from None


def _edit(repo: Repo, path: str) -> None:
    """Open a new memory file in git's editor, if there is one.

    If the file is left unchanged or is deleted, make sure that it is gone and raise an error.
    """
    # As in git, the editor is a line of sh. The path goes in as an argument, never as code.
    editor, scaffold = Git(repo).program("EDITOR"), Path(path).read_bytes()
    if not editor:
        return
    failed = subprocess.run([program("sh"), "-c", f'{editor} "$@"', editor, path]).returncode
    if not os.path.exists(path) or Path(path).read_bytes() == scaffold:
        remove_file(path)
        cause = "the editor failed" if failed else "the scaffold was left as it was"
        raise EngramError(f"{cause}, so no memory was written; --body needs no editor")
