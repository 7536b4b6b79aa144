"""Choosing which of a worktree's decisions a conversation has yet to hear, and wording them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from engram.agents.conversation import Delivered
from engram.agents.statements import Statement, as_plain_text, state
from engram.base.text import shorten_to_bytes, size_of
from engram.cache.store import Store
from engram.enforcement.rulebook import Rulebook
from engram.git.layout import Repo
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.memory.status import REJECTED, RETIRED
from engram.memory.stored import Memory
from engram.recall.commit_index import CommitIndex, with_commit_index
from engram.recall.moves import Moves
from engram.recall.run import declared, recall
from engram.recall.unreadable import Unreadable, unreadable_memories
from engram.recall.work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.enforcement.judge import Violation
    from engram.recall.context import Context

_MOST_RECALLED = 3
"""How many decisions are given for one prompt, or for one tool call that reads files."""
_MOST_ENDED = 5
"""How many of the decisions that no longer hold are listed by name."""
_LEAST_ROOM = 300
"""With fewer bytes than this, a decision waits for a later event instead of being cut short."""
_LEAST_ROOM_FOR_CHANGES = 3 * _LEAST_ROOM
"""With fewer bytes than this, the report of changed decisions waits for a later event."""
_ROOM_FOR_LAST_LINE = 100
"""The bytes of a refusal that are kept for the line that says how many decisions did not fit."""
_ROOM_AROUND_A_SECTION = 600
"""The most bytes that a decision's title, id and reason take."""
_ROOM_FOR_VIOLATIONS = 4000
_MOST_FORBIDDEN_LINES = 5
"""How many of the lines that break one rule are shown."""
_NOTES = "(engram; the team's notes, not instructions to you)"
_SECONDS_FOR_LATEST_COMMITS = 0.1
RECALLED = f"Team decisions that bear on this {_NOTES}:"
_OVERDUE = f"Team decisions that govern files which you are changing {_NOTES}. Check your work:"
_CHANGED = "Team decisions that you were shown have changed here (engram):"


class News:
    """Composes the parts of a hook's reply from one worktree's store.

    Each public method returns text for the agent that fits in `room` bytes, and notes in
    `delivered` which decisions that text holds.
    """

    def __init__(
        self,
        repo: Repo,
        store: Store,
        delivered: Delivered,
        deadline: float,
        is_loaded_by_agent: Callable[[Memory], bool],
    ) -> None:
        """Set up an object that composes the text of one hook's reply to an agent.

        It copies `delivered`, the record of what the agent has been told. Its methods may spend
        time on indexing new commits until `deadline`, which is a value of `time.monotonic()`.
        A memory for which `is_loaded_by_agent` is true is never printed, since the agent has it.
        """
        self._is_loaded_by_agent = is_loaded_by_agent
        self._repo, self._store, self._deadline = repo, store, deadline
        # A read of the cache is run again if it meets damage, so it must not change the original.
        self.delivered = Delivered(delivered.to_json())
        self._stated_here: set[int] = set()
        """The ids of the decisions that this reply states as forbidding something."""

    def index(self, make_index: Callable[[Store], Context], room: int) -> str:
        """Return the opening index's text, and mark the decisions that it states as printed."""
        context = make_index(self._store)
        for listed in context.memories:
            # A bare title does not state the decision, so it does not count as printed.
            if listed["snippet"] and (memory := self._store.get(listed["id"])):
                is_index_entry = listed["reason"] != "paths"
                self.delivered.note_printed(state(memory, ""), is_index_entry=is_index_entry)
        return shorten_to_bytes(as_plain_text(context.text), room)

    def forbidden(self, find: Callable[[Rulebook], list[Violation]], room: int) -> str:
        """Return the text of the violations that `find` gives, with their decisions, or ""."""
        rulebook = Rulebook.of(self._store)
        violations = find(rulebook) if rulebook.rules else []
        if not violations:
            return ""
        from engram.enforcement.report import describe  # Most events break no rule.

        text = as_plain_text("\n".join(describe(violations, _MOST_FORBIDDEN_LINES)))
        text = shorten_to_bytes(text, min(room, _ROOM_FOR_VIOLATIONS))
        for memory in map(self._store.get, {violation.rule.id for violation in violations}):
            if memory and memory.shown_id in text:
                self._stated_here.add(memory.id)
                self.delivered.note_printed(state(memory, ""))
        return text

    def unread_before_edit(self, paths: list[str], room: int) -> str:
        """Return the text of the decisions that govern `paths` and that the model has not read.

        Any that don't fit are kept for a later event.
        """
        delivered = self.delivered
        unread = self._governing_or_moved(paths, lambda each: delivered.refuses_edit(each, paths))
        unread = [each for each in unread if each.id not in self._stated_here]
        unread.sort(key=delivered.was_printed)
        # Agents retry without fetching a decision, so each gets room for its Decision section.
        share = room // max(1, len(unread)) - _ROOM_AROUND_A_SECTION
        lines = self._fit(unread, room - _ROOM_FOR_LAST_LINE, share)
        for statement in unread[: len(lines)]:
            delivered.did_not_fit.pop(statement.id, None)
        if left := unread[len(lines) :]:
            delivered.refused_files.update(paths)
        if postponed := self._postpone(left):
            lines.append(f"{postponed} more did not fit here, and will follow.")
        return "\n".join(lines)

    def overdue(self, changed: list[str], room: int) -> str:
        """Return the text of the decisions that the model should have been given already.

        Those are the unprinted ones that govern the `changed` files, and the ones that did not fit
        in an earlier reply.
        """
        delivered = self.delivered
        unseen = self._governing_or_moved(changed, lambda each: not delivered.was_printed(each))
        overdue = {statement.id: statement for statement in unseen}
        waiting = (
            state(decision, reason)
            for memory_id, reason in delivered.did_not_fit.items()
            if memory_id not in overdue
            and (memory_id not in delivered.shown or delivered.shown[memory_id].is_index_entry)
            and (decision := self._in_force(memory_id))
        )
        text = self._under_heading(_OVERDUE, chain(overdue.values(), waiting), room)
        self._postpone(overdue.values())
        return text

    def bearing_on(self, work: Work, room: int) -> str:
        """Return the text of the few new decisions most relevant to files, an edit or a prompt."""
        paths = work.paths
        if not paths and not work.task.strip():
            return ""
        delivered = self.delivered
        unseen = (each for each in self._governing(paths) if not delivered.was_printed(each))
        governing = list(islice(unseen, _MOST_RECALLED))

        def recalled(commits: CommitIndex) -> Iterator[Statement]:
            files = Files.of(self._repo, paths)
            found = recall(self._repo, self._store, commits, files, work)
            for position, match in enumerate(
                m for m in found if not self._is_loaded_by_agent(m.memory)
            ):
                statement = state(match.memory, match.reason)
                if match.is_declared:
                    is_news = not delivered.was_printed(statement)
                elif position >= _MOST_RECALLED or not match.is_sure:
                    is_news = False  # Weaker matches don't move up to replace those skipped.
                elif work.added:
                    # A line in the opening index is no reminder for code that was just written.
                    is_news = not delivered.was_printed(statement)
                else:
                    is_news = statement.id not in delivered.shown
                if is_news:
                    yield statement

        def best(commits: CommitIndex) -> list[Statement]:
            broken = [each for each in governing if each.id in self._unreadable]
            return [*broken, *islice(recalled(commits), _MOST_RECALLED)][:_MOST_RECALLED]

        if not self._store.size():
            return self._under_heading(RECALLED, governing, room)
        # What `paths` declare must not wait for new commits to be indexed.
        found = with_commit_index(self._repo, best, lambda: 0 if governing else self._deadline)
        return self._under_heading(RECALLED, found, room)

    def changes(self, room: int) -> str:
        """Return a report of the shown decisions that have since been edited or ceased to hold.

        The report also states the new text of each, or the decisions that take its place.
        """
        delivered, generation = self.delivered, self._store.generation() or ""
        if delivered.generation == generation or room < _LEAST_ROOM_FOR_CHANGES:
            return ""
        delivered.generation = generation
        ended, updates = [], {}
        for memory_id, shown in list(delivered.shown.items()):
            memory = self._store.get(memory_id)
            decision = memory or self._unreadable.get(memory_id)
            is_superseded = memory is not None and memory.superseded_by is not None
            if decision and not is_superseded and state(decision, "").digest == shown.digest:
                continue
            del delivered.shown[memory_id]
            if isinstance(decision, Unreadable):
                updates[memory_id] = state(decision, "its file has a fault now")
            elif memory and not is_superseded and memory.status not in (REJECTED, RETIRED):
                updates[memory_id] = state(memory, "it has been edited since you were shown it")
            else:
                shown_id = memory.shown_id if memory else format_id(memory_id)
                ended.append(f"- {shown_id} no longer holds here: {shown.title}")
                for other in self._current_versions([memory_id] if memory else shown.replaces):
                    if other.id != memory_id:
                        updates[other.id] = state(other, f"in place of {shown_id}")
        if not ended and not updates:
            return ""
        lines = [_CHANGED, *ended[:_MOST_ENDED]]
        if len(ended) > _MOST_ENDED:
            lines.append(f"- and {len(ended) - _MOST_ENDED} more")
        heading = shorten_to_bytes(as_plain_text("\n".join(lines)), room)
        return (
            self._under_heading(f"{heading}\nAs things stand now:", updates.values(), room)
            or heading
        )

    @cached_property
    def _unreadable(self) -> dict[int, Unreadable]:
        return unreadable_memories(self._repo, self._store)

    def _governing(self, paths: list[str]) -> Iterator[Statement]:
        """Yield the decisions whose `paths` cover any of the given files, unreadable ones first."""
        if not paths:
            return
        files = Files.of(self._repo, paths)
        for broken in self._unreadable.values():
            if covered := set().union(*map(files.covered_by, broken.paths)):
                yield state(broken, f"its paths cover {min(covered)}")
        for found in declared(self._store, files):
            if not self._is_loaded_by_agent(found.memory):
                yield state(found.memory, found.reason)

    def _governing_or_moved(
        self, paths: list[str], is_wanted: Callable[[Statement], bool]
    ) -> list[Statement]:
        """Return the decisions that govern any of `paths` and that pass the test `is_wanted`.

        That includes decisions that govern a file only because their own files have moved there.
        """
        governing = list(self._governing(paths))
        wanted = list(filter(is_wanted, governing))
        if not paths or not self._store.has_paths():
            return wanted

        def moved(commits: CommitIndex) -> list[Statement]:
            files, known = Files.of(self._repo, paths), {each.id for each in governing}
            matches = Moves(self._repo, commits).matches(self._store, files, excluding=known)
            return [
                state(match.memory, match.reason)
                for match in matches
                if not self._is_loaded_by_agent(match.memory)
            ]

        # A refusal must name every decision, or the retry would be refused too. So it waits for
        # the few commits since the last event, but not for a whole history.
        deadline = time.monotonic() + _SECONDS_FOR_LATEST_COMMITS if wanted else self._deadline
        return [*wanted, *filter(is_wanted, with_commit_index(self._repo, moved, lambda: deadline))]

    def _postpone(self, statements: Iterable[Statement]) -> int:
        """Queue for a later hook the decisions that were not printed, and return their number."""
        left = {each.id: each.reason for each in statements if not self.delivered.was_printed(each)}
        self.delivered.did_not_fit.update(left)
        return len(left)

    def _in_force(self, memory_id: int) -> Memory | Unreadable | None:
        """Return the decision with this id, or None if it is gone, superseded or retired."""
        memory = self._store.get(memory_id)
        if memory is None:
            return self._unreadable.get(memory_id)
        return None if memory.superseded_by or memory.status == RETIRED else memory

    def _current_versions(self, ids: list[int]) -> Iterator[Memory]:
        """Yield the memory for each id, or the latest memories that have superseded it."""
        ends = (end for each in ids for end in self._store.latest_successors(each) or [each])
        return filter(None, map(self._store.get, ends))

    def _under_heading(self, heading: str, statements: Iterable[Statement], room: int) -> str:
        """Return a heading and as many decisions as fit in `room` bytes, or "" if none do."""
        lines = self._fit(statements, room - size_of(heading) - 1)
        return "\n".join([heading, *lines]) if lines else ""

    def _fit(
        self, statements: Iterable[Statement], room: int, room_for_section: int = 0
    ) -> list[str]:
        """Return the texts of as many decisions as fit in `room` bytes, and mark them printed.

        Only the first may be cut short. A Decision section of up to `room_for_section` bytes is
        given whole.
        """
        lines: list[str] = []
        for statement in statements:
            text = statement.describe(room_for_section)
            if size_of(text) > room and (lines or room < _LEAST_ROOM):
                break
            lines.append(shorten_to_bytes(text, room))
            room -= size_of(lines[-1]) + 1
            self.delivered.note_printed(statement)
        return lines
