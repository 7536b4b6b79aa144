"""Turn decision records and agents' rules into memories, or bring those up to date.

With no path it takes the usual places for records, and the sources of earlier imports. The sources
are left as they are. Exits 1 if a document is not taken, or if there is none.

examples:
  engram import
  engram import docs/adr --dry-run
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import counted, one_line
from engram.cli.output import complain, say, track
from engram.git.layout import Repo
from engram.jobs.importing.run import import_records

_MOST_NAMED = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, or folders of them")
    parser.add_argument("--split", action="store_true", help="make a memory of each heading")
    parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")


def run(options: Namespace) -> int:
    report = import_records(
        Repo.discover(), options.paths, split=options.split, dry_run=options.dry_run, track=track
    )
    for name, file_path in report.imported.items():
        say(f"{one_line(name)} -> {file_path}")
    for name, file_path in report.updated.items():
        say(f"{one_line(name)} -> {file_path} (updated)")
    for path in report.skipped:
        say(f"{one_line(path)}: skipped, as a template or an index")
    complain([*report.notes, *(f"{name}: {why}" for name, why in report.failed.items())])
    for (kind, remedy), paths in report.not_taken.items():
        named = ", ".join(paths[:_MOST_NAMED])
        if len(paths) > _MOST_NAMED:
            named += ", …"
        complain([f"{counted(len(paths), kind)} not taken ({named}); {remedy}"])
    not_taken = len(report.failed) + sum(map(len, report.not_taken.values()))
    say(
        f"engram: {len(report.imported)} {'to import' if options.dry_run else 'imported'},"
        f" {len(report.present)} already here, {len(report.updated)}"
        f" {'to update' if options.dry_run else 'updated'}, {len(report.skipped)} skipped,"
        f" {not_taken} failed"
    )
    if not (report.is_complete or not_taken):
        complain(
            ["no records were found; name a file or a folder, such as docs/adr or .cursor/rules"]
        )
    return 0 if report.is_complete else 1
