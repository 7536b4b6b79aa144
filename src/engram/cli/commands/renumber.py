"""Give a decision a new id, to repair a duplicate.

The `supersedes` entries that meant this file follow it, and what was staged is restaged.

examples:
  engram renumber .agents/memories/20260314093000_use-a-queue.md
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import warn
from engram.cli.output import say
from engram.git.layout import Repo
from engram.jobs.renumber import renumber
from engram.memory.names import format_id


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the memory that gives up its id")


def run(options: Namespace) -> None:
    result = renumber(Repo.discover(), options.file)
    say(f"{result.old_path} -> {result.new_path}")
    for path in result.rewritten:
        say(f"updated `supersedes` in {path}")
    for path in result.undecided:
        warn(
            f"{path} supersedes the old id, and history can't tell which file it means;"
            f" if it is the renumbered one, change that entry to {format_id(result.new_id)}"
        )
    for path in result.mentioning:
        warn(
            f"{path} holds the old id where engram can't judge it;"
            f" if it means the renumbered memory, change it to {format_id(result.new_id)}"
        )
