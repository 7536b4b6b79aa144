"""Where each agent keeps its project config, and the entries that engram needs in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from engram.agents.dialects import AFTER, BEFORE, COMPACT, DIALECTS, SHELL_FAILED, START

# The longer name, so that another program called engram can't be started by mistake.
COMMAND = "git-engram"
HOOK_ALIAS = 'git -c "alias.engram-event=!'
"""How the command of each of our hooks begins."""
_TIMEOUT_SECONDS = 30

READ_ONLY_TOOLS = (
    "recall", "search_memories", "recent_memories", "get_memory", "memory_log", "memory_status",
    "memories_for_paths", "diff_memories",
)  # fmt: skip


@dataclass(frozen=True)
class ConfigEntry:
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
    entries: tuple[ConfigEntry, ...]
    steps: str
    """What is left for the user to do."""
    withdrawn: tuple[ConfigEntry, ...] = ()
    """Entries that an earlier version wrote, and that `setup` takes out again."""


def _server(file: str, key: str, *options: str, **more: object) -> ConfigEntry:
    return ConfigEntry(
        file, (key, "engram"), {**more, "command": COMMAND, "args": [*options, "mcp"]}, "server"
    )


def hook_command(agent: str) -> str:
    """Return the line that an agent runs for each event.

    Where engram is not installed it must print no error and no invalid JSON, and end well, since
    some agents take either for a refusal. Agents run it in sh, PowerShell or cmd.exe, which have
    no such line in common. So it goes through a git alias, which git runs in sh on every system.
    """
    script = f"{COMMAND} event {agent} 2>/dev/null || echo {{}}; :"
    return f'{HOOK_ALIAS}{script}" engram-event ; exit 0'


def _hooks(
    agent: str,
    file: str,
    shape: Callable[[dict[str, object], str], object],
    *,
    timeout: int = _TIMEOUT_SECONDS,
    file_defaults: tuple[tuple[str, object], ...] = (),
) -> list[ConfigEntry]:
    """Return an entry for each of the agent's events. `shape` joins a hook with its matcher."""
    dialect = DIALECTS[agent]
    before = dialect.edit_tools + dialect.subagent_tools
    matched = {
        BEFORE: before,
        AFTER: dialect.read_tools + dialect.shell_tools + before,
        SHELL_FAILED: dialect.shell_tools,
        COMPACT: (dialect.compacts_on,),
    }
    hook: dict[str, object] = {
        "type": "command",
        "command": hook_command(agent),
        "timeout": timeout,
    }
    return [
        ConfigEntry(
            file,
            ("hooks", event),
            shape(hook, "|".join(matched.get(moment, ()))),
            "hook",
            is_for_start=moment == START,
            file_defaults=file_defaults,
        )
        for event, moment in dialect.events.items()
    ]


def _flat(hook: dict[str, object], matcher: str) -> dict[str, object]:
    return {"matcher": matcher, **hook} if matcher else hook


def _grouped(hook: dict[str, object], matcher: str) -> dict[str, object]:
    return _flat({"hooks": [hook]}, matcher)


def _approved(file: str, keys: tuple[str, ...], prefix: str) -> ConfigEntry:
    return ConfigEntry(file, keys, [prefix + tool for tool in READ_ONLY_TOOLS], "items")


_VERSION_1 = (("version", 1),)
_IN_WORKSPACE = ("-C", "${workspaceFolder}")
_GITHUB_HOOKS = _hooks("copilot", ".github/hooks/engram.json", _flat, file_defaults=_VERSION_1)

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
            ConfigEntry(
                ".codex/config.toml", ("mcp_optional_startup_grace_ms",), 10_000, "setting"
            ),
            *_hooks("codex", ".codex/hooks.json", _grouped),
        ),
        "In Codex, trust the project and approve the hooks in /hooks; until then it skips them.",
    ),
    "gemini": Agent(
        (
            _server(".gemini/settings.json", "mcpServers"),
            *_hooks("gemini", ".gemini/settings.json", _grouped, timeout=_TIMEOUT_SECONDS * 1000),
        ),
        "Start Gemini CLI in the repository's root, and trust the folder.",
        # A project's list of allowed tools replaces each teammate's own.
        withdrawn=(_approved(".gemini/settings.json", ("tools", "allowed"), "mcp_engram_"),),
    ),
    "copilot": Agent(
        (_server(".github/mcp.json", "mcpServers", type="stdio"), *_GITHUB_HOOKS),
        "In Copilot CLI, trust the folder.",
    ),
    "opencode": Agent(
        (
            ConfigEntry(
                "opencode.json",
                ("mcp", "engram"),
                {"type": "local", "command": [COMMAND, "mcp"]},
                "server",
            ),
            ConfigEntry(".opencode/plugins/engram.js", (), "opencode.js", "plugin"),
        ),
        "Restart opencode, so that it loads the plugin.",
    ),
    "cursor": Agent(
        (
            _server(".cursor/mcp.json", "mcpServers", *_IN_WORKSPACE, type="stdio"),
            *_hooks("cursor", ".cursor/hooks.json", _flat, file_defaults=_VERSION_1),
        ),
        "In Cursor, trust the workspace, and turn the engram server on under Settings, MCP.",
    ),
    "vscode": Agent(
        (_server(".vscode/mcp.json", "servers", *_IN_WORKSPACE, type="stdio"), *_GITHUB_HOOKS),
        "In VS Code, trust the workspace, and start the engram server when asked.",
    ),
}
