"""The interface that Sync needs from a source, which is a place that holds memory files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from operator import mul

from engram.base.errors import ParseError
from engram.base.record import Row
from engram.memory.file import MemoryFile
from engram.memory.names import is_ignored, is_listed, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.listed import ListedRecords

Signature = int
"""A number that is cheap to get, and that changes whenever a file's content does."""
Listing = dict[bytes, Signature]
"""The signature of each file in a source, by name.

A memory file has its name in the memories folder, and a file of records has a slash and its path.
"""

UNTRUSTED = 0
"""A signature that matches no listing, so that the next sync reads the file again."""

FOLDER_ITSELF = b"."
"""The only name listed when the memories folder is a link or can't be read."""

LINKED_FOLDER = "the folder is a symlink, which engram does not follow; make it a real folder"


def fingerprint(listing: Listing) -> int:
    """Return a fingerprint: one number for the state of all the files in `listing`.

    `listing` maps each file's name to its signature, a number that changes with its content.
    Ignored files don't count. Comparing fingerprints saves loading every stored signature. Since
    the fingerprint is a sum, it can be updated from only the files that changed.
    """
    # A name that starts with a slash or a digit and ends in .md is never ignored.
    unusual = [name for name in listing if not (b"/" < name < b":" and name.endswith(b".md"))]
    ignored = {name: listing[name] for name in unusual if is_ignored(name)}
    return _sum_of_products(listing) - _sum_of_products(ignored)


def _sum_of_products(listing: Listing) -> int:
    """Return the sum of `crc32(name) * (signature + 1)` over the files in `listing`.

    A file's signature is a number that changes with its content. A plain sum of hashes would often
    stay the same when two files exchange their contents. The one is added so that a file whose
    signature is UNTRUSTED, which is zero, counts too.
    """
    from zlib import crc32  # Only a large store has a fingerprint, so most hooks skip this import.

    checksums = list(map(crc32, listing))
    return sum(map(mul, checksums, listing.values())) + sum(checksums)


class SourceFile(Row):
    """One file as it was read from a source."""

    name: bytes
    signature: Signature
    content: bytes | ParseError | None
    """The file's bytes, or an error that says why they can't be read, or None if it is gone."""

    def memory(self) -> MemoryFile | None:
        """Parse the file and return its memory, or None if it is gone, unreadable or invalid."""
        with suppress(ParseError):
            if isinstance(self.content, bytes):
                return MemoryFile.parse(self.content, path_of(self.name))
        return None


class Tree:
    """A repository's files, on disk or in git. Paths start at its root, and never follow a link."""

    def scan(self, folder: bytes, names: Collection[bytes] | None) -> Listing:
        """Return the signature of each file in a folder, or of each among `names`, by name.

        `folder` is empty for the root, and otherwise ends in a slash. So does a subfolder's name.
        """
        raise NotImplementedError

    def read(self, paths: list[bytes]) -> Iterator[SourceFile]:
        """Read files that a scan has found, yielding one SourceFile for each, in the same order."""
        raise NotImplementedError


class Source:
    """A place that holds memory files and records, such as a folder, git's index or a commit."""

    signs_by_content = False
    """Whether signatures mean the same in every worktree, so that worktrees can share a cache."""
    records: ListedRecords | None = None
    """The listed records that `signatures` found when it last looked for any."""

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        """Map the name of each memory file and listed file to its signature.

        A signature changes with the file's content. Given `names`, cover only those of them that
        exist. Names are bytes, as on disk.
        """
        in_folder = None if names is None else [name for name in names if not is_listed(name)]
        listing = self.memory_signatures(in_folder)
        if names is not None and not any(map(is_listed, names)):
            return listing
        self.records = None if FOLDER_ITSELF in listing else self.scan_records()
        if not self.records:
            return listing
        listed = self.records.listing
        if names is not None:
            listed = {name: listed[name] for name in names if name in listed}
        return listing | listed

    def scan_records(self) -> ListedRecords | None:
        """Scan the places that `sources.txt` lists, or return None if there is no such list."""
        return None

    def memory_signatures(self, names: Collection[bytes] | None = None) -> Listing:
        """Return the signatures of only the memories folder's files, or of those among `names`.

        A subfolder's name ends in a slash.
        """
        raise NotImplementedError

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        """Read the named memory files, yielding one SourceFile for each name, in the same order."""
        raise NotImplementedError
