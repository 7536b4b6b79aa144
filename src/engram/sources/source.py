"""What Sync needs from a place that holds memory files."""

from __future__ import annotations

from engram.base.errors import ParseError
from engram.memory.file import MemoryFile
from engram.memory.names import path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    Signature = int | str
    Listing = dict[bytes, Signature]
    # A name, its signature, and its bytes, or why they can't be had, or None if it is gone.
    Entry = tuple[bytes, Signature, bytes | ParseError | None]

UNTRUSTED = 0
"""A signature that matches no listing, so that the file is read again."""

FOLDER_ITSELF = b"."
"""The only name listed when the memories folder is a link or can't be read."""

LINKED_FOLDER = "the folder is a symlink, which engram does not follow; make it a real folder"


class Source:
    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        """Every name, or those of `names` that exist, with a value that changes with the content.

        Names are bytes, as on disk. A folder's name ends in a slash.
        """
        raise NotImplementedError

    def read(self, names: list[bytes]) -> Iterator[Entry]:
        """One entry for each name, in order."""
        raise NotImplementedError


def memory_in(entry: Entry) -> MemoryFile | None:
    """The memory, if the entry is a valid one."""
    name, _, content = entry
    try:
        return MemoryFile.parse(content, path_of(name)) if isinstance(content, bytes) else None
    except ParseError:
        return None
