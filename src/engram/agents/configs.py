"""Where each agent keeps its project config, and the entries that engram needs in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from engram.agents.dialects import AFTER, BEFORE, COMPACT, DIALECTS, SHELL_FAILED, START

# Configs use the longer name, so that another program called engram can't be started by mistake.
COMMAND = "git-engram"
HOOK_ALIAS = 'git -c "alias.engram-event=!'
"""The start of every hook command that engram writes, by which its own hooks are recognised."""
_TIMEOUT_SECONDS = 30

READ_ONLY_TOOLS = (
    "recall", "search_memories", "recent_memories", "get_memory", "memory_log", "memory_status",
    "memories_for_paths", "diff_memories", "suggest",
)  # fmt: skip
"""The MCP tools that change nothing, and that an agent may therefore call without asking."""


@dataclass(frozen=True)
class ConfigEntry:
    """One value that engram adds to an agent's config file."""

    file: str
    keys: tuple[str, ...]
    """The nested keys that lead to the value in the file."""
    value: object
    kind: Literal["server", "hook", "items", "setting", "plugin", "skill"]
    """How the value is merged into the file.

    A server is an MCP server's table. A hook and items are added to a list. A setting is written
    only if the user has not set it. A plugin and a skill are files of their own.
    """
    is_for_start: bool = True
    """Whether `setup --start-only` also writes this entry."""
    file_defaults: tuple[tuple[str, object], ...] = ()
    """Top-level keys and values that the file needs, such as its format's version."""


@dataclass(frozen=True)
class Agent:
    """What it takes to set up one coding agent."""

    entries: tuple[ConfigEntry, ...]
    """The entries to write. The first is the MCP server's."""
    steps: str
    """The instructions for what the user must still do after `setup`."""
    withdrawn: tuple[ConfigEntry, ...] = ()
    """Entries that an earlier version wrote, and that `setup` takes out again."""


def _server(file: str, key: str, *options: str, **more: object) -> ConfigEntry:
    """Return the config entry that registers engram's MCP server under `key` in `file`.

    `options` go on the server's command line, and `more` are further keys for its table.
    """
    return ConfigEntry(
        file, (key, "engram"), {**more, "command": COMMAND, "args": [*options, "mcp"]}, "server"
    )


def hook_command(agent: str) -> str:
    """Return the shell command that an agent runs for each hook event.

    Where engram is not installed, the command must print no error and no invalid JSON, and must
    exit with 0, since some agents take anything else for a refusal. Agents run it in sh, PowerShell
    or cmd.exe, which have no such syntax in common. So it goes through a git alias, which git runs
    in sh on every system.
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
    """Return the config entries that make an agent run engram's hook at each event that it needs.

    `shape` combines the hook with its matcher (the pattern of tools or triggers that it runs for)
    in the layout that the agent's config expects.
    """
    dialect = DIALECTS[agent]
    tools_before = dialect.edit_tools + dialect.subagent_tools
    matcher_names = {
        BEFORE: tools_before,
        AFTER: dialect.read_tools + dialect.shell_tools + tools_before,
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
            shape(hook, "|".join(matcher_names.get(moment, ()))),
            "hook",
            is_for_start=moment == START,
            file_defaults=file_defaults,
        )
        for event, moment in dialect.events.items()
    ]


def _flat(hook: dict[str, object], matcher: str) -> dict[str, object]:
    """Return a hook's config with a `matcher` key added, unless `matcher` is empty.

    A matcher is the pattern of tools or triggers that the agent runs the hook for.
    """
    return {"matcher": matcher, **hook} if matcher else hook


def _grouped(hook: dict[str, object], matcher: str) -> dict[str, object]:
    """Return a hook's config wrapped in the group that some agents expect: `{"hooks": [hook]}`.

    Any `matcher`, the pattern of tools or triggers to run the hook for, is a key of the group.
    """
    return _flat({"hooks": [hook]}, matcher)


def _approved(file: str, keys: tuple[str, ...], prefix: str) -> ConfigEntry:
    """Return the config entry that lets an agent call engram's read-only tools without asking."""
    return ConfigEntry(file, keys, [prefix + tool for tool in READ_ONLY_TOOLS], "items")


def _skill(folder: str = ".agents") -> ConfigEntry:
    """Return the entry for engram's skill. All agents but Claude Code look for it in `.agents`."""
    return ConfigEntry(f"{folder}/skills/engram/SKILL.md", (), "SKILL.md", "skill")


_VERSION_1 = (("version", 1),)
_IN_WORKSPACE = ("-C", "${workspaceFolder}")
_GITHUB_HOOKS = _hooks("copilot", ".github/hooks/engram.json", _flat, file_defaults=_VERSION_1)

AGENTS = {
    "claude": Agent(
        (
            _server(".mcp.json", "mcpServers", type="stdio", alwaysLoad=True),
            *_hooks("claude", ".claude/settings.json", _grouped),
            _approved(".claude/settings.json", ("permissions", "allow"), "mcp__engram__"),
            _skill(".claude"),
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
            _skill(),
        ),
        "In Codex, trust the project and approve the hooks in /hooks; until then it skips them.",
    ),
    "gemini": Agent(
        (
            _server(".gemini/settings.json", "mcpServers"),
            *_hooks("gemini", ".gemini/settings.json", _grouped, timeout=_TIMEOUT_SECONDS * 1000),
            _skill(),
        ),
        "Start Gemini CLI in the repository's root, and trust the folder.",
        # A project's list of allowed tools replaces each teammate's own.
        withdrawn=(_approved(".gemini/settings.json", ("tools", "allowed"), "mcp_engram_"),),
    ),
    "copilot": Agent(
        (_server(".github/mcp.json", "mcpServers", type="stdio"), *_GITHUB_HOOKS, _skill()),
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
            _skill(),
        ),
        "Restart opencode, so that it loads the plugin.",
    ),
    "cursor": Agent(
        (
            _server(".cursor/mcp.json", "mcpServers", *_IN_WORKSPACE, type="stdio"),
            *_hooks("cursor", ".cursor/hooks.json", _flat, file_defaults=_VERSION_1),
            _skill(),
        ),
        "In Cursor, trust the workspace, and turn the engram server on under Settings, MCP.",
    ),
    "vscode": Agent(
        (
            _server(".vscode/mcp.json", "servers", *_IN_WORKSPACE, type="stdio"),
            *_GITHUB_HOOKS,
            _skill(),
        ),
        "In VS Code, trust the workspace, and start the engram server when asked.",
    ),
}
