"""Recognising records that were imported before, and memories that were edited since."""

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
from engram.memory.origin import OUTSIDE, Origins, digest_of_record, is_as_imported

_IMPORTED_KEYS = {
    "id", "title", "topics", "supersedes", "status", "paths",
    "source", "source-part", "split-into", "imported",
}  # fmt: skip
"""The frontmatter keys that an import writes. Any other key shows that a memory was edited."""


class PreviousImports:
    """The memories in a worktree, indexed so as to find the one that a record was imported as."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self._origins = repo, Origins(repo, may_be_sparse=False)
        self.by_source: dict[str, list[MemoryFile]] = {}
        """The memories that were imported from each file."""
        self.unreadable: dict[str, str] = {}
        """For each imported file whose memory can't be parsed, the path of that memory."""
        self._by_body: dict[str, list[MemoryFile]] = {}
        self._by_file_name: dict[str, list[MemoryFile]] = {}
        self._commented: set[int] = set()
        """The ids of the imported memories that have a comment in their frontmatter."""
        tree = files_of(repo)
        for file in tree.read(sorted(tree.signatures())):
            if isinstance(file.content, bytes):
                self._add(file, file.content)

    def match(self, documents: list[Document]) -> dict[str, MemoryFile]:
        """Return, by document name, the existing memory for each document that was imported before.

        Documents are matched by their file and log entry, then by their text, then as moved or
        retitled. Each way is tried on all documents before the next, and no memory is matched
        twice.
        """
        matched: dict[str, MemoryFile] = {}
        taken: set[int] = set()
        for candidates in (self._at_same_source, self._with_same_text, self._moved_or_retitled):
            for document in (each for each in documents if each.name not in matched):
                if memory := next((m for m in candidates(document) if m.id not in taken), None):
                    matched[document.name] = memory
                    taken.add(memory.id)
        return matched

    def is_here(self, memory: MemoryFile) -> bool:
        """Tell whether the file that a memory was imported from is still in this worktree."""
        path = memory.source and self._origins.path_of(memory.source)
        is_from_outside = (memory.imported or "").startswith(OUTSIDE)
        return bool(path and os.path.isfile(path)) and not is_from_outside

    def is_edited(self, memory: MemoryFile) -> bool:
        """Tell whether a memory has been edited since `engram import` wrote it.

        A memory that lacks the checksum which an import stores in it counts as edited.
        """
        has_more = memory.id in self._commented or bool(memory.fields.keys() - _IMPORTED_KEYS)
        return has_more or not is_as_imported(memory)

    def has_changed(self, memory: MemoryFile, document: Document) -> bool:
        """Tell whether the document that a memory was imported from has since changed or moved."""
        if document.digest == OUTSIDE:
            return memory.body.split() != document.text.split()
        return self._origins.why_outdated(memory) is not None

    def _add(self, file: SourceFile, content: bytes) -> None:
        """Index one memory file by its body, and by the path and name of the file it came from.

        If it can't be parsed but names the file that it was imported from, note it in `unreadable`.
        """
        if not (memory := file.memory()):
            if named := re.search(rb'(?m)^source: "?([^"\r\n]*)', content):
                self.unreadable[named[1].decode(errors="replace")] = path_of(file.name)
            return
        self._by_body.setdefault(digest_of_record(memory.body, ""), []).append(memory)
        if memory.source:
            self.by_source.setdefault(memory.source, []).append(memory)
            self._by_file_name.setdefault(os.path.basename(memory.source), []).append(memory)
            head = re.sub(r'"(?:\\.|[^"\\])*"', "", decode(content).partition("\n---")[0])
            if "#" in head:
                self._commented.add(memory.id)

    def _at_same_source(self, document: Document) -> list[MemoryFile]:
        """Return the memories imported from the same file, and log entry if any, as a document."""
        same = self.by_source.get(document.source, []) if document.digest != OUTSIDE else []
        return [each for each in same if each.source_part == document.part and self.is_here(each)]

    def _with_same_text(self, document: Document) -> list[MemoryFile]:
        """Return the memories whose body is a document's text, apart from whitespace.

        A memory that was imported from another file which still exists is left out.
        """
        alike = self._by_body.get(digest_of_record(document.text, ""), [])
        return [
            each
            for each in alike
            if each.body.split() == document.text.split()
            and (each.source == document.source or not self.is_here(each))
        ]

    def _moved_or_retitled(self, document: Document) -> list[MemoryFile]:
        """Return the memories that may be earlier imports of a document since moved or retitled.

        They come from a file of the same name and have similar prose. Either they are entries of
        the same decision log, or they have the same title and their own file is gone.
        """
        candidates = []
        for memory in self._by_file_name.get(os.path.basename(document.source), []):
            is_in_same_log = (
                memory.source == document.source and memory.source_part and document.part
            )
            if is_in_same_log or (
                not self.is_here(memory) and memory.title == document.record.title
            ):
                candidates.append(memory)
        return [memory for memory in candidates if _says_the_same(memory.body, document.text)]


def _says_the_same(one: str, other: str) -> bool:
    """Tell whether two texts have at least half of their distinct words in common.

    Headings and labelled lines are ignored, since they are alike in any two records.
    """
    first, second = (
        set(re.sub(r"(?m)^(?:#|\W*[\w ]{1,20}:).*", "", each).split()) for each in (one, other)
    )
    return 2 * len(first & second) >= len(first | second)
