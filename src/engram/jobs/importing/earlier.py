"""Knowing a record that was imported before."""

from __future__ import annotations

import os
import re

from engram.cache.source import Entry
from engram.cache.worktree import files_of
from engram.git.layout import Repo
from engram.memory.file import MemoryFile
from engram.memory.values import read_text

ONE_DAY = 10**6
"""In an id's digits."""


class EarlierImports:
    def __init__(self, repo: Repo) -> None:
        self._ids: dict[object, int] = {}
        self._by_name: dict[tuple[str, str], list[MemoryFile]] = {}
        tree = files_of(repo)
        for memory in filter(None, map(Entry.memory, tree.read(sorted(tree.signatures())))):
            self._ids[memory.title, memory.body] = memory.id
            if field := memory.fields.get("source"):
                source = read_text(field)
                if os.path.lexists(os.path.join(repo.root, source.replace("\0", ""))):
                    self._ids[source] = memory.id
                else:  # It has moved, or lies outside the repository.
                    name = os.path.basename(source)
                    self._by_name.setdefault((name, memory.title), []).append(memory)

    def find(self, draft: MemoryFile, source: str, is_inside: bool) -> int | None:
        known = (is_inside and self._ids.get(source)) or self._ids.get((draft.title, draft.body))
        namesakes = self._by_name.get((os.path.basename(source), draft.title), [])
        return known or next((old.id for old in namesakes if _says_the_same(old, draft)), None)


def _says_the_same(one: MemoryFile, other: MemoryFile) -> bool:
    """Whether half their prose is shared. Headings and labels are alike in any two records."""
    first, second = (
        set(re.sub(r"(?m)^(?:#|\W*[\w ]{1,20}:).*", "", memory.body).split())
        for memory in (one, other)
    )
    return 2 * len(first & second) >= len(first | second)
