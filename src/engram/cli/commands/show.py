"""Show one decision in full, with what replaced what.

examples:
  engram show 20260314093000
"""

from argparse import ArgumentParser, Namespace

from engram.cli.options import add_id, add_json, add_ref
from engram.cli.output import is_terminal, open_engram, print_json, report_problems, say
from engram.git.plumbing import Git


def add_arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    add_ref(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    memory = engram.get(options.id, ref=options.ref)
    if options.json:
        print_json(memory.to_json())
    elif is_terminal():
        from engram.cli import terminal  # This loads rich, which piped output does not need.

        terminal.page(terminal.render_memory(memory), Git(engram.repo).program("PAGER"))
    else:
        say(memory)
    report_problems(engram)
