"""Answering an agent's hook event, so that its model reads each decision before it edits a file.

`news` and `recall` are imported inside functions, because frequent events such as the end of a
reply don't need them and must be answered fast.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf

from engram.agents.conversation import Conversation, Delivered
from engram.agents.dialects import (
    AFTER,
    BEFORE,
    COMPACT,
    PROMPT,
    REPLY_END,
    START,
    SUBAGENT,
    Dialect,
    Reply,
)
from engram.agents.events import Event
from engram.agents.worktrees import (
    Worktree,
    files_changed_since,
    has_memories,
    home_among,
    repos_around,
    worktrees_for,
)
from engram.base.errors import EngramError
from engram.base.text import size_of
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.recall.work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.agents.news import News
    from engram.enforcement.judge import Violation
    from engram.enforcement.rulebook import Rulebook
    from engram.memory.stored import Memory

_PART_BYTES = 1500
"""The limit on a reply's list of changed decisions, and on its list of relevant ones."""
# The opening index gets less room if it comes with a later event than the conversation's start.
_INDEX_BYTES, _LATE_INDEX_BYTES = 8000, 6000
_GAP_BYTES = len("\n\n")
"""The size of the blank line between two parts of a reply."""
# These are how long after the event's arrival engram may go on indexing commits, and asking git
# which files have changed.
_SECONDS_FOR_HISTORY, _SECONDS_FOR_STATUS = 0.4, 5.0
# These are how many reworded edits of a refused file show that the model has read the refusal. An
# agent that has a reply signal also runs each call as it arrives, so a pause proves less there.
_RETRIES_NEEDED, _RETRIES_NEEDED_WITH_A_SIGNAL = 1, 3
_REFUSED = (
    "Not done yet: these team decisions govern this file, and you wrote this edit before reading"
    " them (engram). If the edit fits them, make the same edit again and it will go through. If"
    " not, change it or tell the user."
)
_FORBIDDEN = (
    "Not done: this edit adds what a team decision forbids (engram). It will be refused for as long"
    " as it does."
)
_FORBIDDEN_BY_COMMAND = (
    "Files that this command changed now hold what a team decision forbids (engram). A commit of"
    " them will be refused."
)
_WAYS_FORWARD = (
    "Change the code so that it follows the decision. If that is not possible, ask the user whether"
    " to supersede the decision, and don't work around it."
)
_ALSO_GOVERNING = "These team decisions govern the file too:"


def deliver(dialect: Dialect, event: Event) -> Reply | None:
    """Return the reply to an agent's hook event, or None if there is nothing to say."""
    started = time.monotonic()
    if not _needs_handling(dialect, event):
        return None
    current = repos_around(event.folder)
    is_outside = not current
    if is_outside and event.paths:
        current = repos_around(os.path.dirname(event.paths[0]))
    if not current:
        return None
    home = home_among(current)
    with Conversation(home, _conversation_name(home, dialect, event)) as conversation:
        if is_outside:
            # The repository was found only through a file. The event that ends a reply names no
            # file, so it will not reach this conversation.
            conversation.has_reply_signal = False
        if event.model_has_read_until is not None:
            conversation.note_reply_signal(event.model_has_read_until)
        if event.moment == COMPACT or event.source in ("compact", "clear"):
            conversation.forget()
        if event.moment in (COMPACT, REPLY_END) or (event.moment == BEFORE and not event.is_edit):
            conversation.save()
            return None
        delivery = _Delivery(dialect, event, conversation, current, started)
        return delivery.before_edit() if event.moment == BEFORE else delivery.inform()


def _needs_handling(dialect: Dialect, event: Event) -> bool:
    """Tell whether engram has anything to do for an event, or can ignore it."""
    if event.moment == BEFORE:
        return event.is_edit or event.tool in dialect.subagent_tools
    if event.moment == COMPACT:
        return dialect.compacts_on in ("", event.source)
    return bool(event.moment)


def _conversation_name(home: Repo, dialect: Dialect, event: Event) -> str:
    """Return the name under which to save the state of the conversation that sent a hook event.

    Gemini sends a sub-agent's events as its parent's, so only their timing tells them apart. This
    updates a saved count of the sub-agents that are running, and gives the events that come
    meanwhile a conversation of their own.
    """
    if not dialect.subagent_tools or not event.conversation:
        return event.conversation
    with Conversation(home, event.conversation) as parent:
        running = parent.subagents_running
        if event.tool in dialect.subagent_tools:
            parent.subagents_running = (
                running + 1 if event.moment == BEFORE else max(0, running - 1)
            )
            parent.subagent_number += 1
            parent.save()
        elif running and event.moment in (START, PROMPT):
            # A sub-agent that was cancelled sends no last event.
            parent.subagents_running = 0
            parent.save()
        if parent.subagents_running:
            return f"{event.conversation} sub-agent {parent.subagent_number}"
    return event.conversation


class _Delivery:
    """Builds the reply to one event, while the event's conversation is locked."""

    def __init__(
        self,
        dialect: Dialect,
        event: Event,
        conversation: Conversation,
        current: list[Repo],
        started: float,
    ) -> None:
        self._dialect, self._event, self._conversation = dialect, event, conversation
        self._current, self._started = current, started
        self._parts: list[str] = []
        self._has_changes = False

    def before_edit(self) -> Reply | None:
        """Return a reply that refuses an edit, or None if it may go ahead.

        It is refused if it adds what a rule forbids, or if an unread decision governs its files. In
        the second case, the reply only shows the decisions if the conversation can't be saved.
        """
        from engram.agents.news import RECALLED

        dialect, event, conversation = self._dialect, self._event, self._conversation
        retries_needed = _RETRIES_NEEDED_WITH_A_SIGNAL if dialect.reply_signal else _RETRIES_NEEDED
        conversation.note_edit(event, retries_needed)
        is_forbidden = False

        def objections(worktree: Worktree, news: News, room: int) -> list[str]:
            nonlocal is_forbidden
            forbidden = news.forbidden(partial(self._violations, worktree), room // 2)
            if forbidden:
                is_forbidden, forbidden = True, f"{_FORBIDDEN}\n{forbidden}\n{_WAYS_FORWARD}"
            room -= size_of(forbidden + _REFUSED)
            unread = news.unread_before_edit(worktree.paths, room)
            return [forbidden, f"{_ALSO_GOVERNING}\n{unread}" if forbidden and unread else unread]

        for worktree in self._worktrees([]):
            if worktree.paths:
                self._add(worktree, Cache.of_worktree(worktree.repo), objections)
        if self._parts:
            conversation.note_refusal(event, is_forbidden=is_forbidden)
        is_saved = conversation.save()
        if not self._parts:
            return None
        if is_forbidden:
            return dialect.refuse(event.name, "\n".join(self._parts))
        if is_saved:
            return dialect.refuse(event.name, "\n".join([_REFUSED, *self._parts]))
        # A refusal that can't be remembered would be repeated for ever.
        return dialect.inject(event.name, "\n".join([RECALLED, *self._parts]))

    def _violations(self, worktree: Worktree, rulebook: Rulebook) -> list[Violation]:
        """Return the forbidden code that the edit would add, or that the shell command has."""
        from engram.agents.forbidden import violations_in_edit, violations_on_disk

        # Rules that can't be applied must not cost the agent the decisions themselves.
        with suppress(EngramError):
            if self._event.moment == BEFORE:
                return violations_in_edit(worktree.repo, rulebook, self._event)
            return violations_on_disk(worktree, rulebook)
        return []

    def inform(self) -> Reply | None:
        """Return a hook reply that tells the agent of decisions, or None if there is nothing new.

        The reply holds the conversation's opening index of decisions if that is due, the decisions
        that have changed since they were shown, and those that are relevant to this event.
        """
        dialect, event, conversation = self._dialect, self._event, self._conversation
        for position, worktree in enumerate(self._worktrees(self._changed_by_command())):
            self._inform_about(worktree, with_index=position == 0 and self._is_index_due())
        # The model reads a start or a prompt, and all that came before, before it calls a tool.
        if event.moment != AFTER:
            conversation.note_read(inf)
        conversation.save()
        if not self._parts:
            return None
        reply = dialect.inject(event.name, "\n\n".join(self._parts))
        if self._has_changes and dialect.index_is_refetched:
            reply["is_index_outdated"] = True
        return reply

    def _is_index_due(self) -> bool:
        """Tell whether the reply to this event should include the opening index."""
        event, conversation = self._event, self._conversation
        if event.moment in (START, SUBAGENT):
            return not conversation.has_index or event.source == self._dialect.loses_start_on
        # Some conversations have no start event, so they get the index with a later one. That is
        # skipped if the conversation can't be saved, or it would get the index with every event.
        return not conversation.has_index and conversation.save()

    def _inform_about(self, worktree: Worktree, *, with_index: bool) -> None:
        """Add to the hook's reply the news that the agent has not had of one worktree's decisions.

        That is the opening index if `with_index` is set, changes to the decisions already shown,
        and the decisions that are relevant to this event.
        """
        from engram.recall.run import files_named_in

        event, repo, cache = self._event, worktree.repo, Cache.of_worktree(worktree.repo)
        is_start = event.moment in (START, SUBAGENT)
        paths = worktree.paths or files_named_in(repo, event.folder, event.command or event.prompt)
        make_index = None
        if with_index:
            from engram.recall.context import context_query

            budget = _INDEX_BYTES if is_start else _LATE_INDEX_BYTES
            deadline = self._started + _SECONDS_FOR_STATUS
            make_index = context_query(
                repo, cache, [], budget, deadline, _SECONDS_FOR_HISTORY, self._is_loaded_by_agent
            )
            self._conversation.has_index = True

        def parts(worktree: Worktree, news: News, room: int) -> list[str]:
            index = news.index(make_index, room) if make_index else ""
            changes = news.changes(min(_PART_BYTES, room - size_of(index) - _GAP_BYTES))
            self._has_changes = self._has_changes or bool(changes)
            if is_start:
                return [index, changes]
            room -= size_of(index + changes) + 2 * _GAP_BYTES
            forbidden = ""
            if worktree.changed:
                forbidden = news.forbidden(partial(self._violations, worktree), room // 2)
            if forbidden:
                forbidden = f"{_FORBIDDEN_BY_COMMAND}\n{forbidden}\n{_WAYS_FORWARD}"
                room -= size_of(forbidden) + _GAP_BYTES
            overdue = news.overdue(worktree.changed, room)
            left = min(_PART_BYTES, room - size_of(overdue) - _GAP_BYTES)
            work = Work(paths, event.prompt, event.added if worktree.paths else "")
            return [index, changes, forbidden, overdue, news.bearing_on(work, left)]

        self._add(worktree, cache, parts)

    def _is_loaded_by_agent(self, memory: Memory) -> bool:
        """Tell whether a memory is a rule that this agent loads by itself."""
        return self._dialect.loads_by_itself(memory.file_path)

    def _changed_by_command(self) -> list[str]:
        """Return the absolute paths of the files that the agent's last shell command changed.

        Those are taken to be the files that changed since the last shell command, user prompt or
        start of the conversation. The list is empty if the hook event does not follow a shell
        command.
        """
        event, conversation = self._event, self._conversation
        if event.moment == AFTER and not event.command:
            return []
        since, conversation.files_checked_at = conversation.files_checked_at, time.time()
        if event.moment != AFTER:
            return []
        deadline = self._started + _SECONDS_FOR_STATUS
        repos = (repo for repo in self._current if has_memories(repo) and repo.is_trusted())
        return [path for repo in repos for path in files_changed_since(repo, since, deadline)]

    def _worktrees(self, changed: list[str]) -> list[Worktree]:
        """Return the worktrees whose decisions may matter to the event or the `changed` files."""
        worktrees = worktrees_for(self._current, self._event.paths, changed)
        # A worktree that has no memories now may have had some before a checkout.
        known = self._conversation.clones
        wanted = [
            worktree
            for worktree in worktrees
            if has_memories(worktree.repo) or worktree.repo.common_dir in known
        ]
        if not wanted and self._event.moment in (START, SUBAGENT):
            return worktrees[:1]  # Its index says how to record the first decision.
        return wanted

    def _add(
        self, worktree: Worktree, cache: Cache, compose: Callable[[Worktree, News, int], list[str]]
    ) -> None:
        """Call `compose` to write texts about one worktree's decisions, and add them to the reply.

        `compose` is given the worktree, a `News` (which finds what the agent has yet to be told),
        and the number of bytes left in the hook's reply. The record of what the agent was told is
        updated.
        """
        from engram.agents.news import News

        clones, clone = self._conversation.clones, worktree.repo.common_dir
        deadline = self._started + _SECONDS_FOR_HISTORY
        room = self._dialect.cap - sum(size_of(part) + _GAP_BYTES for part in self._parts)

        def read(store: Store) -> tuple[list[str], Delivered]:
            news = News(
                worktree.repo,
                store,
                clones.get(clone) or Delivered({}),
                deadline,
                self._is_loaded_by_agent,
            )
            return compose(worktree, news, room), news.delivered

        parts, clones[clone] = cache.read(read)
        self._parts += filter(None, parts)
