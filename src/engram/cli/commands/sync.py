"""Update the cache now, with any vectors for semantic search.

Every other command updates the cache by itself. Exits 1 if a file was left out.

examples:
  engram sync --verbose
  engram sync --rebuild
"""

from argparse import ArgumentParser, Namespace

from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say
from engram.memory.names import format_id


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--verbose", "-v", action="store_true", help="list each id that changed")
    parser.add_argument("--quiet", "-q", action="store_true", help="print only problems")
    parser.add_argument("--rebuild", action="store_true", help="start from empty caches")
    add_json(parser)


def run(options: Namespace) -> int:
    engram = open_engram()
    result = engram.sync(rebuild=options.rebuild)
    if options.json:
        print_json(result.to_json())
    elif not options.quiet:
        if options.verbose:
            for verb in ("applied", "rolled_back", "updated", "revived"):
                for memory_id in getattr(result, verb):
                    say(f"{verb.replace('_', ' ')} {format_id(memory_id)}")
        say(result)
    report_problems(engram)
    return 1 if result.left_out else 0
