"""Starts git in a given worktree, whatever git's variables in the environment say.

`subprocess` and `threading` are imported late, since many timed paths load this module and never
start git.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from engram.base.errors import SurroundingsError
from engram.base.system import is_within, program, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

_OLDEST_GIT = (2, 26)
_BAD_USAGE = 129  # Git exits with this status on an option that it does not know.
_PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
_PATHSPEC_STYLES = [f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")]


class GitError(SurroundingsError):
    """A git command failed."""


class GitTimeoutError(GitError):
    """Git was stopped at the deadline. `output` is what it had printed by then."""

    def __init__(self, command: str, output: bytes) -> None:
        super().__init__(f"git {command} took too long, and was stopped")
        self.output = output


class Runner:
    """Starts git in one worktree, whatever git's variables in the environment say."""

    def __init__(
        self,
        root: str,
        git_dir: str,
        *,
        named_by_environment: bool = False,
        offline: bool = False,
        deadline: float | None = None,
    ) -> None:
        """Set up an object that runs git commands in the worktree at `root`.

        With `named_by_environment`, git is given `GIT_DIR` and `GIT_WORK_TREE`, for a worktree that
        has no `.git`. `offline` keeps a partial clone from fetching the objects that it lacks. A
        command that is still running at `deadline`, a value of `time.monotonic()`, is stopped.
        """
        self._root, self._git_dir, self._named_by_environment = root, git_dir, named_by_environment
        self.offline, self._deadline = offline, deadline

    def explicit_environment(self, common_dir: str) -> dict[str, str]:
        """Return environment variables that point git at this worktree, overriding inherited ones.

        This is for a caller, such as GitPython, that can set variables but can't unset any.
        """
        own = {
            "GIT_DIR": self._git_dir,
            "GIT_WORK_TREE": self._root,
            "GIT_COMMON_DIR": common_dir,
            "GIT_INDEX_FILE": os.path.join(self._git_dir, "index"),
        }
        return dict.fromkeys(_PATHSPEC_STYLES, "0") | own | self._environment()

    def require_recent(self) -> str:
        """Return the output of `git version`, or raise an error if git is too old for engram.

        An older git fails on options that it does not know, and that failure must not be taken for
        the answer "no".
        """
        line = self.text("version")
        if self.version() < _OLDEST_GIT:
            raise SurroundingsError(f"{line} is too old; install git 2.26 or later")
        return line

    def version(self) -> tuple[int, ...]:
        """Return git's major and minor version numbers."""
        return tuple(map(int, self.text("version").split()[2].split(".")[:2]))

    def run(self, *arguments: str | bytes, stdin: bytes = b"") -> bytes:
        """Run a git command and return its output as bytes. Raise `GitError` if it fails."""
        import subprocess

        try:
            done = subprocess.run(
                [program("git"), *arguments],
                cwd=self._root,
                env=self._environment(),
                input=stdin,
                capture_output=True,
                timeout=None if self._deadline is None else self._deadline - time.monotonic(),
            )
        except subprocess.TimeoutExpired as expired:
            raise GitTimeoutError(os.fsdecode(arguments[0]), expired.stdout or b"") from None
        if done.returncode == _BAD_USAGE:
            self.require_recent()
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()
            raise GitError(f"git {os.fsdecode(arguments[0])} failed: {complaint}")
        return done.stdout

    @contextmanager
    def streaming(self, *arguments: str, stdin: bytes) -> Iterator[IO[bytes]]:
        """Start a git command, and give the `with` block a stream of its output.

        Git is killed when the block ends, so the caller may stop reading early.
        """
        import subprocess
        from threading import Thread

        pipe = subprocess.PIPE
        with subprocess.Popen(
            [program("git"), *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            cwd=self._root,
            env=self._environment(),
        ) as git:
            assert git.stdin
            assert git.stdout

            def feed(into: IO[bytes]) -> None:
                with suppress(OSError), into:
                    into.write(stdin)

            feeder = Thread(target=feed, args=(git.stdin,), daemon=True)
            feeder.start()
            try:
                yield git.stdout
            finally:
                git.kill()
                feeder.join()

    def _environment(self) -> dict[str, str]:
        """Return the environment in which to run git, without variables that would misdirect it."""
        environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        # A hook's variables describe the worktree that git ran it in, which may not be this one.
        for name in (*_PLACE_VARIABLES, *_PATHSPEC_STYLES):
            environment.pop(name, None)
        # In its own worktree a hook keeps its index, since git may be committing a temporary one.
        if (index := os.environ.get("GIT_INDEX_FILE")) and is_within(os.getcwd(), self._root):
            environment["GIT_INDEX_FILE"] = os.path.abspath(index)
        if self._named_by_environment:
            environment.update(GIT_DIR=self._git_dir, GIT_WORK_TREE=self._root)
        if self.offline:
            environment["GIT_NO_LAZY_FETCH"] = "1"
        return environment

    def text(self, *arguments: str | bytes, stdin: bytes = b"") -> str:
        """Run a git command and return its output as text, without the final newline."""
        return to_text(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def text_or_none(self, *arguments: str | bytes) -> str | None:
        """Run a git command and return its output as text, or None if the command fails.

        This suits commands that fail in order to say "no" or "not found".
        """
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def paths(self, command: str, *arguments: str | bytes) -> list[str]:
        """Run a git command with `-z`, and return the NUL-terminated fields that it prints."""
        return to_text(self.run(command, "-z", *arguments)).split("\0")[:-1]


def as_lines(words: Iterable[str]) -> bytes:
    """Encode strings one to a line, as input for a git command."""
    return "".join(f"{word}\n" for word in words).encode()
