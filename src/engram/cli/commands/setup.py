"""Add the MCP server, and context at start, to an agent's project config.

Everything else in those files stays, and no path of this machine goes in, so commit them.

examples:
  engram setup claude
  engram setup cursor --remove
"""

from argparse import ArgumentParser, Namespace
from shutil import which

from engram.base.text import warn
from engram.cli.output import say
from engram.git.layout import Repo
from engram.jobs.setup.agents import AGENTS, COMMAND


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", choices=list(AGENTS))
    parser.add_argument("--remove", action="store_true", help="take engram out again")


def run(options: Namespace) -> None:
    from engram.jobs.setup.run import setup

    changed = setup(Repo.discover(), options.agent, remove=options.remove)
    for file in changed:
        say(f"{'Removed engram from' if options.remove else 'Added engram to'} {file}")
    if not changed:
        say("Nothing to remove." if options.remove else "Already set up.")
    if not options.remove and not which(COMMAND):
        warn(f"the agent will start `{COMMAND}`, which is not on PATH; add its folder")
