"""Say which decisions bear on some files, a task or a change.

Each comes with the reason. Often none does.
First those whose `paths` cover the files; then what citations, history, names and words point to.

examples:
  engram recall src/billing/retry.py
  engram recall --task "make webhook retries back off"
  git diff | engram recall --patch -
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
    parser.add_argument("--patch", metavar="FILE", help="a unified diff, or - to read stdin")
    parser.add_argument("--limit", type=int, default=3, metavar="N", help="at most N (default 3)")
    add_json(parser)


def run(options: Namespace) -> None:
    if not options.paths and options.task is None and options.patch is None:
        raise EngramError("name some paths, a --task or a --patch; see `engram recall --help`")
    if options.task == options.patch == "-":
        raise EngramError("only one of --task and --patch can read stdin; give the other directly")
    task = _read("-") if options.task == "-" else options.task or ""
    patch = _read(options.patch) if options.patch else ""
    engram = open_engram()
    found = engram.recall(
        map(os.path.abspath, options.paths), task, patch=patch, limit=options.limit
    )
    if options.json:
        print_json([hit.to_json() for hit in found])
    elif found:
        say("\n".join(map(str, found)))
    else:
        warn("no decision is known to bear on that")
    report_problems(engram)


def _read(path: str) -> str:
    """Return the text of a file, or of stdin if `path` is `-`."""
    if path == "-":
        return sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
