"""Print the list of decisions that opens an agent's conversation.

In full, those that govern the given paths (or the changed files) and those for all files; then this
branch's own; then as many titles as fit, with gists while there is room.

examples:
  engram context
  engram context src/billing/retry.py --budget 2000
"""

import os
from argparse import ArgumentParser, Namespace

from engram.agents.dialects import DIALECTS
from engram.agents.statements import as_plain_text
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders to be worked on")
    parser.add_argument(
        "--budget", type=int, default=8000, metavar="BYTES", help="at most this long (default 8000)"
    )
    style = parser.add_mutually_exclusive_group()
    add_json(style)
    style.add_argument("--wrap", choices=["cursor", "hook"], help="print a start hook's JSON")


def run(options: Namespace) -> None:
    engram = open_engram()
    context = engram.context(map(os.path.abspath, options.paths), budget=options.budget)
    if options.json:
        print_json(context.to_json())
    elif options.wrap:
        dialect = DIALECTS["cursor" if options.wrap == "cursor" else "gemini"]
        print_json(dialect.inject("SessionStart", as_plain_text(context.text)))
    else:
        say(context.text)
    report_problems(engram)
