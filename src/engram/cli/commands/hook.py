"""Install, remove or inspect the git hooks.

Existing hooks keep working, and uninstalling restores them. `status` exits 1 unless it can show
that git reaches a working engram through each.
`run` is for hook managers: it does a hook's work, and fails only for a fault in the
memories or for forbidden code.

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
    # The hook scripts pass these hidden arguments when they have had to look for engram on PATH.
    parser.add_argument("argument", nargs="?", default="", help=SUPPRESS)
    parser.add_argument("--for-git", action="store_true", help=SUPPRESS)
    add_json(parser)


def run(options: Namespace) -> int:
    if (options.action == "run") != bool(options.work):
        raise EngramError("`check` or `sync` goes with `run`, as in `engram hook run check`")
    if options.action == "run":
        if options.work not in ("check", "sync") and not options.for_git:
            raise EngramError("`run` takes `check` or `sync`")
        status = _run_hook(options)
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


def _run_hook(options: Namespace) -> int:
    """Run the check or cache sync that `engram hook run` asks for, and return its exit status.

    When the pre-commit tool runs `check` for a push, check the push instead of the staged files.
    """
    pre_commit = {
        name.removeprefix("PRE_COMMIT_"): value
        for name, value in os.environ.items()
        if name.startswith("PRE_COMMIT_")
    }
    if options.for_git or options.work != "check" or "REMOTE_NAME" not in pre_commit:
        return hook_entry.run(options.work, options.argument)
    # pre-commit consumes the pre-push hook's stdin, and describes one of the pushed refs in the
    # environment instead. What it says the remote has may come from remote-tracking branches, so
    # 0 is passed in its place.
    pushed = pre_commit.get("TO_REF") or pre_commit["LOCAL_BRANCH"]
    remote = pre_commit.get("REMOTE_URL") or pre_commit["REMOTE_NAME"]
    return hook_entry.run("push", remote, f"{pushed} {pre_commit['REMOTE_BRANCH']} 0")


def install(repo: Repo) -> None:
    """Install the git hooks, then print whether they are active and any steps left to the user."""
    manual_steps = installing.install(repo)
    states = hook_states(repo)
    if all(state.active for state in states):
        say("Hooks installed: checkouts, merges and rebases sync; commits and pushes are checked.")
    else:
        _print_states(states)
    for instructions in manual_steps:
        say(f"\n{instructions}")


def _print_states(states: list[HookState]) -> None:
    """Print a line for each git hook that says whether it is active, and why."""
    for state in states:
        outcome = f"active ({state.detail})" if state.active else f"not active: {state.detail}"
        say(f"{state.name:<17} {outcome}", "green" if state.active else "yellow")
