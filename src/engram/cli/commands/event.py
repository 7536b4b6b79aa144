"""Answer one event of an agent's hooks.

The event is JSON on stdin. It always exits 0.
`engram setup` adds this command to an agent's config.

examples:
  engram event claude </dev/null
"""

from argparse import ArgumentParser, Namespace

from engram.agent_entry import answer
from engram.agents.dialects import DIALECTS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", choices=list(DIALECTS))


def run(options: Namespace) -> None:
    answer(options.agent)
