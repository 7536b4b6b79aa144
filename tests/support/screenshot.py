"""Prints docs/demo.svg: a real run, on a terminal, in a throwaway repository."""

import io
import os
import tempfile

from rich.console import Console
from rich.text import Text
from support.project import BIN, Project, run_on_a_terminal

INLINE, QUEUE = 20260112101500, 20260314093000
COMMANDS = [
    "engram search how do we send webhooks",
    "git checkout -q queue",
    "engram search how do we send webhooks",
    "engram diff main",
    "git merge -q --no-edit other",
]


def prepare(root):
    project = Project.create(root)
    project.engram("init")
    why = "Send webhooks from the request: it is simple, and the volume is low."
    project.write(INLINE, "Send webhooks inline", why, slug="inline", topics=["billing"])
    project.commit()
    why = "Webhooks are sent by a worker, since inline calls lost events on deploys."
    memory = {"id": QUEUE, "slug": "queue", "body": why, "supersedes": [INLINE]}
    project.branch("queue", {**memory, "title": "Retry webhooks from a queue"})
    project.branch("other", QUEUE)
    return project


def main():
    os.environ.update(TERM="xterm", COLUMNS="100", PATH=f"{BIN}:{os.environ['PATH']}")
    console = Console(record=True, width=100, file=io.StringIO())
    with tempfile.TemporaryDirectory() as scratch:
        project = prepare(scratch)
        for command in COMMANDS:
            console.print(Text.assemble(("$ ", "green"), (command, "bold")))
            output = run_on_a_terminal(command.split(), project.root)
            console.print(Text.from_ansi(output.replace("\r\n", "\n")), end="")
    print(console.export_svg(title="engram", code_format=SVG))


# rich's own template loads its font from a web site.
SVG = """<svg xml:space="preserve"
viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></svg>"""

if __name__ == "__main__":
    main()
