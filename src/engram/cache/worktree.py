"""Reading the memory files in a working tree. A file's signature comes from its stat.

The modules for imported memories and sparse checkouts are imported late, because a hook's sync
usually needs none of them.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterator
from functools import cache
from operator import attrgetter
from stat import S_ISDIR

from engram.base.errors import ParseError
from engram.base.system import NAMES_MAY_BE_RESPELLED, changed_at, is_link, open_folder
from engram.cache.source import FOLDER_ITSELF, LINKED_FOLDER, UNTRUSTED, Listing, Source, SourceFile
from engram.git.layout import MEMORIES, Repo
from engram.memory.content import read_regular_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.memory.origin import Origins

# No program can set ctime back, so except on Windows it shows an edit whose mtime was restored.
_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
_SECOND = 10**9
# A second write within one tick of the file system's clock leaves the stat as it was.
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


def files_of(repo: Repo) -> Source:
    """Return a reader of a worktree's memory files, including any a sparse checkout omits."""
    return _Checkout(repo)


def may_be_sparse(repo: Repo) -> bool:
    """Tell whether a sparse checkout may be keeping some memory files off the disk.

    This reads the sparse patterns directly, so for most repositories it says no without starting
    git.
    """
    try:
        with open(os.path.join(repo.git_dir, "info", "sparse-checkout"), "rb") as file:
            patterns = file.read().splitlines()
    except OSError:
        return False
    has_whole_parent = b"/.agents/" in patterns and b"!/.agents/*/" not in patterns
    has_folder = has_whole_parent or b"/.agents/memories/" in patterns
    is_in_cone = has_folder and repo.is_on("sparsecheckoutcone")
    return not is_in_cone and repo.is_trusted()


class _Checkout(Source):
    """A worktree's memory files, read from disk or, if a sparse checkout omits them, the index."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self._disk = repo, WorkingTree(repo.memories_dir)
        self._index: Source | None = None
        self._off_disk: set[bytes] = set()

    def origins(self) -> Callable[[], Origins]:
        @cache
        def when_first_needed() -> Origins:
            from engram.memory.origin import Origins

            return Origins(self._repo, self._repo.is_on("sparsecheckout"))

        return when_first_needed

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        on_disk, self._index = self._disk.signatures(names), None
        if not may_be_sparse(self._repo):
            return on_disk
        from engram.cache.snapshots import Snapshot
        from engram.git.plumbing import Git

        git = Git(self._repo, offline=True)
        self._index = Snapshot(git, git.tracked(MEMORIES, only_off_disk=True))
        self._off_disk = self._index.signatures().keys() - self._disk.signatures().keys()
        return self._index.signatures(names) | on_disk

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        if not self._index:
            return self._disk.read(names)
        staged = self._index.read([name for name in names if name in self._off_disk])
        on_disk = self._disk.read([name for name in names if name not in self._off_disk])
        return (next(staged if name in self._off_disk else on_disk) for name in names)


class WorkingTree(Source):
    """The memory files in one folder on disk, as a source for Sync."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = os.fsencode(os.path.abspath(folder))
        self._folder_error: str | None = None
        self._folder_signature = UNTRUSTED
        self._names: list[bytes] = []

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        self._folder_error = None
        try:
            if not self._is_linked():
                return self._stat_all(names)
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
                yield self._read_one(name)

    def _is_linked(self) -> bool:
        """Tell whether the memories folder or its parent is a symlink."""
        return is_link(self._folder) or is_link(os.path.dirname(self._folder))

    def _stat_all(self, names: Collection[bytes] | None) -> Listing:
        """Map the name of each file in the memories folder to a hash of its stat.

        Given `names`, cover only those of them that exist.
        """
        listing: Listing = {}
        folder, lstat = open_folder(self._folder), os.lstat
        prefix = self._folder + b"/" if folder is None else b""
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
        """Return the file names to stat: all those in the memories folder, or only `names`.

        Where the file system also opens a file under another spelling, such as another case, only
        the `names` that the folder lists exactly are returned.
        """
        if names is not None and not NAMES_MAY_BE_RESPELLED:
            return names
        # A long-lived reader lists the folder again only when the folder's own stat changed.
        signature = _trusted_signature(os.stat(self._folder))
        if signature == UNTRUSTED or signature != self._folder_signature:
            self._folder_signature, self._names = signature, os.listdir(self._folder)
        return self._names if names is None else [name for name in self._names if name in names]

    def _read_one(self, name: bytes) -> SourceFile:
        """Read one memory file from disk, and return it with any error in place of its content."""
        path, signature = self._folder + b"/" + name.rstrip(b"/"), UNTRUSTED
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
