"""Helpers that the commands share, for opening the memories and for printing.

Results go to stdout, and warnings to stderr. `terminal` (which loads rich) and `json` are imported
only when needed, to keep start-up fast.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator

from engram.api import Engram
from engram.base.system import terminal_columns
from engram.base.text import printable, warn
from engram.memory.findings import summarize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from engram.search.hits import Hit

    T = TypeVar("T")

_SECONDS_BEFORE_A_BAR = 0.3


def open_engram() -> Engram:
    """Return the API object for the current worktree's memories, with progress bars turned on."""
    return Engram(track=track)


def track(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    """Iterate over `items`, with a progress bar if that is slow and stderr is a terminal."""
    return _with_delayed_progress_bar(iter(items), total, label) if os.isatty(2) else items


def _with_delayed_progress_bar(items: Iterator[T], total: int, label: str) -> Iterator[T]:
    """Yield `items`, and show a progress bar for the rest once the loop has run for a while."""
    slow_at = time.monotonic() + _SECONDS_BEFORE_A_BAR
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > slow_at:
            from engram.cli import terminal

            yield from terminal.track(items, done, total, label)


def is_terminal() -> bool:
    """Tell whether stdout is a terminal whose width is known."""
    return bool(sys.stdout and sys.stdout.isatty() and terminal_columns() is not None)


def say(text: object, style: str = "") -> None:
    """Print `text` to stdout with control characters made harmless, in `style` on a terminal."""
    if style and is_terminal():
        from engram.cli import terminal

        terminal.say(str(text), style)
    else:
        print(printable(str(text)))


def print_json(value: object, indent: int | None = 2) -> None:
    import json

    print(json.dumps(value, indent=indent))


def print_hits(hits: list[Hit], as_json: bool) -> None:
    """Print search hits as JSON, as highlighted text on a terminal, or else as plain text."""
    if as_json:
        print_json([hit.to_json() for hit in hits])
    elif not hits:
        warn("no decisions found")
    elif is_terminal():
        from engram.cli import terminal

        terminal.show_hits(hits)
    else:
        say("\n".join(map(str, hits)))


def report_problems(engram: Engram) -> None:
    """Print to stderr the memory file errors that the last API call found, and any warning."""
    complain(filter(None, [*summarize(engram.problems), engram.notice]))


def complain(lines: Iterable[str]) -> None:
    """Print each line to stderr as a warning."""
    # Flush stdout, so that results come first when both streams share a pipe.
    print(end="", flush=True)
    for line in lines:
        warn(line)
