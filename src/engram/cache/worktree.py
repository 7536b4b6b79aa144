"""The memory files as they are on disk. A file's signature comes from its stat."""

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
    """A worktree's memories, with any that a sparse checkout keeps off the disk."""
    return _Checkout(repo)


def may_be_sparse(repo: Repo) -> bool:
    """False for most, without the cost of starting git."""
    try:
        with open(os.path.join(repo.git_dir, "info", "sparse-checkout"), "rb") as file:
            patterns = file.read().splitlines()
    except OSError:
        return False
    has_all = b"/.agents/" in patterns and b"!/.agents/*/" not in patterns
    is_in_cone = (has_all or b"/.agents/memories/" in patterns) and repo.is_on("sparsecheckoutcone")
    return not is_in_cone and repo.is_trusted()


class _Checkout(Source):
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
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = os.fsencode(os.path.abspath(folder))
        self._fault: str | None = None
        self._listed_at = UNTRUSTED
        self._names: list[bytes] = []

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        self._fault = None
        try:
            if not self._is_linked():
                return self._stat_all(names)
            self._fault = LINKED_FOLDER
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except PermissionError:
            self._fault = "the folder can't be read; fix its permissions"
        return {FOLDER_ITSELF: len(self._fault)}

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        for name in names:
            if name == FOLDER_ITSELF and self._fault:
                yield SourceFile(name, len(self._fault), ParseError(self._fault))
            elif name == FOLDER_ITSELF or self._fault:
                yield SourceFile(name, UNTRUSTED, None)
            else:
                yield self._read_one(name)

    def _is_linked(self) -> bool:
        return is_link(self._folder) or is_link(os.path.dirname(self._folder))

    def _stat_all(self, names: Collection[bytes] | None) -> Listing:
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
        if names is not None and not NAMES_MAY_BE_RESPELLED:
            return names
        # A long-lived reader lists the folder again only when the folder's own stat changed.
        signature = _trusted_signature(os.stat(self._folder))
        if signature == UNTRUSTED or signature != self._listed_at:
            self._listed_at, self._names = signature, os.listdir(self._folder)
        return self._names if names is None else [name for name in self._names if name in names]

    def _read_one(self, name: bytes) -> SourceFile:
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
    """Return the nanoseconds by which a file's timestamp may lag, judging by its precision."""
    return _FINE_TICK if timestamp_ns % _SECOND else _COARSE_TICK


def _trusted_signature(status: os.stat_result) -> int:
    changed = changed_at(status)
    return hash(_STAMP(status)) if time.time_ns() - changed > clock_tick(changed) else UNTRUSTED
