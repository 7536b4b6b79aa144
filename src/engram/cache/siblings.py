"""Starting a new worktree's cache from that of a sibling, which is another worktree of the clone.

Parsing and indexing take most of a first sync, and a sibling has done both for nearly every file.
A copied row keeps the sibling's signature, which matches no file here, until its file is seen to
have the same bytes in both worktrees. So the sync that follows replaces or removes all other rows.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.cache.guard import intact_seal
from engram.cache.source import UNTRUSTED, Listing, Signature, Source
from engram.cache.store import Store
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.memory.names import is_listed


def start_from_sibling(repo: Repo, files: Source, listing: Listing, store: Store) -> bool:
    """Fill the empty `store` from a sibling's cache, and tell whether there was one to use.

    `listing` is a scan of `files`, which are this worktree's. The store must then be synced.
    """
    sibling = _last_written_sibling(repo)
    if not sibling or not _copy_cache(sibling, store):
        return False
    with store.database.transaction():
        stored = store.tables.signatures_of_memories()
        names = sorted(stored.keys() & listing.keys())
        theirs = Checkout(sibling)
        theirs.signatures(list(filter(is_listed, names)))  # A source is scanned before it is read.
        pairs = zip(_read(files, names), _read(theirs, names), strict=True)
        equal = {
            name: signature
            for (name, signature, content), (_, _, their_content) in pairs
            if content is not None and content == their_content
        }
        # This scan comes after the reading, so it shows that what was read is what was stored.
        current = theirs.signatures()
        store.tables.set_signatures(
            {name: equal[name] for name in equal if current.get(name) == stored[name]}
        )
        store.mark_changed()
    return True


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


def _read(files: Source, names: list[bytes]) -> Iterator[tuple[bytes, Signature, object]]:
    """Yield each file's name, its signature, and all that decides what is stored for it.

    The last is None if the file can't be read. The memory files come first, then the records.
    """
    for name, signature, content in files.read([name for name in names if not is_listed(name)]):
        yield name, signature, content if isinstance(content, bytes) else None
    listed = list(filter(is_listed, names))
    if not files.records:
        yield from ((name, UNTRUSTED, None) for name in listed)
        return
    for name, signature, content, *setting in files.records.read(listed):
        yield name, signature, (content, setting) if isinstance(content, bytes) else None
