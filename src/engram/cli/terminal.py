"""Styled output for a person at a terminal, using rich.

Text that users wrote is passed as `Text`, so it is never read as markup. The progress bar and the
markdown renderer are imported only when used, since a search needs neither.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from engram.base.system import find_program
from engram.base.text import printable
from engram.memory.sections import without_frontmatter

if TYPE_CHECKING:
    from engram.memory.stored import Memory
    from engram.search.hits import Hit

T = TypeVar("T")

_MAX_MARKDOWN_CHARACTERS = 100_000
"""A longer body is printed as plain text instead of being rendered."""
_COMMAND_NOT_FOUND = 127
"""The exit status of sh when it can't find the program."""


@cache
def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def say(text: str, style: str) -> None:
    """Print `text` in a rich style such as `bold` or `red`, without wrapping it."""
    _console().print(Text(printable(text), style), soft_wrap=True)


def track(items: Iterable[T], done: int, total: int, label: str) -> Iterable[T]:
    """Yield `items` while showing a progress bar on stderr, which starts at `done` of `total`."""
    from rich import progress

    on_stderr = Console(stderr=True)
    return progress.track(items, label, total, done, console=on_stderr, transient=True)


def show_hits(hits: list[Hit]) -> None:
    """Print each search hit's id, title, labels and snippet, with matched words highlighted."""
    for hit in hits:
        title, snippet = Text(printable(hit.title), "bold"), Text(printable(hit.snippet))
        if words := sorted(set(hit.matched) - {""}, key=len, reverse=True):
            # A match may be the tail of an identifier, but not of an ordinary word.
            pattern = "|".join(map(re.escape, words))
            for text in (title, snippet):
                text.highlight_regex(f"(?:(?<![a-zA-Z])|(?=[^a-z]))(?i:{pattern})", "bold magenta")
        marks = Text(printable(hit.marks), "red" if hit.contested_with else "cyan")
        _console().print(Text("  ").join([Text(hit.shown_id, "yellow"), title, marks]))
        if hit.snippet:
            _console().print(Padding(snippet, (0, 0, 0, 4), expand=False))


def page(text: str, pager: str | None) -> None:
    """Show `text` through git's pager if it is taller than the terminal, or else print it.

    `pager` is a command line for sh. If the pager can't be found, the text is printed.
    """
    if pager and (sh := find_program("sh")) and text.count("\n") >= _console().height:
        environment = {"LESS": "FRX", **os.environ}
        done = subprocess.run([sh, "-c", pager], input=text.encode(), env=environment)
        if done.returncode != _COMMAND_NOT_FOUND:
            return
    print(text, end="")


def render_memory(memory: Memory) -> str:
    """Return a memory as styled text for the terminal, with its markdown rendered."""
    with _console().capture() as capture:
        _print_memory(memory)
    return capture.get()


def _print_memory(memory: Memory) -> None:
    """Print a memory's id, title and details, then its body as markdown, without frontmatter."""
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    console = _console()
    console.print(
        Text.assemble((f"{memory.shown_id}  ", "yellow"), (printable(memory.title), "bold"))
    )
    for label, value in memory.details().items():
        console.print(Text.assemble((f"{label}: ", "dim"), printable(value)))
    console.print()
    body = printable(without_frontmatter(memory.body))
    if len(body) > _MAX_MARKDOWN_CHARACTERS:
        console.out(body)
        return
    rendered = Markdown("", hyperlinks=False)
    # With HTML on, rich would drop `<T>` from `List<T>`.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    rendered.parsed = parser.parse(body)
    # Parsing decodes `%1b` in a link and `&#x202e;` anywhere, which can bring control characters
    # back. So every token is cleaned again, and the list grows to include the nested ones.
    tokens = list(rendered.parsed)
    for token in tokens:
        token.content = printable(token.content)
        token.attrs = {name: printable(str(value)) for name, value in token.attrs.items()}
        tokens += token.children or []
    console.print(rendered)
