"""Finding and reading the records that `sources.txt` lists, in a working tree or in git.

A listing names a record's file by its path from the repository's root, after a slash.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from zlib import crc32

from engram.base.errors import ParseError
from engram.base.record import Row
from engram.base.system import to_bytes, to_text
from engram.cache.source import UNTRUSTED, Listing, Signature, SourceFile, Tree
from engram.git.layout import MEMORIES
from engram.memory.citing import FOLDER_FILES
from engram.memory.names import THE_LIST
from engram.records.files import DOCUMENTS, SIDECAR_ENDINGS, is_numbered, sidecar_names
from engram.records.sources import ROOT, Place, SourceList

SUBMODULE = (
    "is in a submodule, whose files git does not keep with this branch; bring them in with"
    " `git subtree add --prefix FOLDER URL BRANCH --squash`, and list that folder"
)
_MISSING = (
    "is not here, or is behind a symlink; if it has moved, stage the move and run `engram import`,"
    " and otherwise remove this line"
)
_NO_DOCUMENT = f"is not read, since its name does not end in one of {', '.join(DOCUMENTS)}"
_LOG_IS_A_FOLDER = "is a folder, but `log` is for one file; remove the option"
_TOO_MANY_FOLDERS = "takes the list over the limit of 5,000 folders; name smaller ones"
_MOST_FOLDERS = 5000

_DOCUMENTS, _SIDECARS = tuple(map(str.encode, DOCUMENTS)), tuple(map(str.encode, SIDECAR_ENDINGS))
_GIT = (b".git", b".git/")
_NOT_ENTERED = (b"/node_modules/", f"/{MEMORIES}/".encode())


class RecordFile(Row):
    """One listed file as it was read, with all else that decides what it says."""

    name: bytes
    signature: Signature
    content: bytes | ParseError | None
    """The file's bytes, or an error that says why they can't be read, or None if it is gone."""
    place: Place | None
    original_path: str
    """The path from which the ids of its records are made."""
    sidecar: bytes | ParseError


class ListedRecords:
    """One scan of the places that a version of `sources.txt` names."""

    def __init__(self, content: bytes | ParseError, open_tree: Callable[[list[str]], Tree]) -> None:
        """Parse the list's `content`, and scan the places that it names.

        `open_tree` is given the paths that the scan will look at, and returns a reader of them.
        """
        self.sources = SourceList(content)
        self.paths = self.sources.paths_to_scan()
        self.listing: Listing = {}
        """The signature of each listed file, which also covers its sidecar and its options."""
        self.faults = dict(self.sources.faults)
        """A message for each line of the list that gives no records, by line number."""
        self._tree = open_tree(self.paths)
        self._sidecars: dict[bytes, bytes] = {}
        old_paths = sorted(place.was for place in self.sources.places.values() if place.was)
        self._signature_of_moves = crc32(repr(old_paths).encode())
        self._folders_left = _MOST_FOLDERS
        # A longer path is scanned later, so that its options replace those of a folder around it.
        for number, place in sorted(self.sources.places.items(), key=_depth):
            try:
                fault = self._scan_place(place)
            except OSError as error:
                fault = f"can't be read in full ({error.strerror}); check its permissions"
            if fault:
                self.faults[number] = f"{place.path} {fault}"
        self.listing[THE_LIST] = crc32(repr((self.paths, self.faults)).encode()) + 1

    def read(self, names: list[bytes]) -> Iterator[RecordFile]:
        """Read the named files, yielding one RecordFile for each name, in the same order."""
        listed = [name for name in names if name in self.listing]
        with_sidecar = [name for name in listed if name in self._sidecars]
        found = self._tree.read([self._sidecars[name] for name in with_sidecar])
        sidecars = dict(zip(with_sidecar, found, strict=True))
        files = self._tree.read([name[1:] for name in listed])
        for name in names:
            if name not in self.listing:
                yield RecordFile(name, UNTRUSTED, None, None, "", b"")
                continue
            file, place = next(files), self.sources.place_of(to_text(name[1:]))
            assert place, "the scan found the file through one of the places"
            sidecar = sidecars.get(name) or SourceFile(b"", 1, b"")
            signature = (
                file.signature ^ self._signature_of_options(place) ^ (sidecar.signature >> 1)
            )
            if UNTRUSTED in (file.signature, sidecar.signature):
                signature = UNTRUSTED
            original_path = self.sources.original_path(to_text(name[1:]))
            yield RecordFile(
                name, signature, file.content, place, original_path, sidecar.content or b""
            )

    def _signature_of_options(self, place: Place) -> Signature:
        """Return a number that changes with a place's line, and with any line's `was`."""
        return crc32(repr(place).encode(), self._signature_of_moves)

    def _scan_place(self, place: Place) -> str | None:
        """Add the files in one place to the listing, or return why it has none.

        The path is followed one name at a time, so that no symlink on the way is entered.
        """
        folder = b""
        names = [] if place.path == ROOT else to_bytes(place.path).split(b"/")
        for depth, name in enumerate(names, 1):
            sidecars = map(to_bytes, sidecar_names(to_text(name)) if depth == len(names) else ())
            found = self._tree.scan(folder, [name, _GIT[0], *sidecars])
            if folder and not found.keys().isdisjoint(_GIT):
                return SUBMODULE
            if name in found and depth == len(names):
                if not name.lower().endswith(_DOCUMENTS):
                    return _NO_DOCUMENT
                self._add_files(folder, found, [name], place)
                return None
            if name + b"/" not in found:
                return _MISSING
            folder += name + b"/"
        return _LOG_IS_A_FOLDER if place.is_log else self._scan_folder(folder, place)

    def _scan_folder(self, top: bytes, place: Place) -> str | None:
        """Add the documents under a folder to the listing, or return why that can't be done.

        Hidden files and folders, and other repositories, are passed over.
        """
        pending = [top]
        while pending:
            if not self._folders_left:
                return _TOO_MANY_FOLDERS
            self._folders_left -= 1
            folder = pending.pop()
            found = self._tree.scan(folder, None)
            if folder and not found.keys().isdisjoint(_GIT):
                if folder == top:
                    return SUBMODULE
                continue
            visible = [name for name in found if not name.startswith(b".")]
            documents = [name for name in visible if name.lower().endswith(_DOCUMENTS)]
            if folder != top and (main := _main_document(to_text(folder), documents)):
                self._add_files(folder, found, [main], place)
                continue
            self._add_files(folder, found, documents, place)
            if len(documents) < len(visible):
                subfolders = (folder + name for name in sorted(visible) if name.endswith(b"/"))
                pending += (each for each in subfolders if not (b"/" + each).endswith(_NOT_ENTERED))
        return None

    def _add_files(self, folder: bytes, found: Listing, names: list[bytes], place: Place) -> None:
        """Add some documents to the listing. `found` is the scan of the folder that they are in."""
        prefix, options = b"/" + folder, self._signature_of_options(place)
        self.listing.update({prefix + name: found[name] ^ options for name in names})
        if len(names) == len(found) or not _has_sidecars(found):
            return
        for name in names:
            candidates = map(to_bytes, sidecar_names(to_text(name)))
            if sidecar := next(filter(found.__contains__, candidates), None):
                self._sidecars[prefix + name] = folder + sidecar
                # The shift keeps two files with the same signature from cancelling out.
                self.listing[prefix + name] ^= found[sidecar] >> 1


def _main_document(folder: str, documents: list[bytes]) -> bytes | None:
    """Return the README or index of a folder that is one record, whose other files are attachments.

    Such a folder is numbered, and none of its documents is. Return None for any other folder.
    """
    if not is_numbered(folder.rsplit("/", 2)[-2]):
        return None
    names = {to_text(name).lower(): name for name in sorted(documents)}
    mains = (names[name] for name in names if name.partition(".")[0] in FOLDER_FILES)
    return None if any(map(is_numbered, names)) else next(mains, None)


def _has_sidecars(names: Collection[bytes]) -> bool:
    """Tell whether any of a folder's files has the ending of a sidecar, in one quick search."""
    joined = b"/".join(names) + b"/"
    return any(ending + b"/" in joined for ending in _SIDECARS)


def _depth(numbered_place: tuple[int, Place]) -> int:
    path = numbered_place[1].path
    return 0 if path == ROOT else len(path)
