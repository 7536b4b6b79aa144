"""How each agent's hooks speak, as a table. What is said to them is the same for all."""

from __future__ import annotations

from collections.abc import Callable

from engram.base.record import Record

START, SUBAGENT, PROMPT, BEFORE, AFTER, COMPACT = (
    "start",
    "subagent",
    "prompt",
    "before",
    "after",
    "compact",
)

Reply = dict[str, object]


class Dialect(Record):
    events: dict[str, str]
    """By the agent's name for it, the moment that an event is."""
    edit_tools: tuple[str, ...]
    other_tools: tuple[str, ...]
    """Those that read a file or run a shell command."""
    inject: Callable[[str, str], Reply]
    refuse: Callable[[str, str], Reply]
    """Both take the event's name and the text."""
    cap: int = 9000
    """The bytes that reach the model whole."""
    loses_start_on: str | None = None
    """The source of a start at which the agent no longer has the index that it was given."""
    compacts_on: str = ""
    """The one trigger that means a compaction, where the event also fires without one."""


def _nested(event: str, text: str) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _nested_and_flat(event: str, text: str) -> Reply:
    """Claude Code, Copilot and VS Code read each other's hook files. Each takes one of these."""
    return {**_nested(event, text), "additionalContext": text}


def _denial(event: str, text: str) -> Reply:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": {"hookEventName": event, **decision}}


_USUAL = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": BEFORE,
    "PostToolUse": AFTER,
}
_CLAUDE_EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_VSCODE_EDITS = (
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
)

DIALECTS = {
    "claude": Dialect(
        events=_USUAL,
        edit_tools=_CLAUDE_EDITS,
        other_tools=("Read", "Bash", "PowerShell"),
        inject=_nested_and_flat,
        refuse=_denial,
    ),
    "codex": Dialect(
        events=_USUAL,
        edit_tools=("apply_patch",),
        other_tools=("Bash",),
        inject=_nested,
        refuse=_denial,
    ),
    "gemini": Dialect(
        events={
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "BeforeTool": BEFORE,
            "AfterTool": AFTER,
            "PreCompress": COMPACT,
        },
        edit_tools=("replace", "write_file"),
        other_tools=("read_file", "run_shell_command"),
        inject=_nested,
        refuse=lambda _, text: {"decision": "deny", "reason": text},
        compacts_on="manual",
        loses_start_on="resume",
    ),
    "copilot": Dialect(
        events={**_USUAL, "PreCompact": COMPACT},
        edit_tools=(*_CLAUDE_EDITS, "apply_patch", *_VSCODE_EDITS),
        other_tools=("Read", "Bash", "read_file", "run_in_terminal"),
        loses_start_on="resume",
        inject=_nested_and_flat,
        refuse=_denial,
    ),
    "cursor": Dialect(
        events={
            "sessionStart": START,
            "preToolUse": BEFORE,
            "postToolUse": AFTER,
            "preCompact": COMPACT,
        },
        edit_tools=("Write", "StrReplace", "Delete"),
        other_tools=("Read", "Shell"),
        inject=lambda _, text: {"additional_context": text},
        refuse=lambda _, text: {"permission": "deny", "agent_message": text},
    ),
    # Our own plugin speaks for it, and passes on the moments by their names here.
    "opencode": Dialect(
        events={moment: moment for moment in (START, PROMPT, BEFORE, AFTER, COMPACT)},
        edit_tools=("edit", "write", "multiedit", "patch", "apply_patch"),
        other_tools=("read", "bash"),
        inject=lambda _, text: {"text": text},
        refuse=lambda _, text: {"refusal": text},
        loses_start_on="system",
    ),
}
