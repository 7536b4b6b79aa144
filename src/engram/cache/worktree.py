"""Reading the memory files and records in a working tree. A file's signature comes from its stat.

The modules for records and sparse checkouts are imported late, because many repositories need none.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from stat import S_ISDIR

from engram.base.errors import ParseError
from engram.base.files import remove_file
from engram.base.system import NAMES_MAY_BE_RESPELLED, changed_at, is_link, open_folder, to_bytes
from engram.cache.source import (
    FOLDER_ITSELF,
    LINKED_FOLDER,
    UNTRUSTED,
    Listing,
    Source,
    SourceFile,
    Tree,
)
from engram.git.layout import MEMORIES, Repo
from engram.memory.content import read_regular_file
from engram.memory.names import LIST_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.listed import ListedRecords

# No program can set ctime back, so except on Windows it shows an edit whose mtime was restored.
_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
_SECOND = 10**9
# A second write within one tick of the file system's clock leaves the stat as it was.
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


def may_be_sparse(repo: Repo, paths: Iterable[str] = (MEMORIES,)) -> bool:
    """Tell whether a sparse checkout may be keeping some files under `paths` off the disk.

    This reads the sparse patterns directly, so for most repositories it says no without starting
    git.
    """
    try:
        with open(os.path.join(repo.git_dir, "info", "sparse-checkout"), "rb") as file:
            patterns = set(file.read().splitlines())
    except OSError:
        return False

    def is_in_cone(path: str) -> bool:
        names = to_bytes(path).split(b"/")
        folders = (b"/".join(names[:depth]) for depth in range(1, len(names) + 1))
        return any(b"/%b/" % f in patterns and b"!/%b/*/" % f not in patterns for f in folders)

    is_all_on_disk = all(map(is_in_cone, paths)) and repo.is_on("sparsecheckoutcone")
    return not is_all_on_disk and repo.is_trusted()


def read_list(repo: Repo) -> bytes | ParseError | None:
    """Return the content of the `sources.txt` that is on disk, or None if there is none."""
    folder, names = WorkingTree(repo.memories_dir), [LIST_NAME.encode()]
    folder.memory_signatures(names)  # This finds out whether the folder is a symlink.
    return next(folder.read(names)).content


class Checkout(Source):
    """A worktree's memory files and records. Those that a sparse checkout omits come from git."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self._disk = repo, WorkingTree(repo.memories_dir)
        self._tree = DiskTree(repo.root)
        self._index: Source | None = None
        self._off_disk: set[bytes] = set()
        self._has_scanned_records = False

    def memory_signatures(self, names: Collection[bytes] | None = None) -> Listing:
        on_disk, self._index = self._disk.memory_signatures(names), None
        if not may_be_sparse(self._repo):
            return on_disk
        from engram.cache.snapshots import Snapshot
        from engram.git.plumbing import Git

        git = Git(self._repo, offline=True)
        self._index = Snapshot(git, git.tracked(MEMORIES, only_off_disk=True))
        self._off_disk = self._index.memory_signatures().keys() - self._disk.memory_signatures()
        return self._index.memory_signatures(names) | on_disk

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        if not self._index:
            return self._disk.read(names)
        staged = self._index.read([name for name in names if name in self._off_disk])
        on_disk = self._disk.read([name for name in names if name not in self._off_disk])
        return (next(staged if name in self._off_disk else on_disk) for name in names)

    def scan_records(self) -> ListedRecords | None:
        self._has_scanned_records = True
        content = self._read_list()
        if content is None:
            return None
        from engram.cache.listed import ListedRecords

        return ListedRecords(content, self._open_tree)

    def _read_list(self) -> bytes | ParseError | None:
        """Return the content of `sources.txt`, or None if there is none.

        Call `memory_signatures` first, which finds out whether the file is on disk or only in git.
        """
        return next(self.read([LIST_NAME.encode()])).content

    def _open_tree(self, paths: list[str]) -> Tree:
        if not paths or not may_be_sparse(self._repo, paths):
            return self._tree
        from engram.cache.snapshots import GitTree
        from engram.git.plumbing import Git, literally

        git = Git(self._repo, offline=True)
        off_disk = GitTree(git, git.tracked(*literally(paths), only_off_disk=True))
        return _SparseTree(self._tree, off_disk)

    def tell_hooks(self) -> None:
        """Save the listed paths in the git directory, one on each line, for the hook scripts.

        The scripts then know which changes need a sync, and never parse the untrusted list.
        """
        if not self._has_scanned_records:
            return
        path = os.path.join(self._repo.git_dir, "engram-sources")
        paths = self.records.sources.paths_for_hooks() if self.records else []
        lines = to_bytes("".join(f"{each}\n" for each in paths))
        with suppress(OSError), open(path, "rb") as file:
            if file.read() == lines:
                return
        with suppress(OSError):
            if lines:
                from engram.git.sharing import write_file

                write_file(path, lines)
            else:
                remove_file(path)


class DiskTree(Tree):
    """The files on disk under one root folder."""

    def __init__(self, root: str) -> None:
        self._root = os.fsencode(root) + b"/"
        self._folders: dict[bytes, _Folder] = {}

    def scan(self, folder: bytes, names: Collection[bytes] | None) -> Listing:
        if is_link(self._root + folder[:-1]):  # A stat takes a Windows junction for a folder.
            return {}
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._folders.setdefault(folder, _Folder(self._root + folder)).scan(names)
        return {}

    def read(self, paths: list[bytes]) -> Iterator[SourceFile]:
        return (_read_file(self._root, path) for path in paths)


class _SparseTree(Tree):
    """The files on disk, together with those that a sparse checkout keeps only in git's index."""

    def __init__(self, disk: Tree, index: Tree) -> None:
        self._disk, self._index = disk, index
        self._on_disk = {b""}
        """The paths of the files and folders that the scans have found on disk."""

    def scan(self, folder: bytes, names: Collection[bytes] | None) -> Listing:
        # A folder that only git has may be a symlink on disk, so it is not opened there.
        on_disk = self._disk.scan(folder, names) if folder in self._on_disk else {}
        self._on_disk.update(folder + name for name in on_disk)
        return self._index.scan(folder, names) | on_disk

    def read(self, paths: list[bytes]) -> Iterator[SourceFile]:
        staged = self._index.read([path for path in paths if path not in self._on_disk])
        on_disk = self._disk.read([path for path in paths if path in self._on_disk])
        return (next(on_disk if path in self._on_disk else staged) for path in paths)


class WorkingTree(Source):
    """The memory files in one folder on disk, as a source for Sync."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = os.fsencode(os.path.abspath(folder))
        self._folder_error: str | None = None
        self._files = _Folder(self._folder + b"/")

    def memory_signatures(self, names: Collection[bytes] | None = None) -> Listing:
        self._folder_error = None
        try:
            if not self._is_linked():
                return self._files.scan(names)
            self._folder_error = LINKED_FOLDER
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except PermissionError:
            self._folder_error = "the folder can't be read; fix its permissions"
        # The message's length serves as a signature, so that a different error counts as a change.
        return {FOLDER_ITSELF: len(self._folder_error)}

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        for name in names:
            if name == FOLDER_ITSELF and self._folder_error:
                yield SourceFile(name, len(self._folder_error), ParseError(self._folder_error))
            elif name == FOLDER_ITSELF or self._folder_error:
                yield SourceFile(name, UNTRUSTED, None)
            else:
                yield _read_file(self._folder + b"/", name)

    def _is_linked(self) -> bool:
        """Tell whether the memories folder or its parent is a symlink."""
        return is_link(self._folder) or is_link(os.path.dirname(self._folder))


class _Folder:
    """One folder on disk, whose path ends in a slash."""

    def __init__(self, path: bytes) -> None:
        self._path, self._signature = path, UNTRUSTED
        self._names: list[bytes] = []

    def scan(self, names: Collection[bytes] | None) -> Listing:
        """Map the name of each file in the folder to a hash of its stat.

        Given `names`, cover only those of them that exist.
        """
        listing: Listing = {}
        folder, lstat = open_folder(self._path), os.lstat
        prefix = self._path if folder is None else b""
        try:
            for name in self._names_among(names):
                try:
                    status = lstat(prefix + name, dir_fd=folder)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                if S_ISDIR(status.st_mode):
                    name = name.rstrip(b"/") + b"/"
                listing[name] = hash(_STAMP(status))
        finally:
            if folder is not None:
                os.close(folder)
        return listing

    def _names_among(self, names: Collection[bytes] | None) -> Collection[bytes]:
        """Return the file names to stat: all those in the folder, or only `names`.

        Where the file system also opens a file under another spelling, such as another case, only
        the `names` that the folder lists exactly are returned.
        """
        if names is not None and not NAMES_MAY_BE_RESPELLED:
            return names
        # A long-lived reader lists the folder again only when the folder's own stat changed.
        signature = _trusted_signature(os.stat(self._path))
        if signature == UNTRUSTED or signature != self._signature:
            self._signature, self._names = signature, os.listdir(self._path)
        return self._names if names is None else [name for name in self._names if name in names]


def _read_file(folder: bytes, name: bytes) -> SourceFile:
    """Read one file under a folder, and return it with any error in place of its content."""
    path, signature = folder + name.rstrip(b"/"), UNTRUSTED
    try:
        status = os.lstat(path)
        if S_ISDIR(status.st_mode) != name.endswith(b"/"):
            return SourceFile(name, UNTRUSTED, None)
        signature = _trusted_signature(status)
        return SourceFile(name, signature, read_regular_file(path, status))
    except (FileNotFoundError, NotADirectoryError):
        return SourceFile(name, UNTRUSTED, None)
    except ParseError as error:
        return SourceFile(name, signature, error)
    except OSError as error:
        reason = f"it can't be read ({error.strerror}); check its permissions"
        return SourceFile(name, UNTRUSTED, ParseError(reason))


def clock_tick(timestamp_ns: int) -> int:
    """Return the nanoseconds by which a file's timestamp may lag, given its precision."""
    return _FINE_TICK if timestamp_ns % _SECOND else _COARSE_TICK


def _trusted_signature(status: os.stat_result) -> int:
    """Return a hash of a file's stat for detecting edits, or UNTRUSTED if it just changed.

    A second write within the same tick of the file system's clock could leave the stat as it is.
    UNTRUSTED makes the next sync read the file again.
    """
    changed = changed_at(status)
    return hash(_STAMP(status)) if time.time_ns() - changed > clock_tick(changed) else UNTRUSTED
