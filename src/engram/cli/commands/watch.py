"""Keep the caches current as files change, in every worktree.

examples:
  engram watch --daemon
  engram watch --status
  engram watch --stop
"""

import gc
import json
import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable

from engram.base.errors import EngramError, SurroundingsError
from engram.base.text import one_line, printable
from engram.cache.sync import SyncResult
from engram.cli.options import add_json
from engram.cli.output import print_json, say
from engram.git.layout import Repo
from engram.git.sharing import make_folder
from engram.memory.findings import summarize
from engram.watch.daemon import log_path, run_logged, start_engram
from engram.watch.lease import Lease, await_watcher, describe_watcher, running_watcher, stop_watcher


def add_arguments(parser: ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--daemon", action="store_true", help="detach, and return once watching")
    action.add_argument("--status", action="store_true", help="exit 0 only if one is running")
    action.add_argument("--stop", action="store_true", help="stop it, and return once it is gone")
    parser.add_argument(
        "--poll", action="store_true", help="scan twice a second instead of using events"
    )
    parser.add_argument("--detached", action="store_true", help=SUPPRESS)
    add_json(parser)


def run(options: Namespace) -> int:
    repo = Repo.discover()
    if options.status:
        return _print_state(running_watcher(repo), options.json)
    if options.stop:
        stop_watcher(repo)
        _print_state(None, options.json)
        return 0
    if options.daemon:
        return _print_state(running_watcher(repo) or _start_daemon(repo, options), options.json)
    if not (lease := Lease.acquire(repo)):
        raise EngramError("a watcher already covers this clone; `engram watch --stop` ends it")
    if options.detached:
        run_logged(repo, lambda log: _watch(repo, lease, options, log))
    else:
        _watch(repo, lease, options, lambda line: print(line, flush=True))
    return 0


def _start_daemon(repo: Repo, options: Namespace) -> dict[str, object]:
    """Start the file watcher, which keeps the caches current, in a detached process.

    Wait until it is watching, and return the dict that describes its state.
    """
    # The folder is made here because the child would have nowhere to report a failure to make it.
    make_folder(repo.state_dir)
    flags = [f"--{name}" for name in ("poll", "json") if getattr(options, name)]
    # With `-C`, `ps` shows which repository the watcher is for.
    child = start_engram("-C", os.getcwd(), "watch", "--detached", *flags)
    if (state := await_watcher(repo, lambda: child.poll() is None)) is None:
        raise SurroundingsError(f"the watcher did not start; see {log_path(repo)}")
    return state


def _watch(repo: Repo, lease: Lease, options: Namespace, write: Callable[[str], None]) -> None:
    """Run the file watcher, which keeps the caches current, in this process until it stops.

    Each line of its output is passed to `write`.
    """
    from engram.watch.watcher import Watcher  # This loads watchdog.

    def report(root: str, outcome: SyncResult | str) -> None:
        if options.json:
            fields = {"message": outcome} if isinstance(outcome, str) else outcome.to_json()
            write(json.dumps({"worktree": root, **fields}))
            return
        if isinstance(outcome, str):
            lines = [f"engram: {outcome} ({root})"]
        else:
            lines = [
                f"{outcome} in {root}",
                *(f"engram: {line}" for line in summarize(outcome.problems)),
            ]
        for line in lines:
            write(printable(one_line(line)))

    gc.enable()
    Watcher(repo, lease, report, poll=options.poll).run()


def _print_state(state: dict[str, object] | None, as_json: bool) -> int:
    """Print the file watcher's state, and return exit status 0 if it is running, or else 1."""
    if as_json:
        print_json({"running": state is not None, **(state or {})}, indent=None)
    else:
        say(f"watcher: {describe_watcher(state)}")
    return 0 if state is not None else 1
