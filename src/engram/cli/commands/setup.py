"""Connect a coding agent, so that decisions reach it unasked.

It adds an MCP server, hooks and a skill to the agent's project config.
Everything else there stays, and no path of this machine goes in, so commit it.
Running it again brings the entries up to date.

examples:
  engram setup claude
  engram setup cursor --remove
"""

from argparse import ArgumentParser, Namespace

from engram.agents.configs import AGENTS, COMMAND
from engram.agents.setup import remove, set_up
from engram.base.system import find_program
from engram.base.text import warn
from engram.cli.output import say
from engram.git.layout import Repo


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", choices=list(AGENTS))
    parser.add_argument(
        "--start-only", action="store_true", help="of the hooks, only the index at the start"
    )
    parser.add_argument("--remove", action="store_true", help="take engram out again")


def run(options: Namespace) -> None:
    repo = Repo.discover()
    if options.remove:
        lines = [f"Removed engram from {file}" for file in remove(repo, options.agent)]
        say("\n".join(lines) or "Nothing to remove.")
        return
    changed = set_up(repo, options.agent, start_only=options.start_only)
    say("\n".join(f"Set up engram in {file}" for file in changed) or "Already set up.")
    say(AGENTS[options.agent].steps)
    if not find_program(COMMAND):
        warn(f"the agent will start `{COMMAND}`, which is not on PATH; add its folder")
