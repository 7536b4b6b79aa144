"""List memories whose `paths` are gone, or whose code is mostly new. Most changed first.

To reaffirm one, commit an edit to it.

examples:
  engram stale --json
  engram stale --fix
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import counted, one_line
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say
from engram.memory.names import format_id


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="rewrite globs whose files have moved")
    parser.add_argument("--strict", action="store_true", help="exit 1 if any is stale")
    add_json(parser)


def run(options: Namespace) -> int:
    engram = open_engram()
    found = engram.stale(fix=options.fix)
    if options.json:
        print_json([stale.to_json() for stale in found])
    else:
        lines = []
        for each in found:
            lines += [
                f"{format_id(each.id)}  {each.title}",
                f"    {'fixed: ' * each.fixed}{one_line(each.reason)}",
            ]
            lines += (
                f"    {c.commit[:10]}  {one_line(c.subject)} ({counted(c.lines, 'line')})"
                for c in each.commits
            )
        say("\n".join(lines) or "No stale memories.")
    report_problems(engram)
    return int(options.strict and not all(each.fixed for each in found))
