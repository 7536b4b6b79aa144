"""Starting a new worktree's cache from that of a sibling, which is another worktree of the clone.

Parsing and indexing take most of a first sync, and a sibling has done both for nearly every file.
A copied row keeps the sibling's signature, which matches no file here, until its file is seen to
have the same bytes in both worktrees. So the sync that follows replaces or removes all other rows.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import CacheDamagedError, CacheUnavailableError, EngramError
from engram.cache.guard import intact_seal
from engram.cache.source import Listing, Source, SourceFile
from engram.cache.store import Store
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.memory.names import is_ignored, is_listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.listed import RecordFile

_CHEAP_TO_REMOVE = 100
"""Removing this many of the sibling's rows takes too little time to matter."""


def start_from_sibling(repo: Repo, files: Source, listing: Listing, store: Store) -> bool:
    """Fill the empty `store` from a sibling's cache, and tell whether there was one to use.

    `listing` is a scan of `files`, which are this worktree's. The store must then be synced.
    """
    own = {name for name in listing if not is_ignored(name)}
    sibling = _last_written_sibling(repo) if own else None
    if not sibling or not _is_worth_copying(sibling, len(own)) or not _copy_cache(sibling, store):
        return False
    stored = store.tables.signatures_of_memories()
    equal: Listing = {}
    with suppress(EngramError, OSError):  # If the sibling can't be read, every file is parsed.
        equal = _unchanged_files(
            files, Checkout(sibling), {n: stored[n] for n in own & stored.keys()}
        )
    with store.database.transaction():
        store.tables.set_signatures(equal)
        store.mark_changed()
    return True


def _unchanged_files(ours: Source, theirs: Source, stored: Listing) -> Listing:
    """Return this worktree's signature for each file that is the same as when the sibling read it.

    `stored` holds the signatures that the files had in the sibling's worktree at that time.
    """
    names = sorted(stored)
    theirs.signatures(list(filter(is_listed, names)))  # A source is scanned before it is read.
    equal = {
        own.name: own.signature
        for own, other in zip(_read(ours, names), _read(theirs, names), strict=False)
        # After the name and the signature come the bytes and, for a record, its place in the list,
        # its original path and its sidecar. Those are all that parsing goes by.
        if isinstance(own.content, bytes) and own[2:] == other[2:]
    }
    # This scan comes after the reading, so it shows that what was read is what was stored.
    current = theirs.signatures()
    return {name: equal[name] for name in equal if current.get(name) == stored[name]}


def _is_worth_copying(sibling: Repo, own_files: int) -> bool:
    """Tell whether copying a sibling's cache saves time. It does not if that is much larger."""
    with (
        suppress(CacheDamagedError, CacheUnavailableError),
        Store(sibling.db_path, read_only=True) as theirs,
    ):
        return theirs.size() <= 2 * own_files + _CHEAP_TO_REMOVE
    return False


def _last_written_sibling(repo: Repo) -> Repo | None:
    """Return the other worktree whose cache this version of engram wrote last, if there is one."""
    by_time = {}
    for other in repo.worktrees():
        with suppress(OSError):
            if other.db_path != repo.db_path and intact_seal(other.db_path):
                by_time[os.stat(other.db_path).st_mtime_ns] = other
    return by_time[max(by_time)] if by_time else None


def _copy_cache(sibling: Repo, store: Store) -> bool:
    """Copy a sibling's cache into `store`, and tell whether it was whole. If not, empty `store`."""
    seal = intact_seal(sibling.db_path)
    with suppress(CacheDamagedError, CacheUnavailableError):
        store.database.copy_from(sibling.db_path)
        if seal and intact_seal(sibling.db_path) == seal:
            return True
    store.reset()
    return False


def _read(files: Source, names: list[bytes]) -> Iterator[SourceFile | RecordFile]:
    """Read the named memory files, and then the named records if the source lists any."""
    yield from files.read([name for name in names if not is_listed(name)])
    if files.records:
        yield from files.records.read(list(filter(is_listed, names)))
