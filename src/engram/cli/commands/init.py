"""Set up engram in this clone: the folder, the hooks and the cache.

It is safe to repeat, and each clone needs it once.

examples:
  engram init
  engram init --no-hooks
"""

import os
import shlex
from argparse import ArgumentParser, Namespace

from engram.agents.setup import configured_agents
from engram.base.system import relative
from engram.base.text import counted, one_line
from engram.cli.commands import hook
from engram.cli.output import complain, open_engram, report_problems, say
from engram.git.layout import MEMORIES
from engram.jobs.importing.discovery import unlisted_places
from engram.jobs.tracking import tracking_warnings
from engram.jobs.welcome import create_memories_folder

_NEXT_STEPS = """Next:
  engram new "A decision you made"    record a decision, then commit its file"""
_CONNECTING = "  engram setup claude                 connect an agent (`--help` lists the others)"
_SEEDING = """Then ask your agent to "seed engram's decisions". It will have a skill for that,
and work from the leads that `engram suggest` finds in your documents and history."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-hooks", action="store_true", help="leave git's hooks alone")


def run(options: Namespace) -> None:
    engram = open_engram()
    engram.repo.require_trust()
    if create_memories_folder(engram.repo):
        say(f"Wrote {MEMORIES}/README.md, which tells your colleagues what to install. Commit it.")
    if not options.no_hooks:
        hook.install(engram.repo)
    synced = engram.sync()
    say(f"Found {counted(synced.active, 'active decision')}.")
    records, rules = unlisted_places(engram.repo)
    if records:
        found = one_line(", ".join(records))
        say(f"Found decision records in {found}. Have them read with:\n  engram import")
    if rules:
        places = shlex.join(relative(os.path.join(engram.repo.root, path)) for path in rules)
        say(f"Found agents' rules. Have them read with:\n  engram import {one_line(places)}")
    say(_NEXT_STEPS)
    if not configured_agents(engram.repo):
        say(_CONNECTING)
    if not synced.active:
        say(_SEEDING)
    report_problems(engram)
    complain(tracking_warnings(engram.repo))
