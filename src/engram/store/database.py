"""An SQLite file that holds only what can be made again."""

from __future__ import annotations

import os

from engram.base.errors import (
    CacheDamagedError,
    CacheUnavailableError,
    EngramError,
    SurroundingsError,
    as_engram_error,
)
from engram.repo.layout import is_engrams_place

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable
    from types import TracebackType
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
    """In a `with` block, SQLite's errors come out as engram's, sorted by what cures them."""

    def __init__(self, path: str, schema: list[str], version: int, *, read_only: bool) -> None:
        self.path, self._schema, self._version = path, schema, version
        if tuple(map(int, sqlite3.sqlite_version.split("."))) < _OLDEST_SQLITE:
            raise SurroundingsError(
                f"this Python's SQLite {sqlite3.sqlite_version} is too old;"
                " use a Python with 3.27 or later"
            )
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
        return Transaction(self._db, "BEGIN" if read_only else "BEGIN IMMEDIATE", self._translate)

    def reset(self) -> None:
        """Empty the file, unless someone holds a lock on it."""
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

    def is_intact(self) -> bool:
        try:
            return bool(self._value("PRAGMA integrity_check(1)") == "ok")
        except sqlite3.Error as error:
            if not self._is_damage(error):
                raise
            return False

    def most_variables(self) -> int:
        return self._db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)

    def data_version(self) -> int:
        """A number that changes when another connection commits."""
        return int(self._value("PRAGMA data_version"))

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        try:
            if isinstance(error, sqlite3.Error):
                raise self._translate(error) from error
        finally:
            self.close()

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
                    self._db.execute(f"PRAGMA application_id = {_MARK}")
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

    def _is_ours(self) -> bool:
        """By its place, by the mark in its header, or by a table that every version has had."""
        if self.path == IN_MEMORY or is_engrams_place(self.path):
            return True
        try:
            return bool(
                self._value("PRAGMA application_id") == _MARK
                or self._value("SELECT 1 FROM sqlite_master WHERE name = 'engram_meta'")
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
                    self._value(f"SELECT count(*) FROM {made[statement]}('any')")
            return bool(self._value("PRAGMA quick_check(1)") == "ok")
        except sqlite3.Error:
            return False

    def _translate(self, error: Exception) -> Exception:
        if not isinstance(error, sqlite3.Error):
            return as_engram_error(error)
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


class Transaction:
    def __init__(
        self, db: sqlite3.Connection, begin: str, translate: Callable[[Exception], Exception]
    ) -> None:
        self._db, self._begin, self._translate = db, begin, translate

    def __enter__(self) -> None:
        try:
            self._is_nested = self._db.in_transaction
            self._db.execute("SAVEPOINT nested" if self._is_nested else self._begin)
        except sqlite3.Error as error:
            raise self._translate(error) from error

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not self._is_nested:
                (self._db.rollback if failure else self._db.commit)()
            elif self._db.in_transaction:
                if failure:
                    self._db.execute("ROLLBACK TO nested")
                self._db.execute("RELEASE nested")
        except sqlite3.Error as error:
            raise self._translate(error) from error


def _name_of(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")
