"""Say which decisions bear on some files or a task, and why. Often none does.

First those whose `paths` cover the files; then what citations, history and words point to.

examples:
  engram recall src/billing/retry.py
  engram recall --task "make webhook retries back off"
"""

import os
import sys
from argparse import ArgumentParser, Namespace

from engram.base.errors import EngramError
from engram.base.text import warn
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders to be worked on")
    parser.add_argument("--task", metavar="TEXT", help="what is to be done, or - to read stdin")
    parser.add_argument("--limit", type=int, default=3, metavar="N", help="at most N (default 3)")
    add_json(parser)


def run(options: Namespace) -> None:
    if not options.paths and options.task is None:
        raise EngramError("name some paths, or a --task; see `engram recall --help`")
    task = sys.stdin.buffer.read().decode(errors="replace") if options.task == "-" else options.task
    engram = open_engram()
    found = engram.recall(map(os.path.abspath, options.paths), task or "", limit=options.limit)
    if options.json:
        print_json([hit.to_json() for hit in found])
    elif found:
        say("\n".join(map(str, found)))
    else:
        warn("no decision is known to bear on that")
    report_problems(engram)
