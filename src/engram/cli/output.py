"""What the commands share: opening the memories, and printing. Results go to stdout."""

from __future__ import annotations

import os
import sys

from engram.api import Engram
from engram.base.finding import summarize
from engram.base.text import printable, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeVar

    from engram.search.hits import Hit

    T = TypeVar("T")

_WORTH_A_BAR = {"Embedding": 2}
_WORTH_A_BAR_ELSEWHERE = 2000


def open_engram() -> Engram:
    return Engram(track=track)


def track(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    if total < _WORTH_A_BAR.get(label, _WORTH_A_BAR_ELSEWHERE) or not os.isatty(2):
        return items
    from engram.cli import terminal

    return terminal.track(items, total, label)


def is_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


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
    print(end="", flush=True)
    for line in summarize(engram.problems):
        warn(line)
    if engram.notice:
        warn(engram.notice)
