"""The tables in which Sync tracks each file's signature, links, lookup keys and findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from engram.base.record import Row
from engram.cache.database import Database
from engram.cache.source import Listing, Signature
from engram.memory.names import FIRST_RECORD_ID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, TypeVar

    R = TypeVar("R", bound=tuple[Any, ...])
else:
    Generic, R = {None: object}, None  # `Generic[R]` is then `object`, without importing `typing`.

# These are the kinds of `Reference`.
SUPERSEDES = "supersedes"
"""An entry in a memory's `supersedes`, which takes effect whatever the record says."""
CLAIMS = "claims"
"""A record's "Supersedes X", which has no effect if X says that it is accepted."""
SUPERSEDED_BY = "superseded by"
COPY_OF, EDITED_COPY_OF = "copy of", "edited copy of"


class AppliedFile(Row):
    """The name and signature of the file that a stored memory was read from."""

    name: bytes
    signature: Signature


class Key(Row):
    """A lookup key under which a memory is found from a path or from a citation."""

    id: int
    key: str


class LineageRow(Row):
    """The columns of a stored memory that concern its lineage.

    The first five come from the memory's file. The last four are computed from the links.
    """

    name: bytes
    status: str
    split_into: str
    paths: str
    topics: str
    superseded_by: int | None
    contested_with: str
    inherited_paths: str | None
    inherited_topics: str | None


class Skipped(Row):
    """A file that a sync left out of the store, with the id in its name if it has one."""

    name: bytes
    id: int | None
    signature: Signature


class StatedLink(Row):
    """A statement, in the file called `name`, that the memory `newer` supersedes `older`."""

    name: bytes
    older: int
    newer: int
    kind: int
    """One of the kinds that `engram.memory.lineage` defines."""


class Link(Row):
    """A stated link that takes effect because it is not part of a cycle."""

    older: int
    newer: int


class StoredFinding(Row):
    """A finding about the file called `name`. The line is 0 if it is about the whole file."""

    name: bytes
    code: str
    line: int
    message: str
    linked_id: int | None
    """The memory whose links the finding is about, or None if it is not about lineage."""


class RecordFacts(Row):
    """What linking needs to know of one stored record."""

    id: int
    name: bytes
    """The name of the record's file in the listing."""
    path: str
    original_path: str
    """The path that the record's id was made from."""
    entry: str
    """The words that tell this entry from the others in its log, or "" if it is a whole file."""
    label: str
    title: str
    stated_status: str
    """The status that the record gives itself, or "" if it gives none."""
    date_if_day_first: int
    date_if_month_first: int


class Reference(Row):
    """A mention of a record by the memory or record `id`, whose file is called `name`.

    The record is named by as many of the last four fields as are not empty.
    """

    name: bytes
    id: int
    kind: str
    origin: str
    """The path of the file that holds the mention."""
    target_id: int | None
    path: str
    """The record's path or, beside a `target_id`, the folder of the repository that gave the id."""
    title: str
    label: str


class Table(Generic[R]):
    """One SQL table, read and written as sets of typed rows."""

    def __init__(self, database: Database, name: str, row: type[R]) -> None:
        self._database, self._name, self._row = database, name, row

    def rows(self, **among: Iterable[object]) -> set[R]:
        """Return all the table's rows or, given `column=values`, those with one of the values."""
        query = f"SELECT * FROM {self._name}"
        is_empty = self._database.value(f"SELECT 1 FROM {self._name}") is None
        if not among or is_empty:
            return {self._row(*row) for row in self._database.rows(query)}
        [(column, keys)] = among.items()
        found = self._database.rows_among(f"{query} WHERE {column} IN (...)", keys)
        return {self._row(*row) for row in found}

    def replace(self, old: set[R], new: set[R]) -> bool:
        """Replace the rows `old` with the rows `new`, and tell whether the two sets differ.

        Only the difference is written, so that no change means no write.
        """
        columns = self._row.__annotations__
        same = " AND ".join(f"{column} IS ?" for column in columns)
        self._database.run_for_each(f"DELETE FROM {self._name} WHERE {same}", old - new)
        placeholders = ",".join("?" * len(columns))
        self._database.run_for_each(f"REPLACE INTO {self._name} VALUES ({placeholders})", new - old)
        return old != new


class SyncTables:
    """Access to the tables, and the columns of `memories`, that Sync maintains in a store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.skipped = Table(database, "skipped", Skipped)
        self.stated_links = Table(database, "stated_links", StatedLink)
        self.keys = Table(database, "keys", Key)
        self.records = Table(database, "records", RecordFacts)
        self.references = Table(database, "record_references", Reference)
        self.links = Table(database, "links", Link)
        self.findings = Table(database, "findings", StoredFinding)

    def signatures(self, among: Collection[bytes] | None = None) -> Listing:
        """Map the name of each memory file, or each in `among`, to its signature when last synced.

        A signature is a number that changes with the file's content. Files that were left out of
        the store, such as invalid ones, are included.
        """
        known: Listing = {}
        for table in ("memories", "skipped"):
            query = f"SELECT name, signature FROM {table}"
            if among is None:
                known.update(self._database.rows(query))
            else:
                known.update(self._database.rows_among(f"{query} WHERE name IN (...)", among))
        return known

    def signatures_of_memories(self) -> Listing:
        """Map the name of each file that has a memory in the store to its signature."""
        return dict(self._database.rows("SELECT name, signature FROM memories"))

    def set_signatures(self, signatures: Listing) -> None:
        """Store a new signature for each named file, leaving its memories as they are."""
        statement = "UPDATE memories SET signature = ?2 WHERE name = ?1"
        self._database.run_for_each(statement, signatures.items())

    def applied_files(self, ids: Iterable[int]) -> dict[int, AppliedFile]:
        """Map the id of each stored memory in `ids` to its file's name and signature.

        The signature is the number by which a sync tells whether the file has changed.
        """
        query = "SELECT id, name, signature FROM memories WHERE id IN (...)"
        rows = self._database.rows_among(query, ids)
        return {memory_id: AppliedFile(*file) for memory_id, *file in rows}

    def ids_like_records(self) -> set[int]:
        """Return the stored ids that have the form of a record's id."""
        rows = self._database.rows("SELECT id FROM memories WHERE id >= ?", FIRST_RECORD_ID)
        return {memory_id for (memory_id,) in rows}

    def set_record_dates(self, dates: dict[int, int]) -> None:
        """Store the date, as YYYYMMDD, of each record whose id is a key of `dates`."""
        statement = "UPDATE memories SET record_date = ?2 WHERE id = ?1 AND record_date != ?2"
        self._database.run_for_each(statement, dates.items())

    def set_signature(self, memory_id: int, signature: Signature) -> None:
        """Store a new signature for a memory's file, leaving the memory itself as it is.

        The signature is the number by which a sync tells whether the file has changed.
        """
        self._database.run("UPDATE memories SET signature = ? WHERE id = ?", signature, memory_id)

    def lineage_rows(self, ids: Iterable[int]) -> dict[int, LineageRow]:
        """Map the id of each stored memory in `ids` to its columns that concern superseding.

        These include its status, its successor, and its own and inherited paths and topics.
        """
        query = (
            f"SELECT id, {', '.join(LineageRow.__annotations__)} FROM memories WHERE id IN (...)"
        )
        rows = self._database.rows_among(query, ids)
        return {memory_id: LineageRow(*columns) for memory_id, *columns in rows}

    def set_lineage_row(self, memory_id: int, row: LineageRow) -> None:
        """Update the columns of a memory that are computed from `supersedes` links, from `row`.

        These are its successor, its rivals (memories in force that supersede the same one), and its
        inherited paths and topics.
        """
        # Set only the computed columns, since naming an indexed one would index the row again.
        derived = row[-4:]
        columns = "superseded_by, contested_with, inherited_paths, inherited_topics"
        statement = f"UPDATE memories SET ({columns}) = (?, ?, ?, ?) WHERE id = ?"
        self._database.run(statement, *derived, memory_id)
