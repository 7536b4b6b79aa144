"""Starting git, in the right worktree whatever the environment says."""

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

_OLDEST, _BAD_USAGE = (2, 26), 129
_PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
_PATHSPEC_STYLES = [f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")]


class GitError(SurroundingsError):
    pass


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
        """`named_by_environment` is for a worktree with no `.git` that git could find it by.

        `offline` keeps a partial clone from fetching what it lacks. A command that is still
        running at `deadline`, a value of `time.monotonic()`, is stopped.
        """
        self._root, self._git_dir, self._named_by_environment = root, git_dir, named_by_environment
        self.offline, self._deadline = offline, deadline

    def explicit_environment(self, common_dir: str) -> dict[str, str]:
        """Return the variables that have the same effect, for a caller that can't unset any."""
        own = {
            "GIT_DIR": self._git_dir,
            "GIT_WORK_TREE": self._root,
            "GIT_COMMON_DIR": common_dir,
            "GIT_INDEX_FILE": os.path.join(self._git_dir, "index"),
        }
        return dict.fromkeys(_PATHSPEC_STYLES, "0") | own | self._environment()

    def require_recent(self) -> str:
        """Git's version line. An older git fails on options, which must not pass for a "no"."""
        line = self.line("version")
        if self.version() < _OLDEST:
            raise SurroundingsError(f"{line} is too old; install git 2.26 or later")
        return line

    def version(self) -> tuple[int, ...]:
        return tuple(map(int, self.line("version").split()[2].split(".")[:2]))

    def run(self, *arguments: str | bytes, stdin: bytes = b"") -> bytes:
        import subprocess  # Late, since many who might start git never do.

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
        """Git's output as it comes. Git is ended if the block is left early."""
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
            assert git.stdin and git.stdout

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
        environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        # A hook's variables describe the worktree that git ran it in, which may not be this one.
        for name in (*_PLACE_VARIABLES, *_PATHSPEC_STYLES):
            environment.pop(name, None)
        if (index := os.environ.get("GIT_INDEX_FILE")) and is_within(os.getcwd(), self._root):
            environment["GIT_INDEX_FILE"] = os.path.abspath(index)
        if self._named_by_environment:
            environment.update(GIT_DIR=self._git_dir, GIT_WORK_TREE=self._root)
        if self.offline:
            environment["GIT_NO_LAZY_FETCH"] = "1"
        return environment

    def line(self, *arguments: str | bytes, stdin: bytes = b"") -> str:
        return to_text(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | bytes) -> str | None:
        """The output of a command that answers "none" by failing."""
        try:
            return self.line(*arguments)
        except GitError:
            return None

    def paths(self, command: str, *arguments: str | bytes) -> list[str]:
        return to_text(self.run(command, "-z", *arguments)).split("\0")[:-1]


def as_lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
