"""Take engram out of this clone. The decisions stay.

It stops the watcher, and removes the git hooks, engram's entries in the agents' config files, and
all that engram keeps in the git directory. Exits 1 if something is left for you to remove.

examples:
  engram uninstall
  engram uninstall --keep-committed
"""

from argparse import ArgumentParser, Namespace

from engram.base.errors import EngramError
from engram.cli.output import say
from engram.git.layout import MEMORIES, Repo
from engram.jobs.uninstall import uninstall


def add_arguments(parser: ArgumentParser) -> None:
    about = "leave the agents' config and any tracked hooks, which your team may still use"
    parser.add_argument("--keep-committed", action="store_true", help=about)


def run(options: Namespace) -> None:
    result = uninstall(Repo.discover(), keep_committed=options.keep_committed)
    say("\n".join(result.steps))
    say(f"No decision was touched, nor anything else in {MEMORIES}/.")
    if not options.keep_committed:
        say("If `git status` shows changes, commit them only if the whole team is leaving engram.")
    say("Agents whose config still names engram use it until you `pipx uninstall git-engram`.")
    if result.failures:
        raise EngramError("not everything could be removed.\n\n" + "\n\n".join(result.failures))
