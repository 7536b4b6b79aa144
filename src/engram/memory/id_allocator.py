"""Allocating memory ids that are unique across all the processes and worktrees of a clone."""

from __future__ import annotations

import os
from errno import EEXIST

from engram.base.errors import SurroundingsError
from engram.base.files import refuse_symlinks, remove_file, wait_for
from engram.base.system import move_over, open_to_lock, slashed, try_lock
from engram.git.layout import MEMORIES, Repo, list_folder
from engram.git.sharing import write_file
from engram.memory import names

_LOCK_TIMEOUT_SECONDS = 60
_DRAFT = ".engram.tmp"


class IdAllocator:
    """Claims unused memory ids and writes new memory files into a folder.

    Use it in a `with` block, which holds the clone's one lock on new ids.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = os.path.abspath(folder)
        self._repo = Repo.find(slashed(self.folder).removesuffix(f"/{MEMORIES}"))
        self.taken: set[int] = set()
        """The ids that must not be given out. A caller may add to them."""
        self._claimed: list[int] = []
        """The ids that were recently claimed for the current time, by any process."""
        self._resume_at: dict[int, int] = {}
        """The last id claimed from each starting id, so that the next search resumes there."""

    def __enter__(self) -> IdAllocator:
        if self._repo:
            self._repo.require_trust()
        if self._repo and self.folder == self._repo.memories_dir:
            refuse_symlinks(self._repo.root, MEMORIES)
        locked = self._repo.common_dir if self._repo else self.folder
        os.makedirs(locked, exist_ok=True)
        self._lock = open_to_lock(locked)
        try:
            if not wait_for(lambda: try_lock(self._lock), _LOCK_TIMEOUT_SECONDS):
                raise SurroundingsError(
                    "another engram is stuck writing a memory; end it and retry"
                )
            self._load_taken_ids()
        except BaseException:
            os.close(self._lock)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._write_recent_ids()
        finally:
            os.close(self._lock)

    def peek(self) -> int:
        """Return the id that a new memory would get now, without locking or reserving anything."""
        self._load_taken_ids()
        return self.claim()

    def claim(self, start: int | None = None) -> int:
        """Reserve and return the first unused memory id (a timestamp) from `start`, or from now."""
        first = names.id_at() if start is None else start
        memory_id = self._resume_at.get(first, first)
        while memory_id in self.taken:
            memory_id = names.id_after(memory_id)
        self._resume_at[first] = memory_id
        self.taken.add(memory_id)
        if start is None:
            self._claimed.append(memory_id)
        return memory_id

    def publish(self, name: str, content: bytes, *, durable: bool = True) -> str:
        """Write a new file into the memories folder atomically, and return its path.

        Raise FileExistsError rather than replace a file. If `durable`, flush the content to disk
        first.
        """
        os.makedirs(self.folder, exist_ok=True)
        draft = os.path.join(self.folder, _DRAFT)
        path = os.path.join(self.folder, os.fsdecode(name.encode()))
        remove_file(draft)  # A crash may have left one.
        try:
            with open(draft, "xb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            if os.path.lexists(path):  # Under the lock, no other engram can make it meanwhile.
                raise FileExistsError(EEXIST, os.strerror(EEXIST), path)
            move_over(draft, path)
        finally:
            remove_file(draft)
        return path

    def _load_taken_ids(self) -> None:
        """Set `self.taken` to the memory ids that a new memory must not get.

        They are the ids in every worktree's memories folder, and those recently reserved by any
        process.
        """
        folders = {self.folder}
        if self._repo:
            folders.update(worktree.memories_dir for worktree in self._repo.worktrees())
            self._claimed = self._read_recent_ids(self._repo)
        listed = (name[: names.ID_DIGITS] for folder in folders for name in list_folder(folder))
        self.taken = {*map(int, filter(names.is_id, listed)), *self._claimed}

    def _read_recent_ids(self, repo: Repo) -> list[int]:
        """Return the memory ids recently reserved in this clone, or [] on a read error."""
        try:
            with open(
                os.path.join(repo.state_dir, "claimed"), encoding="utf-8", errors="replace"
            ) as file:
                return [int(word) for word in file.read().split() if names.is_id(word)]
        except OSError:
            return []

    def _write_recent_ids(self) -> None:
        """Save the reserved memory ids (timestamps) not yet past to a file that worktrees share.

        A checkout can remove a new memory from every folder within the second that its id names.
        The file keeps that id from being given out again on the other branch.
        """
        now = names.id_at()
        ahead = " ".join(str(claimed) for claimed in self._claimed if claimed >= now)
        try:
            if self._repo and ahead:
                write_file(os.path.join(self._repo.state_dir, "claimed"), ahead.encode())
        except OSError:
            pass  # The git directory is read-only; the folders alone still keep ids apart.
