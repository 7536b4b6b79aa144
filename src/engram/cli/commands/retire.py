"""End a decision, with a new file that says why.

Nothing is edited, nothing older comes back, and a search for its words finds the reason.

examples:
  engram retire 20260314093000 --why "The provider now retries by itself."
"""

import os
from argparse import ArgumentParser, Namespace

from engram.base.system import relative
from engram.cli.options import add_id
from engram.cli.output import complain, open_engram, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    parser.add_argument("--why", required=True, metavar="TEXT", help="why it no longer holds")


def run(options: Namespace) -> None:
    engram = open_engram()
    saved = engram.retire(options.id, options.why)
    say(relative(os.path.join(engram.repo.root, saved.file_path)))
    report_problems(engram)
    complain(saved.warnings)
