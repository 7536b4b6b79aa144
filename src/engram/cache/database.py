"""An SQLite file that holds only what can be made again. The only code that touches SQLite."""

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
    # All that `sqlite3` adds to this is adapters for dates, at a tenth of a hook's time.
    import _sqlite3 as sqlite3

IN_MEMORY = ":memory:"
PATIENCE_SECONDS = 5.0
_OLDEST_SQLITE = (3, 27)
_MARK = int.from_bytes(b"engm")
_MAX_VARIABLES = 900
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")
# A statement is refused for tables that are not as we made them, or for a mistake of its own.
_REFUSED = ("SQLITE_ERROR", "SQLITE_CONSTRAINT")


class Database:
    """SQLite's errors come out as engram's, sorted by what cures them."""

    def __init__(
        self,
        path: str,
        schema: list[str],
        version: int,
        *,
        read_only: bool,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        """`patience` is how long to wait for another program's lock."""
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
        safe = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
        raw = os.fsencode(os.path.abspath(path))
        return "file:" + "".join(chr(byte) if byte in safe else f"%{byte:02X}" for byte in raw)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def stream(self, query: str, *parameters: object) -> Iterator[Any]:
        try:
            # Not `yield from`, which would close the cursor later, perhaps after its connection.
            for row in self._db.execute(query, parameters):  # noqa: UP028
                yield row
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        return next(self.stream(query, *parameters), (None,))[0]

    def rows_among(self, query: str, keys: Iterable[object], *before: object) -> list[Any]:
        """Run a query that has `IN (...)` for any number of keys."""
        listed, rows = list(keys), []
        for start in range(0, len(listed), _MAX_VARIABLES):
            batch = listed[start : start + _MAX_VARIABLES]
            rows += self.rows(query.replace("...", ",".join("?" * len(batch))), *before, *batch)
        return rows

    def run(self, statement: str, *parameters: object) -> int:
        """The result is how many rows it changed."""
        with self._translating():
            return self._db.execute(statement, parameters).rowcount

    def run_for_each(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        if rows:
            with self._translating():
                self._db.executemany(statement, rows)

    def insert(self, into: str, rows: list[Collection[object]]) -> None:
        """In as few statements as this SQLite allows."""
        with self._translating():
            most = self._db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(rows[0])
        for start in range(0, len(rows), most):
            batch = rows[start : start + most]
            marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * len(batch))
            self.run(f"INSERT INTO {into} VALUES {marks}", *chain.from_iterable(batch))

    @contextmanager
    def transaction(self, lock: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. A writer takes its lock at once, since upgrading later can fail."""
        with self._translating():
            is_nested = self._db.in_transaction
        self.run("SAVEPOINT nested" if is_nested else f"BEGIN {lock}")
        try:
            yield
            self.run("RELEASE nested" if is_nested else "COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):  # SQLite may have rolled back by itself.
                for undo in ("ROLLBACK TO nested", "RELEASE nested") if is_nested else ["ROLLBACK"]:
                    self._db.execute(undo)
            raise

    def reset(self) -> None:
        """Empty the file, unless someone holds a lock on it."""
        with self._translating():
            if not self._is_ours():
                raise EngramError(f"{self.path} is not a cache of engram's; name another file")
            try:
                self._db.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if _name_of(error).startswith(_LOCKED):
                    raise
        # Not unlinked: a reader of the old file would take the new one's journal for its own.
        if self.path != IN_MEMORY:
            os.truncate(self.path, 0)
        self._db.close()
        self._connect(read_only=False)
        self._create()

    def copy_from(self, path: str) -> None:
        """Take no heed of its locks: the caller must know that it did not change meanwhile."""
        uri = f"{self.connection_uri(path)}?immutable=1"
        with self._translating(), closing(sqlite3.connect(uri, uri=True)) as other:
            other.backup(self._db)
        self._check_version()

    def copy_into(self, other: Database) -> None:
        with self._translating():
            self._db.backup(other._db)

    def is_intact(self) -> bool:
        with suppress(CacheDamagedError):
            return bool(self.value("PRAGMA integrity_check(1)") == "ok")
        return False

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def _connect(self, read_only: bool) -> None:
        uri = self.path if self.path == IN_MEMORY else self.connection_uri(self.path)
        with self._translating():
            self._db = sqlite3.connect(
                f"{uri}?mode=ro" if read_only else uri,
                uri=True,
                check_same_thread=False,
                isolation_level=None,
                timeout=0.02 if read_only else self._patience,
            )

    def _create_or_reset(self) -> None:
        try:
            self._create()
        except CacheDamagedError:
            self.reset()

    def _create(self) -> None:
        self.run("PRAGMA synchronous = OFF")
        self.run("PRAGMA cache_size = -16000")  # In KiB, and used only as needed.
        if not self.value("PRAGMA schema_version"):
            with self.transaction():
                if not self.value("PRAGMA schema_version"):
                    for statement in self._schema:
                        self.run(statement)
                    self.run(f"PRAGMA application_id = {_MARK}")
                    self.run(f"PRAGMA user_version = {self._version}")
        self._check_version()

    def _check_version(self) -> None:
        if self.value("PRAGMA user_version") != self._version:
            raise CacheDamagedError(f"{self.path} has another schema; run `engram sync --rebuild`")

    def _peek(self, query: str) -> object:
        """For a diagnosis, whose own errors must not start another."""
        return (self._db.execute(query).fetchone() or (None,))[0]

    def _is_ours(self) -> bool:
        """By its place, by the mark in its header, or by a table that every version has had."""
        if self.path == IN_MEMORY or is_engrams_place(self.path):
            return True
        try:
            return bool(
                self._peek("PRAGMA application_id") == _MARK
                or self._peek("SELECT 1 FROM sqlite_master WHERE name = 'engram_meta'")
            )
        except sqlite3.Error as error:
            if _name_of(error).startswith(_LOCKED):
                raise
        with open(self.path, "rb") as file:
            return int.from_bytes(file.read(72)[68:]) == _MARK

    def _is_damage(self, error: sqlite3.Error) -> bool:
        name = _name_of(error)
        if name.startswith(_REFUSED) and "no such module" not in str(error):
            return not self._is_as_made()
        # Python's own error, with no name, is for text in the file that is not UTF-8.
        return name.startswith(_DAMAGED) or (not name and type(error) is sqlite3.OperationalError)

    def _is_as_made(self) -> bool:
        try:
            made = dict(self._db.execute("SELECT sql, name FROM sqlite_master"))
            for statement in self._schema:
                if statement.startswith("CREATE") and statement not in made:
                    return False
                if statement.startswith("CREATE VIRTUAL"):  # FTS5 reads its own tables only now.
                    self._peek(f"SELECT count(*) FROM {made[statement]}('any')")
            return bool(self._peek("PRAGMA quick_check(1)") == "ok")
        except sqlite3.Error:
            return False

    def _translate(self, error: sqlite3.Error) -> EngramError:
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


def _name_of(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")
