"""Finding the memory that a citation means, such as an id, "ADR-12" or a record's file name."""

from __future__ import annotations

from collections.abc import Iterable

from engram.cache.store import Cited, Store
from engram.memory.citing import FILE, FOLDER_FILES, ID, nearest


class Citations:
    """Resolves the keys of citations, which `engram.memory.citing` makes, against one store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._candidates: dict[str, list[Cited]] = {}
        """The memories that each key seen so far may mean."""
        self.origin = ""
        """The file being worked on. Of several records with one number, its nearest is meant."""

    def most_cited(self, weights: dict[str, float]) -> list[int]:
        """Return the ids of the cited memories, given each key's weight, the heaviest first."""
        totals: dict[int, float] = {}
        for key, memory_id in self.resolve(weights).items():
            totals[memory_id] = totals.get(memory_id, 0) + weights[key]
        return sorted(totals, key=lambda memory_id: (totals[memory_id], memory_id), reverse=True)

    def resolve(self, keys: Iterable[str]) -> dict[str, int]:
        """Return a dictionary from each citation's key, such as an id or a path, to a memory's id.

        A key that matches no memory, or several that are equally near, is left out.
        """
        asked = set(keys)
        new = asked - self._candidates.keys()
        stored_keys = {key: _stored_key(key) for key in new}
        records = self._store.cited_as(set(stored_keys.values()))
        cited_ids = {key: int(key.removeprefix(ID)) for key in new if key.startswith(ID)}
        existing = self._store.titles(cited_ids.values())
        for key in new:
            if cited_ids.get(key) in existing:
                self._candidates[key] = [Cited(cited_ids[key], "")]
            else:
                found = records.get(stored_keys[key], [])
                self._candidates[key] = [each for each in found if _may_cite(key, each.path)]
        resolved = {}
        for key in asked:
            candidates = self._candidates[key]
            if len(candidates) > 1:
                near = nearest([each.path for each in candidates], self.origin)
                candidates = [each for each in candidates if each.path in near]
            if len(candidates) == 1:
                resolved[key] = candidates[0].id
        return resolved


def _stored_key(key: str) -> str:
    """Return a citation's lookup key as the cache stores it, with any path cut to a file name."""
    if key.startswith(FILE):
        return FILE + key.removeprefix(FILE).rpartition("/")[2]
    return key


def _may_cite(key: str, source: str) -> bool:
    """Tell whether a citation can refer to the document at `source`, such as an ADR.

    `key` is the citation's lookup key. If it is a path, it must be the end of `source`, and must
    not be a bare README or index, which could be that of any folder. Any other key gives True.
    """
    if not key.startswith(FILE):
        return True
    cited_path = key.removeprefix(FILE)
    is_ambiguous = cited_path.partition(".")[0] in FOLDER_FILES
    return f"/{source.lower()}".endswith(f"/{cited_path}") and not is_ambiguous
