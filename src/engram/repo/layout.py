"""Finding a worktree and its git directories, without the cost of starting git."""

from __future__ import annotations

import os

from engram.base.errors import SurroundingsError

MEMORIES = ".agents/memories"
COMMITTED_EMBEDDER = ".agents/engram.yml"


class Repo:
    """One worktree of a clone."""

    def __init__(self, root: str, git_dir: str, *, named_by_environment: bool = False) -> None:
        self.named_by_environment = named_by_environment
        self.root = root
        self.git_dir = git_dir
        self.common_dir = _follow(os.path.join(git_dir, "commondir")) or git_dir
        self.memories_dir = os.path.join(root, MEMORIES)
        self.db_path = os.path.join(git_dir, "engram.db")
        self.state_dir = os.path.join(self.common_dir, "engram")
        self.embedder_settings = os.path.join(self.state_dir, "embedder.json")

    @classmethod
    def at(cls, root: str) -> Repo | None:
        """The worktree whose top folder is `root`, if it is one."""
        dot_git = os.path.join(root, ".git")
        git_dir = dot_git if os.path.isdir(dot_git) else _follow(dot_git, prefix="gitdir: ")
        if git_dir and os.path.lexists(os.path.join(git_dir, "HEAD")):
            return cls(root, os.path.realpath(git_dir))
        return None

    @classmethod
    def find(cls, start: str | os.PathLike[str]) -> Repo | None:
        start = os.path.realpath(start)
        git_dir, work_tree = os.environ.get("GIT_DIR"), os.environ.get("GIT_WORK_TREE")
        if git_dir and work_tree and is_within(start, root := os.path.realpath(work_tree)):
            return cls(root, os.path.realpath(git_dir), named_by_environment=True)
        ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
        folder = start
        while not (repo := cls.at(folder)):
            parent = os.path.dirname(folder)
            # A dead `.git` file marks a pruned worktree, which the repository above doesn't own.
            if parent == folder or parent in ceilings or os.path.isfile(f"{folder}/.git"):
                return None
            folder = parent
        return repo

    @classmethod
    def discover(cls, start: str | os.PathLike[str] = ".") -> Repo:
        if not os.path.isdir(start):
            raise SurroundingsError(f"{os.fspath(start)} is not a folder; name one in a repository")
        if repo := cls.find(start):
            return repo
        raise SurroundingsError(
            f"not a git repository: {os.path.realpath(start)}; run `git init`, or use -C DIR"
        )

    def worktrees(self) -> list[Repo]:
        """Every worktree of this clone that exists now."""
        roots = {self.root, self._main_root()}
        linked = os.path.join(self.common_dir, "worktrees")
        for name in list_folder(linked):
            if dot_git := _follow(os.path.join(linked, name, "gitdir")):
                roots.add(os.path.dirname(dot_git))
        found = {root: Repo.at(root) for root in sorted(roots)}
        if self.named_by_environment:  # It may have no `.git` to be found by.
            found[self.root] = self
        return [repo for repo in found.values() if repo and repo.common_dir == self.common_dir]

    def _main_root(self) -> str:
        """The folder around the git directory, except in a submodule, whose config names it."""
        parent, name = os.path.split(self.common_dir)
        if name != ".git" and os.path.isfile(config := os.path.join(self.common_dir, "config")):
            with open(config, "rb") as lines:
                for line in lines:
                    key, _, value = os.fsdecode(line).partition("=")
                    if key.strip() == "worktree":
                        return os.path.realpath(os.path.join(self.common_dir, value.strip()))
        return parent


def is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder


def list_folder(folder: str | os.PathLike[str]) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _follow(pointer: str, prefix: str = "") -> str | None:
    """The path in one of git's one-line pointer files, which may be relative to the file."""
    try:
        with open(pointer, "rb") as file:
            line = os.fsdecode(file.read(8192)).rstrip("\r\n")
    except OSError:
        return None
    if not line.startswith(prefix) or not line or "\0" in line:
        return None
    return os.path.realpath(os.path.join(os.path.dirname(pointer), line[len(prefix) :]))
