"""Sync's bookkeeping in a store: which file each row came from, and what was made of the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from engram.base.record import Row
from engram.cache.database import Database
from engram.cache.source import Listing, Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, TypeVar

    R = TypeVar("R", bound=tuple[Any, ...])
else:
    Generic, R = {None: object}, None  # Spares the import of `typing`.


class AppliedFile(Row):
    name: bytes
    signature: Signature


class Key(Row):
    id: int
    key: str


class LineageRow(Row):
    """What the lineage needs to know of an applied memory, and what it last made of it."""

    status: str
    split_into: str
    paths: str
    topics: str
    superseded_by: int | None
    contested_with: str
    inherited_paths: str | None
    inherited_topics: str | None


class Skipped(Row):
    name: bytes
    id: int | None
    signature: Signature


class StatedLink(Row):
    name: bytes
    older: int
    newer: int


class Link(Row):
    older: int
    newer: int


class StoredFinding(Row):
    """A finding, filed under its file's name. Line 0 is none."""

    name: bytes
    code: str
    line: int
    message: str


class Table(Generic[R]):
    def __init__(self, database: Database, name: str, row: type[R]) -> None:
        self._database, self._name, self._row = database, name, row

    def rows(self, **among: Iterable[object]) -> set[R]:
        """All of them, or those in which a column has one of some values."""
        query = f"SELECT * FROM {self._name}"
        if not among or not self._database.value(query):
            return {self._row(*row) for row in self._database.rows(query)}
        [(column, keys)] = among.items()
        found = self._database.rows_among(f"{query} WHERE {column} IN (...)", keys)
        return {self._row(*row) for row in found}

    def replace(self, old: set[R], new: set[R]) -> bool:
        """Write only the difference, so that no change means no write. True if there was one."""
        columns = self._row.__annotations__
        same = " AND ".join(f"{column} IS ?" for column in columns)
        self._database.run_for_each(f"DELETE FROM {self._name} WHERE {same}", old - new)
        marks = ",".join("?" * len(columns))
        self._database.run_for_each(f"REPLACE INTO {self._name} VALUES ({marks})", new - old)
        return old != new


class SyncTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.skipped = Table(database, "skipped", Skipped)
        self.stated_links = Table(database, "stated_links", StatedLink)
        self.keys = Table(database, "keys", Key)
        self.links = Table(database, "links", Link)
        self.findings = Table(database, "findings", StoredFinding)

    def signatures(self, among: Collection[bytes] | None = None) -> Listing:
        known: Listing = {}
        for table in ("memories", "skipped"):
            query = f"SELECT name, signature FROM {table}"
            if among is None:
                known.update(self._database.rows(query))
            else:
                known.update(self._database.rows_among(f"{query} WHERE name IN (...)", among))
        return known

    def applied_files(self, ids: Iterable[int]) -> dict[int, AppliedFile]:
        query = "SELECT id, name, signature FROM memories WHERE id IN (...)"
        return {each: AppliedFile(*file) for each, *file in self._database.rows_among(query, ids)}

    def set_signature(self, memory_id: int, signature: Signature) -> None:
        self._database.run("UPDATE memories SET signature = ? WHERE id = ?", signature, memory_id)

    def lineage_rows(self, ids: Iterable[int]) -> dict[int, LineageRow]:
        query = (
            f"SELECT id, {', '.join(LineageRow.__annotations__)} FROM memories WHERE id IN (...)"
        )
        return {each: LineageRow(*rest) for each, *rest in self._database.rows_among(query, ids)}

    def set_lineage_row(self, memory_id: int, row: LineageRow) -> None:
        # Only the lineage's own columns, since naming an indexed one would index the row again.
        _, _, _, _, *derived = row
        columns = "superseded_by, contested_with, inherited_paths, inherited_topics"
        statement = f"UPDATE memories SET ({columns}) = (?, ?, ?, ?) WHERE id = ?"
        self._database.run(statement, *derived, memory_id)
