"""The database of vectors, which a clone's worktrees share and which survives cache rebuilds."""

from __future__ import annotations

from collections.abc import Iterable

from engram.base.record import Row
from engram.cache.database import Database

# This is not tied to the package's version: vectors cost time or money, so they outlive a release.
_VERSION = 2001
_TABLES = [
    # A model is identified by its name and dimension together, because a server may swap in
    # another model under the same name. The highest `seen` marks the one that answered last.
    "CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, dimension INTEGER, seen INTEGER)",
    "CREATE TABLE vectors (model INTEGER, digest BLOB, vector BLOB, UNIQUE (model, digest))",
]


class _Model(Row):
    """A row of the `models` table. Both fields are None for a model that has no row yet."""

    id: int | None
    dimension: int | None


class VectorStore(Database):
    """The stored vectors of one embedding model, keyed by the digest of the embedded text."""

    def __init__(self, path: str, name: str, *, read_only: bool = False) -> None:
        super().__init__(path, _TABLES, _VERSION, read_only=read_only)
        self._name = name

    def dimension(self) -> int | None:
        """Return the length of the vectors that the model last returned, or None if unknown."""
        return self._latest().dimension

    def set_dimension(self, dimension: int) -> None:
        """Record the length of the vectors that the model now returns.

        From then on, only the vectors that were stored under this length are read.
        """
        if dimension == self.dimension():
            return
        with self.transaction():
            known = "SELECT id FROM models WHERE name = ? AND dimension = ?"
            self.run(
                f"REPLACE INTO models SELECT ({known}), ?, ?, 1 + ifnull(max(seen), 0) FROM models",
                self._name,
                dimension,
                self._name,
                dimension,
            )

    def known(self, digests: Iterable[bytes]) -> set[bytes]:
        """Return those of the text hashes in `digests` that have a stored vector."""
        query = "SELECT digest FROM vectors WHERE model = ? AND digest IN (...)"
        return {digest for (digest,) in self.rows_among(query, digests, self._latest().id)}

    def get(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the vectors stored for the text hashes in `digests`, as bytes by hash.

        A hash that has no vector is left out.
        """
        query = "SELECT digest, vector FROM vectors WHERE model = ? AND digest IN (...)"
        return dict(self.rows_among(query, digests, self._latest().id))

    def put(self, vectors: Iterable[tuple[bytes, bytes]]) -> None:
        """Store pairs of a text's hash and its vector, in one transaction."""
        with self.transaction():
            model = self._latest().id
            rows = [(model, digest, vector) for digest, vector in vectors]
            self.run_for_each("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _latest(self) -> _Model:
        """Return the row id and the vector length last recorded for this embedding model's name."""
        query = "SELECT id, dimension FROM models WHERE name = ? ORDER BY seen DESC"
        return _Model(*next(self.stream(query, self._name), (None, None)))
