"""Write the decisions as one HTML page, for people who don't use a terminal.

The page needs no server and makes no request. It holds the full text of every decision, and the
names of the repository's folders, so publish it only where those may be read.

examples:
  engram page
  engram page --ref main --output public/index.html
"""

import os
from argparse import ArgumentParser, Namespace

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.base.system import is_within, relative
from engram.base.text import counted
from engram.cli.options import add_ref
from engram.cli.output import open_engram, report_problems, say
from engram.git.plumbing import Git
from engram.jobs.page.build import can_be_replaced


def add_arguments(parser: ArgumentParser) -> None:
    about = "where to write it (default %(default)s), or - for stdout"
    parser.add_argument("--output", "-o", default="engram.html", metavar="FILE", help=about)
    add_ref(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    if options.output == "-":
        print(engram.page(ref=options.ref).html, end="")
        report_problems(engram)
        return
    repo, path = engram.repo, os.path.abspath(options.output)
    in_worktree = relative(path, repo.root) if is_within(path, repo.root) else None
    if in_worktree:  # A branch could supply a link that leads anywhere.
        refuse_symlinks(repo.root, in_worktree)
    if os.path.lexists(path) and not can_be_replaced(path):
        raise EngramError(
            f"{options.output} exists, and is not a page that engram wrote;"
            " delete it, or name another file with --output"
        )
    page = engram.page(ref=options.ref)
    replace_file(path, page.html.encode())
    say(f"Wrote {counted(page.decisions, 'decision')} to {options.output}")
    if in_worktree and repo.is_trusted() and not Git(repo).ignores(in_worktree):
        say("Add it to .gitignore, unless you mean to commit it.")
    report_problems(engram)
