"""What one conversation has been shown. No prompt is kept, and only so many conversations are."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import adler32, crc32

from engram.base.record import Row
from engram.base.system import try_lock
from engram.base.waiting import wait_for
from engram.git.layout import Repo, list_folder
from engram.git.sharing import make_file, make_folder
from engram.memory.applied import Memory

_MOST_CONVERSATIONS, _MOST_SHOWN = 200, 1000


class Shown(Row):
    digest: int
    title: str
    replaces: list[int]
    in_passing: bool
    """Listed in the index, with no word of the files that it governs."""

    @classmethod
    def of(cls, memory: Memory, in_passing: bool = False) -> Shown:
        said = repr((memory.title, memory.status, memory.body))
        digest = crc32(said.encode(errors="replace"))
        return cls(digest, memory.title[:100], memory.replaces[:5], in_passing)


class Conversation:
    def __init__(self, stored: bytes, *, is_kept: bool) -> None:
        self.is_kept = is_kept
        """False if nothing can be remembered, so that a refusal would be repeated for ever."""
        self.shown: dict[int, Shown] = {}
        self.checked_at = ""
        """The state of the store when what was shown was last known to hold."""
        self.start = ""
        """Empty, then "given"; "owed" after a compaction that no start follows."""
        with suppress(ValueError, TypeError):
            self.start, self.checked_at, shown = json.loads(stored)
            self.shown = {memory_id: Shown(*rest) for memory_id, *rest in shown}

    def has(self, memory: Memory) -> bool:
        """Whether it was shown as it reads now, and as bearing on the work."""
        return self.shown.get(memory.id) == Shown.of(memory)

    def note(self, memory: Memory, *, in_passing: bool = False) -> None:
        self.shown[memory.id] = Shown.of(memory, in_passing)

    def stored(self) -> bytes:
        shown = [[memory_id, *each] for memory_id, each in self.shown.items()]
        return json.dumps([self.start, self.checked_at, shown[-_MOST_SHOWN:]]).encode()


@contextmanager
def conversation_in(repo: Repo, name: str) -> Iterator[Conversation]:
    """Locked, since an agent may call tools side by side. It is saved if the block ends well."""
    raw, folder = name.encode(errors="replace"), os.path.join(repo.state_dir, "conversations")
    path, file = os.path.join(folder, f"{crc32(raw):08x}{adler32(raw):08x}"), None
    with suppress(OSError):
        if name and repo.is_trusted():
            if not os.path.exists(path):
                _make_room(folder)
                make_file(path)
            file = open(path, "r+b", buffering=0)  # noqa: SIM115 - closed below
    if file is None:
        yield Conversation(b"", is_kept=False)
        return
    with file:
        wait_for(lambda: try_lock(file.fileno()), 10)
        conversation = Conversation(before := file.read(), is_kept=True)
        yield conversation
        if (after := conversation.stored()) != before:
            file.seek(0)
            file.write(after)
            file.truncate()


def _make_room(folder: str) -> None:
    make_folder(folder)
    paths = [os.path.join(folder, name) for name in list_folder(folder)]
    if len(paths) >= _MOST_CONVERSATIONS:
        for path in sorted(paths, key=os.path.getmtime)[: 1 - _MOST_CONVERSATIONS]:
            os.unlink(path)
