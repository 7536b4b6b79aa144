"""Show one memory, with what it replaces and what replaces it.

examples:
  engram show 20260314093000
"""

from argparse import ArgumentParser, Namespace

from engram.cli.options import add_json, add_ref
from engram.cli.output import is_terminal, open_engram, print_json, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="its 14 digits, or its file")
    add_ref(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    memory = engram.get(options.id, ref=options.ref)
    if options.json:
        print_json(memory.to_json())
    elif is_terminal():
        from engram.cli import terminal

        terminal.show_memory(memory)
    else:
        say(memory)
    report_problems(engram)
