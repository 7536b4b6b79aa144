"""Access to an SQLite file whose content can always be rebuilt. No other module touches SQLite."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain

from engram.base.errors import (
    CacheDamagedError,
    CacheUnavailableError,
    EngramError,
    SurroundingsError,
)
from engram.git.layout import is_engrams_place

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Any, Self
else:
    # `sqlite3` only adds adapters for dates to this module, and costs a tenth of a hook's time.
    import _sqlite3 as sqlite3

IN_MEMORY = ":memory:"
PATIENCE_SECONDS = 5.0
"""How long a writer waits for a lock by default."""
_READER_PATIENCE_SECONDS = 0.02
_OLDEST_SQLITE = (3, 27)
_APPLICATION_ID = int.from_bytes(b"engm")
"""The number in an SQLite file's header that marks the file as engram's."""
_APPLICATION_ID_IN_HEADER = slice(68, 72)
_MAX_VARIABLES = 900
"""How many keys one query may bind. Older SQLite allows 999 variables in all."""
# SQLite's message about a damaged schema quotes the damage, which Python may then fail to decode.
_FAILURES = (sqlite3.Error, UnicodeDecodeError)
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")
# These can mean either that the tables were altered or that the statement itself is wrong.
_REFUSED = ("SQLITE_ERROR", "SQLITE_CONSTRAINT")


class Database:
    """A connection to one SQLite cache file, which creates the file's tables if needed.

    SQLite's errors are raised as engram's, with a class that depends on the remedy.
    """

    def __init__(
        self,
        path: str,
        schema: list[str],
        version: int,
        *,
        read_only: bool,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        """Open the database at `path`, and check that its schema has the given `version`.

        A writable database that is new, damaged or of another version is built from the statements
        in `schema`. `patience` is how many seconds a writer waits for another program's lock.
        """
        self.path, self._schema, self._version, self._patience = path, schema, version, patience
        if tuple(map(int, sqlite3.sqlite_version.split("."))) < _OLDEST_SQLITE:
            raise SurroundingsError(
                f"this Python's SQLite {sqlite3.sqlite_version} is too old;"
                " use a Python with 3.27 or later"
            )
        self._connect(read_only)
        try:
            if read_only:
                self._check_version()
            else:
                self._create_or_reset()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @staticmethod
    def connection_uri(path: str | os.PathLike[str]) -> str:
        """Return the percent-encoded `file:` URI by which SQLite opens `path`."""
        safe = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
        raw = os.fsencode(os.path.abspath(path))
        return "file:" + "".join(chr(byte) if byte in safe else f"%{byte:02X}" for byte in raw)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a query and return all its rows as a list."""
        try:
            return self._db.execute(query, parameters).fetchall()
        except _FAILURES as error:
            raise self._translate(error) from error

    def stream(self, query: str, *parameters: object) -> Iterator[Any]:
        """Run a query and yield its rows one at a time."""
        try:
            # `yield from` would close the cursor later, perhaps after its connection has closed.
            for row in self._db.execute(query, parameters):  # noqa: UP028
                yield row
        except _FAILURES as error:
            raise self._translate(error) from error

    def value(self, query: str, *parameters: object) -> Any:
        """Run a query and return the first column of its first row, or None if it has no rows."""
        return next(self.stream(query, *parameters), (None,))[0]

    def rows_among(self, query: str, keys: Iterable[object], *before: object) -> list[Any]:
        """Run a query with its literal `IN (...)` filled in from `keys`, and return all the rows.

        Any number of keys is allowed, since the query runs once for each batch of them. `before`
        holds the values of any placeholders that precede the `IN`.
        """
        listed, rows = list(keys), []
        for start in range(0, len(listed), _MAX_VARIABLES):
            batch = listed[start : start + _MAX_VARIABLES]
            rows += self.rows(query.replace("...", ",".join("?" * len(batch))), *before, *batch)
        return rows

    def run(self, statement: str, *parameters: object) -> int:
        """Execute a statement and return how many rows it changed."""
        with self._translating():
            return self._db.execute(statement, parameters).rowcount

    def run_for_each(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        """Execute a statement once for each tuple of parameters in `rows`."""
        if rows:
            with self._translating():
                self._db.executemany(statement, rows)

    def insert(self, into: str, rows: list[Collection[object]]) -> None:
        """Insert `rows` into a table, in as few statements as this SQLite allows.

        `into` is the table's name, with its list of columns if needed. `rows` must not be empty.
        """
        with self._translating():
            batch_size = self._db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(rows[0])
        one_row = f"({','.join('?' * len(rows[0]))})"
        for start in range(0, len(rows), batch_size):
            batch = rows[start : start + batch_size]
            placeholders = ",".join([one_row] * len(batch))
            self.run(f"INSERT INTO {into} VALUES {placeholders}", *chain.from_iterable(batch))

    @contextmanager
    def transaction(self, lock: str = "IMMEDIATE") -> Iterator[None]:
        """Run a `with` block in a transaction, which is rolled back if the block raises.

        Inside another transaction, this uses a savepoint. By default the write lock is taken at
        once, since upgrading a read lock later can fail.
        """
        with self._translating():
            is_nested = self._db.in_transaction
        self.run("SAVEPOINT nested" if is_nested else f"BEGIN {lock}")
        try:
            yield
            self.run("RELEASE nested" if is_nested else "COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):  # SQLite may have rolled back by itself.
                if is_nested:
                    self._db.execute("ROLLBACK TO nested")
                    self._db.execute("RELEASE nested")
                else:
                    self._db.execute("ROLLBACK")
            raise

    def reset(self) -> None:
        """Empty the database file and create its tables again.

        This raises if the file is not one of engram's caches, or if someone holds a lock on it.
        """
        with self._translating():
            if not self._is_ours():
                raise EngramError(f"{self.path} is not a cache of engram's; name another file")
            try:
                self._db.execute("BEGIN EXCLUSIVE")
            except _FAILURES as error:
                if _name_of(error).startswith(_LOCKED):
                    raise
        # Truncate the file instead of deleting it, or a reader that still has the old file open
        # would take the new file's journal for its own.
        if self.path != IN_MEMORY:
            os.truncate(self.path, 0)
        self._db.close()
        self._connect(read_only=False)
        self._create()

    def copy_from(self, path: str) -> None:
        """Replace this database's content with that of the file at `path`.

        The file's locks are ignored, so the caller must check that it did not change meanwhile.
        """
        uri = f"{self.connection_uri(path)}?immutable=1"
        with self._translating(), closing(sqlite3.connect(uri, uri=True)) as other:
            other.backup(self._db, progress=self._refuse_to_wait)
        self._check_version()

    def _refuse_to_wait(self, status: int, *_: int) -> None:
        """End a copy that has met a lock, for which Python would otherwise wait without end."""
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise CacheUnavailableError(f"{self.path} is locked; close the program that holds it")

    def copy_into(self, other: Database) -> None:
        """Replace the content of `other` with a copy of this database."""
        with self._translating():
            self._db.backup(other._db)

    def is_intact(self) -> bool:
        """Tell whether the database passes SQLite's integrity check."""
        with suppress(CacheDamagedError):
            return bool(self.value("PRAGMA integrity_check(1)") == "ok")
        return False

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Raise any SQLite error from a `with` block as the matching error of engram's."""
        try:
            yield
        except _FAILURES as error:
            raise self._translate(error) from error

    def _connect(self, read_only: bool) -> None:
        uri = self.path if self.path == IN_MEMORY else self.connection_uri(self.path)
        with self._translating():
            self._db = sqlite3.connect(
                f"{uri}?mode=ro" if read_only else uri,
                uri=True,
                check_same_thread=False,
                isolation_level=None,
                timeout=_READER_PATIENCE_SECONDS if read_only else self._patience,
            )

    def _create_or_reset(self) -> None:
        """Create the tables if needed, first emptying a damaged file or one of another version."""
        try:
            self._create()
        except CacheDamagedError:
            self.reset()

    def _create(self) -> None:
        """Set up the connection, create the tables if the file has none, and check its version."""
        self.run("PRAGMA synchronous = OFF")
        self.run("PRAGMA cache_size = -16000")  # This is in KiB, and is allocated as needed.
        if not self.value("PRAGMA schema_version"):
            with self.transaction():
                # Another process may have created the tables before this one got the lock.
                if not self.value("PRAGMA schema_version"):
                    for statement in self._schema:
                        self.run(statement)
                    self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self.run(f"PRAGMA user_version = {self._version}")
        self._check_version()

    def _check_version(self) -> None:
        """Raise CacheDamagedError if the file's schema version is not the expected one."""
        if self.value("PRAGMA user_version") != self._version:
            raise CacheDamagedError(f"{self.path} has another schema; run `engram sync --rebuild`")

    def _raw_value(self, query: str) -> object:
        """Run a query and return the first column of its first row, or None if it has no rows.

        SQLite's errors are raised as they are, not as engram's. This is for diagnosing an error,
        where a second error must not start another diagnosis.
        """
        return (self._db.execute(query).fetchone() or (None,))[0]

    def _is_ours(self) -> bool:
        """Tell whether the file is one of engram's caches, and so is safe to empty.

        A cache is known by its location, by the application id in its header, or by a table that
        every version has had.
        """
        if self.path == IN_MEMORY or is_engrams_place(self.path):
            return True
        try:
            return bool(
                self._raw_value("PRAGMA application_id") == _APPLICATION_ID
                or self._raw_value("SELECT 1 FROM sqlite_master WHERE name = 'engram_meta'")
            )
        except _FAILURES as error:
            if _name_of(error).startswith(_LOCKED):
                raise
        # SQLite can't read the file, but its header may still be whole.
        with open(self.path, "rb") as file:
            header = file.read(_APPLICATION_ID_IN_HEADER.stop)
        return int.from_bytes(header[_APPLICATION_ID_IN_HEADER]) == _APPLICATION_ID

    def _is_damage(self, error: Exception) -> bool:
        """Tell whether an SQLite error means that the file is damaged and should be rebuilt."""
        name = _name_of(error)
        if name.startswith(_REFUSED) and "no such module" not in str(error):
            return not self._matches_schema()
        # Python raises an OperationalError with no SQLite code for stored text that is not UTF-8.
        is_undecodable = type(error) in (sqlite3.OperationalError, UnicodeDecodeError)
        return name.startswith(_DAMAGED) or (not name and is_undecodable)

    def _matches_schema(self) -> bool:
        """Tell whether the database has its whole schema and passes SQLite's `quick_check`.

        Every table, index and trigger must be there.
        """
        try:
            names_by_sql = dict(self._db.execute("SELECT sql, name FROM sqlite_master"))
            for statement in self._schema:
                if statement.startswith("CREATE") and statement not in names_by_sql:
                    return False
                if statement.startswith("CREATE VIRTUAL"):
                    # FTS5 reads its own tables only when it is searched.
                    self._raw_value(f"SELECT count(*) FROM {names_by_sql[statement]}('any')")
            return bool(self._raw_value("PRAGMA quick_check(1)") == "ok")
        except _FAILURES:
            return False

    def _translate(self, error: Exception) -> EngramError:
        """Return the engram error that explains an SQLite error and names its remedy."""
        if self._is_damage(error):
            return CacheDamagedError(
                f"{self.path} is damaged ({error}); run `engram sync --rebuild`"
            )
        if "no such module" in str(error):
            return SurroundingsError("this Python's SQLite lacks FTS5; use a Python that has it")
        if _name_of(error).startswith(_LOCKED):
            return CacheUnavailableError(f"{self.path} is locked; close the program that holds it")
        if not _name_of(error) or _name_of(error).startswith(_REFUSED):
            return EngramError(f"{self.path} is sound, but a statement on it failed: {error}")
        return CacheUnavailableError(
            f"{self.path} can't be written ({error}); check its permissions and the free space"
        )


def _name_of(error: Exception) -> str:
    """Return an error's SQLite code, such as "SQLITE_BUSY", or "" if Python itself raised it."""
    return getattr(error, "sqlite_errorname", "")
