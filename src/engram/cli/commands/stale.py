"""List memories whose `paths` are gone, renamed or mostly rewritten.

To reaffirm one, commit an edit to it.

examples:
  engram stale --json
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import one_line
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say
from engram.memory.names import format_id


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    found = engram.stale()
    if options.json:
        print_json([stale.to_json() for stale in found])
    else:
        lines = [
            f"{format_id(each.id)}  {each.title}\n    {one_line(each.reason)}" for each in found
        ]
        say("\n".join(lines) or "No stale memories.")
    report_problems(engram)
