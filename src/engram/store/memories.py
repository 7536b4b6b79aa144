"""The cache's rows: the applied memories, and what Sync knows about the files behind them."""

from __future__ import annotations

import os
import time
from functools import lru_cache
from itertools import chain

from engram.base.errors import DuplicateIdError, MemoryNotFoundError, only_engram_errors
from engram.base.finding import Finding
from engram.memory import names
from engram.memory.applied import Memory
from engram.memory.file import MemoryFile
from engram.store import schema
from engram.store.database import Database
from engram.store.terms import added_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator
    from typing import Any

    from engram.sources.source import Listing, Signature

    Row = tuple[Any, ...]

_WRITTEN = (
    "id, name, signature, slug, file_path, applied_at, title, topics, supersedes, paths, author,"
    " title_terms, body, terms"
)
_READ = (
    "id, title, topics, supersedes, paths, author, slug, file_path, applied_at, superseded_by,"
    " contested_with, (SELECT group_concat(newer, char(10)) FROM links WHERE older = id)"
)
_JUDGED = "WHERE (superseded_by IS NOT NULL OR contested_with != '')"
_KEYS = {
    "skipped": ("name",),
    "salvaged": ("name", "older"),
    "links": ("older", "newer"),
    "findings": ("name", "code", "line", "message"),
}


@only_engram_errors
class Store(Database):
    def __init__(
        self, db_path: str | os.PathLike[str], *, indexed: bool = True, read_only: bool = False
    ) -> None:
        """Open the cache, starting afresh if it is missing, damaged or of another schema.

        One that is not `indexed` can't be searched, and fills several times faster.
        """
        self._indexed = indexed
        statements = schema.TABLES + schema.INDEX if indexed else schema.TABLES
        version = schema.VERSION if indexed else -schema.VERSION
        super().__init__(os.fspath(db_path), statements, version, read_only=read_only)

    # Reading memories

    def all_ids(self) -> list[int]:
        return sorted(row[0] for row in self._db.execute("SELECT id FROM memories"))

    def get(self, memory_id: int) -> Memory | None:
        return next(self._select("WHERE id = ?", memory_id), None)

    def newest(self) -> Iterator[Memory]:
        return self._select("ORDER BY id DESC")

    def successors(self, memory_id: int) -> list[int]:
        rows = self._db.execute("SELECT newer FROM links WHERE older = ?", (memory_id,))
        return sorted(row[0] for row in rows)

    def with_paths(self) -> list[Memory]:
        """The active memories that name paths, newest first, without their bodies."""
        condition = "WHERE paths != '' AND superseded_by IS NULL ORDER BY id DESC"
        return list(self._select(condition, bodies=False))

    def titled(self, title: str) -> list[Memory]:
        return list(self._select("WHERE title = ?", title))

    def size(self) -> int:
        return int(self._value("SELECT count(*) FROM memories"))

    def counts(self) -> dict[str, int]:
        superseded = self._value(f"SELECT count(superseded_by) FROM memories {_JUDGED}")
        return {"active": self.size() - superseded, "superseded": superseded}

    def active_topics(self) -> Iterator[list[str]]:
        query = f"""SELECT topics FROM memories WHERE id NOT IN
            (SELECT id FROM memories {_JUDGED} AND superseded_by IS NOT NULL)"""
        return (_lines(row[0]) for row in self._db.execute(query))

    def ids_with_topic(self, topic: str) -> set[int]:
        query = "SELECT id FROM memories WHERE instr(char(10) || topics || char(10), ?)"
        return {row[0] for row in self._db.execute(query, (f"\n{topic}\n",))}

    def findings(self, codes: Collection[str] | None = None) -> list[Finding]:
        rows = self.rows("findings") if codes is None else self.rows("findings", code=codes)
        return [
            Finding(code=code, file_path=names.path_of(name), line=line or None, message=message)
            for name, code, line, message in sorted(rows)
        ]

    def meta(self, key: str) -> str | None:
        value: str | None = self._value("SELECT value FROM engram_meta WHERE key = ?", key)
        return value

    def generation(self) -> str | None:
        """A value that changes whenever a sync changes a memory. None until the first does."""
        return self.meta("generation")

    def last_sync_at(self) -> str | None:
        return self.meta("last_sync_at")

    # Searching

    def count_matches(self, expression: str) -> int:
        return int(self._value("SELECT count(*) FROM memories_fts(?)", expression))

    def matches(self, expression: str, among: list[int] | None = None) -> list[tuple[int, float]]:
        """Each matching id with its BM25 score, as FTS5 gives it: negative, lowest best."""
        weights = ", ".join(map(str, schema.WEIGHTS.values()))
        query = f"SELECT rowid, bm25(memories_fts, {weights}) FROM memories_fts(?)"
        if among is None:
            return self._db.execute(query, (expression,)).fetchall()
        # The `+` keeps it one search: FTS5 would otherwise start again for each id.
        return self._rows_among(f"{query} WHERE +rowid IN (...)", among, expression)

    def split_bodies(self, expression: str, ids: Iterable[int]) -> dict[int, list[str]]:
        """The bodies of those that match, cut so that every second piece is a match."""
        # The byte FF never occurs in UTF-8, so no text can pass for the marker.
        marked = f"highlight(memories_fts, {list(schema.WEIGHTS).index('body')}, x'ff', x'ff')"
        query = f"SELECT rowid, CAST({marked} AS BLOB) FROM memories_fts(?) WHERE +rowid IN (...)"
        return {
            memory_id: [piece.decode(errors="replace") for piece in (body or b"").split(b"\xff")]
            for memory_id, body in self._rows_among(query, ids, expression)
        }

    # Writing memories

    def insert_memory(self, memory: MemoryFile) -> None:
        if self.get(memory.id):
            raise DuplicateIdError(f"the id {memory.id} is taken; use update_memory")
        self.insert_rows([self.row_for(memory, 0)])

    def update_memory(self, memory: MemoryFile, signature: Signature = 0) -> None:
        row = self.row_for(memory, signature)
        query = f"UPDATE memories SET ({_WRITTEN}) = ({', '.join('?' * len(row))}) WHERE id = ?"
        if not self._db.execute(query, (*row, memory.id)).rowcount:
            raise MemoryNotFoundError(f"no memory has the id {memory.id}; use insert_memory")

    def delete_memory(self, memory_id: int) -> None:
        self.delete_all([memory_id])

    # FTS5 writes a segment after each statement, so these two take many rows in one.

    def insert_rows(self, rows: list[Row]) -> None:
        width = _WRITTEN.count(",") + 1
        most = self.most_variables() // width
        for start in range(0, len(rows), most):
            batch = rows[start : start + most]
            marks = ",".join([f"({','.join('?' * width)})"] * len(batch))
            query = f"INSERT INTO memories ({_WRITTEN}) VALUES {marks}"
            self._db.execute(query, list(chain.from_iterable(batch)))

    def delete_all(self, ids: list[int]) -> None:
        self._rows_among("DELETE FROM memories WHERE id IN (...)", ids)

    def set_superseded_by(
        self, memory_id: int, successor: int | None, contested_with: Iterable[int] = ()
    ) -> None:
        query = "UPDATE memories SET superseded_by = ?, contested_with = ? WHERE id = ?"
        self._db.execute(query, (successor, "\n".join(map(str, contested_with)), memory_id))

    def set_meta(self, key: str, value: str) -> None:
        self._db.execute("REPLACE INTO engram_meta VALUES (?, ?)", (key, value))

    # Sync's bookkeeping

    def mark_changed(self) -> None:
        self.set_meta("last_sync_at", _utc_now())
        self.set_meta("generation", os.urandom(8).hex())

    def signatures(self, among: Collection[bytes] | None = None) -> Listing:
        known: Listing = {}
        for table in ("memories", "skipped"):
            query = f"SELECT name, signature FROM {table}"
            if among is None:
                known.update(self._db.execute(query))
            else:
                known.update(self._rows_among(f"{query} WHERE name IN (...)", among))
        return known

    def applied_files(self, ids: Iterable[int]) -> dict[int, tuple[bytes, Signature]]:
        rows = self._rows_among("SELECT id, name, signature FROM memories WHERE id IN (...)", ids)
        return {memory_id: (name, signature) for memory_id, name, signature in rows}

    def set_signature(self, memory_id: int, signature: Signature) -> None:
        self._db.execute("UPDATE memories SET signature = ? WHERE id = ?", (signature, memory_id))

    def declared_links(self) -> dict[int, tuple[bytes, list[int]]]:
        """The file name and `supersedes` of each memory that has any."""
        rows = self._db.execute("SELECT id, name, supersedes FROM memories WHERE supersedes != ''")
        return {memory_id: (name, _ids(older)) for memory_id, name, older in rows}

    def verdicts(self) -> dict[int, tuple[int | None, list[int]]]:
        """`superseded_by` and `contested_with` of each memory that has either."""
        rows = self._db.execute(f"SELECT id, superseded_by, contested_with FROM memories {_JUDGED}")
        return {memory_id: (newer, _ids(rivals)) for memory_id, newer, rivals in rows}

    def rows(self, table: str, **among: Iterable[object]) -> set[Row]:
        """The rows of a bookkeeping table, or those in which a column has one of some values."""
        if not self._value(f"SELECT 1 FROM {table}"):
            return set()
        if not among:
            return set(self._db.execute(f"SELECT * FROM {table}"))
        [(column, keys)] = among.items()
        return set(self._rows_among(f"SELECT * FROM {table} WHERE {column} IN (...)", keys))

    def replace_rows(self, table: str, old: set[Row], new: set[Row]) -> None:
        """Write only the difference, so that no change means no write."""
        key = _KEYS[table]
        match = " AND ".join(f"{column} = ?" for column in key)
        gone = [row[: len(key)] for row in old - new]
        self._db.executemany(f"DELETE FROM {table} WHERE {match}", gone)
        if added := list(new - old):
            marks = ",".join("?" * len(added[0]))
            self._db.executemany(f"REPLACE INTO {table} VALUES ({marks})", added)

    def row_for(self, memory: MemoryFile, signature: Signature) -> Row:
        topics, paths = "\n".join(memory.topics), "\n".join(memory.paths)
        title_terms = terms = ""
        if self._indexed:
            title_terms = added_terms(memory.title)
            terms = added_terms(f"{memory.body}\n{topics}\n{paths}")
        supersedes = "\n".join(map(str, memory.supersedes))
        place = (memory.id, memory.filename.encode(), signature, memory.slug, memory.file_path)
        head = (memory.title, topics, supersedes, paths, memory.author)
        return (*place, _utc_now(), *head, title_terms, memory.body, terms)

    def _select(self, clause: str, *parameters: object, bodies: bool = True) -> Iterator[Memory]:
        query = f"SELECT {_READ}, {'body' if bodies else 'NULL'} FROM memories {clause}"
        return map(_memory_from, self._db.execute(query, parameters))


def _utc_now() -> str:
    return _format_time(int(time.time()))


@lru_cache(maxsize=1)
def _format_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _memory_from(row: Row) -> Memory:
    memory = Memory.__new__(Memory)  # The row was cleaned when it was parsed.
    memory.id, memory.title, topics, supersedes, paths, memory.author, memory.slug = row[:7]
    memory.file_path, memory.applied_at, memory.superseded_by, rivals, newer, body = row[7:]
    memory.topics, memory.paths, memory.supersedes = _lines(topics), _lines(paths), _ids(supersedes)
    memory.contested_with, memory.successors = _ids(rivals), sorted(_ids(newer))
    memory.body, memory.fields = body or "", {}
    return memory


def _lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []


def _ids(text: str | None) -> list[int]:
    return list(map(int, _lines(text)))
