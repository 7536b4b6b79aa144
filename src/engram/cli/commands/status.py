"""Show what is set up, and what engram has delivered and stopped.

examples:
  engram status --json
"""

from argparse import ArgumentParser, Namespace
from itertools import islice

from engram.base.text import counted, one_line
from engram.cli.options import add_json
from engram.cli.output import complain, open_engram, print_json, say
from engram.jobs.activity import Activity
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
    say("\n".join(_describe_activity(status.activity)))
    if status.uncommitted:
        say(f"\n{len(status.uncommitted)} uncommitted, which follow you across branches:", "yellow")
        for path in status.uncommitted[:_MOST_LISTED]:
            say(f"  {one_line(path)}")
    if status.problems:
        say("\nproblems:", "red")
        for line in summarize(status.problems):
            say(f"  {one_line(line)}")


def _describe_activity(done: Activity) -> list[str]:
    """Return the lines that say what was delivered to agents, and what was stopped."""
    stopped = f"{counted(done.edits_stopped, 'edit')} and {counted(done.commits_stopped, 'commit')}"
    lines = [f"stopped:   {stopped} that broke a rule"]
    if not done.conversations:
        return [*lines, "agents:    no conversation yet"]
    conversations = counted(done.conversations, "conversation")
    lines += [
        f"agents:    {done.conversations_with_a_decision} of {conversations} got a decision",
        f"           {counted(done.edits_held, 'edit')} waited until a decision was read",
    ]
    if done.most_delivered:
        lines += ["", "delivered most, in conversations:"]
    for each in done.most_delivered:
        lines.append(f"{each.conversations:>5}  {each.title} ({each.shown_id})")
    return lines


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
