"""Turn decision records (adr-tools, MADR, log4brains) into memories.

The records are left as they are, and a second run adds nothing. Exits 1 if one can't be taken.

examples:
  engram import docs/adr --dry-run
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import one_line
from engram.cli.output import complain, say, track
from engram.git.layout import Repo


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder of records, with its subfolders")
    parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")


def run(options: Namespace) -> int:
    from engram.jobs.importing.run import import_records

    report = import_records(Repo.discover(), options.folder, dry_run=options.dry_run, track=track)
    for path, memory in report.imported.items():
        say(f"{one_line(path)} -> {memory.file_path}")
    for path in report.skipped:
        say(f"{one_line(path)}: skipped, as a template or an index")
    complain([*report.notes, *(f"{path}: {why}" for path, why in report.failed.items())])
    say(
        f"engram: {len(report.imported)} {'to import' if options.dry_run else 'imported'},"
        f" {len(report.present)} already here, {len(report.skipped)} skipped,"
        f" {len(report.failed)} failed"
    )
    return 1 if report.failed else 0
