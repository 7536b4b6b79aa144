"""Tell how a decision came about: its whole chain, oldest first, with each one's commit.

examples:
  engram log 20260314093000
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from engram.base.text import one_line
from engram.cli.options import add_id, add_json
from engram.cli.output import is_terminal, open_engram, print_json, report_problems, say
from engram.jobs.log import LogEntry
from engram.memory.names import format_id, format_ids
from engram.memory.status import ACCEPTED, describe_status


def add_arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    entries = engram.log(options.id)
    if options.json:
        print_json([entry.to_json() for entry in entries])
    elif is_terminal():
        for line in _drawn(entries):
            say(line, "bold" if "●" in line[:40] else "")
    else:
        say("\n".join("\n    ".join(_lines(entry)) for entry in entries))
    report_problems(engram)


def _lines(entry: LogEntry) -> list[str]:
    marks = "" if entry.status == ACCEPTED else f"  ({describe_status(entry.status)})"
    marks += f"  (superseded by {format_ids(entry.successors)})" * bool(entry.successors)
    marks += f"  (outdated: {entry.outdated})" * bool(entry.outdated)
    added = "not committed"
    if entry.commit and entry.date:
        added = one_line(f"{entry.commit[:10]}  {entry.date[:10]}  {entry.author}: {entry.subject}")
    return list(filter(None, [f"{format_id(entry.id)}  {entry.title}{marks}", entry.gist, added]))


def _drawn(entries: list[LogEntry]) -> Iterator[str]:
    """Each lane is a line down to the memory that it holds."""
    lanes: list[int | None] = []
    shown = {entry.id for entry in entries}

    def row(marks: dict[int, str], across: range = range(0)) -> str:
        cells = []
        for at, lane in enumerate(lanes):
            plain = " │─┼"[(lane is not None) + 2 * (at in across)]
            cells.append(marks.get(at, plain) + ("─" if at in across else " "))
        return "".join(cells)

    def free_lane(after: int) -> int:
        lanes.extend([None] * (None not in lanes[after + 1 :]))
        return lanes.index(None, after + 1)

    for entry in entries:
        own, *joining = [at for at, lane in enumerate(lanes) if lane == entry.id] or [free_lane(-1)]
        if joining:
            yield row(
                {own: "├", **dict.fromkeys(joining, "┴"), joining[-1]: "╯"}, range(own, joining[-1])
            )
        others = [each for each in entry.successors if each in shown]
        first = others.pop(0) if others else None
        lanes[:] = [
            first if at == own else None if at in joining else lane for at, lane in enumerate(lanes)
        ]
        heading, *rest = _lines(entry)
        yield row({own: "●"}) + heading
        yield from (f"{row({})}  {line}" for line in rest)
        forks = []
        for successor in others:
            forks.append(free_lane(own))
            lanes[forks[-1]] = successor
        if forks:
            yield row(
                {own: "├", **dict.fromkeys(forks, "┬"), forks[-1]: "╮"}, range(own, forks[-1])
            )
