"""Tell how a decision came about, oldest version first.

Each version comes with the commit that added it.

examples:
  engram log 20260314093000
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from engram.base.text import one_line
from engram.cli.options import add_id, add_json
from engram.cli.output import is_terminal, open_engram, print_json, report_problems, say
from engram.jobs.log import LogEntry
from engram.memory.names import shown_ids, titled_ids
from engram.memory.status import ACCEPTED, describe_status

_GRAPH_COLUMNS = 40
"""How far into a line to look for the dot that marks a memory's heading."""


def add_arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    entries = engram.log(options.id)
    if options.json:
        print_json([entry.to_json() for entry in entries])
    elif is_terminal():
        for line in _draw_graph(entries):
            is_heading = "●" in line[:_GRAPH_COLUMNS]
            say(line, "bold" if is_heading else "")
    else:
        say("\n".join("\n    ".join(_lines(entry)) for entry in entries))
    report_problems(engram)


def _lines(entry: LogEntry) -> list[str]:
    """Return the lines that `engram log` prints for one memory: its heading, summary and commit."""
    marks = "" if entry.status == ACCEPTED else f"  ({describe_status(entry.status)})"
    if entry.successors:
        marks += f"  (superseded by {titled_ids(entry.successors, entry.labels, entry.titles)})"
    added = "not committed"
    if entry.commit and entry.date:
        added = one_line(f"{entry.commit[:10]}  {entry.date[:10]}  {entry.author}: {entry.subject}")
    return list(
        filter(
            None,
            [f"{shown_ids([entry.id], entry.labels)}  {entry.title}{marks}", entry.gist, added],
        )
    )


def _draw_graph(entries: list[LogEntry]) -> Iterator[str]:
    """Yield the lines of `engram log`, with a graph joining each memory to those superseding it."""
    lanes = _Lanes()
    shown = {entry.id for entry in entries}
    for entry in entries:
        own, *joining = lanes.leading_to(entry.id) or [lanes.find_free(start=0)]
        if joining:
            yield lanes.draw_junction(own, joining, middle="┴", end="╯")
        for lane in joining:
            lanes.targets[lane] = None

        # The first successor continues this memory's lane, and each other one forks off it.
        successors = [successor for successor in entry.successors if successor in shown]
        lanes.targets[own] = successors[0] if successors else None
        heading, *details = _lines(entry)
        yield lanes.draw({own: "●"}) + heading
        for line in details:
            yield f"{lanes.draw({})}  {line}"

        forks = []
        for successor in successors[1:]:
            lane = lanes.find_free(start=own + 1)
            lanes.targets[lane] = successor
            forks.append(lane)
        if forks:
            yield lanes.draw_junction(own, forks, middle="┬", end="╮")


class _Lanes:
    """The columns of the log's graph. Each is a vertical line down to a memory yet to be shown."""

    def __init__(self) -> None:
        self.targets: list[int | None] = []
        """For each lane, the id of the memory that it leads to, or None if the lane is free."""

    def leading_to(self, memory_id: int) -> list[int]:
        """Return the indexes of the log graph's columns that lead down to the given memory."""
        return [lane for lane, target in enumerate(self.targets) if target == memory_id]

    def find_free(self, start: int) -> int:
        """Return the index of the log graph's first unused column at or after `start`.

        A column is added if all are in use.
        """
        if None not in self.targets[start:]:
            self.targets.append(None)
        return self.targets.index(None, start)

    def draw(self, symbols: dict[int, str], crossed: range = range(0)) -> str:
        """Return one row of the log's graph as text, with a vertical line in each column in use.

        `symbols` maps a column's index to a character to draw there instead. A horizontal line runs
        through the `crossed` columns.
        """
        cells = []
        for lane, target in enumerate(self.targets):
            if lane in crossed:
                cells.append(symbols.get(lane, "─" if target is None else "┼") + "─")
            else:
                cells.append(symbols.get(lane, " " if target is None else "│") + " ")
        return "".join(cells)

    def draw_junction(self, own: int, others: list[int], *, middle: str, end: str) -> str:
        """Return a row of the log's graph that joins column `own` to the `others` on its right.

        The last of those columns is drawn with the character `end`, and the rest with `middle`.
        """
        symbols = {own: "├", **dict.fromkeys(others, middle), others[-1]: end}
        return self.draw(symbols, range(own, others[-1]))
