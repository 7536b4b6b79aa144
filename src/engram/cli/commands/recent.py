"""List the decisions, newest first. `list` is the same command.

examples:
  engram recent --topic billing --limit 5
"""

from argparse import ArgumentParser, Namespace

from engram.cli.commands import search
from engram.cli.options import add_selection


def add_arguments(parser: ArgumentParser) -> None:
    add_selection(parser)


def run(options: Namespace) -> None:
    search.run(Namespace(**vars(options), query=[]))
