"""Find decisions by a question, keywords or identifiers.

Any text is a valid query. Put "a phrase" in double quotes to rank exact matches first.

examples:
  engram search why do we retry webhooks
  engram search getUserName --topic api --json
  engram search timeout --path src/billing
  engram search caching --ref main
"""

import os
from argparse import ArgumentParser, Namespace

from engram.cli.options import add_selection
from engram.cli.output import complain, open_engram, print_hits, report_problems


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="none lists the newest")
    add_selection(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    hits = engram.search(
        " ".join(options.query),
        topic=options.topic,
        paths=map(os.path.abspath, options.path),
        limit=options.limit,
        include_superseded=options.all,
        ref=options.ref,
    )
    print_hits(hits, options.json)
    if not options.query and not options.json and len(hits) == options.limit:
        complain([f"these are the newest {options.limit}; raise --limit to see any others"])
    report_problems(engram)
