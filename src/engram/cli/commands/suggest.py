"""Find unrecorded decisions, and paths for those that have none.

It reads the code, the documents and the history, writes nothing, and needs no model. Judge each
lead yourself, or have your agent do so with the skill that `engram setup` installs.

examples:
  engram suggest
  engram suggest --limit 50 --json
"""

from argparse import ArgumentParser, Namespace

from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=int, default=20, metavar="N", help="at most N of each (default 20)"
    )
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    suggestions = engram.suggest(limit=options.limit)
    if options.json:
        print_json(suggestions.to_json())
    else:
        say(suggestions)
    report_problems(engram)
