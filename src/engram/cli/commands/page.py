"""Write the decisions as one HTML page, for people who don't use a terminal.

The page needs no server and makes no request. It holds the full text of every decision, and the
names of the repository's folders, so publish it only where those may be read.

examples:
  engram page
  engram page --ref main --output public/index.html
"""

import os
from argparse import ArgumentParser, Namespace

from engram.base.errors import EngramError
from engram.base.files import replace_file
from engram.base.text import counted
from engram.cli.options import add_ref
from engram.cli.output import open_engram, report_problems, say
from engram.jobs.page.build import is_a_page

_DEFAULT_FILE = "engram.html"


def add_arguments(parser: ArgumentParser) -> None:
    about = f"where to write it (default {_DEFAULT_FILE}), or - for stdout"
    parser.add_argument("--output", "-o", metavar="FILE", help=about)
    add_ref(parser)


def run(options: Namespace) -> None:
    file = options.output or _DEFAULT_FILE
    if not options.output and os.path.lexists(file) and not is_a_page(file):
        raise EngramError(f"{file} exists, and engram did not write it; name a file with --output")
    engram = open_engram()
    page = engram.page(ref=options.ref)
    if file == "-":
        print(page.html, end="")
    else:
        if os.path.exists(file) and not os.path.isfile(file):
            raise EngramError(f"{file} is not a file; name one, such as public/index.html")
        replace_file(os.path.abspath(file), page.html.encode())
        say(f"Wrote {counted(page.decisions, 'decision')} to {file}")
    report_problems(engram)
