"""The Store: the parsed memories in an SQLite database, and the queries on them."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache

from engram.base.errors import DuplicateIdError, MemoryNotFoundError, only_engram_errors
from engram.base.record import Row
from engram.base.system import to_bytes
from engram.cache import schema
from engram.cache.database import PATIENCE_SECONDS, Database
from engram.cache.index import Index
from engram.cache.schema import SUPERSEDED_OR_CONTESTED, ids_in, lines_in
from engram.cache.source import UNTRUSTED, Signature
from engram.cache.sync_tables import SyncTables
from engram.cache.terms import added_terms
from engram.memory.file import MemoryFile
from engram.memory.findings import Finding
from engram.memory.names import format_id, is_record_id, path_of
from engram.memory.status import ACCEPTED, RETIRED
from engram.memory.stored import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

Values = dict[str, object]
"""A row of the `memories` table, as a map from column name to value."""

_PLAIN_COLUMNS = (
    "id",
    "title",
    "status",
    "author",
    "source",
    "source_part",
    "imported",
    "label",
    "record_date",
    "slug",
    "file_path",
    "applied_at",
    "superseded_by",
)
"""The columns whose values become attributes of a Memory without conversion."""
_READ_COLUMNS = f"""{", ".join(_PLAIN_COLUMNS)}, topics, inherited_topics, paths,
    inherited_paths, supersedes, superseded_labels, split_into, contested_with,
    forbid, forbid_files,
    (SELECT group_concat(newer, char(10)) FROM links WHERE older = id),
    CASE WHEN record_date IS NOT NULL OR superseded_labels != ''
        THEN (SELECT group_concat(older, char(10)) FROM stated_links WHERE newer = id) END"""
"""The columns that `_memory_from` expects in a row, except for the body, which comes last."""
_TOPICS = "ifnull(inherited_topics, topics)"


class Cited(Row):
    """A record that a citation may mean, or a copy of it, with the record's path."""

    id: int
    path: str


@only_engram_errors
class Store:
    """A database of parsed memories, with their lineage, findings and full-text index.

    A Store reads no memory files itself. Sync fills it, and Cache keeps it fresh.
    """

    connection_uri = staticmethod(Database.connection_uri)

    def __init__(
        self,
        db_path: str | os.PathLike[str],
        *,
        indexed: bool = True,
        read_only: bool = False,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        """Open the cache file, rebuilding it empty if it is missing, damaged or of another version.

        A `read_only` store raises in those cases instead. A store that is not `indexed` can't be
        searched, but fills several times faster.
        """
        self._indexed = indexed
        statements = schema.TABLES + schema.INDEX if indexed else schema.TABLES
        version = schema.VERSION if indexed else -schema.VERSION
        self.database = Database(
            os.fspath(db_path), statements, version, read_only=read_only, patience=patience
        )
        self.index, self.tables = Index(self.database), SyncTables(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def is_intact(self) -> bool:
        """Tell whether the database passes SQLite's integrity check."""
        return self.database.is_intact()

    def reset(self) -> None:
        """Delete everything in the store, and create its tables again."""
        self.database.reset()

    def transaction(self) -> AbstractContextManager[None]:
        """Return a context manager that commits all the writes in its block, or none of them."""
        return self.database.transaction()

    def all_ids(self) -> list[int]:
        """Return the ids of all stored memories, in ascending order."""
        return sorted(memory_id for (memory_id,) in self.database.rows("SELECT id FROM memories"))

    def superseded_ids(self) -> list[int]:
        """Return the ids of the superseded memories, in ascending order."""
        query = f"SELECT id FROM memories {SUPERSEDED_OR_CONTESTED} AND superseded_by IS NOT NULL"
        return sorted(memory_id for (memory_id,) in self.database.rows(query))

    def get(self, memory_id: int) -> Memory | None:
        """Return the memory with the given id, or None if there is none."""
        return next(self._select("WHERE id = ?", memory_id), None)

    def newest(self, among: Container[int] | None = None) -> Iterator[Memory]:
        """Iterate over all memories, or those whose ids are `among` these, newest first.

        Records that have no date come last.
        """
        order = f"ORDER BY {schema.MADE_AT} DESC, number DESC, id DESC"
        if among is None:
            return self._select(order)
        ids = (
            memory_id for (memory_id,) in self.database.stream(f"SELECT id FROM memories {order}")
        )
        return filter(None, (self.get(memory_id) for memory_id in ids if memory_id in among))

    def successors(self, memory_id: int) -> list[int]:
        """Return the sorted ids of the memories that directly supersede the given one."""
        rows = self.database.rows("SELECT newer FROM links WHERE older = ?", memory_id)
        return sorted(newer for (newer,) in rows)

    def latest_successors(self, memory_id: int) -> list[int]:
        """Return the ids of the memories that replace the given one today.

        These are at the ends of the chains of memories that supersede it. The list is empty if it
        is not superseded.
        """
        query = """WITH RECURSIVE later (id) AS (SELECT newer FROM links WHERE older = ?
            UNION SELECT newer FROM links JOIN later ON older = later.id)
            SELECT id FROM later WHERE id NOT IN (SELECT older FROM links) ORDER BY id"""
        return [end for (end,) in self.database.rows(query, memory_id)]

    def with_paths(self, keys: Iterable[str] | None = None) -> list[Memory]:
        """Return the memories that have path globs and are neither superseded nor retired.

        They come newest first, without their bodies. Globs inherited from a superseded memory
        count. Given `keys`, the index keys computed from some file paths, return only the memories
        whose globs could match one of those paths.
        """
        # The keys of citations begin with a slash, and the keys of globs never do.
        condition = "NOT LIKE '/%'" if keys is None else "IN (...)"
        keyed = f"SELECT id FROM keys WHERE key {condition}"
        # Successors are included, because they may inherit the paths.
        query = f"""WITH RECURSIVE scoped (id) AS ({keyed}
            UNION SELECT newer FROM links JOIN scoped ON older = scoped.id)
            SELECT {_READ_COLUMNS}, NULL FROM memories WHERE id IN scoped
            AND superseded_by IS NULL AND status != '{RETIRED}'"""
        rows = self.database.rows(query) if keys is None else self.database.rows_among(query, keys)
        found = {memory.id: memory for memory in map(self._memory_from, rows) if memory.paths}
        return sorted(found.values(), key=lambda memory: (memory.made_at, memory.id), reverse=True)

    def has_paths(self) -> bool:
        """Tell whether any memory has `paths`, the globs for the files that it applies to."""
        # The two ranges skip the keys of citations, which begin with a slash.
        query = "SELECT 1 FROM keys WHERE key < '/' OR key >= '0' LIMIT 1"
        return bool(self.database.value(query))

    def with_a_rule(self) -> list[Memory]:
        """Return the memories that forbid something, and that are accepted and not superseded."""
        in_force = f"status = '{ACCEPTED}' AND superseded_by IS NULL"
        return list(self._select(f"{schema.WITH_A_RULE} AND {in_force} ORDER BY id"))

    def record_paths(self) -> list[str]:
        """Return the paths of the files that hold records."""
        return [path for (path,) in self.database.rows("SELECT DISTINCT path FROM records")]

    def records_in(self, path: str) -> list[Memory]:
        """Return the records in the file at `path` or, if it is not listed, the copies of them."""
        found = list(self._select("WHERE source = ? ORDER BY id", path))
        return [memory for memory in found if memory.is_record] or found

    def cited_as(self, keys: Iterable[str]) -> dict[str, list[Cited]]:
        """Return, by key, the records that a citation with that lookup key may mean.

        A copy of a record counts only if no record has the key.
        """
        query = """SELECT key, record_date IS NOT NULL, id, source
            FROM keys JOIN memories USING (id) WHERE key IN (...)"""
        records: dict[str, list[Cited]] = {}
        copies: dict[str, list[Cited]] = {}
        for key, is_record, memory_id, path in self.database.rows_among(query, keys):
            (records if is_record else copies).setdefault(key, []).append(Cited(memory_id, path))
        return copies | records

    def labels(self, ids: Iterable[int]) -> dict[int, str]:
        """Return, by id, the label such as "ADR-12" of each record in `ids` that has one."""
        query = "SELECT id, label FROM memories WHERE label IS NOT NULL AND id IN (...)"
        record_ids = [memory_id for memory_id in ids if is_record_id(memory_id)]
        return dict(self.database.rows_among(query, record_ids))

    def titles(self, ids: Iterable[int]) -> dict[int, str]:
        """Return the titles of the memories in `ids`, by id. Unknown ids are left out."""
        return dict(
            self.database.rows_among("SELECT id, title FROM memories WHERE id IN (...)", ids)
        )

    def sources(self) -> list[str]:
        """Return the path of each file that a record was read or copied from."""
        rows = self.database.rows("SELECT DISTINCT source FROM memories WHERE source IS NOT NULL")
        return [source for (source,) in rows]

    def bodies_with(self, text: str) -> list[str]:
        """Return the body of each memory that holds `text`, exactly as it is written."""
        rows = self.database.rows("SELECT body FROM memories WHERE instr(body, ?)", text)
        return [body for (body,) in rows]

    def titled(self, title: str) -> list[Memory]:
        """Return the memories whose title is exactly `title`."""
        return list(self._select("WHERE title = ?", title))

    def is_empty(self) -> bool:
        """Tell whether no sync has stored anything yet, not even a file that it left out."""
        query = "SELECT 1 FROM memories UNION ALL SELECT 1 FROM skipped"
        return self.database.value(query) is None

    def size(self) -> int:
        """Return the number of stored memories, including superseded ones."""
        return int(self.database.value("SELECT count(*) FROM memories"))

    def counts(self) -> dict[str, int]:
        """Return how many memories are superseded or not, as {"active": n, "superseded": m}."""
        superseded = self.database.value(
            f"SELECT count(superseded_by) FROM memories {SUPERSEDED_OR_CONTESTED}"
        )
        return {"active": self.size() - superseded, "superseded": superseded}

    def count_retired(self) -> int:
        """Return how many memories are retired and not superseded."""
        query = (
            f"SELECT count(*) FROM memories WHERE status = '{RETIRED}' AND superseded_by IS NULL"
        )
        return int(self.database.value(query))

    def active_topics(self) -> Iterator[list[str]]:
        """Yield the list of topics, own or inherited, of each memory that is not superseded."""
        query = f"""SELECT {_TOPICS} FROM memories WHERE id NOT IN
            (SELECT id FROM memories {SUPERSEDED_OR_CONTESTED} AND superseded_by IS NOT NULL)"""
        return (lines_in(topics) for (topics,) in self.database.stream(query))

    def ids_with_topic(self, topic: str) -> set[int]:
        """Return the ids of the memories that have `topic`, as their own or by inheritance."""
        query = f"SELECT id FROM memories WHERE instr(char(10) || {_TOPICS} || char(10), ?)"
        return {memory_id for (memory_id,) in self.database.rows(query, f"\n{topic}\n")}

    def findings(self, codes: Collection[str] | None = None) -> list[Finding]:
        """Return the stored errors and warnings about memory files, sorted by file.

        Given `codes`, return only those that have one of these codes.
        """
        table = self.tables.findings
        rows = table.rows(code=codes) if codes else table.rows()
        return [
            Finding.about(path_of(name), code, line, message)
            for name, code, line, message, _ in sorted(rows)
        ]

    def meta(self, key: str) -> str | None:
        """Return the value stored under `key` in the `engram_meta` table, or None."""
        value: str | None = self.database.value("SELECT value FROM engram_meta WHERE key = ?", key)
        return value

    def set_meta(self, key: str, value: str) -> None:
        """Store `value` under `key` in the `engram_meta` table."""
        self.database.run("REPLACE INTO engram_meta VALUES (?, ?)", key, value)

    def generation(self) -> str | None:
        """Return a token that changes whenever a sync changes a memory, or None until one has."""
        return self.meta("generation")

    def mark_changed(self) -> None:
        """Record that a sync has changed the memories: store the time and a new random token.

        `generation` returns that token.
        """
        self.set_meta("last_sync_at", _format_time(int(time.time())))
        self.set_meta("generation", os.urandom(8).hex())

    def insert_memory(self, memory: MemoryFile) -> None:
        """Add one memory to the store, or raise DuplicateIdError if its id is taken."""
        if self.get(memory.id):
            raise DuplicateIdError(f"the id {format_id(memory.id)} is taken; use update_memory")
        self.insert_all([self.values_of(memory, UNTRUSTED)])

    def update_memory(self, memory: MemoryFile, signature: Signature = UNTRUSTED) -> None:
        """Overwrite the stored memory that has the same id, or raise MemoryNotFoundError."""
        values = self.values_of(memory, signature)
        query = f"UPDATE memories SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?"
        if not self.database.run(query, *values.values(), memory.id):
            message = f"no memory has the id {format_id(memory.id)}; use insert_memory"
            raise MemoryNotFoundError(message)

    def delete_memory(self, memory_id: int) -> None:
        self.delete_all([memory_id])

    # FTS5 writes a segment after each statement, so the next two methods put many rows in one.

    def insert_all(self, rows: list[Values]) -> None:
        """Insert many memories at once, given as rows made by `values_of`."""
        if rows:
            self.database.insert(f"memories ({', '.join(rows[0])})", [row.values() for row in rows])

    def delete_all(self, ids: list[int]) -> None:
        """Delete the memories with the given ids."""
        self.database.rows_among("DELETE FROM memories WHERE id IN (...)", ids)

    def set_superseded_by(
        self, memory_id: int, successor: int | None, contested_with: Iterable[int] = ()
    ) -> None:
        """Store which memory supersedes the given one, and which memories are its rivals.

        Rivals, in `contested_with`, are memories in force that supersede the same one.
        """
        query = "UPDATE memories SET superseded_by = ?, contested_with = ? WHERE id = ?"
        self.database.run(query, successor, "\n".join(map(str, contested_with)), memory_id)

    def values_of(self, memory: MemoryFile, signature: Signature) -> Values:
        """Return the row of the `memories` table for a parsed memory, as a dict by column name.

        `signature` is the number by which a later sync tells whether the memory's file has changed.
        """
        topics, paths = "\n".join(memory.topics), "\n".join(memory.paths)
        label = memory.label if memory.is_record else None  # A copy is shown by its own id.
        return {
            "id": memory.id,
            "name": to_bytes(f"/{memory.file_path}")
            if memory.is_record
            else memory.filename.encode(),
            "signature": signature,
            "slug": memory.slug,
            "file_path": memory.file_path,
            "applied_at": _format_time(int(time.time())),
            "title": memory.title,
            "status": memory.status,
            "source": memory.source,
            "source_part": memory.source_part,
            "imported": memory.imported,
            "superseded_labels": "\n".join(memory.superseded_labels),
            "label": label,
            "number": int(label.rpartition("-")[2]) if label else None,
            "record_date": memory.record_date,
            "split_into": "\n".join(map(str, memory.split_into)),
            "topics": topics,
            "supersedes": "\n".join(map(str, memory.supersedes)),
            "paths": paths,
            "forbid": "\n".join(memory.forbid),
            "forbid_files": "\n".join(memory.forbid_files),
            "author": memory.author,
            "body": memory.body,
            "title_terms": added_terms(memory.title) if self._indexed else "",
            "terms": added_terms(f"{memory.body}\n{topics}\n{paths}") if self._indexed else "",
        }

    def _select(self, clause: str, *parameters: object) -> Iterator[Memory]:
        """Iterate over the memories that an SQL WHERE or ORDER BY clause selects, with bodies."""
        query = f"SELECT {_READ_COLUMNS}, body FROM memories {clause}"
        return map(self._memory_from, self.database.stream(query, *parameters))

    def _memory_from(self, row: tuple[Any, ...]) -> Memory:
        """Build a Memory from a database row: the columns in `_READ_COLUMNS`, and then the body."""
        memory = Memory.__new__(Memory)  # Skip `__init__`: parsing already cleaned the values.
        (
            *plain_values,
            topics,
            inherited_topics,
            paths,
            inherited_paths,
            supersedes,
            superseded_labels,
            split,
            rivals,
            forbid,
            forbid_files,
            successors,
            linked,
            body,
        ) = row
        vars(memory).update(zip(_PLAIN_COLUMNS, plain_values, strict=True))
        memory.topics = lines_in(topics or inherited_topics)
        memory.paths = lines_in(paths or inherited_paths)
        memory.inherited = ["paths"] if inherited_paths else []
        if inherited_topics:
            memory.inherited.append("topics")
        memory.stated_supersedes = ids_in(supersedes)
        memory.supersedes = sorted(set(ids_in(linked))) if linked else ids_in(supersedes)
        memory.superseded_labels, memory.split_into = lines_in(superseded_labels), ids_in(split)
        memory.contested_with, memory.successors = ids_in(rivals), sorted(ids_in(successors))
        memory.forbid, memory.forbid_files = lines_in(forbid), lines_in(forbid_files)
        memory.body, memory.fields = body or "", {}
        memory.labels = self.labels(
            [*memory.supersedes, *memory.successors, *memory.contested_with]
        )
        memory.titles = self.titles([*memory.successors, *memory.contested_with])
        if memory.label:
            memory.labels[memory.id] = memory.label
        return memory


@lru_cache(maxsize=1)
def _format_time(seconds: int) -> str:
    """Format a Unix time as an ISO 8601 string in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
