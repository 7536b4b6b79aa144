"""Adding engram to an agent's project config, bringing it up to date, and taking it out again."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from engram.agents.config_files import Config, UnsafeEditError, edit
from engram.agents.configs import AGENTS, COMMAND, HOOK_ALIAS, ConfigEntry
from engram.agents.plugin import with_plugin, without_plugin
from engram.agents.skill import real_place, with_skill, without_skill
from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.git.layout import Repo

# This matches the command of engram's MCP server, and that of its hooks before version 0.4.0.
# A command that does anything more is the user's own.
_OUR_COMMAND = re.compile(rf"(?:\S*/)?{COMMAND} (?:(?:-C \S+ )?mcp|event \w+; exit 0)")


def set_up(repo: Repo, agent: str, *, start_only: bool = False) -> list[str]:
    """Add engram to an agent's config, or bring it up to date. Return the files that changed."""
    try:
        return _write(repo, edits_to_set_up(repo, agent, start_only=start_only))
    except UnsafeEditError as error:
        raise _by_hand(error, "Add", _wanted(agent, start_only), start_only) from None


def remove(repo: Repo, agent: str) -> list[str]:
    """Take engram out of an agent's config, and return the files that changed.

    Entries that another configured agent also needs are kept.
    """
    others = (AGENTS[name] for name in configured_agents(repo) if name != agent)
    shared = _with_real_places(repo, [entry for other in others for entry in other.entries])
    own = _with_real_places(repo, list(AGENTS[agent].entries))
    unwanted = [entry for entry in own if entry not in shared]
    try:
        return _write(repo, _edits(repo, [], [*unwanted, *AGENTS[agent].withdrawn], False))
    except UnsafeEditError as error:
        raise _by_hand(error, "Remove", unwanted, False) from None


def remove_from_all(repo: Repo) -> tuple[list[str], list[str]]:
    """Take engram out of every agent's config.

    Return the files that changed, and instructions for each agent whose files can't be edited.
    """
    changed, failures = [], []
    for agent in AGENTS.values():
        try:
            changed += _write(repo, _edits(repo, [], [*agent.entries, *agent.withdrawn], False))
        except UnsafeEditError as error:
            if any(_contains(repo, entry.file, COMMAND) for entry in agent.entries):
                failures.append(str(_by_hand(error, "Remove", list(agent.entries), False)))
    return list(dict.fromkeys(changed)), failures


def _contains(repo: Repo, file: str, text: str) -> bool:
    """Tell whether a config file can be read, and has `text` anywhere in it."""
    with suppress(UnsafeEditError):
        return text in _read(repo, file)
    return False


def edits_to_set_up(repo: Repo, agent: str, *, start_only: bool) -> dict[str, str]:
    """Return the new text of each file that setting up the agent would change."""
    wanted = _wanted(agent, start_only)
    unwanted = [entry for entry in AGENTS[agent].entries if entry not in wanted]
    return _edits(repo, wanted, [*unwanted, *AGENTS[agent].withdrawn], start_only)


def _wanted(agent: str, start_only: bool) -> list[ConfigEntry]:
    """Return the config entries that setting up an agent writes.

    With `start_only`, the only hooks among them are those for the start of a conversation.
    """
    return [entry for entry in AGENTS[agent].entries if entry.is_for_start or not start_only]


def _edits(
    repo: Repo, wanted: list[ConfigEntry], unwanted: list[ConfigEntry], start_only: bool
) -> dict[str, str]:
    """Return the new text, by file name, of each agent config file that needs to change.

    The change adds the `wanted` entries and removes the `unwanted`. Nothing is written yet, so that
    one unsafe edit leaves all files alone.
    """
    edits = {}
    wanted, unwanted = (_with_real_places(repo, entries) for entries in (wanted, unwanted))
    for file in dict.fromkeys(entry.file for entry in (*wanted, *unwanted)):
        before = _read(repo, file)
        if (after := _edited(file, before, wanted, unwanted, start_only)) != before:
            edits[file] = after
    return edits


def _with_real_places(repo: Repo, entries: list[ConfigEntry]) -> list[ConfigEntry]:
    """Return the entries, with any symlinks in a skill's path resolved.

    A skill whose path leads outside the worktree's folders of skills is left out.
    """
    placed = []
    for entry in entries:
        file = real_place(repo, entry.file) if entry.kind == "skill" else entry.file
        if file:
            placed.append(replace(entry, file=file))
    return placed


def _write(repo: Repo, edits: dict[str, str]) -> list[str]:
    """Write each config file's new text, or delete it if the text is empty. Return the paths."""
    for file, text in edits.items():
        path = os.path.join(repo.root, file)
        if text:
            replace_file(path, text.encode(errors="backslashreplace"))
        else:
            os.unlink(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))
    return list(edits)


def configured_agents(repo: Repo) -> list[str]:
    """Return the names of the agents whose project config has engram's MCP server."""
    servers = {name: agent.entries[0].file for name, agent in AGENTS.items()}
    return [name for name, file in servers.items() if _contains(repo, file, f'"{COMMAND}"')]


def _read(repo: Repo, file: str) -> str:
    """Return a config file's text, or "" if the file does not exist.

    Raise `UnsafeEditError` if it is not UTF-8 or is reached through a symlink.
    """
    try:
        with open(refuse_symlinks(repo.root, file), encoding="utf-8", newline="") as opened:
            return opened.read()
    except FileNotFoundError:
        return ""
    except UnicodeError:
        raise UnsafeEditError(f"{file} is not UTF-8") from None
    except EngramError as error:
        raise UnsafeEditError(error) from None


def _edited(
    file: str,
    text: str,
    wanted: Sequence[ConfigEntry],
    unwanted: Sequence[ConfigEntry],
    start_only: bool,
) -> str:
    """Return one config file's text with the `wanted` entries added and the `unwanted` removed."""
    wanted = [entry for entry in wanted if entry.file == file]
    unwanted = [entry for entry in unwanted if entry.file == file]
    if file.endswith(".md"):
        return with_skill(text) if wanted else without_skill(text)
    if file.endswith(".js"):
        return with_plugin(file, text, start_only) if wanted else without_plugin(file, text)

    def change(config: Config) -> None:
        for entry in unwanted:
            if _remove(config, entry, 0) and config == dict(entry.file_defaults):
                config.clear()
        for entry in wanted:
            _add(config, entry)

    try:
        return edit(text, change, is_toml=file.endswith(".toml"))
    except UnsafeEditError:
        why = "has comments, a syntax error, or a shape that engram would not keep"
        raise UnsafeEditError(f"{file} {why}") from None


def _add(config: Config, entry: ConfigEntry) -> None:
    """Merge one of engram's entries into a parsed config, keeping what the user has put there."""
    *parents, last = entry.keys
    for key, default in entry.file_defaults:
        config.setdefault(key, default)
    container = config
    value: Any = deepcopy(entry.value)
    for key in parents:
        container = container.setdefault(key, {})
    present: Any = container.setdefault(last, [] if entry.kind in ("hook", "items") else value)
    if entry.kind == "items":
        present += [item for item in value if item not in present]
    elif entry.kind == "hook":
        _add_hook(present, value)
    elif entry.kind == "server":
        if not _is_ours(present):
            raise EngramError(
                f"{entry.file} already has another server named engram; remove or rename it first"
            )
        present.update(value | present)  # The user's own keys, such as `env`, are kept.


def _add_hook(present: list[Any], wanted: dict[str, Any]) -> None:
    """Add engram's hook to a config's list of hooks for one event, or update it there.

    The list is changed in place, and what the user added is kept. Each item of it is a hook, or a
    group of hooks that share a matcher (the pattern of tools that they run for).
    """
    if HOOK_ALIAS in str(present):  # A teammate's older engram may have added its own beside ours.
        _remove_hooks(present, _is_older_hook)
    items = list(filter(_holds_ours, present))
    if not items:
        present.append(wanted)
    [wanted_hook] = wanted.get("hooks", [wanted])
    for item in items:
        hooks = item.get("hooks", [item])
        ours = list(filter(_is_ours, hooks))
        for hook in ours:
            hook["command"] = _updated_command(hook["command"], wanted_hook["command"])
            if "timeoutSec" not in hook:  # That is Copilot's other name for the timeout.
                hook.setdefault("timeout", wanted_hook["timeout"])
        matcher = _widened(item.get("matcher", ""), wanted.get("matcher", ""))
        if matcher == item.get("matcher", ""):
            continue
        if ours == hooks:
            item["matcher"] = matcher
        else:  # The user's own hooks in this group must go on matching what they did.
            item["hooks"] = [hook for hook in hooks if hook not in ours]
            present.append({**item, "matcher": matcher, "hooks": ours})


def _updated_command(present: str, wanted: str) -> str:
    """Return the shell command to keep for an engram hook that is already in an agent's config.

    A command that an earlier version wrote is replaced by `wanted`, unless the user has put a path
    to the program into it. A command in the current form is kept, with any edits.
    """
    is_edited = present.startswith(HOOK_ALIAS) or f"/{COMMAND} event " in present
    return present if is_edited else wanted


def _widened(matcher: str, ours: str) -> str:
    """Return `matcher`, a regex of the tools that a hook runs for, extended to those engram needs.

    `ours` names the needed tools, separated by "|". Only those that don't match yet are appended.
    """
    if matcher in ("", "*") or not ours:
        return matcher
    try:
        missing = [tool for tool in ours.split("|") if not re.fullmatch(matcher, tool)]
    except re.error:  # It is in a syntax that only the agent knows.
        missing = [tool for tool in ours.split("|") if tool not in matcher.split("|")]
    return "|".join([matcher, *missing])


def _remove(container: Config, entry: ConfigEntry, depth: int) -> bool:
    """Remove one of engram's entries from a parsed config, and tell whether it was there.

    Tables and lists that this leaves empty are removed too. `container` is the part of the config
    that the entry's first `depth` keys lead to.
    """
    key = entry.keys[depth]
    if key not in container:
        return False
    if depth + 1 < len(entry.keys):
        removed = _remove(container[key], entry, depth + 1)
    elif entry.kind == "hook":
        removed = _remove_hooks(container[key], _is_ours)
    elif isinstance(entry.value, list):
        kept = [item for item in container[key] if item not in entry.value]
        removed, container[key] = kept != container[key], kept
    else:
        present = container[key]
        removed = _is_ours(present) if entry.kind == "server" else present == entry.value
        if removed:
            del container[key]
    if removed and key in container and not container[key]:
        del container[key]
    return removed


def _remove_hooks(items: list[Any], is_unwanted: Callable[[Config], bool]) -> bool:
    """Remove each hook that `is_unwanted` picks from a config's list, and tell whether any went.

    A group of hooks that this leaves empty is removed too.
    """
    removed = False
    for item in list(items):
        if is_unwanted(item) or _remove_hooks(item.get("hooks", []), is_unwanted):
            removed = True
            if not item.get("hooks"):
                items.remove(item)
    return removed


def _is_older_hook(hook: Config) -> bool:
    """Tell whether a hook was written by a version of engram from before 0.4.0."""
    return _is_ours(hook) and HOOK_ALIAS not in hook["command"]


def _holds_ours(hook: Config) -> bool:
    """Tell whether an item in a config's list of hooks is engram's, or a group that holds it."""
    return _is_ours(hook) or any(map(_is_ours, hook.get("hooks", [])))


def _is_ours(entry: Config) -> bool:
    """Tell whether a hook or an MCP server in a config runs engram's own command."""
    command = entry.get("command", "")
    words = [*([command] if isinstance(command, str) else command), *entry.get("args", [])]
    line = " ".join(words)
    return line.startswith(HOOK_ALIAS) or _OUR_COMMAND.fullmatch(line) is not None


def _by_hand(
    why: UnsafeEditError, verb: str, entries: list[ConfigEntry], start_only: bool
) -> EngramError:
    """Return an error that shows the user which config entries to add or remove by hand."""
    steps = [f"{why}, so nothing was changed. {verb} this yourself:"]
    for file in dict.fromkeys(entry.file for entry in entries if entry.kind != "skill"):
        steps.append(f"In {file}:\n{_edited(file, '', entries, [], start_only)}")
    return EngramError("\n\n".join(steps))
