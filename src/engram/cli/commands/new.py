"""Record a decision as a new file, and print its path.

With no --body it gets a Decision/Why/Rejected scaffold, and on a terminal git's editor opens.
A scaffold that is left untouched there is removed.

examples:
  engram new "Retry webhooks from a queue" --topics billing,queues --paths 'src/billing/**'
  engram new "Keep money as integer cents" --body "Floats lose cents when summed."
  engram new "Read settings in one place" --paths 'src/**,!src/env.ts' --forbid process.env
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from engram.base.errors import EngramError, ParseError
from engram.base.files import remove_file
from engram.base.system import relative
from engram.cli.editor import open_in_editor
from engram.cli.options import add_keys, keys_from
from engram.cli.output import complain, is_terminal, open_engram, report_problems, say
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.jobs.remember import ON_SUPERSEDING
from engram.memory.content import MAX_BYTES, decode
from engram.memory.file import SCAFFOLD
from engram.memory.values import split_commas


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("title", metavar="TITLE", help="the decision, in one line")
    parser.add_argument(
        "--supersedes",
        type=split_commas,
        action="extend",
        default=[],
        metavar="ID,..",
        help="the decisions that it replaces",
    )
    add_keys(parser)
    parser.add_argument("--body", metavar="TEXT", help="its markdown, or - to read stdin")


def run(options: Namespace) -> None:
    engram = open_engram()
    saved = engram.remember(
        options.title,
        _read_body(options.body),
        supersedes=options.supersedes,
        reuse=False,
        **keys_from(options, engram.repo),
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
    if others := saved.others():
        complain([ON_SUPERSEDING, *(f"{hit.shown_id}  {hit.title}" for hit in others)])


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
    if not Git(repo).program("EDITOR"):
        return
    scaffold = Path(path).read_bytes()
    failed = not open_in_editor(repo, path)
    if not os.path.exists(path) or Path(path).read_bytes() == scaffold:
        remove_file(path)
        cause = "the editor failed" if failed else "the scaffold was left as it was"
        raise EngramError(f"{cause}, so no memory was written; --body needs no editor")
