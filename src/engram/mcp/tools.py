"""The MCP tools. Each calls the Python API, and limits the size of what it returns."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engram.api import Engram
from engram.base.text import shorten
from engram.jobs.diff_report import as_text
from engram.jobs.remember import ON_SUPERSEDING, Remembered
from engram.jobs.status import embedder_state
from engram.mcp import arguments
from engram.memory.names import format_id
from engram.search.hits import Hit

Reply = tuple[str, dict[str, Any]]
"""A tool's result: the text that the model reads, and the structured content."""

_MAX_RESULTS = 50
"""The most memories in a reply. Queries ask for one more, to learn whether any were left out."""
_MAX_CHARACTERS = 12_000
"""The size limit of one page of a body, and of a diff. A list of hits may take twice as much."""
_MAX_LISTED = 20
"""The most topics or files that are listed for one memory."""
_MAX_TOPIC_CHARACTERS = 60


@dataclass(frozen=True)
class Tool:
    """An MCP tool: its description, its arguments, its function, and whether it writes files."""

    description: str
    arguments: type[arguments.Arguments]
    run: Callable[[Engram, Any], Reply]
    writes: bool = False


def _search(engram: Engram, given: arguments.Search) -> Reply:
    hits = engram.search(
        given.query,
        topic=given.topic,
        limit=min(given.limit, _MAX_RESULTS + 1),
        include_superseded=given.include_superseded,
        ref=given.ref or None,
    )
    return _hits_reply(hits, lambda _: "Narrow the query, or give a topic.")


def _recent(engram: Engram, given: arguments.Recent) -> Reply:
    hits = engram.recent(topic=given.topic, limit=min(given.limit, _MAX_RESULTS + 1))
    return _hits_reply(hits, lambda _: "Give a topic, or use search_memories.")


def _for_paths(engram: Engram, given: arguments.ForPaths) -> Reply:
    """Reply with one page of the memories whose `paths` cover the given files."""
    hits = engram.for_paths(given.paths)[given.offset :]
    return _hits_reply(hits, lambda shown: f"Call again with offset={given.offset + shown}.")


def _recall(engram: Engram, given: arguments.Recall) -> Reply:
    limit = min(given.limit, _MAX_RESULTS + 1)
    hits = engram.recall(given.paths, given.task, patch=given.patch, limit=limit)
    return _hits_reply([*hits], lambda _: "Name fewer paths.")


def _get(engram: Engram, given: arguments.Get) -> Reply:
    """Reply with one memory. A long body is cut to the page that starts at the given offset."""
    memory = engram.get(given.id, ref=given.ref or None)
    length, end = len(memory.body), given.offset + _MAX_CHARACTERS
    memory.body = memory.body[given.offset : end]
    memory.successors = memory.successors[-_MAX_RESULTS:]
    if end >= length:
        return str(memory), memory.to_json()
    more = f"The body has {length} characters. For more, call again with offset={end}."
    return f"{memory}\n\n{more}", {**memory.to_json(), "truncated": more, "next_offset": end}


def _remember(engram: Engram, given: arguments.Remember) -> Reply:
    saved = engram.remember(
        given.title,
        given.body,
        topics=given.topics,
        supersedes=given.supersedes,
        paths=given.paths,
        forbid=given.forbid,
        forbid_files=given.forbid_files,
        status=given.status,
    )
    return _saved_reply(saved)


def _edit(engram: Engram, given: arguments.Edit) -> Reply:
    keys = given.model_dump(include=given.model_fields_set - {"id", "directory"})
    edited = engram.edit(given.id, **keys)
    lines = [f"{edited.title} ({edited.file_path})", *edited.describe(), *edited.warnings]
    return "\n".join(lines + (edited.reach.describe() if edited.reach else [])), edited.to_json()


def _suggest(engram: Engram, given: arguments.Suggest) -> Reply:
    suggestions = engram.suggest(limit=min(given.limit, _MAX_RESULTS))
    return str(suggestions), suggestions.to_json()


def _retire(engram: Engram, given: arguments.Retire) -> Reply:
    return _saved_reply(engram.retire(given.id, given.why))


def _log(engram: Engram, given: arguments.Log) -> Reply:
    """Reply with a decision's history: the memories that superseded one another, oldest first.

    A long history is cut to its newest entries.
    """
    chain = [entry.to_json() for entry in engram.log(given.id)]
    content: dict[str, Any] = {"results": chain[-_MAX_RESULTS:]}
    if len(chain) > _MAX_RESULTS:
        content["truncated"] = (
            f"Only the newest {_MAX_RESULTS} are shown. Run `engram log` for all."
        )
    return json.dumps(content, ensure_ascii=False), content


def _saved_reply(saved: Remembered) -> Reply:
    """Build the reply for a memory that was just saved: its id, next steps and related memories."""
    verb = "Saved" if saved.created else "Already saved"
    steps = [*saved.warnings, f"Commit {saved.file_path} with the code that it belongs to."]
    if saved.reach:
        steps += saved.reach.describe()
    if saved.superseded_by:
        steps.append(
            f"A later decision, {format_id(saved.superseded_by)}, has superseded it;"
            " to go back, record a new one that supersedes that."
        )
    others = [str(_with_trimmed_topics(hit)) for hit in saved.others()]
    if others:
        steps.append(f"Check: {ON_SUPERSEDING}.")
    text = "\n".join([f"{verb} as {format_id(saved.id)}.", *steps, *others])
    return text, {**saved.to_json(), "next_step": "\n".join(steps)}


def _status(engram: Engram, given: arguments.Arguments) -> Reply:
    """Reply with the numbers of active and superseded memories, and the embedder's state."""
    counts = engram.counts()
    enabled, embedder = embedder_state(engram.repo)
    text = f"{counts.active} active, {counts.superseded} superseded. Embedder: {embedder}."
    state = {"embedder_enabled": enabled, "embedder": embedder, "db_path": engram.repo.db_path}
    return text, counts.to_json() | state


def _diff(engram: Engram, given: arguments.Diff) -> Reply:
    """Reply with the decisions that a branch changes, cut to fit the size limit of an MCP reply.

    Each kind of change that occurs, such as added or superseded, gets an equal share of the limit.
    """
    diff = engram.diff(given.base or None, given.head or None)
    nonempty_groups = [group for group in diff.groups().values() if group]
    room_per_group = _MAX_CHARACTERS // max(1, len(nonempty_groups))
    omitted = 0
    diff.files = {key: files[:_MAX_LISTED] for key, files in diff.files.items()}
    for group in diff.groups().values():
        for memory in group[:_MAX_RESULTS]:
            memory.topics = _trimmed_topics(memory.topics)
        summaries = [
            memory.summary() | {"files": diff.files.get(memory.id)}
            for memory in group[:_MAX_RESULTS]
        ]
        shown = _how_many_fit(summaries, room_per_group)
        omitted += len(group) - shown
        del group[shown:]
    for items in (diff.weakened, diff.violations, diff.waivers):
        omitted += len(items[_MAX_LISTED:])
        del items[_MAX_LISTED:]
    if not omitted:
        return as_text(diff), diff.to_json()
    more = f"{omitted} more were left out. Run `engram diff` for all."
    return f"{as_text(diff)}\n{more}", {**diff.to_json(), "truncated": more}


def _hits_reply(hits: list[Hit], how_to_get_more: Callable[[int], str]) -> Reply:
    """Build an MCP reply that lists as many of the memories in `hits` as its size limit allows.

    If some are left out, call `how_to_get_more` with the number shown, and add the advice that it
    returns.
    """
    results = [_with_trimmed_topics(hit).to_json() for hit in hits[:_MAX_RESULTS]]
    shown = _how_many_fit(results, 2 * _MAX_CHARACTERS)
    next_step = "Use get_memory for a full text." if hits else "No decision was found for that."
    lines = [*map(str, hits[:shown]), next_step]
    content: dict[str, Any] = {"results": results[:shown], "next_step": next_step}
    if shown < len(hits):
        content["truncated"] = f"Only {shown} results are shown. {how_to_get_more(shown)}"
        lines.append(content["truncated"])
    return "\n".join(lines), content


def _how_many_fit(items: list[dict[str, object]], room: int) -> int:
    """Return how many items from the start of a list fit in `room` characters when written as JSON.

    The first item is counted even if it is too long.
    """
    if len(json.dumps(items, ensure_ascii=False)) <= room:
        return len(items)
    for count, item in enumerate(items):
        room -= len(json.dumps(item, ensure_ascii=False))
        if room < 0:
            return max(1, count)
    return len(items)


def _with_trimmed_topics(hit: Hit) -> Hit:
    """Limit the number and length of a search result's topics, in place, and return that result."""
    hit.topics = _trimmed_topics(hit.topics)
    return hit


def _trimmed_topics(topics: list[str]) -> list[str]:
    """Return the first few of a memory's topic names, with any long one shortened."""
    return [shorten(topic, _MAX_TOPIC_CHARACTERS) for topic in topics[:_MAX_LISTED]]


TOOLS = {
    "recall": Tool(
        "The decisions that bear on files, a task or a patch, if any. Use it before you start.",
        arguments.Recall,
        _recall,
    ),
    "search_memories": Tool(
        "Search the team's decisions on this branch. Use it before you design or change code.",
        arguments.Search,
        _search,
    ),
    "recent_memories": Tool("List the newest active decisions.", arguments.Recent, _recent),
    "get_memory": Tool("Read one decision in full, with its lineage.", arguments.Get, _get),
    "remember": Tool(
        "Record a lasting decision as a markdown file, to be committed with the code."
        " Not for task notes or secrets. Safe to retry.",
        arguments.Remember,
        _remember,
        writes=True,
    ),
    "edit_memory": Tool(
        "Set a decision's paths, rule, topics or status. Each list that you give replaces the old"
        " one, and [] removes it. To change what was decided, supersede it with remember.",
        arguments.Edit,
        _edit,
        writes=True,
    ),
    "suggest": Tool(
        "Leads for filling the store: paths for decisions that have none, and documents and"
        " commits that may hold unrecorded decisions. Writes nothing.",
        arguments.Suggest,
        _suggest,
    ),
    "retire": Tool(
        "End a decision that no longer holds, and say why.", arguments.Retire, _retire, writes=True
    ),
    "memory_log": Tool("Tell how a decision came about, oldest first.", arguments.Log, _log),
    "memory_status": Tool("Count the memories on this branch.", arguments.Arguments, _status),
    "memories_for_paths": Tool(
        "List the decisions that govern some files. Use it before editing them.",
        arguments.ForPaths,
        _for_paths,
    ),
    "diff_memories": Tool(
        "Show which decisions a branch adds, changes, removes, supersedes, revives or touches.",
        arguments.Diff,
        _diff,
    ),
}
