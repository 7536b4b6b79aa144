"""Parsing the JSON of an agent's hook event into one form that is the same for all agents."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from zlib import crc32

from engram.agents.dialects import (
    AFTER,
    BEFORE,
    BY_TIMESTAMP,
    BY_TRANSCRIPT,
    REPLY_END,
    SHELL_FAILED,
    Dialect,
)
from engram.base.record import Record
from engram.base.system import path_from_uri_form
from engram.recall.work import Patch, new_lines, read_patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Agents put a file's path, and a command or a patch, under one of these keys of a tool's arguments.
PATH_KEYS = ("file_path", "path", "filePath", "notebook_path", "target_notebook")
TEXT_KEYS = ("command", "patchText", "patch", "input")
# They put the text that an edit replaces, the text that it puts there, and a file's whole new text
# under one of these.
OLD_TEXT_KEYS = ("old_string", "old_str", "oldString")
FRAGMENT_KEYS = ("new_string", "new_str", "newString", "new_source", "newCode", "code")
WHOLE_TEXT_KEYS = ("content", "contents", "file_text")
_EDITING_VERBS = ("edit", "write", "replace", "patch")
"""A tool that the user has added to a hook's matcher is an edit if its name has one of these."""
_TRANSCRIPT_TAIL_BYTES = 1024 * 1024


class Event(Record):
    """One call of engram's hook by an agent."""

    name: str
    """The agent's own name for the event."""
    moment: str
    """One of the moments in `dialects`, or empty for an event that engram has no use for."""
    source: str
    """What caused a start or a compaction, such as "resume" or "manual"."""
    conversation: str
    """The session's id with any sub-agent's id, or empty if the agent sent no session id."""
    folder: str
    """The agent's working directory."""
    prompt: str
    tool: str
    arguments: object
    """The arguments of the tool, as the agent sent them."""
    is_edit: bool
    edit_digest: int
    """A checksum of an edit's arguments, by which the same edit is known when it comes again."""
    paths: list[str]
    """The absolute paths of the files that the tool reads or edits, with symlinks unresolved."""
    added: str
    """The lines that an edit has added, if the event follows one."""
    command: str
    """The command that a shell tool runs."""
    model_has_read_until: float | None
    """A time before which all that engram printed has reached the model, if the event shows one."""


def read_event(dialect: Dialect, payload: dict[str, Any]) -> Event:
    """Turn the JSON that an agent sent into an `Event`."""
    name, tool = (
        first_text(payload, "hook_event_name", "hookEventName"),
        first_text(payload, "tool_name"),
    )
    moment, arguments = dialect.events.get(name, ""), payload.get("tool_input")
    if moment == SHELL_FAILED:
        moment = AFTER if tool in dialect.shell_tools else ""
    is_edit = tool in dialect.edit_tools or any(verb in tool.lower() for verb in _EDITING_VERBS)
    roots = payload.get("workspace_roots") or [""]
    folder = path_from_uri_form(first_text(payload, "cwd") or first_text(roots[0]) or os.getcwd())
    session = first_text(payload, "session_id", "conversation_id", "sessionId")
    is_before_edit = is_edit and moment == BEFORE
    patch = read_patch(first_text(arguments, *TEXT_KEYS) if is_edit else "")
    return Event(
        name=name,
        moment=moment,
        source=first_text(payload, "source", "trigger"),
        conversation=f"{session} {first_text(payload, 'agent_id')}" if session else "",
        folder=folder,
        # Gemini puts what the start hook said before the prompt.
        prompt=first_text(payload, "prompt").rpartition("</hook_context>")[2],
        tool=tool,
        arguments=arguments,
        is_edit=is_edit,
        edit_digest=crc32(json.dumps(arguments).encode()) if is_before_edit else 0,
        paths=[os.path.join(folder, path_from_uri_form(path)) for path in _paths(arguments, patch)],
        added=_added_lines(arguments, patch) if is_edit and moment == AFTER else "",
        command=first_text(arguments, *TEXT_KEYS) if tool in dialect.shell_tools else "",
        model_has_read_until=_model_has_read_until(dialect, payload, moment),
    )


def first_text(value: object, *keys: str) -> str:
    """Return the first non-empty string that a dictionary has under any of `keys`, or "".

    If `value` is itself a string, return that.
    """
    found = (value.get(key) for key in keys) if isinstance(value, dict) else [value]
    return next((text for text in found if text and isinstance(text, str)), "")


def _paths(arguments: object, patch: Patch) -> list[str]:
    """Return the file paths in an agent's tool call, including any in a patch that it applies."""
    named = (first_text(part, *PATH_KEYS) for part in parts_of(arguments))
    return [*patch.paths, *filter(None, named)]


def _added_lines(arguments: object, patch: Patch) -> str:
    """Return the lines that a call of an edit tool adds, by a patch or by replacing text."""
    texts = [patch.added]
    for part in parts_of(arguments):
        old, new = (
            first_text(part, *OLD_TEXT_KEYS),
            first_text(part, *FRAGMENT_KEYS, *WHOLE_TEXT_KEYS),
        )
        texts.append(new_lines(old.split("\n"), new.split("\n")) if old else new)
    return "\n".join(filter(None, texts))


def parts_of(arguments: object) -> list[dict[str, Any]]:
    """Return a tool's arguments, followed by those of each edit if it makes several."""
    if not isinstance(arguments, dict):
        return []
    several = arguments.get("edits") or arguments.get("replacements")
    parts = [arguments, *several] if isinstance(several, list) else [arguments]
    return [part for part in parts if isinstance(part, dict)]


def _model_has_read_until(dialect: Dialect, payload: dict[str, Any], moment: str) -> float | None:
    """Return the time up to which the model has read engram's output, if the event shows that."""
    if moment == REPLY_END:
        return time.time()
    if moment == BEFORE and dialect.reply_signal == BY_TIMESTAMP:
        return _epoch_seconds(first_text(payload, "timestamp"))
    if moment == BEFORE and dialect.reply_signal == BY_TRANSCRIPT:
        return _end_of_last_reply(first_text(payload, "transcript_path"))
    return None


def _end_of_last_reply(transcript: str) -> float | None:
    """Return when Codex last sent tool results to its model, or None if that can't be told.

    Codex writes a `token_count` line to its transcript once all the calls of a reply have ended.
    """
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TRANSCRIPT_TAIL_BYTES))
        for line in reversed(file.read().splitlines()):
            if b'"token_count"' in line:
                with suppress(ValueError, LookupError, TypeError):
                    entry = json.loads(line)
                    if entry["payload"]["type"] == "token_count":
                        return _epoch_seconds(entry["timestamp"])
    return None


def _epoch_seconds(timestamp: str) -> float | None:
    """Convert an ISO 8601 time to seconds since the epoch. Return None for any other text."""
    from datetime import datetime  # Most events need no date, and hooks must start fast.

    with suppress(ValueError):
        return datetime.fromisoformat(timestamp).timestamp()
    return None
