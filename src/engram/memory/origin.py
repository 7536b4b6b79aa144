"""The record that a memory was imported from, and whether it still says the same."""

from __future__ import annotations

import os
from contextlib import suppress
from zlib import crc32

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.system import is_link
from engram.git.layout import Repo
from engram.memory.citing import FOLDER_FILES
from engram.memory.content import decode, prose_lines, read_regular_file, trim_blank_lines
from engram.memory.file import MemoryFile

OUTSIDE = "outside"
"""In place of a digest, for a source that is not in the worktree."""

SIDECAR_ENDINGS = (".yaml", ".yml", ".json")
_SIDECAR_NAMES = ("kep", "meta", "metadata", "adr", "decision")


def digest(*texts: object) -> str:
    return f"{crc32(' '.join(map(str, texts)).encode(errors='replace')):08x}"


def digest_of_text(text: str, sidecar: str) -> str:
    return digest(*text.split(), *sidecar.split())


def digest_of_memory(memory: MemoryFile) -> str:
    lists = (memory.topics, memory.supersedes, memory.paths, memory.split_into)
    return digest(memory.title, memory.status, *lists, *memory.body.split())


def is_as_imported(memory: MemoryFile) -> bool:
    return (memory.imported or "").partition(" ")[2] == digest_of_memory(memory)


def read_text(path: str) -> str:
    return decode(read_regular_file(path, os.lstat(path)))


def sidecar_of(path: str) -> str | None:
    """The file beside a record that holds its facts: its namesake, or its folder's."""
    start = os.path.splitext(path)[0]
    folder, stem = os.path.split(start)
    others = _SIDECAR_NAMES if stem.lower() in FOLDER_FILES else ()
    names = (
        os.path.join(folder, name) + end for name in (stem, *others) for end in SIDECAR_ENDINGS
    )
    return next((name for name in names if os.path.isfile(name) and not is_link(name)), None)


def cut(text: str, mark: str) -> list[str]:
    """What comes before the first entry, then each entry. `mark` begins one: `##`, or a bullet."""
    lines, starts = text.split("\n"), [0]
    for number, line in prose_lines(text):
        word = line.partition(" ")[0]
        if word == mark or (
            word and not word.strip("#") and (len(word) < len(mark) or mark[0] != "#")
        ):
            starts += [number - 1] * (word == mark or len(starts) > 1)
    ends = [*starts[1:], len(lines)]
    return [trim_blank_lines("\n".join(lines[a:b])) for a, b in zip(starts, ends, strict=True)]


class Origins:
    """The sources in one worktree, as they are for the length of one answer."""

    def __init__(self, repo: Repo, may_be_sparse: bool) -> None:
        self._repo, self._may_be_sparse = repo, may_be_sparse
        self._digests: dict[tuple[str, str], set[str]] = {}

    def path_of(self, source: str) -> str | None:
        """None if it would lead out of the worktree, into git's directory or through a link."""
        parts = source.replace("\\", "/").lower().split("/")
        if "\0" not in source and ":" not in parts[0] and not {"", ".", "..", ".git"} & {*parts}:
            with suppress(EngramError):
                return refuse_symlinks(self._repo.root, source)
        return None

    def why_outdated(self, memory: MemoryFile) -> str | None:
        """Say how a memory's source differs from what was imported, or return None."""
        source, recorded = memory.source, (memory.imported or "").partition(" ")[0]
        if not source or not recorded or recorded == OUTSIDE:
            return None
        now = self._digests_of(source, (memory.source_part or "").partition(" ")[0])
        if recorded in now:
            return None
        if now:
            return f"{source} has changed since it was imported"
        return None if self._may_be_sparse else f"{source} is gone"

    def _digests_of(self, source: str, mark: str) -> set[str]:
        if (source, mark) not in self._digests:
            digests = self._digests[source, mark] = set()
            with suppress(OSError, EngramError):
                if path := self.path_of(source):
                    text, sidecar = read_text(path), sidecar_of(path)
                    digests.update(
                        digest_of_text(each, "") for each in (cut(text, mark) if mark else [])
                    )
                    digests.add(digest_of_text(text, read_text(sidecar) if sidecar else ""))
        return self._digests[source, mark]
