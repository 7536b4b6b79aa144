"""An SQLite file that holds only what can be made again."""

from __future__ import annotations

import os

from engram.base.errors import CacheDamagedError, CacheUnavailableError, SurroundingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable
    from types import TracebackType
    from typing import Any, Self
else:
    # All that `sqlite3` adds to this is adapters for dates, at a tenth of a hook's time.
    import _sqlite3 as sqlite3

IN_MEMORY = ":memory:"
PATIENCE_SECONDS = 5.0
_MAX_VARIABLES = 900
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
# Our statements are fixed, so one that is refused has met tables that are not ours.
_DAMAGED = (
    "SQLITE_CORRUPT",
    "SQLITE_NOTADB",
    "SQLITE_ERROR",
    "SQLITE_CONSTRAINT",
    "SQLITE_IOERR_SHORT_READ",
)


class Database:
    """In a `with` block, SQLite's errors come out as engram's, sorted by what cures them."""

    def __init__(self, path: str, schema: list[str], version: int, *, read_only: bool) -> None:
        self.path, self._schema, self._version = path, schema, version
        try:
            self._connect(read_only)
        except sqlite3.Error as error:
            raise self._translate(error) from error
        try:
            self._prepare(read_only)
        except BaseException as error:
            self.__exit__(None, error, None)
            raise

    @staticmethod
    def connection_uri(path: str | os.PathLike[str]) -> str:
        safe = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
        raw = os.fsencode(os.path.abspath(path))
        return "file:" + "".join(chr(byte) if byte in safe else f"%{byte:02X}" for byte in raw)

    def transaction(self, *, read_only: bool = False) -> Transaction:
        """All or nothing. It takes the write lock at once, since upgrading later can fail."""
        return Transaction(self._db, "BEGIN" if read_only else "BEGIN IMMEDIATE")

    def reset(self) -> None:
        """Empty the file, unless someone holds a lock on it."""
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

    def is_intact(self) -> bool:
        try:
            return bool(self._value("PRAGMA integrity_check(1)") == "ok")
        except sqlite3.Error as error:
            if not self._is_damage(error):
                raise
            return False

    def data_version(self) -> int:
        """A number that changes when another connection commits."""
        return int(self._value("PRAGMA data_version"))

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            raise self._translate(error) from error

    def _connect(self, read_only: bool) -> None:
        uri = self.path if self.path == IN_MEMORY else self.connection_uri(self.path)
        self._db = sqlite3.connect(
            f"{uri}?mode=ro" if read_only else uri,
            uri=True,
            check_same_thread=False,
            isolation_level=None,
            timeout=0.05 if read_only else PATIENCE_SECONDS,
        )

    def _prepare(self, read_only: bool) -> None:
        if read_only:
            self._check_version()
            return
        try:
            self._create()
        except (sqlite3.Error, CacheDamagedError) as error:
            if isinstance(error, sqlite3.Error) and not self._is_damage(error):
                raise
            self.reset()

    def _create(self) -> None:
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("PRAGMA cache_size = -16000")  # In KiB, and used only as needed.
        if not self._value("PRAGMA schema_version"):
            with self.transaction():
                if not self._value("PRAGMA schema_version"):
                    for statement in self._schema:
                        self._db.execute(statement)
                    self._db.execute(f"PRAGMA user_version = {self._version}")
        self._check_version()

    def _check_version(self) -> None:
        if self._value("PRAGMA user_version") != self._version:
            raise CacheDamagedError(f"{self.path} has another schema; run `engram sync --rebuild`")

    def _value(self, query: str, *parameters: object) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row and row[0]

    def _rows_among(self, query: str, keys: Iterable[object], *before: object) -> list[Any]:
        """Run a query that has `IN (...)` for any number of keys."""
        listed, rows = list(keys), []
        for start in range(0, len(listed), _MAX_VARIABLES):
            batch = listed[start : start + _MAX_VARIABLES]
            marks = ",".join("?" * len(batch))
            rows += self._db.execute(query.replace("...", marks), (*before, *batch)).fetchall()
        return rows

    @staticmethod
    def _is_damage(error: sqlite3.Error) -> bool:
        # An error with no name is Python's own, on text in the file that is not UTF-8.
        name = _name_of(error)
        return (not name or name.startswith(_DAMAGED)) and "no such module" not in str(error)

    def _translate(self, error: sqlite3.Error) -> SurroundingsError:
        if self._is_damage(error):
            return CacheDamagedError(
                f"{self.path} is damaged ({error}); run `engram sync --rebuild`"
            )
        if "no such module" in str(error):
            return SurroundingsError("this Python's SQLite lacks FTS5; use a Python that has it")
        if _name_of(error).startswith(_LOCKED):
            return CacheUnavailableError(f"{self.path} is locked; close the program that holds it")
        return CacheUnavailableError(
            f"{self.path} can't be written ({error}); check its permissions and the free space"
        )


class Transaction:
    def __init__(self, db: sqlite3.Connection, begin: str) -> None:
        self._db, self._begin = db, begin

    def __enter__(self) -> None:
        self._is_nested = self._db.in_transaction
        self._db.execute("SAVEPOINT nested" if self._is_nested else self._begin)

    def __exit__(self, failure: object, *_: object) -> None:
        if not self._is_nested:
            (self._db.rollback if failure else self._db.commit)()
        elif self._db.in_transaction:
            if failure:
                self._db.execute("ROLLBACK TO nested")
            self._db.execute("RELEASE nested")


def _name_of(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")
