"""The argument parser. To start quickly, it imports and sets up only the command being run."""

from __future__ import annotations

import argparse
import sys

from engram import __version__
from engram.base.errors import EngramError
from engram.base.system import terminal_columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, NoReturn

# The commands, under the headings that `engram --help` lists them by.
_DAILY = ("search", "recall", "show", "recent", "new", "edit", "check")
_GROUPS = {
    "set up and leave": ("init", "setup", "import", "suggest", "uninstall"),
    "review and look after": ("diff", "page", "log", "stale", "retire", "renumber"),
    "find out what is wrong": ("status", "doctor", "version"),
    "optional parts": ("hook", "watch", "embed", "sync", "completion"),
    "run by agents": ("mcp", "context", "event"),
}
COMMANDS = (*_DAILY, *(name for names in _GROUPS.values() for name in names))
_ALIASES = {"list": "recent"}

_ABOUT = "engram keeps a team's decisions in git, and brings them to whoever changes the code."
_CLOSING = "New here? Run `engram init` in your repository. `engram COMMAND --help` has examples."


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `EngramError` on bad usage, and takes no abbreviations."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, formatter_class=_Formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise EngramError(f"{message}; see `{self.prog} --help`")

    def with_query_last(self, arguments: list[str]) -> list[str]:
        """Return `arguments` reordered: this parser's options, then `--`, then all other words.

        This lets a search query contain words that start with a dash.
        """
        options: list[str] = []
        words: list[str] = []
        rest = iter(arguments)
        for argument in rest:
            action = self._option_string_actions.get(argument.partition("=")[0])
            if argument == "--":
                words += rest
            elif action is None:
                words.append(argument)
            else:
                takes_value = action.nargs != 0 and "=" not in argument
                options.append(f"{argument}={next(rest, '')}" if takes_value else argument)
        return [*options, "--", *words] if words else options


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """A help formatter that keeps a description's line breaks, and uses at most 100 columns."""

    def __init__(self, prog: str) -> None:
        # Left to find the width itself, argparse imports shutil and three compressors.
        columns = terminal_columns()
        super().__init__(prog, max_help_position=28, width=min(columns or 100, 100) - 2)


def parse(arguments: list[str]) -> argparse.Namespace:
    """Parse the command line into options, whose `run` attribute is the command's function."""
    has_directory = arguments[:1] == ["-C"]
    command_line = arguments[2:] if has_directory else arguments
    name, *rest = command_line or [""]
    name = _ALIASES.get(name, name)
    if name not in COMMANDS:
        if name[:1].isalpha() and name != "help":
            raise _unknown_command(name)
        return whole_parser().parse_args(["--help"] if arguments in ([], ["help"]) else arguments)
    module = _module_of(name)
    parser = Parser(prog=f"engram {name}", **_help_of(module))
    _configure(parser, module)
    parser.set_defaults(directory=arguments[1] if has_directory else None)
    return parser.parse_args(parser.with_query_last(rest) if name == "search" else rest)


def _unknown_command(name: str) -> EngramError:
    """Return the error for a name that is not a command, suggesting the closest one if any."""
    from difflib import get_close_matches  # Only a mistyped command should pay for this import.

    matches = get_close_matches(name, COMMANDS, 1)
    suggestion = f"did you mean `{matches[0]}`? " if matches else ""
    return EngramError(f"{name!r} is not a command; {suggestion}`engram --help` lists them")


def whole_parser() -> Parser:
    """Build a parser that has every command, for `engram --help` and for shell completion."""
    parser = Parser(prog="engram", usage="engram [-C DIR] COMMAND ...")
    parser.add_argument("-C", dest="directory", metavar="DIR", help="run as if started in DIR")
    parser.add_argument("--version", action="version", version=f"engram {__version__}")
    commands = parser.add_subparsers(
        prog="engram", metavar="COMMAND", required=True, help="one of those above"
    )
    for name in COMMANDS:
        module = _module_of(name)
        aliases = [alias for alias, command in _ALIASES.items() if command == name]
        _configure(commands.add_parser(name, aliases=aliases, **_help_of(module)), module)
    groups = [_list_commands(*group) for group in {"every day": _DAILY, **_GROUPS}.items()]
    parser.description, parser.epilog = "\n\n".join([_ABOUT, *groups]), _CLOSING
    return parser


def _list_commands(heading: str, names: tuple[str, ...]) -> str:
    """Return one group of the main help: a heading, and each command's first line of help."""
    summaries = {name: _help_of(_module_of(name))["description"].splitlines()[0] for name in names}
    return "\n".join([f"{heading}:", *(f"  {name:<12}{summaries[name]}" for name in names)])


def _module_of(name: str) -> ModuleType:
    """Import and return the module that implements the command `name`."""
    module = "engram.cli.commands." + ("import_records" if name == "import" else name)
    __import__(module)
    return sys.modules[module]


def _help_of(module: ModuleType) -> dict[str, Any]:
    """Split a command module's docstring into argparse's `description` and `epilog`."""
    description, heading, examples = (module.__doc__ or "").partition("examples:")
    return {"description": description.strip(), "epilog": heading + examples.rstrip()}


def _configure(parser: Parser, module: ModuleType) -> None:
    """Add a command module's arguments to `parser`, and make its `run` the function to call."""
    if hasattr(module, "add_arguments"):
        module.add_arguments(parser)
    parser.set_defaults(
        run=module.run, command=module.__name__.rpartition(".")[2], whole_parser=whole_parser
    )
