"""Following records that have moved, so that their ids and their lines in the list stay true."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from engram.cache.store import Store
from engram.cache.sync_tables import COPY_OF, EDITED_COPY_OF
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.memory.names import record_id
from engram.records.files import DOCUMENTS
from engram.records.sources import Place, SourceList


class Renames:
    """The renames of documents in git's history and in its index."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    @cached_property
    def current_paths(self) -> dict[str, str]:
        """Map each path that a document once had, and that is gone, to the path that it has now."""
        git, steps = Git(self._repo), list[tuple[str, str]]()
        if git.find_commit("HEAD"):
            # Imported late, since GitPython is slow to load and most imports follow no rename.
            from engram.git.history import History

            committed = History(git).renames([f"*{ending}" for ending in DOCUMENTS])
            changes = [*committed, *git.staged_changes(renames=True)]
            steps = [(each.old_path, each.path) for each in changes if each.old_path != each.path]
        current: dict[str, str] = {}
        for old, new in reversed(steps):
            current.setdefault(old, current.get(new, new))
        return {
            old: new for old, new in current.items() if self._exists(new) and not self._exists(old)
        }

    def _exists(self, path: str) -> bool:
        return os.path.lexists(self._repo.native(path))

    def new_path_of(self, path: str) -> str | None:
        """Return where a file, or most of a folder's documents, went. Return None if unknown."""
        if path in self.current_paths:
            return self.current_paths[path]
        destinations = Counter[str]()
        for old, new in self.current_paths.items():
            if old.startswith(f"{path}/"):
                inside = old[len(path) :]
                destinations[
                    new.removesuffix(inside) if new.endswith(inside) else _parent(new)
                ] += 1
        if not destinations and "/" in path and not self._exists(_parent(path)):
            # Git never saw the name if the file was renamed and its folder moved in one commit.
            folder = self.new_path_of(_parent(path))
            beside = f"{folder}/{path.rpartition('/')[2]}"
            return beside if folder and self._exists(beside) else None
        return max(sorted(destinations), key=destinations.__getitem__, default=None)

    def lines_for_lost_records(self, store: Store, sources: SourceList) -> Iterator[Place]:
        """Yield a line with `was` for each moved record that a memory supersedes or copies."""
        records, references = store.tables.records.rows(), store.tables.references.rows()
        ids = {record.id for record in records}
        paths = {path for record in records for path in (record.path, record.original_path)}
        lost_ids = {each.target_id for each in references if each.target_id} - ids
        copied = {each.path for each in references if each.kind in (COPY_OF, EDITED_COPY_OF)}
        lost_paths = {path for path in copied - paths if not self._exists(path)}
        if not lost_ids and not lost_paths:
            return
        entries: dict[str, set[str]] = {}
        for record in records:
            entries.setdefault(record.path, set()).add(record.entry)
        for old, new in sorted(self.current_paths.items()):
            # The file may have been renamed in a folder that had itself been moved before.
            original = sources.original_path(old)
            old_ids = {record_id(original, entry) for entry in entries.get(new, {""})}
            if old in lost_paths or not old_ids.isdisjoint(lost_ids):
                place = sources.place_of(new) or Place(new, False, None, None)
                yield Place(new, place.is_log, place.root, original)


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or "."
