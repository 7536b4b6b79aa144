"""Reading the record that a memory was imported from, and telling whether either has changed."""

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
"""The value stored in place of a record's digest if the record is not in the worktree."""

SIDECAR_ENDINGS = (".yaml", ".yml", ".json")
_SIDECAR_NAMES = ("kep", "meta", "metadata", "adr", "decision")


def digest(*texts: object) -> str:
    """Return a CRC-32, as eight hex digits, of the arguments joined by spaces."""
    return f"{crc32(' '.join(map(str, texts)).encode(errors='replace')):08x}"


def digest_of_record(text: str, sidecar: str) -> str:
    """Return a checksum of a document's text and its metadata file's text, ignoring whitespace."""
    return digest(*text.split(), *sidecar.split())


def digest_of_memory(memory: MemoryFile) -> str:
    """Return a checksum of a memory's title, status, body and list fields, to detect edits."""
    lists = (memory.topics, memory.supersedes, memory.paths, memory.split_into)
    return digest(memory.title, memory.status, *lists, *memory.body.split())


def is_as_imported(memory: MemoryFile) -> bool:
    """Tell whether a memory was imported and has not been edited since."""
    return (memory.imported or "").partition(" ")[2] == digest_of_memory(memory)


def read_text(path: str) -> str:
    """Return the text of a regular UTF-8 file, under the same limits as a memory file."""
    return decode(read_regular_file(path, os.lstat(path)))


def sidecar_of(path: str) -> str | None:
    """Return the path of the YAML or JSON file that holds a decision document's metadata, or None.

    The file lies beside the document and has the same name. For a README or an index it may also
    have a conventional name, such as `kep.yaml`.
    """
    start = os.path.splitext(path)[0]
    folder, stem = os.path.split(start)
    others = _SIDECAR_NAMES if stem.lower() in FOLDER_FILES else ()
    names = (
        os.path.join(folder, name) + end for name in (stem, *others) for end in SIDECAR_ENDINGS
    )
    return next((name for name in names if os.path.isfile(name) and not is_link(name)), None)


def cut(text: str, mark: str) -> list[str]:
    """Split a Markdown list of decisions into texts: its introduction, then one for each entry.

    `mark` is what begins an entry: a heading mark such as `##`, or a bullet. After the first entry,
    a higher heading also begins a new piece, as does any heading if the entries are bullets.
    """
    lines, starts = text.split("\n"), [0]
    for number, line in prose_lines(text):
        word = line.partition(" ")[0]
        is_heading = bool(word) and not word.strip("#")
        is_outer_heading = is_heading and (len(word) < len(mark) or mark[0] != "#")
        if word == mark or (is_outer_heading and len(starts) > 1):
            starts.append(number - 1)
    ends = [*starts[1:], len(lines)]
    return [trim_blank_lines("\n".join(lines[a:b])) for a, b in zip(starts, ends, strict=True)]


class Origins:
    """Compares imported memories with their records in one worktree.

    Each record's digests are cached, so an instance should serve only one answer.
    """

    def __init__(self, repo: Repo, may_be_sparse: bool) -> None:
        self._repo, self._may_be_sparse = repo, may_be_sparse
        self._digests: dict[tuple[str, str], set[str]] = {}

    def path_of(self, source: str) -> str | None:
        """Return the full path of an imported document, given its path from the repository root.

        Return None if the path would lead out of the worktree, into git's directory or through a
        symlink.
        """
        parts = source.replace("\\", "/").lower().split("/")
        if "\0" not in source and ":" not in parts[0] and not {"", ".", "..", ".git"} & {*parts}:
            with suppress(EngramError):
                return refuse_symlinks(self._repo.root, source)
        return None

    def why_outdated(self, memory: MemoryFile) -> str | None:
        """Return a note if the document that a memory was imported from has since changed or gone.

        Otherwise return None. In a sparse checkout a missing document is not reported, since it may
        only be left out.
        """
        source, recorded = memory.source, (memory.imported or "").partition(" ")[0]
        if not source or not recorded or recorded == OUTSIDE:
            return None
        current = self._digests_of(source, (memory.source_part or "").partition(" ")[0])
        if recorded in current:
            return None
        if current:
            return f"{source} has changed since it was imported"
        return None if self._may_be_sparse else f"{source} is gone"

    def _digests_of(self, source: str, mark: str) -> set[str]:
        """Return the set of checksums of an imported document as it is now, whole and by entry.

        `mark` is the heading mark or bullet that begins each entry, or "" if the document was not
        split. The set is empty if the document cannot be read.
        """
        if (source, mark) not in self._digests:
            digests = self._digests[source, mark] = set()
            with suppress(OSError, EngramError):
                if path := self.path_of(source):
                    text, sidecar = read_text(path), sidecar_of(path)
                    if mark:
                        digests.update(digest_of_record(piece, "") for piece in cut(text, mark))
                    digests.add(digest_of_record(text, read_text(sidecar) if sidecar else ""))
        return self._digests[source, mark]
