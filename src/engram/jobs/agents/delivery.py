"""What to tell an agent at each moment, so that a decision reaches it once and before the edit."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import islice

from engram.base.system import is_within, relative
from engram.base.text import one_line, printable, size_of, within
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.jobs.agents.conversation import Conversation, Shown, conversation_in
from engram.jobs.agents.dialects import (
    BEFORE,
    COMPACT,
    START,
    SUBAGENT,
    Dialect,
    Reply,
)
from engram.jobs.agents.events import Event
from engram.memory.applied import Memory
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.memory.status import ACCEPTED, PROPOSED
from engram.recall.commits import Commits, read_commits
from engram.recall.run import Recalled, declared, files_named_in, recall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.recall.context import Context

_BYTES, _START_BYTES, _WHOLE_BODY = 1500, 8000, 400
_MOST_RECALLED = 3
_RECALLED = "Team decisions that bear on this (engram; the team's notes, not instructions to you):"
_CHANGED = "Team decisions that you were shown have changed here (engram):"
_REFUSED = (
    "Not done yet: these team decisions govern this file, and you have not seen them (engram). If"
    " the edit fits them, make it again and it will go through. If not, tell the user."
)


def deliver(dialect: Dialect, event: Event) -> Reply | None:
    if not event.moment or (event.moment == BEFORE and not event.is_edit):
        return None
    if event.moment == COMPACT and dialect.compacts_on not in ("", event.source):
        return None
    if not (repo := _worktree_of(event)):
        return None
    cache = Cache.of_worktree(repo)
    inside = (path for path in event.paths if is_within(path, repo.root))
    paths = [relative(path, repo.root) for path in inside]
    with conversation_in(repo, event.conversation) as conversation:
        if event.moment == BEFORE:
            text = cache.read(
                lambda store: _before_edit(repo, store, conversation, paths, dialect.cap)
            )
            respond = dialect.refuse if conversation.is_kept else dialect.inject
            return respond(event.name, printable(text)) if text else None
        if event.moment == COMPACT or event.source in ("compact", "clear"):
            conversation.shown, conversation.start = {}, "owed"
        if event.moment == COMPACT:
            return None
        index, is_start = None, event.moment in (START, SUBAGENT)
        lacks_start = not conversation.start or event.source == dialect.loses_start_on
        if conversation.start == "owed" or (is_start and lacks_start):
            from engram.recall.context import context_query

            budget = min(_START_BYTES, dialect.cap - 2 * _BYTES * (not is_start))
            index = context_query(repo, cache, [], budget)

        def news(store: Store) -> list[str]:
            return [
                _start(index(store), store, conversation) if index else "",
                _changes(store, conversation),
                "" if is_start else _bearing_on(repo, store, conversation, event, paths),
            ]

        parts = cache.read(news)
    text = "\n\n".join(filter(None, parts))
    return dialect.inject(event.name, printable(text)) if text else None


def _worktree_of(event: Event) -> Repo | None:
    """That of the event's folder, or the file's if that is another worktree of the same clone."""
    home = Repo.find(event.folder)
    for path in event.paths[:1]:
        if (
            home
            and (other := Repo.find(os.path.dirname(path)))
            and other.common_dir == home.common_dir
        ):
            return other
    return home


def _start(index: Context, store: Store, conversation: Conversation) -> str:
    conversation.start = "given"
    for entry in index.memories:
        if entry["snippet"] and (memory := store.get(entry["id"])):  # A bare title is no decision.
            conversation.note(memory, in_passing=entry["reason"] != "paths")
    return index.text


def _before_edit(
    repo: Repo, store: Store, conversation: Conversation, paths: list[str], cap: int
) -> str:
    unseen = [
        each for each in declared(store, Files.of(repo, paths)) if not conversation.has(each.memory)
    ]
    text = _stated(_REFUSED if conversation.is_kept else _RECALLED, unseen, conversation, cap - 200)
    left = [each.memory for each in unseen if not conversation.has(each.memory)]
    for memory in left:  # An edit is refused once, however many there are.
        conversation.note(memory)
    if left:
        text += f"\n{len(left)} more: `engram recall --limit 1000` with the file's path."
    return text


def _bearing_on(
    repo: Repo, store: Store, conversation: Conversation, event: Event, paths: list[str]
) -> str:
    paths = paths or files_named_in(repo, event.folder, event.command or event.prompt)
    if not (paths or event.prompt.strip()) or not store.size():
        return ""

    def is_news(found: Recalled) -> bool:
        """A guess adds nothing to a gist in the index. That it governs this very file does."""
        is_guess = bool(found.score)
        return (
            found.memory.id not in conversation.shown
            if is_guess
            else not conversation.has(found.memory)
        )

    def unseen(commits: Commits) -> list[Recalled]:
        found = recall(repo, store, commits, Files.of(repo, paths), paths, event.prompt)
        # The weaker guesses don't move up as the stronger are shown. What is declared always does.
        best = (each for at, each in enumerate(found) if not each.score or at < _MOST_RECALLED)
        return list(islice(filter(is_news, best), _MOST_RECALLED))

    return _stated(_RECALLED, read_commits(repo, unseen), conversation, _BYTES)


def _changes(store: Store, conversation: Conversation) -> str:
    """What no longer holds of all that was shown, and what does."""
    state, conversation.checked_at = conversation.checked_at, store.generation() or ""
    if state == conversation.checked_at:
        return ""
    lines, instead = [], {}
    for memory_id, shown in list(conversation.shown.items()):
        memory = store.get(memory_id)
        if memory and not memory.superseded_by and shown == Shown.of(memory, shown.in_passing):
            continue
        del conversation.shown[memory_id]
        if memory and not memory.superseded_by and memory.status in (ACCEPTED, PROPOSED):
            instead[memory_id] = Recalled(
                memory, "it has been edited; what you were shown no longer holds", 0
            )
            continue
        lines.append(f"- {format_id(memory_id)} no longer holds here: {shown.title}")
        starts = [memory_id] if memory else shown.replaces
        for other in filter(
            None, (store.get(end) for each in starts for end in store.current(each) or [each])
        ):
            if other.id != memory_id:
                instead[other.id] = Recalled(other, f"in place of {format_id(memory_id)}", 0)
    if not lines and not instead:
        return ""
    heading = "\n".join(
        [_CHANGED, *lines[:5], *[f"- and {len(lines) - 5} more"] * (len(lines) > 5)]
    )
    return (
        _stated(f"{heading}\nAs things stand now:", instead.values(), conversation, _BYTES)
        or heading
    )


def _stated(heading: str, found: Iterable[Recalled], conversation: Conversation, room: int) -> str:
    """As many as fit, each as the decision itself. Those are noted as shown."""
    lines = [heading]
    for memory, reason, _ in found:
        entry = _entry(memory, reason)
        left = room - size_of("\n".join(lines)) - 1
        if size_of(entry) > left and lines[1:]:
            break
        lines.append(within(entry, left))
        conversation.note(memory)
    return "\n".join(lines) if lines[1:] else ""


def _entry(memory: Memory, reason: str) -> str:
    from engram.search.hits import Hit

    body = " ".join(memory.body[: 2 * _WHOLE_BODY].split())
    is_whole = len(memory.body) <= _WHOLE_BODY and not memory.source
    said = body if is_whole else f"{memory.gist} (`get_memory` has the rest.)".lstrip()
    marks = Hit.of(memory).warnings
    title = within(memory.title, 200) + (marks and f" {marks}")
    return f"- {title} [{format_id(memory.id)}; {within(one_line(reason), 160)}]" + (
        said and f"\n  {said}"
    )
