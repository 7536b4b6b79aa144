"""Options that several commands take."""

from argparse import ArgumentParser, _MutuallyExclusiveGroup


def add_json(parser: ArgumentParser | _MutuallyExclusiveGroup) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_ref(parser: ArgumentParser | _MutuallyExclusiveGroup) -> None:
    parser.add_argument("--ref", metavar="REV", help="read a commit instead of the working tree")


def add_selection(parser: ArgumentParser) -> None:
    """Add the options that `search` and `recent` share, such as `--topic` and `--limit`."""
    parser.add_argument("--topic", metavar="T", help="only memories with this topic")
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="at most N (default 10)")
    parser.add_argument("--all", action="store_true", help="include superseded memories")
    add_ref(parser)
    add_json(parser)


def add_id(parser: ArgumentParser) -> None:
    """Add the positional argument that names one memory."""
    parser.add_argument(
        "id", metavar="ID", help="its 14 digits, its file, or a record's number (ADR-12)"
    )
