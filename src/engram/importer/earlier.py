"""Knowing a record that was imported before."""

from __future__ import annotations

import os

from engram.memory.file import MemoryFile
from engram.memory.values import read_text
from engram.repo.layout import Repo
from engram.sources.source import memory_in
from engram.sources.worktree import WorkingTree

ONE_DAY = 10**6
"""In an id's digits."""


class EarlierImports:
    def __init__(self, repo: Repo) -> None:
        self._ids: dict[object, int] = {}
        tree = WorkingTree(repo.memories_dir)
        for memory in filter(None, map(memory_in, tree.read(sorted(tree.signatures())))):
            self._ids[memory.title, memory.body] = memory.id
            if field := memory.fields.get("source"):
                source, day = read_text(field), memory.id // ONE_DAY
                # A record that has moved, or lies outside the repository, has only its name left.
                is_here = os.path.lexists(os.path.join(repo.root, source.replace("\0", "")))
                self._ids[source if is_here else (os.path.basename(source), day)] = memory.id

    def find(self, draft: MemoryFile, source: str, day: int) -> int | None:
        keys = (source, (os.path.basename(source), day), (draft.title, draft.body))
        return next((self._ids[key] for key in keys if key in self._ids), None)
