"""What one conversation has been told, and how much of that its model has read.

An agent runs all the tool calls of one model reply before the model sees any result. So a decision
that a hook has printed is not read until the next reply. Each decision is in one of these states:

    not shown      It refuses an edit, and is printed.
    printed        It is not printed again after a read, but it still refuses an edit.
    read           It does neither.
    did not fit    A reply had no room for it. It arrives with a later event, and meanwhile does
                   not refuse the same files again.

No prompt is kept, and only the latest conversations are.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from zlib import adler32, crc32

from engram.base.files import wait_for
from engram.base.record import Row
from engram.base.system import try_lock
from engram.git.layout import Repo, list_folder
from engram.git.sharing import make_file, make_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from io import FileIO
    from typing import Any, Self

    from engram.agents.events import Event
    from engram.agents.statements import Statement

_MOST_CONVERSATIONS = 200
_LOCK_SECONDS = 10
SECONDS_FOR_A_REPLY = 1.0
"""The least time in which a model is taken to read a refusal and answer it."""


class Shown(Row):
    """A decision as it was when it was printed."""

    digest: int
    title: str
    replaces: list[int]
    is_index_entry: bool
    """True if it was only listed in the index, with no word of the files that it governs."""
    unread_since: float | None
    """When it was printed, or None once the model has read it."""


class Delivered:
    """What a conversation has been told of the decisions in one clone."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.shown = {memory_id: Shown(*rest) for memory_id, *rest in stored.get("shown", ())}
        self.did_not_fit: dict[int, str] = dict(stored.get("did_not_fit", ()))
        """By id, the reason why each decision that a reply had no room for bears on the work."""
        self.refused_files: set[str] = set(stored.get("refused_files", ()))
        """The files whose refusal had no room for some decisions."""
        self.generation: str = stored.get("generation", "")
        """The generation of the store at which all that was shown was last known to hold."""

    def to_json(self) -> dict[str, Any]:
        return {
            "shown": [[memory_id, *shown] for memory_id, shown in self.shown.items()],
            "did_not_fit": list(self.did_not_fit.items()),
            "refused_files": sorted(self.refused_files),
            "generation": self.generation,
        }

    def was_printed(self, statement: Statement) -> bool:
        """Tell whether the decision was printed as it reads now, and as bearing on the work."""
        shown = self.shown.get(statement.id)
        return shown is not None and shown.digest == statement.digest and not shown.is_index_entry

    def refuses_edit(self, statement: Statement, paths: list[str]) -> bool:
        """Tell whether this decision, which governs one of `paths`, stops an edit of them."""
        if statement.id in self.did_not_fit and self.refused_files.issuperset(paths):
            return False
        return not self.was_printed(statement) or bool(self.shown[statement.id].unread_since)

    def note_printed(self, statement: Statement, *, is_index_entry: bool = False) -> None:
        if not self.was_printed(statement):
            title, replaces = statement.title[:100], statement.replaces[:5]
            shown = Shown(statement.digest, title, replaces, is_index_entry, time.time())
            self.shown[statement.id] = shown

    def note_read(self, until: float) -> None:
        """Count all that was printed up to that time as read."""
        for memory_id, (digest, title, replaces, is_index_entry, since) in self.shown.items():
            if since and since <= until:
                self.shown[memory_id] = Shown(digest, title, replaces, is_index_entry, None)


class Refusal(Row):
    time: float
    edit_digest: int
    paths: list[str]


class Conversation:
    """One conversation's file. Use it in a `with` block, which holds the file's lock."""

    def __init__(self, home: Repo, name: str) -> None:
        self._arrived_at = time.time()
        self._file = _open_locked(home, name)
        self._saved = self._file.read() if self._file else b""
        try:
            self._load(json.loads(self._saved))
        except (ValueError, TypeError, AttributeError):  # It is new, cut short, or an older form.
            self._load({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def _load(self, stored: dict[str, Any]) -> None:
        self.clones = {path: Delivered(each) for path, each in stored.get("clones", {}).items()}
        """By the path of a clone's git directory, what has been told of its decisions."""
        self.has_index: bool = stored.get("has_index", False)
        self.files_checked_at: float = stored.get("files_checked_at", 0)
        """When engram last looked for the files that a shell command changed."""
        self.subagents_running: int = stored.get("subagents_running", 0)
        self.subagent_number: int = stored.get("subagent_number", 0)
        self.has_reply_signal: bool = stored.get("has_reply_signal", False)
        """Whether the agent has been seen to show where a reply ends."""
        self._refusals = [Refusal(*each) for each in stored.get("refusals", ())]
        """The refused edits that the model is not yet known to have heard of."""
        self._retries: int = stored.get("retries", 0)
        """How often the agent has come back to one of those files after a pause."""
        self._answered_at: float = stored.get("answered_at", 0)

    def save(self) -> bool:
        """Write the conversation back. Return False if it can't be, as on a full disk."""
        stored = {
            "clones": {path: delivered.to_json() for path, delivered in self.clones.items()},
            "has_index": self.has_index,
            "files_checked_at": self.files_checked_at,
            "subagents_running": self.subagents_running,
            "subagent_number": self.subagent_number,
            "has_reply_signal": self.has_reply_signal,
            "refusals": self._refusals,
            "retries": self._retries,
            "answered_at": time.time() if self._refusals else 0,
        }
        content = json.dumps(stored).encode()
        if self._file and content != self._saved:
            with suppress(OSError):
                self._file.seek(0)
                if self._file.write(content) == len(content):
                    self._file.truncate()
                    self._saved = content
        return content == self._saved

    def forget(self) -> None:
        """Start afresh, since the model no longer has what it was told."""
        self.clones, self.has_index = {}, False

    def note_read(self, until: float) -> None:
        """Count all that was printed up to that time as read, refusals included."""
        for delivered in self.clones.values():
            delivered.note_read(until)
        self._refusals = [refusal for refusal in self._refusals if refusal.time > until]
        if not self._refusals:
            self._retries = 0

    def note_reply_signal(self, until: float) -> None:
        """Take the agent's own word for what its model has read."""
        self.has_reply_signal = True
        self.note_read(until)

    def note_refusal(self, event: Event) -> None:
        self._refusals.append(Refusal(time.time(), event.edit_digest, event.paths))

    def note_edit(self, event: Event, retries_needed: int) -> None:
        """If this edit shows that the model has read its refusals, count those as read.

        The very same edit shows that. A model may also word its edit differently each time. So if
        the agent has given no sign of where its replies end, other edits of a refused file show it
        too, once `retries_needed` of them have each followed a pause.
        """
        earlier = self._arrived_at - SECONDS_FOR_A_REPLY
        # A refusal lies in the future if the clock has been set back since.
        refusals = [each for each in self._refusals if not earlier < each.time <= time.time()]
        is_repeat = any(each.edit_digest == event.edit_digest for each in refusals)
        is_same_file = any({*each.paths} & {*event.paths} for each in refusals)
        if is_same_file and self._answered_at <= earlier and not self.has_reply_signal:
            self._retries += 1
        if is_repeat or (is_same_file and self._retries >= retries_needed):
            self.note_read(max(each.time for each in refusals))


def _open_locked(home: Repo, name: str) -> FileIO | None:
    """Open a conversation's file and lock it, since an agent may call tools side by side.

    Return None if that can't be done, as in a read-only git directory.
    """
    raw, folder = name.encode(errors="replace"), os.path.join(home.state_dir, "conversations")
    path = os.path.join(folder, f"{crc32(raw):08x}{adler32(raw):08x}")
    if not name or not home.is_trusted():
        return None
    with suppress(OSError):
        if not os.path.exists(path):
            _make_room(folder)
            make_file(path)
        file = open(path, "r+b", buffering=0)  # noqa: SIM115 - the conversation closes it
        if wait_for(lambda: try_lock(file.fileno()), _LOCK_SECONDS):
            return file
        file.close()
    return None


def _make_room(folder: str) -> None:
    """Delete the oldest conversations, so that one more stays within the limit."""
    make_folder(folder)
    paths = [os.path.join(folder, name) for name in list_folder(folder)]
    if len(paths) >= _MOST_CONVERSATIONS:
        with suppress(FileNotFoundError):  # Another hook is making room at the same moment.
            for path in sorted(paths, key=os.path.getmtime)[: 1 - _MOST_CONVERSATIONS]:
                os.unlink(path)
