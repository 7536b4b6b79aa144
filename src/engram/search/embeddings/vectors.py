"""Vectors by model and text, shared by a clone's worktrees and kept through rebuilds."""

from __future__ import annotations

from collections.abc import Iterable

from engram.base.record import Row
from engram.cache.database import Database

_VERSION = 2001  # Not the package's: vectors cost time or money, so they outlive a release.
_TABLES = [
    # A name and a dimension together make a model: a server may swap one under the same name.
    "CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, dimension INTEGER, seen INTEGER)",
    "CREATE TABLE vectors (model INTEGER, digest BLOB, vector BLOB, UNIQUE (model, digest))",
]


class _Model(Row):
    id: int | None
    dimension: int | None


class VectorStore(Database):
    def __init__(self, path: str, name: str, *, read_only: bool = False) -> None:
        super().__init__(path, _TABLES, _VERSION, read_only=read_only)
        self._name = name

    def dimension(self) -> int | None:
        """That of the model's latest reply."""
        return self._latest().dimension

    def set_dimension(self, dimension: int) -> None:
        if dimension == self.dimension():
            return
        with self.transaction():
            known = "SELECT id FROM models WHERE name = ? AND dimension = ?"
            self.run(
                f"REPLACE INTO models SELECT ({known}), ?, ?, 1 + ifnull(max(seen), 0) FROM models",
                *(self._name, dimension) * 2,
            )

    def known(self, digests: Iterable[bytes]) -> set[bytes]:
        query = "SELECT digest FROM vectors WHERE model = ? AND digest IN (...)"
        return {digest for (digest,) in self.rows_among(query, digests, self._latest().id)}

    def get(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        query = "SELECT digest, vector FROM vectors WHERE model = ? AND digest IN (...)"
        return dict(self.rows_among(query, digests, self._latest().id))

    def put(self, vectors: Iterable[tuple[bytes, bytes]]) -> None:
        with self.transaction():
            model = self._latest().id
            rows = [(model, digest, vector) for digest, vector in vectors]
            self.run_for_each("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _latest(self) -> _Model:
        query = "SELECT id, dimension FROM models WHERE name = ? ORDER BY seen DESC"
        return _Model(*next(self.stream(query, self._name), (None, None)))
