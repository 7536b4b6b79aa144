"""Knowing a record that was imported before, and whether its memory has been edited since."""

from __future__ import annotations

import os
import re

from engram.cache.source import SourceFile
from engram.cache.worktree import files_of
from engram.git.layout import Repo
from engram.jobs.importing.documents import Document
from engram.memory.content import decode
from engram.memory.file import MemoryFile
from engram.memory.names import path_of
from engram.memory.origin import OUTSIDE, Origins, digest_of_text, is_as_imported

_KEYS = {
    "id", "title", "topics", "supersedes", "status", "paths",
    "source", "source-part", "split-into", "imported",
}  # fmt: skip


class PreviousImports:
    def __init__(self, repo: Repo) -> None:
        self._repo, self._origins, tree = repo, Origins(repo, may_be_sparse=False), files_of(repo)
        self.by_source: dict[str, list[MemoryFile]] = {}
        self.unreadable: dict[str, str] = {}
        """By source, the memory file that names it and is broken."""
        self._by_body: dict[str, list[MemoryFile]] = {}
        self._by_file_name: dict[str, list[MemoryFile]] = {}
        self._commented: set[int] = set()
        for entry in tree.read(sorted(tree.signatures())):
            if isinstance(entry.content, bytes):
                self._take(entry, entry.content)

    def match(self, documents: list[Document]) -> dict[str, MemoryFile]:
        """By name, the memory of each that has one. The surest signs are tried first, for all."""
        matched: dict[str, MemoryFile] = {}
        taken: set[int] = set()
        for candidates in (self._in_place, self._with_its_text, self._moved_or_retitled):
            for document in (each for each in documents if each.name not in matched):
                if memory := next((m for m in candidates(document) if m.id not in taken), None):
                    matched[document.name] = memory
                    taken.add(memory.id)
        return matched

    def is_here(self, memory: MemoryFile) -> bool:
        path = memory.source and self._origins.path_of(memory.source)
        return bool(path and os.path.isfile(path)) and not (memory.imported or "").startswith(
            OUTSIDE
        )

    def is_edited(self, memory: MemoryFile) -> bool:
        """Tell whether a memory differs from what `import` wrote, or has no digest to tell by."""
        has_more = memory.id in self._commented or bool(memory.fields.keys() - _KEYS)
        return has_more or not is_as_imported(memory)

    def has_changed(self, memory: MemoryFile, document: Document) -> bool:
        if document.digest == OUTSIDE:
            return memory.body.split() != document.text.split()
        return self._origins.why_outdated(memory) is not None

    def _take(self, entry: SourceFile, content: bytes) -> None:
        if not (memory := entry.memory()):
            if named := re.search(rb'(?m)^source: "?([^"\r\n]*)', content):
                self.unreadable[named[1].decode(errors="replace")] = path_of(entry.name)
            return
        self._by_body.setdefault(digest_of_text(memory.body, ""), []).append(memory)
        if memory.source:
            self.by_source.setdefault(memory.source, []).append(memory)
            self._by_file_name.setdefault(os.path.basename(memory.source), []).append(memory)
            head = re.sub(r'"(?:\\.|[^"\\])*"', "", decode(content).partition("\n---")[0])
            self._commented.update([memory.id] * ("#" in head))

    def _in_place(self, document: Document) -> list[MemoryFile]:
        same = self.by_source.get(document.source, []) if document.digest != OUTSIDE else []
        return [each for each in same if each.source_part == document.part and self.is_here(each)]

    def _with_its_text(self, document: Document) -> list[MemoryFile]:
        alike = self._by_body.get(digest_of_text(document.text, ""), [])
        return [
            each
            for each in alike
            if each.body.split() == document.text.split()
            and (each.source == document.source or not self.is_here(each))
        ]

    def _moved_or_retitled(self, document: Document) -> list[MemoryFile]:
        return [
            each
            for each in self._by_file_name.get(os.path.basename(document.source), [])
            if (each.source == document.source and bool(each.source_part) and bool(document.part))
            or (not self.is_here(each) and each.title == document.record.title)
            if _says_the_same(each.body, document.text)
        ]


def _says_the_same(one: str, other: str) -> bool:
    """Whether half their prose is shared. Headings and labels are alike in any two records."""
    first, second = (
        set(re.sub(r"(?m)^(?:#|\W*[\w ]{1,20}:).*", "", each).split()) for each in (one, other)
    )
    return 2 * len(first & second) >= len(first | second)
