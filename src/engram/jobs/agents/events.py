"""An agent's hook event, in one form whichever agent sent it."""

from __future__ import annotations

import os

from engram.base.record import Record
from engram.jobs.agents.dialects import Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH_KEYS = ("file_path", "path", "filePath", "notebook_path")
_TEXT_KEYS = ("command", "patchText", "patch", "input")
_IN_A_PATCH = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")


class Event(Record):
    name: str
    moment: str
    source: str
    """Of a start: "resume", "compact" and so on."""
    conversation: str
    folder: str
    prompt: str
    is_edit: bool
    paths: list[str]
    """Absolute: the files that a tool reads or edits."""
    command: str


def read_event(dialect: Dialect, given: dict[str, Any]) -> Event:
    def text(*keys: str, within: object = given) -> str:
        found = (within.get(key) for key in keys) if isinstance(within, dict) else [within]
        return next((each for each in found if each and isinstance(each, str)), "")

    arguments, name = given.get("tool_input"), text("hook_event_name", "hookEventName")
    is_edit = text("tool_name") in dialect.edit_tools
    command, roots = text(*_TEXT_KEYS, within=arguments), given.get("workspace_roots")
    folder = text("cwd") or text(within=roots[0] if roots else "") or os.getcwd()
    patch = command.split("\n") if is_edit else []
    paths = [line.partition(": ")[2].strip() for line in patch if line.startswith(_IN_A_PATCH)]
    if isinstance(arguments, dict):
        parts = [arguments, *arguments.get("replacements", ())]
        paths += filter(None, (text(*_PATH_KEYS, within=part) for part in parts))
    session = text("session_id", "conversation_id", "sessionId")
    return Event(
        name=name,
        moment=dialect.events.get(name, ""),
        source=text("source", "trigger"),
        conversation=session and f"{session} {text('agent_id')}",
        folder=folder,
        # Gemini puts what the start hook said before the prompt.
        prompt=text("prompt").rpartition("</hook_context>")[2],
        is_edit=is_edit,
        paths=[os.path.realpath(os.path.join(folder, path)) for path in paths],
        command="" if is_edit else command,
    )
