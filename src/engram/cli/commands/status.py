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
    say(f"branch:    {status.branch or 'detached HEAD'}")
    say(f"memories:  {status.active} active, {status.superseded} superseded")
    say(f"topics:    {_describe_topics(status.topics)}")
    say(f"hooks:     {_describe_hooks(status.hooks)}")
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


def _describe_topics(counts: dict[str, int]) -> str:
    """Return one line of text that lists the first few topics, each with its number of memories."""
    topics = [f"{topic} ({count})" for topic, count in islice(counts.items(), _MOST_LISTED)]
    if len(counts) > _MOST_LISTED:
        topics.append("…")
    return ", ".join(topics) or "none"


def _describe_hooks(hooks: dict[str, bool]) -> str:
    """Return "active" if all git hooks are, or else a "not active" phrase for `engram status`.

    The phrase names the inactive hooks, unless all are inactive.
    """
    inactive = [hook for hook, is_active in hooks.items() if not is_active]
    if not inactive:
        return "active"
    which = f" ({', '.join(inactive)})" if len(inactive) < len(hooks) else ""
    return f"not active{which}; see `engram hook status`"
