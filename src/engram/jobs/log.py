"""The `log` command: the chain of memories that supersede each other, with their commits."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import Any

from engram.base.record import Record
from engram.cache.freshness import Cache
from engram.cache.relinking import stated_links_around
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.jobs.lookup import look_up
from engram.memory.findings import Results
from engram.memory.names import could_be_same_memory
from engram.memory.secrets import mask_secrets
from engram.memory.stored import Memory

_SHALLOW = "this clone is shallow, so the commits may be too late; run `git fetch --unshallow`"


class LogEntry(Record):
    """One memory in a chain of decisions, with the commit that added it."""

    id: int
    title: str
    status: str
    gist: str
    commit: str | None
    """The commit that added the memory. It and the next three are None if there is none yet."""
    author: str | None
    date: str | None
    subject: str | None
    successors: list[int]
    labels: dict[int, str]
    """The labels, such as "ADR-12", of the records among this memory and its successors."""
    titles: dict[int, str]
    """The titles of its successors."""

    def to_json(self) -> dict[str, Any]:
        left_out = ("successors", "labels", "titles")
        return {key: value for key, value in super().to_json().items() if key not in left_out}


def log(repo: Repo, cache: Cache, given: int | str) -> Results[LogEntry]:
    """Return a log entry for a memory and for each one joined to it by `supersedes`, oldest first.

    Each entry names the commit that added its memory.
    """
    chain = cache.read(lambda store: _chain(store, look_up(repo, store, given).id))
    git = Git(repo)
    added: dict[str, Commit] = {}
    if git.find_commit("HEAD"):
        # Imported late, since GitPython is slow to load and `engram --help` loads this module.
        from engram.git.history import History

        history = History(git)
        added = history.first_commits(MEMORIES, is_same=could_be_same_memory)
        if folders := cache.read(lambda store: _folders_of_records(store, chain)):
            added = history.first_commits(*folders) | added
    entries = Results(_entry(memory, added.get(memory.file_path)) for memory in chain)
    entries.notice = _SHALLOW if git.is_shallow() else None
    return entries


def _folders_of_records(store: Store, chain: list[Memory]) -> set[str]:
    """Return the folders that the records in a chain are in, or were in before a move."""
    records = store.tables.records.rows(id=[memory.id for memory in chain])
    paths = (path for record in records for path in (record.path, record.original_path))
    return {os.path.dirname(path) or "." for path in paths}


def _chain(store: Store, start: int) -> list[Memory]:
    """Return the memory `start` and all those joined to it by `supersedes` links, oldest first.

    A memory never comes before one that it supersedes, whatever their ids.
    """
    links = store.tables.links.rows(
        older={stated.older for stated in stated_links_around(store.tables, {start})}
    )
    members = _connected_to(start, links)
    order = TopologicalSorter[int]({start: ()})
    for older, newer in links:
        if older in members:
            order.add(newer, older)
    order.prepare()
    ordered, ready = [], list[int]()
    while order.is_active():
        for member in order.get_ready():
            heappush(ready, member)
        ordered.append(heappop(ready))
        order.done(ordered[-1])
    return list(filter(None, map(store.get, ordered)))


def _connected_to(start: int, links: Iterable[tuple[int, int]]) -> set[int]:
    """Return the id `start` and every id that `supersedes` links lead to from it, either way."""
    neighbours: dict[int, set[int]] = {start: set()}
    for older, newer in links:
        neighbours.setdefault(older, set()).add(newer)
        neighbours.setdefault(newer, set()).add(older)
    members, pending = {start}, [start]
    while pending:
        found = neighbours[pending.pop()] - members
        pending += found
        members |= found
    return members


def _entry(memory: Memory, commit: Commit | None) -> LogEntry:
    """Build the log entry for a memory and the commit that added it, masking any secret there."""
    return LogEntry(
        id=memory.id,
        title=memory.title,
        status=memory.status,
        gist=memory.gist,
        commit=commit.id if commit else None,
        author=commit.author if commit else None,
        date=f"{datetime.fromtimestamp(commit.time, UTC):%Y-%m-%dT%H:%M:%SZ}" if commit else None,
        subject=mask_secrets(commit.subject)[0] if commit else None,
        labels=memory.labels,
        titles=memory.titles,
        successors=memory.successors,
    )
