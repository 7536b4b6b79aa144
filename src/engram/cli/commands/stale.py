"""List decisions whose code is gone, or is mostly new.

The most changed come first.
To reaffirm one, commit an edit to it.

examples:
  engram stale --json
  engram stale --fix
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engram.base.text import counted, one_line
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say
from engram.memory.names import format_id

if TYPE_CHECKING:
    from engram.jobs.stale.run import Stale  # At run time this would load GitPython.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="rewrite globs whose files have moved")
    parser.add_argument("--strict", action="store_true", help="exit 1 if any is stale")
    add_json(parser)


def run(options: Namespace) -> int:
    engram = open_engram()
    found = engram.stale(fix=options.fix)
    if options.json:
        print_json([stale.to_json() for stale in found])
    else:
        lines = [line for stale in found for line in _lines(stale)]
        say("\n".join(lines) or "No stale decisions.")
    report_problems(engram)
    return int(options.strict and not all(stale.fixed for stale in found))


def _lines(stale: Stale) -> Iterator[str]:
    """Yield the lines that `engram stale` prints for a memory that may be out of date.

    They give its title, the reason, and the commits that changed its code.
    """
    yield f"{stale.label or format_id(stale.id)}  {stale.title}"
    prefix = "fixed: " if stale.fixed else ""
    yield f"    {prefix}{one_line(stale.reason)}"
    for commit in stale.commits:
        size = counted(commit.lines, "line")
        yield f"    {commit.commit[:10]}  {one_line(commit.subject)} ({size})"
