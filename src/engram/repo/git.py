"""Running git. Only its commands are used, so every index and object format works."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from itertools import accumulate, groupby

from engram.base.errors import EngramError, SurroundingsError
from engram.repo.layout import Repo, is_within, list_folder

_OLDEST, _BAD_USAGE = (2, 26), 129
_BYTES_PER_READ = 32 * 1024 * 1024
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")


class GitError(SurroundingsError):
    pass


class Git:
    def __init__(self, repo: Repo, *, offline: bool = False) -> None:
        """`offline` keeps a partial clone from fetching what it lacks."""
        self.repo, self._offline = repo, offline

    def run(self, *arguments: str | bytes, stdin: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.repo.root,
                env=self.environment(),
                input=stdin,
                capture_output=True,
            )
        except FileNotFoundError:
            raise SurroundingsError("git was not found; install it or put it on PATH") from None
        if done.returncode == _BAD_USAGE:
            self.require_recent()
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()
            raise GitError(f"git {os.fsdecode(arguments[0])} failed: {complaint}")
        return done.stdout

    def environment(self) -> dict[str, str]:
        return _environment_for(self.repo) | ({"GIT_NO_LAZY_FETCH": "1"} if self._offline else {})

    def require_recent(self) -> str:
        """Git's version line. An older git fails on options, which must not pass for a "no"."""
        line = self.line("version")
        if tuple(map(int, line.split()[2].split(".")[:2])) < _OLDEST:
            raise SurroundingsError(f"{line} is too old; install git 2.26 or later")
        return line

    def line(self, *arguments: str | bytes, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | bytes) -> str | None:
        """The output of a command that answers "none" by failing."""
        try:
            return self.line(*arguments)
        except GitError:
            return None

    def paths(self, command: str, *arguments: str | bytes) -> list[str]:
        return os.fsdecode(self.run(command, "-z", *arguments)).split("\0")[:-1]

    def find_commit(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        return self.ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")

    def commit(self, revision: str) -> str:
        """The commit's id, which unlike the user's text is safe to pass to any git command."""
        if commit := self.find_commit(revision):
            return commit
        self.run("rev-parse", "--git-dir")  # Fails if the fault is the repository's.
        if revision == "HEAD":
            raise EngramError("this branch has no commit yet; make one first")
        raise EngramError(
            f"unknown revision {revision!r}; check its spelling, or `git fetch` it first"
        )

    def merge_base(self, one: str, other: str) -> str:
        if base := self.ask("merge-base", self.commit(one), self.commit(other)):
            return base
        remedy = (
            "this clone is shallow, so run `git fetch --unshallow` (in CI, set fetch-depth: 0)"
            if self.is_shallow()
            else "name two revisions that share history"
        )
        raise EngramError(f"{one} and {other} have no merge base; {remedy}")

    def default_branch(self) -> str | None:
        found = next(filter(self.find_commit, _DEFAULT_BRANCHES), None)
        if found is None and (configured := self.ask("config", "init.defaultBranch")):
            return configured if self.find_commit(configured) else None
        return found

    def branch(self) -> str | None:
        """The checked-out branch, or None on a detached HEAD."""
        with open(os.path.join(self.repo.git_dir, "HEAD"), "rb") as file:
            head = file.read().decode(errors="replace").strip()
        if head.endswith("/.invalid"):  # With reftable the file is a placeholder.
            return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def uncommitted(self, *pathspecs: str) -> list[str]:
        """Paths that are staged, edited, deleted or untracked."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in self.paths("status", *options, "--", *pathspecs)]

    def files(self, *folders: str) -> list[str]:
        """Those that are tracked, or could be: all of them, or the ones in these folders."""
        inside = (f":(literal){folder}" for folder in folders if all(folders))
        return self.paths("ls-files", "--cached", "--others", "--exclude-standard", "--", *inside)

    def left_off_disk(self, folder: str) -> list[tuple[bytes, bytes, bytes]]:
        """The path, mode and blob of each file in the folder that a sparse checkout leaves out."""
        listed = self.run("ls-files", "-z", "-t", "--stage", "--", folder).split(b"\0")
        entries = (entry.split(b"\t", 1) for entry in listed if entry.startswith(b"S "))
        return [(path, about.split()[1], about.split()[2]) for about, path in entries]

    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def out_of_reach(self, folder: str) -> set[str]:
        """The folder's blobs that a partial clone lacks, when it is not allowed to fetch them."""
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        if not self._offline or not any(".promisor" in p for p in packs):
            return set()
        trees = (f"{tip}:{folder}" for tip in ("HEAD", "MERGE_HEAD"))
        listed = (
            self.ask("rev-list", "--objects", "--missing=print", tree, "--") for tree in trees
        )
        return {line[1:] for each in listed for line in (each or "").split("\n") if line[:1] == "?"}

    def blobs(self, ids: list[str], largest: int) -> Iterator[bytes | None]:
        """The content of each blob in turn, or None for one of more than `largest` bytes."""
        listed = self._cat_file("--batch-check=%(objectsize)", ids)
        if b"missing" in listed:
            raise GitError("this clone lacks some of git's objects; run `git fetch`, or `git fsck`")
        sizes = [size if size <= largest else None for size in map(int, listed.split())]
        read_so_far = accumulate(size or 0 for size in sizes)
        blobs = zip(ids, sizes, read_so_far, strict=True)
        for _, group in groupby(blobs, lambda blob: blob[2] // _BYTES_PER_READ):
            batch = list(group)
            output = self._cat_file(
                "--batch=", [blob for blob, size, _ in batch if size is not None]
            )
            start = 1  # Each blob has an empty header line before it, and a newline after.
            for _, size, _ in batch:
                yield None if size is None else output[start : start + size]
                start += 0 if size is None else size + 2

    def _cat_file(self, mode: str, ids: list[str]) -> bytes:
        return self.run("cat-file", mode, "--buffer", stdin="\n".join(ids).encode()) if ids else b""


def _environment_for(repo: Repo) -> dict[str, str]:
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
    # A hook's variables describe the worktree that git ran it in, which may not be this one.
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"):
        environment.pop(name, None)
    for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL"):
        environment.pop(f"GIT_{style}_PATHSPECS", None)
    if (index := os.environ.get("GIT_INDEX_FILE")) and is_within(os.getcwd(), repo.root):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    if repo.named_by_environment:
        environment.update(GIT_DIR=repo.git_dir, GIT_WORK_TREE=repo.root)
    return environment
