"""What HEAD's recent ancestors touched and cited, in a disposable file beside the cache.

It holds no fact about the memories, only what each commit said, so it outlasts any change to them.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.base.record import Row
from engram.cache.database import IN_MEMORY, Database
from engram.cache.guard import intact_seal, write_and_seal
from engram.cache.schema import VERSION
from engram.git.layout import Repo
from engram.git.runner import GitTimeoutError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

_MOST_COMMITS, _MOST_WITHOUT_A_FILE = 5000, 300
SECONDS_FOR_HISTORY = 5.0
"""How long a command may spend on reading new commits."""
_NOT_ALL_READ = "there was no time to read all of the history; each call reads more of it"
_LATELY = 150
_PATIENCE_SECONDS = 0.1
_MOST_RENAMES_IN_A_ROW, _MOST_OLD_PATHS = 5, 5000
_FILE_RENAMES = (
    "SELECT old, new, age, id FROM renames JOIN commits USING (n) WHERE old NOT LIKE '%/'"
)
_TABLES = [
    """CREATE TABLE commits (n INTEGER PRIMARY KEY, id TEXT UNIQUE, wording TEXT, age INTEGER,
        weight REAL, is_repetitive INTEGER)""",
    "CREATE INDEX commits_by_age ON commits (age)",
    # A place is a file, a folder with its slash, or a word of the subject after a space.
    "CREATE TABLE touches (place TEXT, n INTEGER, PRIMARY KEY (place, n)) WITHOUT ROWID",
    """CREATE TABLE marks (n INTEGER, key TEXT, is_cited INTEGER,
        PRIMARY KEY (n, key, is_cited)) WITHOUT ROWID""",
    # A file that was renamed, or a folder (with its slash) that its files' renames left empty.
    "CREATE TABLE renames (new TEXT, old TEXT, n INTEGER, PRIMARY KEY (new, old, n)) WITHOUT ROWID",
    "CREATE INDEX renames_by_old ON renames (old)",
    # The commits that changed each memory's file.
    "CREATE TABLE writes (memory INTEGER, n INTEGER, PRIMARY KEY (memory, n)) WITHOUT ROWID",
    "CREATE TABLE engram_meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
]


class Traffic(Row):
    """The weight of the commits at a place, and of those that only repeat another's subject."""

    weight: float
    repetitive: float


class Mark(Row):
    """A commit's citation, or its change to a file that may be a memory or a source."""

    commit: int
    weight: float
    age: int
    key: str
    is_cited: bool


class Rename(Row):
    old: str
    new: str
    age: int
    """How many commits before HEAD it was made. It is -1 for one that is only staged."""
    commit: str


class CommitIndex:
    def __init__(self, database: Database, *, is_complete: bool) -> None:
        self._database = database
        self.notice = None if is_complete else _NOT_ALL_READ
        """What to tell the user, if there was no time to read all of the history."""

    def earlier_names(self, path: str) -> list[str]:
        """Return the paths that this file had before, the latest first."""
        query = """SELECT old, age FROM renames JOIN commits USING (n)
            WHERE new = ? AND age > ? ORDER BY age, old LIMIT 1"""
        names, age = [path], -1
        while len(names) <= _MOST_RENAMES_IN_A_ROW:
            if not (found := self._database.rows(query, names[-1], age)):
                break
            [(old, age)] = found
            names.append(old)
        return names[1:]

    def possible_old_paths(self, paths: Iterable[str]) -> set[str]:
        """Return every path that these files may have had, or would have before a folder's move."""
        found, latest = set[str](), set(paths)
        for _ in range(_MOST_RENAMES_IN_A_ROW):
            starts = {(path, start) for path in latest for start in _path_and_folders(path)}
            olds: dict[str, list[str]] = {}
            query = "SELECT DISTINCT new, old FROM renames WHERE new IN (...)"
            for new, old in self._database.rows_among(query, {start for _, start in starts}):
                olds.setdefault(new, []).append(old)
            latest = {old + path[len(new) :] for path, new in starts for old in olds.get(new, ())}
            latest -= found
            found |= latest
            if len(found) > _MOST_OLD_PATHS:
                break
        return found

    def renames_under(self, start: str) -> list[Rename]:
        """Return the renames of files whose old path begins with `start`, oldest first."""
        query = f"{_FILE_RENAMES} AND old BETWEEN ? AND ? ORDER BY age DESC"
        return [Rename(*row) for row in self._database.rows(query, start, f"{start}\U0010ffff")]

    def renames_of(self, paths: Iterable[str]) -> list[Rename]:
        """Return the renames of files that had these paths, each path's oldest first."""
        query = f"{_FILE_RENAMES} AND old IN (...) ORDER BY age DESC"
        return [Rename(*row) for row in self._database.rows_among(query, paths)]

    def last_change_to(self, memory_id: int) -> tuple[str, int] | None:
        """Return the id and the age of the latest known commit that changed this memory."""
        query = "SELECT id, age FROM writes JOIN commits USING (n) WHERE memory = ? ORDER BY age"
        return next(iter(self._database.rows(f"{query} LIMIT 1", memory_id)), None)

    def traffic(self, places: Iterable[str]) -> dict[str, Traffic]:
        query = """SELECT place, sum(weight), sum(weight * is_repetitive)
            FROM touches JOIN commits USING (n) WHERE place IN (...) GROUP BY place"""
        return {place: Traffic(*sums) for place, *sums in self._database.rows_among(query, places)}

    def marks_at(self, place: str) -> list[Mark]:
        query = """SELECT n, weight, age, key, is_cited FROM touches
            CROSS JOIN marks USING (n) CROSS JOIN commits USING (n) WHERE place = ?"""
        return [Mark(*row) for row in self._database.rows(query, place)]

    def latest_marks(self) -> list[Mark]:
        query = (
            "SELECT n, weight, age, key, is_cited FROM commits JOIN marks USING (n) WHERE age < ?"
        )
        return [Mark(*row) for row in self._database.rows(query, _LATELY)]

    def is_repetitive(self, wording: str) -> bool:
        query = "SELECT count(*) > 1 FROM commits WHERE wording = ?"
        return bool(wording and self._database.value(query, wording))


def _path_and_folders(path: str) -> list[str]:
    """Return a path, and each folder above it with its slash. The root is the empty string."""
    return [path, "", *(path[: at + 1] for at, character in enumerate(path) if character == "/")]


def with_commit_index(
    repo: Repo, query: Callable[[CommitIndex], T], get_deadline: Callable[[], float]
) -> T:
    """Run `query` on HEAD's ancestors, having first read the new ones until a deadline.

    `get_deadline` is called only if there are new ones, and gives a value of `time.monotonic()`.
    If that has passed, git is not started at all.
    """
    path, head = os.path.join(repo.git_dir, "engram-history.db"), repo.head_stamp()
    is_trusted = repo.is_trusted()
    if is_trusted and intact_seal(path):
        with (
            suppress(CacheDamagedError, CacheUnavailableError),
            _open(path, read_only=True) as kept,
            kept.transaction("DEFERRED"),
        ):
            if kept.value("SELECT value FROM engram_meta WHERE key = 'head'") == head:
                return query(CommitIndex(kept, is_complete=True))
    if (deadline := get_deadline()) > time.monotonic():
        with suppress(GitTimeoutError):
            return _after_catching_up(repo, path if is_trusted else None, head, query, deadline)
    with _open(IN_MEMORY) as empty:
        return query(CommitIndex(empty, is_complete=False))


def _after_catching_up(
    repo: Repo, path: str | None, head: str, query: Callable[[CommitIndex], T], deadline: float
) -> T:
    """Update the file at `path` and run `query` on it. If it can't be written, work in memory."""
    from engram.recall.indexing import catch_up

    def update_and_query(most: int, database: Database) -> T:
        is_complete = catch_up(repo, database, head, most, deadline)
        return query(CommitIndex(database, is_complete=is_complete))

    if path:
        with suppress(CacheDamagedError, CacheUnavailableError):
            update = partial(update_and_query, _MOST_COMMITS)
            return write_and_seal(path, lambda: _open(path), update, patience=_PATIENCE_SECONDS)
    with _open(IN_MEMORY) as database:
        return update_and_query(_MOST_WITHOUT_A_FILE, database)


def _open(path: str, *, read_only: bool = False) -> Database:
    return Database(path, _TABLES, VERSION, read_only=read_only, patience=_PATIENCE_SECONDS)
