"""What one conversation has been told, and how much of that its model has read.

An agent runs all the tool calls of one model reply before the model sees any result. So a decision
that a hook has printed is not read until the next reply. Each decision is in one of these states:

    not shown      An edit of a file that it governs is refused, and the decision is printed.
    printed        It is not printed again when such a file is read, but an edit is still refused.
    read           It is not printed again, and edits go through.
    did not fit    A hook's reply had no room for it. It is printed at a later event, and meanwhile
                   does not cause an edit of the same files to be refused again.

Each conversation is saved in a JSON file in the git directory. No prompt is saved, and only the
latest conversations are kept.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from zlib import adler32, crc32

from engram.base.files import wait_for
from engram.base.record import Record, Row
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
# These limit how much of each shown decision is saved, to keep a conversation's file small.
_LONGEST_TITLE, _MOST_REPLACED_IDS = 100, 5
SECONDS_FOR_A_REPLY = 1.0
"""The least time in which a model is taken to read a refusal and answer it."""


class Shown(Row):
    """What is remembered of a decision that was printed, so as to notice if it changes later."""

    digest: int
    title: str
    replaces: list[int]
    is_index_entry: bool
    """True if the decision was only listed in the opening index, not as governing any files."""
    unread_since: float | None
    """When the decision was printed, or None once the model has read it."""


class Delivered:
    """What a conversation has been told of the decisions in one clone."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.shown = {memory_id: Shown(*rest) for memory_id, *rest in stored.get("shown", ())}
        self.did_not_fit: dict[int, str] = dict(stored.get("did_not_fit", ()))
        """Maps the id of each decision that a reply had no room for to why it is relevant."""
        self.refused_files: set[str] = set(stored.get("refused_files", ()))
        """The files whose edit was refused by a reply that had no room for some decisions."""
        self.generation: str = stored.get("generation", "")
        """The store's generation when the shown decisions were last checked for changes."""

    def to_json(self) -> dict[str, Any]:
        return {
            "shown": [[memory_id, *shown] for memory_id, shown in self.shown.items()],
            "did_not_fit": list(self.did_not_fit.items()),
            "refused_files": sorted(self.refused_files),
            "generation": self.generation,
        }

    def was_printed(self, statement: Statement) -> bool:
        """Tell whether the agent has been sent a decision's current text as relevant to its work.

        Being merely listed in the index of decisions that opens the conversation does not count.
        """
        shown = self.shown.get(statement.id)
        return shown is not None and shown.digest == statement.digest and not shown.is_index_entry

    def refuses_edit(self, statement: Statement, paths: list[str]) -> bool:
        """Tell whether to refuse an edit of `paths` because the model has not read a decision."""
        if statement.id in self.did_not_fit and self.refused_files.issuperset(paths):
            return False
        return not self.was_printed(statement) or bool(self.shown[statement.id].unread_since)

    def note_printed(self, statement: Statement, *, is_index_entry: bool = False) -> None:
        """Remember that a decision has just been printed, and that the model has yet to read it."""
        if not self.was_printed(statement):
            title, replaces = (
                statement.title[:_LONGEST_TITLE],
                statement.replaces[:_MOST_REPLACED_IDS],
            )
            shown = Shown(statement.digest, title, replaces, is_index_entry, time.time())
            self.shown[statement.id] = shown

    def note_read(self, until: float) -> None:
        """Mark every decision that was printed up to the time `until` as read by the model."""
        for memory_id, (digest, title, replaces, is_index_entry, since) in self.shown.items():
            if since and since <= until:
                self.shown[memory_id] = Shown(digest, title, replaces, is_index_entry, None)


class Refusal(Row):
    """An edit that engram refused: when, the checksum of its arguments, and its files."""

    time: float
    edit_digest: int
    paths: list[str]


class Tally(Record):
    """What one conversation was given in all, for `engram status`. A compaction leaves it alone."""

    decisions: list[int]
    """The ids of the decisions that were printed for its work, and not only in the index."""
    edits_held: int
    edits_stopped: int

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Tally:
        return cls(**{"decisions": [], "edits_held": 0, "edits_stopped": 0, **stored})


class Conversation:
    """The saved state of one conversation with an agent.

    Creating an instance locks the conversation's file. Use it in a `with` block, which releases the
    lock at its end.
    """

    def __init__(self, home: Repo, name: str) -> None:
        self._arrived_at = time.time()
        self._file = _open_locked(home, name)
        self._saved = self._file.read() if self._file else b""
        try:
            self._load(json.loads(self._saved))
        except (ValueError, TypeError, AttributeError):  # The file is new, damaged or outdated.
            self._load({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def _load(self, stored: dict[str, Any]) -> None:
        self.clones = {path: Delivered(told) for path, told in stored.get("clones", {}).items()}
        """Maps each clone's git directory to what the conversation was told of its decisions."""
        self.tally = Tally.from_json(stored.get("tally", {}))
        self.has_index: bool = stored.get("has_index", False)
        """Whether the conversation has been given the opening index."""
        self.files_checked_at: float = stored.get("files_checked_at", 0)
        """When engram last looked for the files that a shell command changed."""
        self.subagents_running: int = stored.get("subagents_running", 0)
        self.subagent_number: int = stored.get("subagent_number", 0)
        """Goes up whenever a sub-agent starts or ends, so that each gets a new conversation."""
        self.has_reply_signal: bool = stored.get("has_reply_signal", False)
        """Whether the agent has signalled the end of a model's reply in this conversation."""
        self._refusals = [Refusal(*fields) for fields in stored.get("refusals", ())]
        """The refused edits that the model is not yet known to have heard of."""
        self._retries: int = stored.get("retries", 0)
        """How often the agent has tried again to edit a refused file after a pause."""
        self._answered_at: float = stored.get("answered_at", 0)
        """When engram last answered an event with a refusal unread. Pauses count from then."""

    def save(self) -> bool:
        """Write the conversation to its file. Return False on failure, as on a full disk."""
        shown = (item for delivered in self.clones.values() for item in delivered.shown.items())
        given = (memory_id for memory_id, each in shown if not each.is_index_entry)
        self.tally.decisions = sorted({*self.tally.decisions, *given})
        stored = {
            "tally": self.tally.to_json(),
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
        """Forget which decisions were shown, because the model's context has lost them."""
        self.clones, self.has_index = {}, False

    def note_read(self, until: float) -> None:
        """Mark every decision and refusal printed up to the time `until` as read by the model."""
        for delivered in self.clones.values():
            delivered.note_read(until)
        self._refusals = [refusal for refusal in self._refusals if refusal.time > until]
        if not self._refusals:
            self._retries = 0

    def note_reply_signal(self, until: float) -> None:
        """Mark all that engram printed up to `until` as read, because the agent has signalled so.

        Also remember that this agent does signal when its model has read engram's output.
        """
        self.has_reply_signal = True
        self.note_read(until)

    def note_refusal(self, event: Event, *, is_forbidden: bool) -> None:
        """Remember that an edit was refused: for a rule, or else until a decision is read."""
        if is_forbidden:
            self.tally.edits_stopped += 1
        else:
            self.tally.edits_held += 1
        self._refusals.append(Refusal(time.time(), event.edit_digest, event.paths))

    def note_edit(self, event: Event, retries_needed: int) -> None:
        """Mark refusals of earlier edits as read if the agent's new edit shows the model saw them.

        Repeating a refused edit exactly shows that. But a model may word its edit differently each
        time. So if the agent has never signalled where its model's replies end, other edits of a
        refused file count too, once `retries_needed` of them have each followed a pause.
        """
        cutoff = self._arrived_at - SECONDS_FOR_A_REPLY
        # Only refusals from before the cutoff can have been read. One that lies in the future
        # counts too, because that means that the clock has been set back since.
        refusals = [
            refusal for refusal in self._refusals if not cutoff < refusal.time <= time.time()
        ]
        is_repeat = any(refusal.edit_digest == event.edit_digest for refusal in refusals)
        is_same_file = any({*refusal.paths} & {*event.paths} for refusal in refusals)
        if is_same_file and self._answered_at <= cutoff and not self.has_reply_signal:
            self._retries += 1
        if is_repeat or (is_same_file and self._retries >= retries_needed):
            self.note_read(max(refusal.time for refusal in refusals))


def saved_tallies(repo: Repo) -> list[Tally]:
    """Return the tally of each conversation that the clone keeps, and that can be read."""
    tallies, folder = [], _folder_of(repo)
    for name in list_folder(folder):
        with (
            suppress(OSError, ValueError, TypeError, AttributeError),
            open(os.path.join(folder, name), "rb") as file,
        ):
            tallies.append(Tally.from_json(json.load(file).get("tally", {})))
    return tallies


def _folder_of(repo: Repo) -> str:
    return os.path.join(repo.state_dir, "conversations")


def _open_locked(home: Repo, name: str) -> FileIO | None:
    """Open and lock the file that holds an agent conversation's saved state, and return it.

    The lock is needed since an agent may call tools in parallel. Return None if the file can't be
    opened and locked, as in a read-only git directory.
    """
    raw, folder = name.encode(errors="replace"), _folder_of(home)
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
    """Delete the oldest saved conversations in `folder`, so that one more fits under the cap."""
    make_folder(folder)
    paths = [os.path.join(folder, name) for name in list_folder(folder)]
    if len(paths) >= _MOST_CONVERSATIONS:
        with suppress(FileNotFoundError):  # Another hook is making room at the same moment.
            for path in sorted(paths, key=os.path.getmtime)[: 1 - _MOST_CONVERSATIONS]:
                os.unlink(path)
