"""Install, remove or inspect the git hooks.

Existing hooks keep working, and uninstalling restores them. `status` exits 1 unless it can show
that git reaches a working engram through each.
`run` is for hook managers: it does a hook's work, and fails only for bad memories.

examples:
  engram hook install
  engram hook status
"""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace

from engram import hook_entry
from engram.base.errors import REFUSE, EngramError
from engram.cli.options import add_json
from engram.cli.output import print_json, say
from engram.git.layout import Repo
from engram.githooks import install as installing
from engram.githooks.status import HookState, hook_states


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["install", "uninstall", "status", "run"])
    parser.add_argument("work", nargs="?", metavar="check|sync", help="what `run` does")
    # For the hook scripts, when they have had to look for engram on PATH.
    parser.add_argument("url", nargs="?", default="", help=SUPPRESS)
    parser.add_argument("--for-git", action="store_true", help=SUPPRESS)
    add_json(parser)


def run(options: Namespace) -> int:
    if (options.action == "run") != bool(options.work):
        raise EngramError("`check` or `sync` goes with `run`, as in `engram hook run check`")
    if options.action == "run":
        if options.work not in ("check", "sync") and not options.for_git:
            raise EngramError("`run` takes `check` or `sync`")
        status = _work(options)
        return status if options.for_git else int(status == REFUSE)
    repo = Repo.discover()
    if options.action == "install":
        install(repo)
        return 0
    if options.action == "uninstall":
        installing.uninstall(repo)
        say("Hooks removed.")
        return 0
    states = hook_states(repo)
    if options.json:
        print_json([state.to_json() for state in states])
    else:
        _print_states(states)
    return 0 if all(state.active for state in states) else 1


def _work(options: Namespace) -> int:
    told = {key[11:]: value for key, value in os.environ.items() if key.startswith("PRE_COMMIT_")}
    if options.for_git or options.work != "check" or "REMOTE_NAME" not in told:
        return hook_entry.run(options.work, options.url)
    # pre-commit keeps a push's input, and tells of one of its refs in the environment.
    # What it says the remote has may come from remote-tracking branches, so that is not passed on.
    ours, url = told.get("TO_REF") or told["LOCAL_BRANCH"], told.get("REMOTE_URL")
    return hook_entry.run("push", url or told["REMOTE_NAME"], f"{ours} {told['REMOTE_BRANCH']} 0")


def install(repo: Repo) -> None:
    by_hand = installing.install(repo)
    states = hook_states(repo)
    if all(state.active for state in states):
        say("Hooks installed: checkouts, merges and rebases sync; commits and pushes are checked.")
    else:
        _print_states(states)
    for instructions in by_hand:
        say(f"\n{instructions}")


def _print_states(states: list[HookState]) -> None:
    for state in states:
        outcome = f"active ({state.detail})" if state.active else f"not active: {state.detail}"
        say(f"{state.name:<17} {outcome}", "green" if state.active else "yellow")
