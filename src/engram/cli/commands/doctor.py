"""Check the whole set-up, and say how to repair it.

It looks at the cache, the decisions, the hooks, the agents, the watcher and the embedder.
Each failure comes with its repair. Exits 1 for bad memories, and 2 for the environment.

examples:
  engram doctor
"""

from argparse import Namespace

from engram.base.text import one_line
from engram.cli.output import say
from engram.git.layout import Repo
from engram.jobs.doctor import diagnose

# For each health that a diagnosis can have: its label, its colour and its exit status.
_BY_HEALTH = {
    "ok": ("ok", "green", 0),
    "warning": ("warn", "yellow", 0),
    "bad memories": ("FAIL", "red", 1),
    "broken": ("FAIL", "red", 2),
}


def run(options: Namespace) -> int:
    worst = 0
    for diagnosis in diagnose(Repo.discover()):
        label, style, status = _BY_HEALTH[diagnosis.health]
        say(f"{label:<4}  {diagnosis.subject:<8}  {one_line(diagnosis.detail)}", style)
        worst = max(worst, status)
    return worst
