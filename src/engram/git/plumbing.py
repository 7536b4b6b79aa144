"""Running git, and reading what it prints. Only its commands are used, so every format works."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from itertools import accumulate, groupby

from engram.base.errors import EngramError, SurroundingsError
from engram.git.layout import Repo, is_within, list_folder
from engram.git.objects import Change, Setting, TreeEntry

_OLDEST, _BAD_USAGE = (2, 26), 129
_BYTES_PER_READ = 32 * 1024 * 1024
_PATHSPEC_STYLES = [f"GIT_{style}_PATHSPECS" for style in ("GLOB", "NOGLOB", "ICASE", "LITERAL")]
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")


class GitError(SurroundingsError):
    pass


class Git:
    def __init__(self, repo: Repo, *, offline: bool = False) -> None:
        """`offline` keeps a partial clone from fetching what it lacks."""
        self.repo, self._offline = repo, offline

    def _run(self, *arguments: str | bytes, stdin: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.repo.root,
                env=self._environment(),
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

    def explicit_environment(self) -> dict[str, str]:
        """What to set for the same effect, for a caller that can't unset a variable."""
        repo, environment = self.repo, self._environment()
        own = {
            "GIT_DIR": repo.git_dir,
            "GIT_WORK_TREE": repo.root,
            "GIT_COMMON_DIR": repo.common_dir,
        }
        own["GIT_INDEX_FILE"] = os.path.join(repo.git_dir, "index")
        return dict.fromkeys(_PATHSPEC_STYLES, "0") | own | environment

    def _environment(self) -> dict[str, str]:
        return _environment_for(self.repo) | ({"GIT_NO_LAZY_FETCH": "1"} if self._offline else {})

    def require_recent(self) -> str:
        """Git's version line. An older git fails on options, which must not pass for a "no"."""
        line = self._line("version")
        if tuple(map(int, line.split()[2].split(".")[:2])) < _OLDEST:
            raise SurroundingsError(f"{line} is too old; install git 2.26 or later")
        return line

    def _line(self, *arguments: str | bytes, stdin: bytes = b"") -> str:
        return os.fsdecode(self._run(*arguments, stdin=stdin)).removesuffix("\n")

    def _ask(self, *arguments: str | bytes) -> str | None:
        """The output of a command that answers "none" by failing."""
        try:
            return self._line(*arguments)
        except GitError:
            return None

    def _paths(self, command: str, *arguments: str | bytes) -> list[str]:
        return os.fsdecode(self._run(command, "-z", *arguments)).split("\0")[:-1]

    def config(self, name: str) -> str | None:
        return self._ask("config", name)

    def path_setting(self, name: str) -> Setting | None:
        found = self._ask("config", "--show-scope", "--type=path", name)
        return None if found is None else Setting(*found.split("\t", 1))

    def program(self, kind: str) -> str | None:
        """The line of sh that git would run as its EDITOR or PAGER."""
        return self._ask("var", f"GIT_{kind}")

    def accepts_owner(self) -> bool:
        return self._ask("rev-parse", "--git-dir") is not None

    def ignores(self, path: str) -> bool:
        return bool(self._ask("check-ignore", "--no-index", path))

    def find_commit(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        return self._ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")

    def commit(self, revision: str) -> str:
        """The commit's id, which unlike the user's text is safe to pass to any git command."""
        if commit := self.find_commit(revision):
            return commit
        self._run("rev-parse", "--git-dir")  # Fails if the fault is the repository's.
        if revision == "HEAD":
            raise EngramError("this branch has no commit yet; make one first")
        raise EngramError(
            f"unknown revision {revision!r}; check its spelling, or `git fetch` it first"
        )

    def merge_base(self, one: str, other: str) -> str:
        if base := self._ask("merge-base", self.commit(one), self.commit(other)):
            return base
        remedy = (
            "this clone is shallow, so run `git fetch --unshallow` (in CI, set fetch-depth: 0)"
            if self.is_shallow()
            else "name two revisions that share history"
        )
        raise EngramError(f"{one} and {other} have no merge base; {remedy}")

    def branch_point(self) -> str | None:
        """Where HEAD left the default branch, if that can be told."""
        base = self.default_branch()
        return base and self._ask("merge-base", self.commit(base), "HEAD")

    def default_branch(self) -> str | None:
        found = next(filter(self.find_commit, _DEFAULT_BRANCHES), None)
        if found is None and (configured := self.config("init.defaultBranch")):
            return configured if self.find_commit(configured) else None
        return found

    def branch(self) -> str | None:
        """The checked-out branch, or None on a detached HEAD."""
        with open(os.path.join(self.repo.git_dir, "HEAD"), "rb") as file:
            head = file.read().decode(errors="replace").strip()
        if head.endswith("/.invalid"):  # With reftable the file is a placeholder.
            return self._ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def uncommitted(self, *pathspecs: str) -> list[str]:
        """Paths that are staged, edited, deleted or untracked."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in self._paths("status", *options, "--", *pathspecs)]

    def changed_paths(self, start: str | None, head: str | None) -> list[str]:
        """What differs from the commit `start`. With no `head`, uncommitted work counts too."""
        paths = self.uncommitted() if head is None else []
        if start:
            options = ("-r", "--name-only", "--no-renames")
            paths += self._paths("diff-tree", *options, start, self.commit(head or "HEAD"))
        return paths

    def staged_changes(self, *, renames: bool = False) -> list[Change]:
        options = ("--cached", "--raw", "--no-abbrev", "-M" if renames else "--no-renames")
        fields = iter(self._paths("diff-index", *options, "HEAD", "--"))
        return [read_change(about, fields) for about in fields]

    def files_holding(self, text: str) -> list[str]:
        found = self._ask(
            "grep", "-z", "-lIF", "--untracked", "--no-textconv", "--no-color", "-e", text
        )
        return (found or "").split("\0")[:-1]

    def files(self, *folders: str) -> list[str]:
        """Those that are tracked, or could be: all of them, or the ones in these folders."""
        inside = (f":(literal){folder}" for folder in folders if all(folders))
        return self._paths("ls-files", "--cached", "--others", "--exclude-standard", "--", *inside)

    def tree(self, revision: str, folder: str) -> list[TreeEntry]:
        listed = self._run("ls-tree", "-r", "-z", self.commit(revision), "--", folder)
        entries = (entry.split(b"\t", 1) for entry in listed.split(b"\0")[:-1])
        return [TreeEntry(path, *about.decode().split()[::2]) for about, path in entries]

    def staged(self, folder: str) -> list[TreeEntry]:
        """What a commit would hold. A file with a conflict has the mode UNMERGED."""
        # Unlike ls-files, a diff against nothing can leave out intent-to-add entries.
        nothing = self._line("hash-object", "-t", "tree", "--stdin")
        options = ("--cached", "--ita-invisible-in-index", "--no-renames", "-z")
        fields = self._run("diff-index", *options, nothing, "--", folder).split(b"\0")
        entries = zip(fields[1::2], fields[::2], strict=False)
        return [TreeEntry(path, *about.decode().split()[1::2]) for path, about in entries]

    def tracked(self, folder: str = ".", *, only_off_disk: bool = False) -> list[TreeEntry]:
        """The index, or the part of it that a sparse checkout leaves out."""
        listed = self._run("ls-files", "-z", "-t", "--stage", "--", folder).split(b"\0")[:-1]
        entries = (each.split(b"\t", 1) for each in listed if not only_off_disk or each[:1] == b"S")
        return [TreeEntry(path, *about.decode().split()[1:3]) for about, path in entries]

    def write_blob(self, content: bytes) -> str:
        return self._line("hash-object", "-w", "--stdin", stdin=content)

    def restage(self, replacements: dict[TreeEntry, TreeEntry]) -> None:
        """Git makes all the changes, or none."""
        lines = (
            f"{mode} {entry.blob}\t".encode() + entry.path + b"\0"
            for old, new in replacements.items()
            for mode, entry in (("0", old), (new.mode, new))
        )
        if replacements:
            self._run("update-index", "-z", "--index-info", stdin=b"".join(lines))
            self._ask("update-index", "-q", "--refresh")

    def is_shallow(self) -> bool:
        return self._line("rev-parse", "--is-shallow-repository") == "true"

    def out_of_reach(self, folder: str) -> set[str]:
        """The folder's blobs that a partial clone lacks, when it is not allowed to fetch them."""
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        if not self._offline or not any(".promisor" in p for p in packs):
            return set()
        trees = (f"{tip}:{folder}" for tip in ("HEAD", "MERGE_HEAD"))
        listed = (
            self._ask("rev-list", "--objects", "--missing=print", tree, "--") for tree in trees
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
        return (
            self._run("cat-file", mode, "--buffer", stdin="\n".join(ids).encode()) if ids else b""
        )


def read_change(about: str, fields: Iterator[str]) -> Change:
    """From a line of the raw format, whose one or two paths are the next fields."""
    parents = len(about) - len(about.lstrip(":"))
    *words, status = about[parents:].split()
    old_mode, new_mode, old_blob, new_blob = words[0], words[parents], words[parents + 1], words[-1]
    old_path = next(fields)
    return Change(
        next(fields) if status[0] in "RC" and parents == 1 else old_path,
        old_path,
        old_blob if old_mode.startswith("100") else "",
        new_blob if new_mode.startswith("100") else "",
    )


def _environment_for(repo: Repo) -> dict[str, str]:
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
    # A hook's variables describe the worktree that git ran it in, which may not be this one.
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", *_PATHSPEC_STYLES):
        environment.pop(name, None)
    if (index := os.environ.get("GIT_INDEX_FILE")) and is_within(os.getcwd(), repo.root):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    if repo.named_by_environment:
        environment.update(GIT_DIR=repo.git_dir, GIT_WORK_TREE=repo.root)
    return environment
