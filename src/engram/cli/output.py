"""What the commands share: opening the memories, and printing. Results go to stdout."""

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
    return Engram(track=track)


def track(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    return _with_a_bar_once_slow(iter(items), total, label) if os.isatty(2) else items


def _with_a_bar_once_slow(items: Iterator[T], total: int, label: str) -> Iterator[T]:
    slow_at = time.monotonic() + _SECONDS_BEFORE_A_BAR
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > slow_at:
            from engram.cli import terminal

            yield from terminal.track(items, done, total, label)


def is_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty() and terminal_columns() is not None)


def say(text: object, style: str = "") -> None:
    if style and is_terminal():
        from engram.cli import terminal

        terminal.say(str(text), style)
    else:
        print(printable(str(text)))


def print_json(value: object, indent: int | None = 2) -> None:
    import json

    print(json.dumps(value, indent=indent))


def print_hits(hits: list[Hit], as_json: bool) -> None:
    if as_json:
        print_json([hit.to_json() for hit in hits])
    elif not hits:
        warn("no memories found")
    elif is_terminal():
        from engram.cli import terminal

        terminal.show_hits(hits)
    else:
        say("\n".join(map(str, hits)))


def report_problems(engram: Engram) -> None:
    complain(filter(None, [*summarize(engram.problems), engram.notice]))


def complain(lines: Iterable[str]) -> None:
    print(end="", flush=True)  # So that results come first where both streams share a pipe.
    for line in lines:
        warn(line)
