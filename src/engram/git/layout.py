"""Finding a worktree and its git directories, without the cost of starting git."""

from __future__ import annotations

import os

from engram.base.errors import SurroundingsError
from engram.base.system import is_link, is_own, is_within, slashed, to_text
from engram.git.config import config_folder, global_configs, is_true, read_settings
from engram.git.runner import Runner

MEMORIES = ".agents/memories"


class Repo:
    """One worktree of a clone."""

    def __init__(self, root: str, git_dir: str, *, named_by_environment: bool = False) -> None:
        self.named_by_environment = named_by_environment
        self.root = root
        self.git_dir = git_dir
        self.common_dir = _follow(os.path.join(git_dir, "commondir")) or git_dir
        self.memories_dir = self.native(MEMORIES)
        self.db_path = os.path.join(git_dir, "engram.db")
        self.state_dir = os.path.join(self.common_dir, "engram")
        self._is_accepted = False

    @property
    def places(self) -> tuple[str, str, str]:
        return self.root, self.git_dir, self.common_dir

    def native(self, path: str) -> str:
        """The absolute path, as the OS spells it, for one that git gives."""
        return os.path.normpath(os.path.join(self.root, path))

    def setting(self, name: str) -> str:
        """One of git's `core` settings, by its lowercased name."""
        own = (f"{self.common_dir}/config", f"{self.git_dir}/config.worktree")
        return read_settings(*global_configs(), *own).get(name, "")

    def is_on(self, name: str) -> bool:
        return is_true(self.setting(name))

    def may_convert(self, folder: str) -> bool:
        """Whether any attribute could put a filter or an encoding on files in the folder."""
        own = os.path.expanduser(self.setting("attributesfile") or f"{config_folder()}/attributes")
        in_worktree = map(self.native, attribute_files(folder))
        places = [path for path in in_worktree if not is_link(path)]  # As git does.
        for path in filter(os.path.isfile, [*places, f"{self.common_dir}/info/attributes", own]):
            with open(path, "rb") as file:
                if b"filter" in (text := file.read(1 << 20)) or b"working-tree-encoding" in text:
                    return True
        return False

    def head_stamp(self) -> str:
        """Changes whenever HEAD's commit or its known ancestors may have, without starting git."""
        head = _read(f"{self.git_dir}/HEAD")
        files = [f"{self.common_dir}/{name}" for name in ("packed-refs", "shallow")]
        tables = (
            _read(f"{folder}/reftable/tables.list") for folder in (self.git_dir, self.common_dir)
        )
        branch = _read(f"{self.common_dir}/{head[5:]}") if head.startswith("ref: ") else ""
        stats = (os.stat(file) for file in files if os.path.exists(file))
        return " ".join([head, branch, *tables, *(f"{s.st_mtime_ns}:{s.st_ino}" for s in stats)])

    def runner(self, *, offline: bool = False, deadline: float | None = None) -> Runner:
        """Return a runner that starts git in this worktree."""
        return Runner(
            self.root,
            self.git_dir,
            named_by_environment=self.named_by_environment,
            offline=offline,
            deadline=deadline,
        )

    def is_trusted(self) -> bool:
        """Whether git would work here. Where another user owns it, `safe.directory` decides."""
        if self._is_accepted or (is_own(self.root) and is_own(self.git_dir)):
            return True
        self._is_accepted = self.runner().ask("rev-parse", "--git-dir") is not None
        return self._is_accepted

    def require_trust(self) -> None:
        if not self.is_trusted():
            raise SurroundingsError(self.describe_distrust())

    def describe_distrust(self) -> str:
        return (
            f"another user owns {self.root}, so its git directory is left alone;"
            " if you trust it, add that path to git's `safe.directory`"
        )

    @classmethod
    def at(cls, root: str) -> Repo | None:
        """The worktree whose top folder is `root`, if it is one."""
        dot_git = os.path.join(root, ".git")
        git_dir = dot_git if os.path.isdir(dot_git) else _follow(dot_git, prefix="gitdir: ")
        if not git_dir or not os.path.lexists(os.path.join(git_dir, "HEAD")):
            return None
        repo = cls(root, os.path.realpath(git_dir))
        return None if repo.git_dir == repo.common_dir and repo.is_on("bare") else repo

    @classmethod
    def find(cls, start: str | os.PathLike[str]) -> Repo | None:
        start = os.path.realpath(start)
        git_dir, work_tree = os.environ.get("GIT_DIR"), os.environ.get("GIT_WORK_TREE")
        if (
            git_dir
            and not work_tree
            and (named := read_settings(f"{git_dir}/config").get("worktree"))
        ):
            work_tree = os.path.join(git_dir, named)
        if git_dir and work_tree and is_within(start, root := os.path.realpath(work_tree)):
            return cls(root, os.path.realpath(git_dir), named_by_environment=True)
        if repo := cls._around(start):
            return repo
        # With GIT_DIR alone, git takes the current folder for the top of the worktree.
        if git_dir and is_within(start, os.getcwd()) and os.path.exists(f"{git_dir}/HEAD"):
            repo = cls(os.getcwd(), os.path.realpath(git_dir), named_by_environment=True)
        return repo if repo and not repo.is_on("bare") else None

    @classmethod
    def _around(cls, start: str) -> Repo | None:
        ceilings = slashed(os.environ.get("GIT_CEILING_DIRECTORIES", "")).split(os.pathsep)
        folder = start
        while not (repo := cls.at(folder)):
            parent = os.path.dirname(folder)
            # A pruned worktree or a bare repository, which the repository above doesn't own.
            is_closed = os.path.isfile(f"{folder}/.git") or os.path.exists(f"{folder}/.git/HEAD")
            if parent == folder or slashed(parent) in ceilings or is_closed:
                return None
            folder = parent
        return repo

    @classmethod
    def discover(cls, start: str | os.PathLike[str] = ".", *, only_to_read: bool = False) -> Repo:
        if not os.path.isdir(start):
            raise SurroundingsError(f"{os.fspath(start)} is not a folder; name one in a repository")
        if repo := cls.find(start):
            if not only_to_read:
                repo.require_trust()
            return repo
        raise SurroundingsError(
            f"not a git repository, or a bare one: {os.path.realpath(start)};"
            " go into a worktree, name one with -C DIR, or run `git init`"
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
        named = name != ".git" and read_settings(f"{self.common_dir}/config").get("worktree")
        return os.path.realpath(os.path.join(self.common_dir, named)) if named else parent


def attribute_files(folder: str) -> list[str]:
    """Those that bear on a folder's files."""
    parts = folder.split("/")
    return ["/".join([*parts[:depth], ".gitattributes"]) for depth in range(len(parts) + 1)]


def is_engrams_place(path: str) -> bool:
    """Whether a file stands where only engram puts files: in a git directory, under its name."""
    folder, name = os.path.split(os.path.abspath(path))
    if os.path.basename(folder) == "engram":
        folder, name = os.path.split(folder)
    return name.startswith("engram") and common_dir_around(f"{folder}/{name}", 1) is not None


def common_dir_around(path: str, levels: int = 3) -> str | None:
    """The clone's git directory, for a file that is at most `levels` deep in one."""
    for _ in range(levels):
        path = os.path.dirname(path)
        if os.path.lexists(f"{path}/HEAD"):
            own = path if os.path.isdir(f"{path}/objects") else None
            return _follow(f"{path}/commondir") or own
    return None


def list_folder(folder: str | os.PathLike[str]) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return to_text(file.read(8192)).rstrip("\r\n")
    except OSError:
        return ""


def _follow(pointer: str, prefix: str = "") -> str | None:
    """The path in one of git's one-line pointer files, which may be relative to the file."""
    line = _read(pointer)
    if not line.startswith(prefix) or not line or "\0" in line:
        return None
    return os.path.realpath(os.path.join(os.path.dirname(pointer), line[len(prefix) :]))
