"""An agent's hook event, in one form whichever agent sent it."""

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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH_KEYS = ("file_path", "path", "filePath", "notebook_path", "target_notebook")
_TEXT_KEYS = ("command", "patchText", "patch", "input")
_IN_A_PATCH = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_EDITING_VERBS = ("edit", "write", "replace", "patch")
"""These mark an edit in the name of a tool that the user has added to a hook's matcher."""
_TRANSCRIPT_TAIL_BYTES = 1024 * 1024


class Event(Record):
    name: str
    moment: str
    """One of the moments in `dialects`, or empty for an event that engram has no use for."""
    source: str
    """What caused a start or a compaction, such as "resume" or "manual"."""
    conversation: str
    folder: str
    prompt: str
    tool: str
    is_edit: bool
    edit_digest: int
    """A checksum of an edit's arguments, by which the same edit is known when it comes again."""
    paths: list[str]
    """The absolute paths of the files that the tool reads or edits, with symlinks unresolved."""
    command: str
    """The command that a shell tool runs."""
    model_has_read_until: float | None
    """A time before which all that engram printed has reached the model, if the event shows one."""


def read_event(dialect: Dialect, payload: dict[str, Any]) -> Event:
    """Turn the JSON that an agent sent into an `Event`."""
    name, tool = _text(payload, "hook_event_name", "hookEventName"), _text(payload, "tool_name")
    moment, arguments = dialect.events.get(name, ""), payload.get("tool_input")
    if moment == SHELL_FAILED:
        moment = AFTER if tool in dialect.shell_tools else ""
    is_edit = tool in dialect.edit_tools or any(verb in tool.lower() for verb in _EDITING_VERBS)
    roots = payload.get("workspace_roots") or [""]
    folder = path_from_uri_form(_text(payload, "cwd") or _text(roots[0]) or os.getcwd())
    session = _text(payload, "session_id", "conversation_id", "sessionId")
    is_before_edit = is_edit and moment == BEFORE
    return Event(
        name=name,
        moment=moment,
        source=_text(payload, "source", "trigger"),
        conversation=f"{session} {_text(payload, 'agent_id')}" if session else "",
        folder=folder,
        # Gemini puts what the start hook said before the prompt.
        prompt=_text(payload, "prompt").rpartition("</hook_context>")[2],
        tool=tool,
        is_edit=is_edit,
        edit_digest=crc32(json.dumps(arguments).encode()) if is_before_edit else 0,
        paths=[
            os.path.join(folder, path_from_uri_form(path)) for path in _paths(arguments, is_edit)
        ],
        command=_text(arguments, *_TEXT_KEYS) if tool in dialect.shell_tools else "",
        model_has_read_until=_model_has_read_until(dialect, payload, moment),
    )


def _text(value: object, *keys: str) -> str:
    """Return the first text that a dictionary has under these keys, or `value` if it is text."""
    found = (value.get(key) for key in keys) if isinstance(value, dict) else [value]
    return next((each for each in found if each and isinstance(each, str)), "")


def _paths(arguments: object, is_edit: bool) -> list[str]:
    """Return the paths in a tool's arguments, and those in the patch that an edit tool applies."""
    patch = _text(arguments, *_TEXT_KEYS).split("\n") if is_edit else []
    paths = [line.partition(": ")[2].strip() for line in patch if line.startswith(_IN_A_PATCH)]
    if isinstance(arguments, dict):
        parts = [arguments, *arguments.get("replacements", ())]
        paths += filter(None, (_text(part, *_PATH_KEYS) for part in parts))
    return paths


def _model_has_read_until(dialect: Dialect, payload: dict[str, Any], moment: str) -> float | None:
    if moment == REPLY_END:
        return time.time()
    if moment == BEFORE and dialect.reply_signal == BY_TIMESTAMP:
        return _seconds(_text(payload, "timestamp"))
    if moment == BEFORE and dialect.reply_signal == BY_TRANSCRIPT:
        return _end_of_last_reply(_text(payload, "transcript_path"))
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
                        return _seconds(entry["timestamp"])
    return None


def _seconds(timestamp: str) -> float | None:
    """Convert an ISO 8601 time to seconds since the epoch. Return None for any other text."""
    from datetime import datetime

    with suppress(ValueError):
        return datetime.fromisoformat(timestamp).timestamp()
    return None
