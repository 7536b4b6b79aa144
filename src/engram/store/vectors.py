"""Vectors by model and text, shared by a clone's worktrees and kept through rebuilds."""

from __future__ import annotations

from collections.abc import Iterable

from engram.store.database import Database

_VERSION = 2001
_TABLES = [
    # A name and a dimension together make a model: a server may swap one under the same name.
    "CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, dimension INTEGER, seen INTEGER)",
    "CREATE TABLE vectors (model INTEGER, digest BLOB, vector BLOB, UNIQUE (model, digest))",
]


class VectorStore(Database):
    def __init__(self, path: str, name: str, *, read_only: bool = False) -> None:
        super().__init__(path, _TABLES, _VERSION, read_only=read_only)
        self._name = name

    def dimension(self) -> int | None:
        """That of the model's latest reply."""
        return self._latest()[1]

    def set_dimension(self, dimension: int) -> None:
        if dimension == self.dimension():
            return
        with self.transaction():
            known = "SELECT id FROM models WHERE name = ? AND dimension = ?"
            self._db.execute(
                f"REPLACE INTO models SELECT ({known}), ?, ?, 1 + ifnull(max(seen), 0) FROM models",
                (self._name, dimension) * 2,
            )

    def known(self, digests: Iterable[bytes]) -> set[bytes]:
        query = "SELECT digest FROM vectors WHERE model = ? AND digest IN (...)"
        return {row[0] for row in self._rows_among(query, digests, self._latest()[0])}

    def get(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        query = "SELECT digest, vector FROM vectors WHERE model = ? AND digest IN (...)"
        return dict(self._rows_among(query, digests, self._latest()[0]))

    def put(self, vectors: Iterable[tuple[bytes, bytes]]) -> None:
        with self.transaction():
            model = self._latest()[0]
            rows = [(model, digest, vector) for digest, vector in vectors]
            self._db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _latest(self) -> tuple[int | None, int | None]:
        query = "SELECT id, dimension FROM models WHERE name = ? ORDER BY seen DESC"
        return self._db.execute(query, (self._name,)).fetchone() or (None, None)
