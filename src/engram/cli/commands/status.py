"""Show counts, topics, problems, uncommitted memories, hooks, watcher and embedder.

examples:
  engram status --json
"""

from argparse import ArgumentParser, Namespace
from itertools import islice

from engram.base.text import one_line
from engram.cli.options import add_json
from engram.cli.output import complain, open_engram, print_json, say
from engram.jobs.tracking import tracking_warnings
from engram.memory.findings import summarize
from engram.watch.lease import describe_watcher

_MOST_LISTED = 15


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    status = engram.status()
    complain(tracking_warnings(engram.repo))
    if options.json:
        print_json(status.to_json())
        return
    topics = [f"{topic} ({count})" for topic, count in islice(status.topics.items(), _MOST_LISTED)]
    idle = [hook for hook, active in status.hooks.items() if not active]
    some = f" ({', '.join(idle)})" if len(idle) < len(status.hooks) else ""
    say(f"branch:    {status.branch or 'detached HEAD'}")
    say(f"memories:  {status.active} active, {status.superseded} superseded")
    say(f"topics:    {', '.join(topics) or 'none'}" + ", …" * (len(status.topics) > _MOST_LISTED))
    say("hooks:     " + (f"not active{some}; see `engram hook status`" if idle else "active"))
    say(f"watcher:   {describe_watcher(status.watcher)}")
    say(f"embedder:  {status.embedder}")
    if status.uncommitted:
        say(f"\n{len(status.uncommitted)} uncommitted, which follow you across branches:", "yellow")
        for path in status.uncommitted[:_MOST_LISTED]:
            say(f"  {one_line(path)}")
    if status.problems:
        say("\nproblems:", "red")
        for line in summarize(status.problems):
            say(f"  {one_line(line)}")
