"""Where each agent keeps its project config, and the entries that engram needs in it."""

from __future__ import annotations

from dataclasses import dataclass

# The longer name, so that another program called engram can't be started by mistake.
COMMAND = "git-engram"


@dataclass(frozen=True)
class Entry:
    file: str
    keys: tuple[str, ...]
    value: object
    in_list: bool = False
    """Whether `value` joins a list at `keys` instead of standing there alone."""
    file_defaults: tuple[tuple[str, object], ...] = ()


def _server(file: str, key: str, *options: str, **more: object) -> Entry:
    return Entry(file, (key, "engram"), {**more, "command": COMMAND, "args": [*options, "mcp"]})


def _context(wrap: str = "") -> dict[str, object]:
    return {"type": "command", "command": f"{COMMAND} context" + (wrap and f" --wrap {wrap}")}


def _start_hook(file: str, value: object) -> Entry:
    return Entry(file, ("hooks", "SessionStart"), value, in_list=True)


_IN_WORKSPACE = ("-C", "${workspaceFolder}")

AGENTS = {
    "claude": (
        _server(".mcp.json", "mcpServers", type="stdio"),
        _start_hook(".claude/settings.json", {"hooks": [_context()]}),
    ),
    "codex": (
        _server(".codex/config.toml", "mcp_servers"),
        _start_hook(".codex/hooks.json", {"hooks": [_context()]}),
    ),
    "cursor": (
        _server(".cursor/mcp.json", "mcpServers", *_IN_WORKSPACE, type="stdio"),
        Entry(
            ".cursor/hooks.json",
            ("hooks", "sessionStart"),
            {"command": _context("cursor")["command"]},
            in_list=True,
            file_defaults=(("version", 1),),
        ),
    ),
    "gemini": (
        _server(".gemini/settings.json", "mcpServers"),
        _start_hook(".gemini/settings.json", {"hooks": [_context("hook")]}),
    ),
    "vscode": (
        _server(".vscode/mcp.json", "servers", *_IN_WORKSPACE, type="stdio"),
        _start_hook(".github/hooks/engram.json", _context("hook")),
    ),
    "opencode": (
        Entry("opencode.json", ("mcp", "engram"), {"type": "local", "command": [COMMAND, "mcp"]}),
    ),
}


def wrap_context(text: str, style: str) -> dict[str, object]:
    """The JSON that a start hook must print, for agents that take no plain text."""
    if style == "cursor":
        return {"additional_context": text}
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}
