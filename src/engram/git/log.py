"""The options that engram gives to `git log`, and the parser for what it then prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from engram.base.system import to_text
from engram.git.objects import Commit, FileChange

_HEADER = "\x01"
_FORMAT = ("--format=%x01%H %P%x00%an%x00%at%x00%B", "--raw", "--no-abbrev", "-z", "--root")
# The user's config must not change what is printed, nor run a program.
_WITHOUT_CONFIG = (
    "--no-color",
    "--no-textconv",
    "--no-ext-diff",
    "--no-follow",
    "--no-show-signature",
    "--encoding=UTF-8",
)


def log_arguments(options: Iterable[str], paths: Iterable[str] = ()) -> list[str]:
    """Return the arguments that make `git log` print commits in the format that engram parses.

    They include the caller's `options`, and limit the log to `paths` if any are given.
    """
    return [*_FORMAT, *_WITHOUT_CONFIG, *options, "--", *(f":(literal){path}" for path in paths)]


def commits_in(output: bytes) -> list[Commit]:
    """Parse the complete output of `git log`, in engram's format, into a list of commits.

    `log_arguments` returns the options that select this format.
    """
    return list(parse_commits(iter(to_text(output).split("\0")[:-1])))


def parse_commits(fields: Iterator[str]) -> Iterator[Commit]:
    """Parse the NUL-separated fields that `git log` prints in engram's format, and yield commits.

    `log_arguments` returns the options that select this format. The output may be cut short at any
    field, as it is when git is stopped at a deadline.
    """
    commit = None
    try:
        for field in fields:
            field = field.lstrip("\n")
            if field.startswith(_HEADER):
                if commit:
                    yield commit
                commit = None
                commit_id, *parents = field[1:].split()
                author, time, message = next(fields), int(next(fields) or 0), next(fields)
                commit = Commit(
                    id=commit_id,
                    parents=parents,
                    author=author,
                    time=time,
                    message=message,
                    changes=[],
                    line_counts={},
                )
            elif commit and field.startswith(":"):
                commit.changes.append(read_change(field, fields))
            elif commit and field:
                added, removed, path = field.split("\t", 2)
                is_binary = added == "-"
                commit.line_counts[path] = 0 if is_binary else int(added) + int(removed)
    except StopIteration:
        return  # Git was stopped in the middle of a commit, so that one is left out.
    if commit:
        yield commit


def read_change(header: str, fields: Iterator[str]) -> FileChange:
    """Parse one changed file from git's `--raw` diff format.

    `header` is the field that holds the modes, blob ids and status. The file's path, or both paths
    of a rename or copy, are consumed from `fields`.
    """
    # The header starts with one colon for each parent.
    parents = len(header) - len(header.lstrip(":"))
    *words, status = header[parents:].split()
    old_mode, new_mode, old_blob, new_blob = words[0], words[parents], words[parents + 1], words[-1]
    old_path = next(fields)
    has_two_paths = status[0] in "RC" and parents == 1
    # Only the mode of a regular file starts with 100.
    return FileChange(
        next(fields) if has_two_paths else old_path,
        old_path,
        old_blob if old_mode.startswith("100") else "",
        new_blob if new_mode.startswith("100") else "",
    )
