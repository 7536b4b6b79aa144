"""Prints docs/reference/commands.md."""

import argparse

from engram.cli.parser import COMMANDS, whole_parser

OPENING = """# Command reference

This is what `engram COMMAND --help` prints. `git engram` and `git-engram` are the same program.
`-C DIR` comes before the command. Results go to stdout and warnings to stderr.

| Exit status | Meaning |
|---|---|
| 0 | Fine. Reads exit 0 beside a bad file, and name it |
| 1 | A usage error, or a fault in the memories |
| 2 | The environment: no repository, no FTS5, nowhere to write |

`NO_COLOR` turns colour off, and `ENGRAM_DEBUG=1` shows tracebacks. The JSON shapes are in
[Python API](python.md#json).
"""


def reference():
    parts = [OPENING]
    [commands] = [a for a in whole_parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for name in COMMANDS:
        parser = commands.choices[name]
        rows = [
            row(action)
            for action in parser._actions
            if action.dest != "help" and action.help != argparse.SUPPRESS
        ]
        description = parser.description.replace("\nlocal  ", "\n```\nlocal  ")
        parts += [f"## {name}\n", description + "\n```" * ("```" in description) + "\n"]
        if rows:
            parts.append("\n".join(["| Argument | |", "|---|---|", *rows]) + "\n")
        examples = "\n".join(line.strip() for line in parser.epilog.splitlines()[1:])
        parts.append(f"```sh\n{examples}\n```\n")
    return "\n".join(parts)


def row(action):
    value = "\\|".join(action.choices) if action.choices else action.metavar or ""
    about = (action.help or "") % {"default": action.default}
    return f"| `{' '.join([*action.option_strings[:1], value]).strip()}` | {about} |"


if __name__ == "__main__":
    print(reference(), end="")
