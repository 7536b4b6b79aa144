"""Reading the memory files and records in git's index or in a commit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from engram.base.errors import ParseError, UnreadError
from engram.base.system import to_text
from engram.cache.source import (
    FOLDER_ITSELF,
    LINKED_FOLDER,
    UNTRUSTED,
    Listing,
    Source,
    SourceFile,
    Tree,
)
from engram.git.layout import MEMORIES
from engram.git.objects import SUBMODULE, SYMLINK, UNMERGED, TreeEntry
from engram.git.plumbing import Git, literally
from engram.memory.content import MAX_BYTES, NOT_REGULAR, TOO_LARGE
from engram.memory.names import LIST_NAME, id_in_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.listed import ListedRecords

_NOT_FETCHED = "this partial clone has not fetched it; run `git sparse-checkout add {}`"
_OTHER_FILTERS = (
    "its branch stores it through a git filter that this branch lacks; check that branch out"
)
_CONFLICT = "it has an unresolved merge conflict; resolve it and `git add` it"
_PARENT, _FOLDER, _FOLDER_PREFIX = (
    MEMORIES.partition("/")[0],
    MEMORIES.encode(),
    f"{MEMORIES}/".encode(),
)
_SUBFOLDER = TreeEntry(b"", "040000", "0")
"""The placeholder entry for a subfolder of the memories folder, whatever that subfolder holds."""
_BLOB_ID_DIGITS = 15
"""How many hexadecimal digits of a blob id go into a signature, which SQLite holds in 64 bits."""


class Snapshot(Source):
    """The memory files in git's index or in a commit, as a source for Sync.

    A file's signature is made from its mode and its blob id.
    """

    signs_by_content = True

    def __init__(self, git: Git, entries: Iterable[TreeEntry], commit: str | None = None) -> None:
        """Prepare to read the memory files of a commit or of git's index, given its tree `entries`.

        `entries` must hold everything under the memories folder, or under its parent. `commit` is
        the commit that they come from, or None for the index.
        """
        self._git, self._commit = git, commit
        self.entries: dict[bytes, TreeEntry] = {}
        for entry in entries:
            folder, _, name = entry.path.rpartition(b"/")
            if folder == _FOLDER:
                self.entries[name] = entry
            elif folder.startswith(_FOLDER_PREFIX):
                self.entries[folder[len(_FOLDER_PREFIX) :].partition(b"/")[0] + b"/"] = _SUBFOLDER
            elif entry.mode == SYMLINK and _FOLDER_PREFIX.startswith(entry.path + b"/"):
                self.entries[FOLDER_ITSELF] = entry
        self._listing = _signatures_of(self.entries)

    @classmethod
    def of_commit(cls, git: Git, revision: str) -> Snapshot:
        """Return the memory files in the commit that `revision` names."""
        commit = git.require_commit(revision)
        return cls(git, git.tree(commit, _PARENT), commit)

    @classmethod
    def of_index(cls, git: Git) -> Snapshot:
        """Return the memory files that are staged in git's index."""
        return cls(git, git.staged(_PARENT))

    def scan_records(self) -> ListedRecords | None:
        if self.records or LIST_NAME.encode() not in self.entries:
            return self.records
        from engram.cache.listed import ListedRecords  # Many repositories never need it.

        content = next(self.read([LIST_NAME.encode()])).content
        return ListedRecords(content or b"", self._open_tree)

    def _open_tree(self, paths: list[str]) -> Tree:
        git, pathspecs = self._git, literally(paths)
        if not paths:
            return GitTree(git, [])
        return GitTree(
            git, git.tree(self._commit, *pathspecs) if self._commit else git.staged(*pathspecs)
        )

    def memory_signatures(self, names: Collection[bytes] | None = None) -> Listing:
        if names is None:
            return self._listing
        return {name: self._listing[name] for name in names if name in self._listing}

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        entries = list(map(self.entries.get, names))
        regular_files = [entry for entry in entries if entry and entry.is_regular]
        texts = texts_of(self._git, regular_files, MAX_BYTES)
        for name, entry in zip(names, entries, strict=True):
            if entry is None:
                yield SourceFile(name, UNTRUSTED, None)
            elif entry.is_regular:
                yield self._source_file(name, next(texts))
            else:
                error = (
                    ParseError(LINKED_FOLDER) if name == FOLDER_ITSELF else _why_irregular(entry)
                )
                yield SourceFile(name, self._listing[name], error)

    def _source_file(self, name: bytes, text: bytes | ParseError) -> SourceFile:
        """Return a memory file's text from git as a SourceFile, marked if it must not be cached.

        A blob that could not be read, or that looks nothing like a memory (it may be encrypted),
        could read differently under other git attributes or filters. It gets the signature
        UNTRUSTED, which makes the next sync read it again.
        """
        is_opaque = isinstance(text, bytes) and b"title" not in text.lower() and id_in_name(name)
        if is_opaque and self._has_other_filters:
            text = UnreadError(_OTHER_FILTERS)
        is_reusable = not (is_opaque or isinstance(text, UnreadError))
        return SourceFile(name, self._listing[name] if is_reusable else UNTRUSTED, text)

    @cached_property
    def _has_other_filters(self) -> bool:
        """Tell whether this commit's git attributes could check memories out unlike HEAD's do."""
        return bool(self._commit and self._git.changes_conversions(self._commit, MEMORIES))


class GitTree(Tree):
    """Some of the files in git's index or in a commit."""

    def __init__(self, git: Git, entries: Iterable[TreeEntry]) -> None:
        self._git = git
        self._folders: dict[bytes, dict[bytes, TreeEntry]] = {b"": {}}
        """The entries in each folder, by name. A folder's path and its name end in a slash."""
        for entry in entries:
            # On disk, a submodule is a folder that holds `.git`.
            path = entry.path + b"/.git" if entry.mode == SUBMODULE else entry.path
            start_of_name = path.rfind(b"/") + 1
            self._entries_in(path[:start_of_name])[path[start_of_name:]] = entry

    def _entries_in(self, folder: bytes) -> dict[bytes, TreeEntry]:
        """Return a folder's entries, first adding it and the folders above it if they are new."""
        if folder not in self._folders:
            parent = b""
            for name in folder.split(b"/")[:-1]:
                self._folders[parent][name + b"/"] = _SUBFOLDER
                parent += name + b"/"
                self._folders.setdefault(parent, {})
        return self._folders[folder]

    def scan(self, folder: bytes, names: Collection[bytes] | None) -> Listing:
        entries = self._folders.get(folder, {})
        if names is not None:
            wanted = (name + end for name in names for end in (b"", b"/"))
            entries = {name: entries[name] for name in wanted if name in entries}
        return _signatures_of(entries)

    def read(self, paths: list[bytes]) -> Iterator[SourceFile]:
        starts = (path.rfind(b"/") + 1 for path in paths)
        entries = {
            path: self._folders[path[:start]][path[start:]]
            for path, start in zip(paths, starts, strict=True)
        }
        signatures = _signatures_of(entries)
        regular_files = [entries[path] for path in paths if entries[path].is_regular]
        texts = texts_of(self._git, regular_files, MAX_BYTES)
        for path in paths:
            text = next(texts) if entries[path].is_regular else _why_irregular(entries[path])
            yield SourceFile(
                path, UNTRUSTED if isinstance(text, UnreadError) else signatures[path], text
            )


def _signatures_of(entries: dict[bytes, TreeEntry]) -> Listing:
    """Return the signature of each tree entry, under the same name."""
    return {
        name: int(blob[:_BLOB_ID_DIGITS], 16) + int(mode)
        for name, (_, mode, blob) in entries.items()
    }


def _why_irregular(entry: TreeEntry) -> ParseError:
    """Return the error for an entry that is a conflict, a symlink or a submodule."""
    return ParseError(_CONFLICT if entry.mode == UNMERGED else NOT_REGULAR)


def texts_of(git: Git, files: list[TreeEntry], largest: int) -> Iterator[bytes | ParseError]:
    """Yield the bytes each file in git would hold once checked out, or an error saying why not.

    A blob of more than `largest` bytes gives an error.
    """
    absent = git.unfetchable_blobs([file.blob for file in files])
    blobs = git.blobs([file.blob for file in files if file.blob not in absent], largest)
    folders = {to_text(file.path.rpartition(b"/")[0]) or "." for file in files}
    filters = git.conversions(files) if any(map(git.repo.may_convert, folders)) else {}
    for file in files:
        if file.blob in absent:
            yield UnreadError(_NOT_FETCHED.format(to_text(file.path.partition(b"/")[0])))
        elif (blob := next(blobs)) is None:
            yield ParseError(TOO_LARGE)
        elif file.path in filters:
            yield _converted(git, file, blob, filters[file.path])
        else:
            yield blob


def _converted(git: Git, file: TreeEntry, blob: bytes, filter_name: str) -> bytes | ParseError:
    """Return a blob's content after git's checkout conversions, or an error if its filter fails.

    `filter_name` is empty if the file is converted without a filter.
    """

    def parses(content: bytes | None) -> bool:
        return SourceFile(file.path.rpartition(b"/")[2], UNTRUSTED, content).memory() is not None

    text = git.as_checked_out(file)
    if text != blob and parses(blob) and not parses(text):
        return blob  # The file was committed before the filter was introduced.
    is_set_up = not filter_name or text != blob or git.config(f"filter.{filter_name}.clean")
    if text is None or not (is_set_up or parses(text)):
        return UnreadError(f"its filter `{filter_name}` fails or is not set up here; set it up")
    return text
