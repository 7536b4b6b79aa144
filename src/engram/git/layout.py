"""Finds a worktree and its git directories by reading files, which is quicker than starting git."""

from __future__ import annotations

import os

from engram.base.errors import SurroundingsError
from engram.base.system import is_link, is_own, is_within, slashed, to_text
from engram.git.config import config_folder, global_configs, is_true, read_settings
from engram.git.runner import Runner

MEMORIES = ".agents/memories"
_MOST_ATTRIBUTE_BYTES = 1 << 20


class Repo:
    """One worktree of a clone, with the paths of its git directories and of engram's files.

    `git_dir` belongs to this worktree alone, while `common_dir` is shared by all the clone's
    worktrees. `named_by_environment` is true if the worktree was found through `GIT_DIR` rather
    than through a `.git` in its root.
    """

    def __init__(self, root: str, git_dir: str, *, named_by_environment: bool = False) -> None:
        self.named_by_environment = named_by_environment
        self.root = root
        self.git_dir = git_dir
        self.common_dir = _follow(os.path.join(git_dir, "commondir")) or git_dir
        self.memories_dir = self.native(MEMORIES)
        self.db_path = os.path.join(git_dir, "engram.db")
        self.state_dir = os.path.join(self.common_dir, "engram")
        self._is_trusted_by_git = False

    @property
    def places(self) -> tuple[str, str, str]:
        """Return the three paths that identify this worktree, for comparing it with another.

        They are its root, its own git directory, and the git directory that all worktrees share.
        """
        return self.root, self.git_dir, self.common_dir

    def native(self, path: str) -> str:
        """Turn a path relative to the worktree's root into an absolute path in the OS's style."""
        return os.path.normpath(os.path.join(self.root, path))

    def setting(self, name: str) -> str:
        """Return one of git's `core` settings by its lowercased name, or "" if it is not set."""
        own = (f"{self.common_dir}/config", f"{self.git_dir}/config.worktree")
        return read_settings(*global_configs(), *own).get(name, "")

    def is_on(self, name: str) -> bool:
        """Tell whether one of git's `core` settings, given by its lowercased name, is true."""
        return is_true(self.setting(name))

    def may_convert(self, folder: str) -> bool:
        """Tell whether git attributes might apply a filter or an encoding to files in `folder`.

        The attribute files are only searched for the words `filter` and `working-tree-encoding`, so
        a true result can be a false alarm.
        """
        # Git ignores a `.gitattributes` that is a symlink.
        paths = [path for path in map(self.native, attribute_files(folder)) if not is_link(path)]
        global_file = self.setting("attributesfile") or f"{config_folder()}/attributes"
        paths += [f"{self.common_dir}/info/attributes", os.path.expanduser(global_file)]
        for path in filter(os.path.isfile, paths):
            with open(path, "rb") as file:
                text = file.read(_MOST_ATTRIBUTE_BYTES)
            if b"filter" in text or b"working-tree-encoding" in text:
                return True
        return False

    def head_stamp(self) -> str:
        """Return a string that changes whenever HEAD's commit or its history may have changed.

        It is built from files in the git directory, without starting git.
        """
        head = _read(f"{self.git_dir}/HEAD")
        files = [f"{self.common_dir}/{name}" for name in ("packed-refs", "shallow")]
        tables = (
            _read(f"{folder}/reftable/tables.list") for folder in (self.git_dir, self.common_dir)
        )
        branch = ""
        if head.startswith("ref: "):
            branch = _read(f"{self.common_dir}/{head.removeprefix('ref: ')}")
        stats = (os.stat(file) for file in files if os.path.exists(file))
        return " ".join([head, branch, *tables, *(f"{s.st_mtime_ns}:{s.st_ino}" for s in stats)])

    def runner(self, *, offline: bool = False, deadline: float | None = None) -> Runner:
        """Return a `Runner`, the object that runs git commands, set up for this worktree."""
        return Runner(
            self.root,
            self.git_dir,
            named_by_environment=self.named_by_environment,
            offline=offline,
            deadline=deadline,
        )

    def is_trusted(self) -> bool:
        """Tell whether git would agree to work in this repository, given who owns it.

        The user's own repository is always trusted. For another user's, git is asked, so that its
        `safe.directory` setting decides.
        """
        if self._is_trusted_by_git or (is_own(self.root) and is_own(self.git_dir)):
            return True
        self._is_trusted_by_git = self.runner().text_or_none("rev-parse", "--git-dir") is not None
        return self._is_trusted_by_git

    def require_trust(self) -> None:
        """Raise an error if another user owns the repository and git does not trust it."""
        if not self.is_trusted():
            raise SurroundingsError(self.describe_distrust())

    def describe_distrust(self) -> str:
        """Return the message that says why another user's repository is refused, and what to do."""
        return (
            f"another user owns {self.root}, so its git directory is left alone;"
            " if you trust it, add that path to git's `safe.directory`"
        )

    @classmethod
    def at(cls, root: str) -> Repo | None:
        """Return the worktree whose top folder is `root`, or None if `root` is no such folder."""
        dot_git = os.path.join(root, ".git")
        git_dir = dot_git if os.path.isdir(dot_git) else _follow(dot_git, prefix="gitdir: ")
        if not git_dir or not os.path.lexists(os.path.join(git_dir, "HEAD")):
            return None
        repo = cls(root, os.path.realpath(git_dir))
        return None if repo.git_dir == repo.common_dir and repo.is_on("bare") else repo

    @classmethod
    def find(cls, start: str | os.PathLike[str]) -> Repo | None:
        """Return the worktree that contains the folder `start`, or None if there is none.

        Git's variables `GIT_DIR`, `GIT_WORK_TREE` and `GIT_CEILING_DIRECTORIES` are honoured.
        """
        start = os.path.realpath(start)
        git_dir, work_tree = os.environ.get("GIT_DIR"), os.environ.get("GIT_WORK_TREE")
        if git_dir and not work_tree:
            configured = read_settings(f"{git_dir}/config").get("worktree")
            work_tree = os.path.join(git_dir, configured) if configured else None
        if git_dir and work_tree and is_within(start, root := os.path.realpath(work_tree)):
            return cls(root, os.path.realpath(git_dir), named_by_environment=True)
        if repo := cls._search_upwards(start):
            return repo
        # With GIT_DIR alone, git takes the current folder for the top of the worktree.
        if git_dir and is_within(start, os.getcwd()) and os.path.exists(f"{git_dir}/HEAD"):
            repo = cls(os.getcwd(), os.path.realpath(git_dir), named_by_environment=True)
            return None if repo.is_on("bare") else repo
        return None

    @classmethod
    def _search_upwards(cls, start: str) -> Repo | None:
        """Return the nearest worktree whose top folder is `start` or above it, or None."""
        ceilings = slashed(os.environ.get("GIT_CEILING_DIRECTORIES", "")).split(os.pathsep)
        folder = start
        while not (repo := cls.at(folder)):
            parent = os.path.dirname(folder)
            # A `.git` that gave no worktree marks a pruned worktree or a bare repository. Neither
            # belongs to a repository further up, so the search stops.
            has_dot_git = os.path.isfile(f"{folder}/.git") or os.path.exists(f"{folder}/.git/HEAD")
            if parent == folder or slashed(parent) in ceilings or has_dot_git:
                return None
            folder = parent
        return repo

    @classmethod
    def discover(cls, start: str | os.PathLike[str] = ".", *, only_to_read: bool = False) -> Repo:
        """Return the worktree that contains the folder `start`, or raise a helpful error.

        A repository that git does not trust is refused too, unless `only_to_read` is set.
        """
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
        """Return every worktree of this clone that still exists on disk, sorted by path."""
        roots = {self.root, self._main_root()}
        linked = os.path.join(self.common_dir, "worktrees")
        for name in list_folder(linked):
            if dot_git := _follow(os.path.join(linked, name, "gitdir")):
                roots.add(os.path.dirname(dot_git))
        found = {root: Repo.at(root) for root in sorted(roots)}
        if self.named_by_environment:  # This worktree may have no `.git` for `at` to find.
            found[self.root] = self
        return [repo for repo in found.values() if repo and repo.common_dir == self.common_dir]

    def _main_root(self) -> str:
        """Return the top folder of the clone's main worktree.

        That is the parent of the git directory, except in a submodule, whose config names the
        folder.
        """
        parent, name = os.path.split(self.common_dir)
        if name == ".git":
            return parent
        configured = read_settings(f"{self.common_dir}/config").get("worktree")
        return os.path.realpath(os.path.join(self.common_dir, configured)) if configured else parent


def attribute_files(folder: str) -> list[str]:
    """Return the path of each `.gitattributes` file that could apply to the files in `folder`.

    The paths are relative to the worktree's root, and the files need not exist.
    """
    parts = folder.split("/")
    return ["/".join([*parts[:depth], ".gitattributes"]) for depth in range(len(parts) + 1)]


def is_engrams_place(path: str) -> bool:
    """Tell whether `path` is one of engram's own files in a git directory, by its location.

    Those are the entries of a git directory whose names start with "engram", and the files directly
    in its `engram` folder.
    """
    folder, name = os.path.split(os.path.abspath(path))
    if os.path.basename(folder) == "engram":
        folder, name = os.path.split(folder)
    return name.startswith("engram") and common_dir_around(f"{folder}/{name}", 1) is not None


def common_dir_around(path: str, levels: int = 3) -> str | None:
    """Given a path inside a git directory, return the git directory that all worktrees share.

    The result is None unless `path` is at most `levels` folders deep in a git directory.
    """
    for _ in range(levels):
        path = os.path.dirname(path)
        if os.path.lexists(f"{path}/HEAD"):
            own = path if os.path.isdir(f"{path}/objects") else None
            return _follow(f"{path}/commondir") or own
    return None


def list_folder(folder: str | os.PathLike[str]) -> list[str]:
    """Return the names in a folder, or an empty list if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(path: str) -> str:
    """Return the start of a small text file without its final newline, or "" if unreadable."""
    try:
        with open(path, "rb", buffering=0) as file:
            return to_text(file.read(8192)).rstrip("\r\n")
    except OSError:
        return ""


def _follow(pointer: str, prefix: str = "") -> str | None:
    """Return the real path named in one of git's one-line pointer files, such as `commondir`.

    The line must start with `prefix`, and its path may be relative to the file. The result is None
    if the file is missing or malformed.
    """
    line = _read(pointer)
    if not line.startswith(prefix) or not line or "\0" in line:
        return None
    return os.path.realpath(os.path.join(os.path.dirname(pointer), line[len(prefix) :]))
