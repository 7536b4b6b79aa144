"""Read a team's decision records, such as ADRs, where they are.

This adds their folders and files to .agents/memories/sources.txt, which you commit. With no path it
takes the usual places, and follows records that have moved. Records outside the repository are
copied into memories. Exits 1 if a record can't be read, or if there is none.

examples:
  engram import
  engram import docs/adr --dry-run
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import counted, one_line
from engram.cli.output import complain, say, track
from engram.git.layout import Repo
from engram.memory.names import LIST_PATH


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, or folders of them")
    parser.add_argument("--split", action="store_true", help="each file is a log of decisions")
    parser.add_argument("--copy", action="store_true", help="copy them into memories instead")
    parser.add_argument("--dry-run", action="store_true", help="report, and write nothing")


def run(options: Namespace) -> int:
    # Imported late, since markdown-it is slow to load and `engram --help` loads this module.
    from engram.jobs.importing.run import import_records

    report = import_records(
        Repo.discover(),
        options.paths,
        split=options.split,
        copy=options.copy,
        dry_run=options.dry_run,
        track=track,
    )
    if report.added_lines:
        say(f"{'Would write' if options.dry_run else 'Wrote'} in {LIST_PATH}:")
        say("\n".join(f"  {line}" for line in report.added_lines))
    for path, count in report.read.items():
        say(f"{one_line(path)}: {counted(count, 'record')}")
    for name, file_path in report.copied.items():
        say(f"{one_line(name)} -> {file_path}")
    for path in report.skipped:
        say(f"{one_line(path)}: skipped, as a template or an index")
    complain([*report.notes, *(f"{name}: {why}" for name, why in report.failed.items())])
    counts = []
    if report.read:
        counts.append(f"{counted(sum(report.read.values()), 'record')} read in place")
    if report.copied or report.already_copied:
        counts.append(f"{len(report.copied)} {'to copy' if options.dry_run else 'copied'}")
        counts.append(f"{report.already_copied} already here")
    if report.failed:
        counts.append(f"{len(report.failed)} failed")
    if counts:
        say(f"engram: {', '.join(counts)}")
    if not report.total and not report.failed:
        complain(["no records were found; name a file or a folder, such as docs/adr"])
    if report.added_lines and not options.dry_run:
        say(f"Commit {LIST_PATH}, so that everyone reads them.")
    return 0 if report.total and not report.failed else 1
