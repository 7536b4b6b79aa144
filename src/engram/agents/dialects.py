"""A table of how the agents' hooks differ: their events, their tools and their reply formats.

The text that engram sends is the same for all agents.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from engram.base.record import Record

# These are the moments of a conversation at which an agent calls engram. BEFORE and AFTER
# are those of a tool call, and COMPACT is when the agent shortens the model's context.
START = "start"
SUBAGENT = "subagent"
PROMPT = "prompt"
BEFORE = "before"
AFTER = "after"
SHELL_FAILED = "shell failed"
REPLY_END = "reply end"
COMPACT = "compact"

# These are the ways in which engram learns that the model has read the results of its tool calls.
BY_EVENT = "an event follows the tool calls of each reply"
BY_TIMESTAMP = "the tool calls of a reply are all stamped before the first of them runs"
BY_TRANSCRIPT = "the transcript records the end of each reply"

Reply = dict[str, object]


class Dialect(Record):
    """One agent's hook protocol: the names of its events and tools, and the JSON it expects."""

    events: dict[str, str]
    """Maps the agent's name for each event to the moment at which the event is sent."""
    edit_tools: tuple[str, ...]
    read_tools: tuple[str, ...]
    shell_tools: tuple[str, ...]
    subagent_tools: tuple[str, ...] = ()
    """Tools that run a sub-agent whose events can't be told from its parent's."""
    inject: Callable[[str, str], Reply]
    """Builds the reply that adds text to the conversation, from the event's name and the text."""
    refuse: Callable[[str, str], Reply]
    """Builds the reply that refuses a tool call, from the event's name and the reason."""
    empty_reply: Reply | None = None
    """What is printed when there is nothing to say. It must approve nothing."""
    reply_signal: str | None = None
    """One of the `BY_` constants, or None if the agent gives no sign of where a reply ends."""
    cap: int = 9000
    """The size in bytes of the longest text that the agent passes to its model uncut."""
    loses_start_on: str | None = None
    """The `source` of a start event, such as "resume", at which the opening index was lost."""
    index_is_refetched: bool = False
    """Whether the agent repeats the index in each request, and so must hear when it is outdated."""
    compacts_on: str = ""
    """The trigger that marks a real compaction, if the agent also sends that event without one."""
    own_rules: tuple[str, ...] = ()
    """The folders and files of rules that the agent loads by itself.

    One that begins with a slash counts only at the repository's root, and any other at any depth.
    """

    def loads_by_itself(self, path: str) -> bool:
        """Tell whether the agent is given the record at `path` without engram's help."""
        return any(f"/{place}/" in f"//{path}/" for place in self.own_rules)


def _nested(event: str, text: str) -> Reply:
    """Return a reply that adds text to the conversation, nested under `hookSpecificOutput`."""
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _nested_and_flat(event: str, text: str) -> Reply:
    """Return a hook reply that adds text to the conversation, with the text in two places.

    It is both under `hookSpecificOutput` and at the top level. Claude Code, Copilot and VS Code run
    each other's hooks, and each reads one of the two forms.
    """
    return {**_nested(event, text), "additionalContext": text}


def _denial(event: str, text: str) -> Reply:
    """Return a reply that refuses a tool call, with `text` as the reason."""
    decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": {"hookEventName": event, **decision}}


_COMMON_EVENTS = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": BEFORE,
    "PostToolUse": AFTER,
}
_CLAUDE_EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_VSCODE_EDITS = (
    "apply_patch",
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "edit_notebook_file",
)
_VSCODE_READS, _VSCODE_SHELLS = ("read_file",), ("run_in_terminal",)
_GITHUB_RULES = (
    "/.github/instructions",
    "/.github/copilot-instructions.md",
    "/.claude/rules",
    "AGENTS.md",
)

DIALECTS = {
    "claude": Dialect(
        events={**_COMMON_EVENTS, "PostToolUseFailure": SHELL_FAILED, "PostToolBatch": REPLY_END},
        edit_tools=_CLAUDE_EDITS,
        read_tools=("Read",),
        shell_tools=("Bash", "PowerShell"),
        inject=_nested_and_flat,
        refuse=_denial,
        reply_signal=BY_EVENT,
        own_rules=(".claude/rules", "CLAUDE.md", "AGENTS.md"),
    ),
    "codex": Dialect(
        events=_COMMON_EVENTS,
        edit_tools=("apply_patch",),
        read_tools=(),
        shell_tools=("Bash",),
        inject=_nested,
        refuse=_denial,
        reply_signal=BY_TRANSCRIPT,
        own_rules=("/AGENTS.md",),
    ),
    "gemini": Dialect(
        events={
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "BeforeTool": BEFORE,
            "AfterTool": AFTER,
            "BeforeModel": REPLY_END,
            "PreCompress": COMPACT,
        },
        edit_tools=("replace", "write_file"),
        read_tools=("read_file",),
        shell_tools=("run_shell_command",),
        subagent_tools=("invoke_agent",),
        inject=_nested,
        refuse=lambda _, text: {"decision": "deny", "reason": text},
        reply_signal=BY_EVENT,
        compacts_on="manual",
        own_rules=("GEMINI.md",),
        loses_start_on="resume",
    ),
    # VS Code reads Copilot's hook file, so that file's matchers must name the tools of both.
    "copilot": Dialect(
        events={**_COMMON_EVENTS, "PreCompact": COMPACT},
        edit_tools=(*_CLAUDE_EDITS, *_VSCODE_EDITS),
        read_tools=("Read", *_VSCODE_READS),
        shell_tools=("Bash", *_VSCODE_SHELLS),
        inject=_nested_and_flat,
        refuse=_denial,
        reply_signal=BY_TIMESTAMP,
        loses_start_on="resume",
        own_rules=(*_GITHUB_RULES, "GEMINI.md"),
    ),
    "vscode": Dialect(
        events={**_COMMON_EVENTS, "PreCompact": COMPACT},
        edit_tools=(*_CLAUDE_EDITS, *_VSCODE_EDITS),
        read_tools=("Read", *_VSCODE_READS),
        shell_tools=("Bash", *_VSCODE_SHELLS),
        inject=_nested_and_flat,
        refuse=_denial,
        loses_start_on="resume",
        own_rules=_GITHUB_RULES,
    ),
    "cursor": Dialect(
        events={
            "sessionStart": START,
            "preToolUse": BEFORE,
            "postToolUse": AFTER,
            "preCompact": COMPACT,
        },
        edit_tools=("Write", "StrReplace", "Delete", "EditNotebook"),
        read_tools=("Read",),
        shell_tools=("Shell",),
        inject=lambda _, text: {"additional_context": text},
        refuse=lambda _, text: {"permission": "deny", "agent_message": text},
        empty_reply={},  # Cursor blocks a tool whose hook prints anything but JSON.
        own_rules=(".cursor/rules", ".cursorrules", "AGENTS.md"),
    ),
    # Engram's own plugin sends opencode's events, and names them by the moments above.
    "opencode": Dialect(
        events={moment: moment for moment in (START, PROMPT, BEFORE, AFTER, COMPACT)},
        edit_tools=("edit", "write", "multiedit", "patch", "apply_patch"),
        read_tools=("read",),
        shell_tools=("bash",),
        inject=lambda _, text: {"text": text},
        refuse=lambda _, text: {"refusal": text},
        reply_signal=BY_TIMESTAMP,
        loses_start_on="system",
        index_is_refetched=True,
        own_rules=("AGENTS.md",),
    ),
}


def dialect_of(agent: str, payload: Mapping[str, object]) -> Dialect:
    """Work out from a hook event's JSON which agent sent it, and return that agent's hook format.

    `agent` is the one that the hook was set up for. It may not be the sender, because Copilot, VS
    Code and Cursor also run Claude Code's hooks, and VS Code runs Copilot's.
    """
    if agent not in ("claude", "copilot"):
        return DIALECTS[agent]
    is_cursors_event = str(payload.get("hook_event_name")) in DIALECTS["cursor"].events
    if is_cursors_event or "cursor_version" in payload:
        return DIALECTS["cursor"]
    is_vscodes_tool = payload.get("tool_name") in (*_VSCODE_EDITS, *_VSCODE_READS, *_VSCODE_SHELLS)
    if is_vscodes_tool or "hookEventName" in payload:
        return DIALECTS["vscode"]
    if "timestamp" in payload and "transcript_path" not in payload:
        return DIALECTS["copilot"]
    return DIALECTS["claude" if agent == "claude" else "vscode"]
