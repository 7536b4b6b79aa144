"""Where each agent keeps its project config, and the entries that engram needs in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from engram.jobs.agents.dialects import AFTER, BEFORE, COMPACT, DIALECTS, START

# The longer name, so that another program called engram can't be started by mistake.
COMMAND = "git-engram"

READ_ONLY_TOOLS = (
    "recall", "search_memories", "recent_memories", "get_memory", "memory_log", "memory_status",
    "memories_for_paths", "diff_memories",
)  # fmt: skip


@dataclass(frozen=True)
class Entry:
    file: str
    keys: tuple[str, ...]
    value: object
    kind: Literal["server", "hook", "items", "setting", "plugin"]
    """A hook joins a list, as items do. A setting yields to the user's own. A plugin is a file."""
    is_for_start: bool = True
    """Whether `--start-only` keeps it."""
    file_defaults: tuple[tuple[str, object], ...] = ()


@dataclass(frozen=True)
class Agent:
    entries: tuple[Entry, ...]
    steps: str
    """What is left for the user to do."""


def _server(file: str, key: str, *options: str, **more: object) -> Entry:
    return Entry(
        file, (key, "engram"), {**more, "command": COMMAND, "args": [*options, "mcp"]}, "server"
    )


def _hooks(
    agent: str, file: str, shape: Callable[[str, str], object], *, has_version: bool = False
) -> list[Entry]:
    dialect = DIALECTS[agent]
    matched = {
        BEFORE: dialect.edit_tools,
        AFTER: dialect.other_tools + dialect.edit_tools,
        COMPACT: (dialect.compacts_on,),
    }
    # Some agents take a missing command for a refusal. This line ends well in sh and in PowerShell.
    command, defaults = f"{COMMAND} event {agent}; exit 0", (("version", 1),) * has_version
    return [
        Entry(
            file,
            ("hooks", event),
            shape(command, "|".join(matched.get(moment, ()))),
            "hook",
            moment == START,
            defaults,
        )
        for event, moment in dialect.events.items()
    ]


def _flat(command: str, matcher: str) -> dict[str, object]:
    return ({"matcher": matcher} if matcher else {}) | {"type": "command", "command": command}


def _grouped(command: str, matcher: str) -> dict[str, object]:
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [_flat(command, "")]}


def _approved(file: str, keys: tuple[str, ...], prefix: str) -> Entry:
    return Entry(file, keys, [prefix + tool for tool in READ_ONLY_TOOLS], "items")


_IN_WORKSPACE = ("-C", "${workspaceFolder}")
_GITHUB_HOOKS = _hooks("copilot", ".github/hooks/engram.json", _flat, has_version=True)

AGENTS = {
    "claude": Agent(
        (
            _server(".mcp.json", "mcpServers", type="stdio", alwaysLoad=True),
            *_hooks("claude", ".claude/settings.json", _grouped),
            _approved(".claude/settings.json", ("permissions", "allow"), "mcp__engram__"),
        ),
        "Start Claude Code in the repository's root, trust the folder, and approve the server.",
    ),
    "codex": Agent(
        (
            _server(".codex/config.toml", "mcp_servers"),
            Entry(".codex/config.toml", ("mcp_optional_startup_grace_ms",), 10_000, "setting"),
            *_hooks("codex", ".codex/hooks.json", _grouped),
        ),
        "In Codex, trust the project and approve the hooks in /hooks; until then it skips them.",
    ),
    "gemini": Agent(
        (
            _server(".gemini/settings.json", "mcpServers"),
            *_hooks("gemini", ".gemini/settings.json", _grouped),
            _approved(".gemini/settings.json", ("tools", "allowed"), "mcp_engram_"),
        ),
        "Start Gemini CLI in the repository's root, and trust the folder.",
    ),
    "copilot": Agent(
        (_server(".github/mcp.json", "mcpServers", type="stdio"), *_GITHUB_HOOKS),
        "In Copilot CLI, trust the folder.",
    ),
    "opencode": Agent(
        (
            Entry(
                "opencode.json",
                ("mcp", "engram"),
                {"type": "local", "command": [COMMAND, "mcp"]},
                "server",
            ),
            Entry(".opencode/plugins/engram.js", (), "opencode.js", "plugin"),
        ),
        "Restart opencode, so that it loads the plugin.",
    ),
    "cursor": Agent(
        (
            _server(".cursor/mcp.json", "mcpServers", *_IN_WORKSPACE, type="stdio"),
            *_hooks("cursor", ".cursor/hooks.json", _flat, has_version=True),
        ),
        "In Cursor, trust the workspace, and turn the engram server on under Settings, MCP.",
    ),
    "vscode": Agent(
        (_server(".vscode/mcp.json", "servers", *_IN_WORKSPACE, type="stdio"), *_GITHUB_HOOKS),
        "In VS Code, trust the workspace, and start the engram server when asked.",
    ),
}
