"""The commit index: what HEAD's recent ancestors changed, renamed and cited.

The index is a disposable SQLite file beside the cache. It holds only facts about commits and none
about the memories' content, so it stays valid when the memories change. This module opens and
queries the index, and `indexing` fills it.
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

_MOST_COMMITS = 5000
"""How many of HEAD's latest ancestors are indexed."""
_MOST_COMMITS_IN_A_HURRY, _HURRY_SECONDS = 300, 1.0
"""A hook that can't save the index must start afresh at each call, so it reads fewer commits."""
SECONDS_FOR_HISTORY = 5.0
"""How long a command may spend on indexing new commits."""
_NOT_ALL_READ = (
    "this answer may miss a decision that only an old commit cites, since engram is still reading"
    " the git history; run the command again to read more"
)
_RECENT_COMMITS = 150
"""How many of the latest commits count as recent."""
_PATIENCE_SECONDS = 0.1
"""How long to wait for another process's lock on the index before working in memory instead."""
# These two limit how far back renames are followed.
_MOST_RENAMES_IN_A_ROW, _MOST_OLD_PATHS = 5, 5000
_FILE_RENAMES = (
    "SELECT old, new, age, id FROM renames JOIN commits USING (n) WHERE old NOT LIKE '%/'"
)
_TABLES = [
    # The other tables refer to a commit by its `n`. `wording` is the first few words of its
    # subject. `age` is its position in HEAD's history, where HEAD is 0, and `weight` falls with
    # age. A commit is repetitive if another has the same wording, as automated commits do.
    """CREATE TABLE commits (n INTEGER PRIMARY KEY, id TEXT UNIQUE, wording TEXT, age INTEGER,
        weight REAL, is_repetitive INTEGER)""",
    "CREATE INDEX commits_by_age ON commits (age)",
    # A place is a file that the commit changed, that file's folder with a trailing slash, or the
    # stem of a word in the commit's subject with a leading space.
    "CREATE TABLE touches (place TEXT, n INTEGER, PRIMARY KEY (place, n)) WITHOUT ROWID",
    # Each row is a commit's possible reference to a memory. See `Mark`.
    """CREATE TABLE marks (n INTEGER, key TEXT, is_cited INTEGER,
        PRIMARY KEY (n, key, is_cited)) WITHOUT ROWID""",
    # Each row is a renamed file, or a folder (with a trailing slash) that renames left empty.
    "CREATE TABLE renames (new TEXT, old TEXT, n INTEGER, PRIMARY KEY (new, old, n)) WITHOUT ROWID",
    "CREATE INDEX renames_by_old ON renames (old)",
    # Each row says that a commit changed a document, which may be a memory or a record.
    "CREATE TABLE writes (path TEXT, n INTEGER, PRIMARY KEY (path, n)) WITHOUT ROWID",
    "CREATE TABLE engram_meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
]


class Activity(Row):
    """The summed weights of the commits that touched one place."""

    weight: float
    """The weight of all the commits."""
    repetitive: float
    """The weight of the commits whose subject begins like another's, as automated ones do."""


class Mark(Row):
    """A commit's possible reference to a memory.

    Either the commit's message cites something, or the commit changed a Markdown file, which may
    be a memory or a record.
    """

    commit: int
    """The commit's number in the index. `weight` and `age` are the commit's too."""
    weight: float
    age: int
    key: str
    """What is referred to, as a key from `memory.citing`: an id, a record's number, or a path."""
    is_cited: bool
    """True for a citation in the message, and False for a changed file."""


class Rename(Row):
    """A file's move from the path `old` to the path `new`."""

    old: str
    new: str
    age: int
    """How many commits before HEAD the file was renamed, or -1 if the rename is only staged."""
    commit: str


class CommitIndex:
    """The queries on an open commit index. Get an instance from `with_commit_index`."""

    def __init__(self, database: Database, *, is_complete: bool) -> None:
        self._database = database
        self.notice = None if is_complete else _NOT_ALL_READ
        """A warning for the user that some commits are not indexed yet, or None if all are."""

    def previous_paths(self, path: str) -> list[str]:
        """Return the paths that a file had before it was renamed to `path`, the latest first."""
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
        """Return every path that the given files may have had before a rename.

        For a file in a folder that has moved, that includes its path under the folder's old name,
        even if the file was added after the move.
        """
        found, latest = set[str](), set(paths)
        for _ in range(_MOST_RENAMES_IN_A_ROW):
            prefixes = {(path, prefix) for path in latest for prefix in _path_and_folders(path)}
            renamed_from: dict[str, list[str]] = {}
            query = "SELECT DISTINCT new, old FROM renames WHERE new IN (...)"
            for new, old in self._database.rows_among(query, {prefix for _, prefix in prefixes}):
                renamed_from.setdefault(new, []).append(old)
            latest = {
                old + path[len(prefix) :]
                for path, prefix in prefixes
                for old in renamed_from.get(prefix, ())
            }
            latest -= found
            found |= latest
            if len(found) > _MOST_OLD_PATHS:
                break
        return found

    def renames_under(self, prefix: str) -> list[Rename]:
        """Return the renames of files whose old path begins with `prefix`, oldest first."""
        query = f"{_FILE_RENAMES} AND old BETWEEN ? AND ? ORDER BY age DESC"
        return [Rename(*row) for row in self._database.rows(query, prefix, f"{prefix}\U0010ffff")]

    def renames_of(self, paths: Iterable[str]) -> list[Rename]:
        """Return the renames whose old path is one of `paths`, oldest first for each path."""
        query = f"{_FILE_RENAMES} AND old IN (...) ORDER BY age DESC"
        return [Rename(*row) for row in self._database.rows_among(query, paths)]

    def last_change_to(self, path: str) -> tuple[str, int] | None:
        """Return the id and age of the latest indexed commit that changed a document, or None."""
        query = "SELECT id, age FROM writes JOIN commits USING (n) WHERE path = ? ORDER BY age"
        return next(iter(self._database.rows(f"{query} LIMIT 1", path)), None)

    def activity(self, places: Iterable[str]) -> dict[str, Activity]:
        """Return the summed weights of the commits that touched each file, folder or subject word.

        A place that no indexed commit touched is left out.
        """
        query = """SELECT place, sum(weight), sum(weight * is_repetitive)
            FROM touches JOIN commits USING (n) WHERE place IN (...) GROUP BY place"""
        return {place: Activity(*sums) for place, *sums in self._database.rows_among(query, places)}

    def marks_at(self, place: str) -> list[Mark]:
        """Return the references to memories made by commits that touched a file, folder or word."""
        query = """SELECT n, weight, age, key, is_cited FROM touches
            CROSS JOIN marks USING (n) CROSS JOIN commits USING (n) WHERE place = ?"""
        return [Mark(*row) for row in self._database.rows(query, place)]

    def recent_marks(self) -> list[Mark]:
        """Return the references to memories made by the latest `_RECENT_COMMITS` commits."""
        query = (
            "SELECT n, weight, age, key, is_cited FROM commits JOIN marks USING (n) WHERE age < ?"
        )
        return [Mark(*row) for row in self._database.rows(query, _RECENT_COMMITS)]

    def citation_weights(self) -> dict[str, float]:
        """Return, for each citation's key, the summed weight of the commits that cite it."""
        query = (
            "SELECT key, sum(weight) FROM marks JOIN commits USING (n) WHERE is_cited GROUP BY key"
        )
        return dict(self._database.rows(query))

    def is_repetitive(self, wording: str) -> bool:
        """Tell whether the subjects of two or more indexed commits begin with `wording`."""
        query = "SELECT count(*) > 1 FROM commits WHERE wording = ?"
        return bool(wording and self._database.value(query, wording))


def _path_and_folders(path: str) -> list[str]:
    """Return a path and each folder above it, each folder with a trailing slash."""
    return [path, *(path[: at + 1] for at, character in enumerate(path) if character == "/")]


def with_commit_index(
    repo: Repo, query: Callable[[CommitIndex], T], get_deadline: Callable[[], float]
) -> T:
    """Index any new commits until a deadline, then return the result of `query` on the index.

    `get_deadline` returns a value of `time.monotonic()`, and is called only if the saved index is
    not up to date. If the deadline has already passed, git is not started at all, and `query` is
    given an empty index.
    """
    path, head = os.path.join(repo.git_dir, "engram-history.db"), repo.head_stamp()
    is_trusted = repo.is_trusted()
    if is_trusted and intact_seal(path):
        with (
            suppress(CacheDamagedError, CacheUnavailableError),
            open_index(path, read_only=True) as saved,
            saved.transaction("DEFERRED"),
        ):
            if saved.value("SELECT value FROM engram_meta WHERE key = 'head'") == head:
                return query(CommitIndex(saved, is_complete=True))
    if (deadline := get_deadline()) > time.monotonic():
        with suppress(GitTimeoutError):
            return _after_catching_up(repo, path if is_trusted else None, head, query, deadline)
    with open_index(IN_MEMORY) as empty:
        return query(CommitIndex(empty, is_complete=False))


def _after_catching_up(
    repo: Repo, path: str | None, head: str, query: Callable[[CommitIndex], T], deadline: float
) -> T:
    """Add new commits to the index file at `path`, then return the result of `query` on it.

    If `path` is None or the file can't be written, an index is built in memory instead.
    """
    # This is imported late because hooks usually find the index up to date, and must start fast.
    from engram.recall.indexing import catch_up

    def update_and_query(most_commits: int, database: Database) -> T:
        is_complete = catch_up(repo, database, head, most_commits, deadline)
        if most_commits < _MOST_COMMITS:
            is_complete = (
                is_complete and database.value("SELECT count(*) FROM commits") < most_commits
            )
        return query(CommitIndex(database, is_complete=is_complete))

    if path:
        with suppress(CacheDamagedError, CacheUnavailableError):
            update = partial(update_and_query, _MOST_COMMITS)
            return write_and_seal(
                path, lambda: open_index(path), update, patience=_PATIENCE_SECONDS
            )
    is_in_a_hurry = deadline - time.monotonic() < _HURRY_SECONDS
    with open_index(IN_MEMORY) as database:
        return update_and_query(
            _MOST_COMMITS_IN_A_HURRY if is_in_a_hurry else _MOST_COMMITS, database
        )


def open_index(path: str, *, read_only: bool = False) -> Database:
    """Open the database of a commit index, which a writer creates if it is missing."""
    return Database(path, _TABLES, VERSION, read_only=read_only, patience=_PATIENCE_SECONDS)
