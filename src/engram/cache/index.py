"""Queries on the full-text index of a store."""

from __future__ import annotations

from collections.abc import Iterable

from engram.cache.database import Database
from engram.cache.schema import WEIGHTS


class Index:
    """Runs FTS5 query expressions against the memories in a store."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, expression: str) -> int:
        """Return how many memories match an FTS5 expression."""
        return int(self._database.value("SELECT count(*) FROM memories_fts(?)", expression))

    def has_more_than(self, count: int, word: str) -> bool:
        """Tell whether more than `count` memories hold a word, without counting them all."""
        query = "SELECT 1 FROM memories_fts(?) LIMIT 1 OFFSET ?"
        return bool(self._database.value(query, f'"{word}"', count))

    def matches(self, expression: str, among: list[int] | None = None) -> list[tuple[int, float]]:
        """Return the id and BM25 score of each memory that matches an FTS5 expression.

        Scores are as FTS5 gives them: negative, with the lowest best. `among` limits the search to
        the given ids.
        """
        weights = ", ".join(map(str, WEIGHTS.values()))
        query = f"SELECT rowid, bm25(memories_fts, {weights}) FROM memories_fts(?)"
        if among is None:
            return self._database.rows(query, expression)
        # Without the `+`, FTS5 would run the search again for each id.
        return self._database.rows_among(f"{query} WHERE +rowid IN (...)", among, expression)

    def naming(self, name: str, most: int) -> dict[int, int]:
        """Return the length of the body of each memory that holds `name` exactly as it is written.

        The result is by id, and is empty if more than `most` memories hold the name.
        """
        query = """SELECT id, length(memories.body) FROM memories_fts(?1) CROSS JOIN memories
            ON id = memories_fts.rowid WHERE instr(memories.body, ?2) OR instr(memories.title, ?2)
            LIMIT ?3"""
        phrase = '"' + name.replace('"', " ") + '"'
        found = dict(self._database.rows(query, phrase, name, most + 1))
        return found if len(found) <= most else {}

    def split_bodies(self, expression: str, ids: Iterable[int]) -> dict[int, list[str]]:
        """Return the body of each memory in `ids` that matches `expression`, split at the matches.

        The result maps an id to a list of pieces, in which every second piece is matched text.
        """
        # The byte FF never occurs in UTF-8, so no text can pass for the marker.
        marked = f"highlight(memories_fts, {list(WEIGHTS).index('body')}, x'ff', x'ff')"
        query = f"SELECT rowid, CAST({marked} AS BLOB) FROM memories_fts(?) WHERE +rowid IN (...)"
        return {
            memory_id: [piece.decode(errors="replace") for piece in (body or b"").split(b"\xff")]
            for memory_id, body in self._database.rows_among(query, ids, expression)
        }
