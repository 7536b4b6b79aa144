"""What Sync needs from a place that holds memory files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from operator import mul

from engram.base.errors import ParseError
from engram.base.record import Row
from engram.memory.file import MemoryFile
from engram.memory.names import is_ignored, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.memory.origin import Origins

Signature = int
Listing = dict[bytes, Signature]

UNTRUSTED = 0
"""A signature that matches no listing, so that the file is read again."""

FOLDER_ITSELF = b"."
"""The only name listed when the memories folder is a link or can't be read."""

LINKED_FOLDER = "the folder is a symlink, which engram does not follow; make it a real folder"


def fingerprint(listing: Listing) -> int:
    """Comparing this spares loading every stored signature. A sum can be kept up in parts."""
    unusual = [name for name in listing if not (b"0" < name < b":" and name.endswith(b".md"))]
    ignored = {name: listing[name] for name in unusual if is_ignored(name)}
    return _sum_of_products(listing) - _sum_of_products(ignored)


def _sum_of_products(listing: Listing) -> int:
    """A sum of hashes would often stay the same when two files exchange their contents."""
    from zlib import crc32

    names = list(map(crc32, listing))
    return sum(map(mul, names, listing.values())) + sum(names)  # So that UNTRUSTED counts too.


class SourceFile(Row):
    name: bytes
    signature: Signature
    content: bytes | ParseError | None
    """Its bytes, or why they can't be had, or None if it is gone."""

    def memory(self) -> MemoryFile | None:
        """None unless it is a valid one."""
        with suppress(ParseError):
            if isinstance(self.content, bytes):
                return MemoryFile.parse(self.content, path_of(self.name))
        return None


class Source:
    signs_by_content = False
    """Whether its signatures mean the same in every worktree, which can then share a cache."""

    def origins(self) -> Callable[[], Origins] | None:
        """A way to the records that its memories were imported from, good for one answer."""
        return None

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        """Every name, or those of `names` that exist, with a value that changes with the content.

        Names are bytes, as on disk. A folder's name ends in a slash.
        """
        raise NotImplementedError

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        """One entry for each name, in order."""
        raise NotImplementedError
