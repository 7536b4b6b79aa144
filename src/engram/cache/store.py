"""The applied memories."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache, partial

from engram.base.errors import DuplicateIdError, MemoryNotFoundError, only_engram_errors
from engram.cache import schema
from engram.cache.database import PATIENCE_SECONDS, Database
from engram.cache.index import Index
from engram.cache.schema import JUDGED, ids_in, lines_in
from engram.cache.source import UNTRUSTED, Signature
from engram.cache.sync_tables import SyncTables
from engram.cache.terms import added_terms
from engram.memory.applied import Memory
from engram.memory.file import MemoryFile
from engram.memory.findings import Finding
from engram.memory.names import format_id, path_of
from engram.memory.status import RETIRED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from engram.memory.origin import Origins

Values = dict[str, object]
"""A memory's row, by column."""

_TEXTS = (
    "id",
    "title",
    "status",
    "author",
    "source",
    "source_part",
    "imported",
    "slug",
    "file_path",
    "applied_at",
    "superseded_by",
)
_READ = f"""{", ".join(_TEXTS)}, topics, inherited_topics, paths, inherited_paths, supersedes,
    split_into, contested_with,
    (SELECT group_concat(newer, char(10)) FROM links WHERE older = id)"""
_TOPICS = "ifnull(inherited_topics, topics)"


@only_engram_errors
class Store:
    connection_uri = staticmethod(Database.connection_uri)

    def __init__(
        self,
        db_path: str | os.PathLike[str],
        *,
        indexed: bool = True,
        read_only: bool = False,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        """Open the cache, starting afresh if it is missing, damaged or of another version.

        One that is not `indexed` can't be searched, and fills several times faster.
        """
        self._indexed = indexed
        self.origins: Callable[[], Origins] | None = None
        """Where the sources of imported memories are looked at, if anywhere."""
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
        return self.database.is_intact()

    def reset(self) -> None:
        self.database.reset()

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def all_ids(self) -> list[int]:
        return sorted(memory_id for (memory_id,) in self.database.rows("SELECT id FROM memories"))

    def get(self, memory_id: int) -> Memory | None:
        return next(self._select("WHERE id = ?", memory_id), None)

    def newest(self) -> Iterator[Memory]:
        return self._select("ORDER BY id DESC")

    def successors(self, memory_id: int) -> list[int]:
        rows = self.database.rows("SELECT newer FROM links WHERE older = ?", memory_id)
        return sorted(newer for (newer,) in rows)

    def current(self, memory_id: int) -> list[int]:
        """The ends of the lines that lead on from it."""
        query = """WITH RECURSIVE later (id) AS (SELECT newer FROM links WHERE older = ?
            UNION SELECT newer FROM links JOIN later ON older = later.id)
            SELECT id FROM later WHERE id NOT IN (SELECT older FROM links) ORDER BY id"""
        return [end for (end,) in self.database.rows(query, memory_id)]

    def with_paths(self, keys: Iterable[str] | None = None) -> list[Memory]:
        """The memories in force that have paths, newest first, without their bodies.

        With `keys`, only those whose globs could match a path that has them.
        """
        keyed = "SELECT id FROM keys WHERE key " + ("NOT LIKE '/%'" if keys is None else "IN (...)")
        with_heirs = f"""WITH RECURSIVE scoped (id) AS ({keyed}
            UNION SELECT newer FROM links JOIN scoped ON older = scoped.id)
            SELECT {_READ}, NULL FROM memories WHERE id IN scoped
            AND superseded_by IS NULL AND status != '{RETIRED}'"""
        rows = (
            self.database.rows(with_heirs)
            if keys is None
            else self.database.rows_among(with_heirs, keys)
        )
        found = {
            memory.id: memory
            for memory in map(partial(_memory_from, self.origins), rows)
            if memory.paths
        }
        return [found[memory_id] for memory_id in sorted(found, reverse=True)]

    def has_paths(self) -> bool:
        """Tell whether any memory has `paths`."""
        query = (
            "SELECT 1 FROM keys WHERE key < '/' OR key >= '0' LIMIT 1"  # Citations begin with /.
        )
        return bool(self.database.value(query))

    def imported(self) -> Iterator[Memory]:
        return self._select("WHERE source IS NOT NULL")

    def imported_from(self, source: str) -> list[Memory]:
        return list(self._select("WHERE source = ? ORDER BY id", source))

    def filed_under(self, keys: Iterable[str]) -> list[tuple[str, int, str]]:
        """Each key with the id and source of an imported memory that has it."""
        query = "SELECT key, id, source FROM keys JOIN memories USING (id) WHERE key IN (...)"
        return self.database.rows_among(query, keys)

    def titles(self, ids: Iterable[int]) -> dict[int, str]:
        return dict(
            self.database.rows_among("SELECT id, title FROM memories WHERE id IN (...)", ids)
        )

    def titled(self, title: str) -> list[Memory]:
        return list(self._select("WHERE title = ?", title))

    def size(self) -> int:
        return int(self.database.value("SELECT count(*) FROM memories"))

    def counts(self) -> dict[str, int]:
        superseded = self.database.value(f"SELECT count(superseded_by) FROM memories {JUDGED}")
        return {"active": self.size() - superseded, "superseded": superseded}

    def count_retired(self) -> int:
        query = (
            f"SELECT count(*) FROM memories WHERE status = '{RETIRED}' AND superseded_by IS NULL"
        )
        return int(self.database.value(query))

    def active_topics(self) -> Iterator[list[str]]:
        query = f"""SELECT {_TOPICS} FROM memories WHERE id NOT IN
            (SELECT id FROM memories {JUDGED} AND superseded_by IS NOT NULL)"""
        return (lines_in(topics) for (topics,) in self.database.stream(query))

    def ids_with_topic(self, topic: str) -> set[int]:
        query = f"SELECT id FROM memories WHERE instr(char(10) || {_TOPICS} || char(10), ?)"
        return {memory_id for (memory_id,) in self.database.rows(query, f"\n{topic}\n")}

    def findings(self, codes: Collection[str] | None = None) -> list[Finding]:
        table = self.tables.findings
        return [
            Finding.about(path_of(name), code, line, message)
            for name, code, line, message in sorted(
                table.rows(code=codes) if codes else table.rows()
            )
        ]

    def meta(self, key: str) -> str | None:
        value: str | None = self.database.value("SELECT value FROM engram_meta WHERE key = ?", key)
        return value

    def set_meta(self, key: str, value: str) -> None:
        self.database.run("REPLACE INTO engram_meta VALUES (?, ?)", key, value)

    def generation(self) -> str | None:
        """A value that changes whenever a sync changes a memory. None until the first does."""
        return self.meta("generation")

    def mark_changed(self) -> None:
        self.set_meta("last_sync_at", _format_time(int(time.time())))
        self.set_meta("generation", os.urandom(8).hex())

    def insert_memory(self, memory: MemoryFile) -> None:
        if self.get(memory.id):
            raise DuplicateIdError(f"the id {format_id(memory.id)} is taken; use update_memory")
        self.insert_all([self.values_of(memory, UNTRUSTED)])

    def update_memory(self, memory: MemoryFile, signature: Signature = UNTRUSTED) -> None:
        values = self.values_of(memory, signature)
        query = f"UPDATE memories SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?"
        if not self.database.run(query, *values.values(), memory.id):
            message = f"no memory has the id {format_id(memory.id)}; use insert_memory"
            raise MemoryNotFoundError(message)

    def delete_memory(self, memory_id: int) -> None:
        self.delete_all([memory_id])

    # FTS5 writes a segment after each statement, so these two take many rows in one.

    def insert_all(self, rows: list[Values]) -> None:
        if rows:
            self.database.insert(f"memories ({', '.join(rows[0])})", [row.values() for row in rows])

    def delete_all(self, ids: list[int]) -> None:
        self.database.rows_among("DELETE FROM memories WHERE id IN (...)", ids)

    def set_superseded_by(
        self, memory_id: int, successor: int | None, contested_with: Iterable[int] = ()
    ) -> None:
        query = "UPDATE memories SET superseded_by = ?, contested_with = ? WHERE id = ?"
        self.database.run(query, successor, "\n".join(map(str, contested_with)), memory_id)

    def values_of(self, memory: MemoryFile, signature: Signature) -> Values:
        topics, paths = "\n".join(memory.topics), "\n".join(memory.paths)
        return {
            "id": memory.id,
            "name": memory.filename.encode(),
            "signature": signature,
            "slug": memory.slug,
            "file_path": memory.file_path,
            "applied_at": _format_time(int(time.time())),
            "title": memory.title,
            "status": memory.status,
            "source": memory.source,
            "source_part": memory.source_part,
            "imported": memory.imported,
            "split_into": "\n".join(map(str, memory.split_into)),
            "topics": topics,
            "supersedes": "\n".join(map(str, memory.supersedes)),
            "paths": paths,
            "author": memory.author,
            "body": memory.body,
            "title_terms": added_terms(memory.title) if self._indexed else "",
            "terms": added_terms(f"{memory.body}\n{topics}\n{paths}") if self._indexed else "",
        }

    def _select(self, clause: str, *parameters: object) -> Iterator[Memory]:
        query = f"SELECT {_READ}, body FROM memories {clause}"
        return map(partial(_memory_from, self.origins), self.database.stream(query, *parameters))


@lru_cache(maxsize=1)
def _format_time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _memory_from(origins: Callable[[], Origins] | None, row: tuple[Any, ...]) -> Memory:
    memory = Memory.__new__(Memory)  # The row was cleaned when it was parsed.
    (
        *texts,
        topics,
        inherited_topics,
        paths,
        inherited_paths,
        supersedes,
        split,
        rivals,
        successors,
        body,
    ) = row
    vars(memory).update(zip(_TEXTS, texts, strict=True))
    memory.topics, memory.paths = (
        lines_in(topics or inherited_topics),
        lines_in(paths or inherited_paths),
    )
    memory.split_into = ids_in(split)
    memory.inherited = ["paths"] * bool(inherited_paths) + ["topics"] * bool(inherited_topics)
    memory.supersedes, memory.contested_with = ids_in(supersedes), ids_in(rivals)
    memory.successors, memory.body, memory.fields = sorted(ids_in(successors)), body or "", {}
    is_checked = origins and memory.source and body is not None
    memory.outdated = origins().why_outdated(memory) if origins and is_checked else None
    return memory
