"""Adding engram to an agent's project config, bringing it up to date, and taking it out again."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from importlib.resources import files
from typing import Any

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.git.layout import Repo
from engram.jobs.agents.configs import AGENTS, COMMAND, Entry
from engram.jobs.agents.documents import Document, UnsafeEditError, edit

_PLUGIN_MARK = "// Written by `engram setup"
# Those of 0.2.0 too. A line that does anything more is the user's own.
_OUR_COMMAND = re.compile(
    rf"(?:\S*/)?{COMMAND} (?:(?:-C \S+ )?mcp|context(?: --wrap \w+)?|event \w+; exit 0)"
)


def setup(
    repo: Repo, agent: str, *, remove: bool = False, start_only: bool = False, dry_run: bool = False
) -> list[str]:
    """The files that change. If one can't be edited safely, none is touched."""
    entries = AGENTS[agent].entries
    wanted = [each for each in entries if not remove and (each.is_for_start or not start_only)]
    others = (
        [AGENTS[each].entries for each in configured_agents(repo) if each != agent]
        if remove
        else []
    )
    unwanted = [
        each for each in entries if each not in wanted and not any(each in own for own in others)
    ]
    edited = {}
    for file in dict.fromkeys(entry.file for entry in entries):
        try:
            before = _read(repo, file)
            if (after := _edited(file, before, wanted, unwanted, start_only)) != before:
                edited[file] = after
        except UnsafeEditError as error:
            why = (
                str(error)
                or f"{file} has comments, a syntax error, or a shape that engram would not keep"
            )
            raise _by_hand(why, unwanted if remove else wanted, remove, start_only) from None
    for file, text in edited.items() if not dry_run else ():
        path = os.path.join(repo.root, file)
        if text:
            replace_file(path, text.encode(errors="backslashreplace"))
        else:
            os.unlink(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))
    return list(edited)


def configured_agents(repo: Repo) -> list[str]:
    """Those whose server is engram's."""

    def has_server(server: Entry) -> bool:
        with suppress(UnsafeEditError):
            return f'"{COMMAND}"' in _read(repo, server.file)
        return False

    return [name for name, agent in AGENTS.items() if has_server(agent.entries[0])]


def _read(repo: Repo, file: str) -> str:
    try:
        with open(refuse_symlinks(repo.root, file), encoding="utf-8", newline="") as opened:
            return opened.read()
    except FileNotFoundError:
        return ""
    except (UnicodeError, EngramError) as error:
        raise UnsafeEditError(
            f"{file} is not UTF-8" if isinstance(error, UnicodeError) else error
        ) from None


def _edited(
    file: str, text: str, wanted: Sequence[Entry], unwanted: Sequence[Entry], start_only: bool
) -> str:
    wanted, unwanted = (
        [each for each in group if each.file == file] for group in (wanted, unwanted)
    )
    if file.endswith(".js"):
        if text and not text.startswith(_PLUGIN_MARK):
            if wanted:
                raise UnsafeEditError(f"{file} is not engram's")
            return text
        plugin = "".join(
            files(__package__).joinpath(str(each.value)).read_text("utf-8") for each in wanted
        )
        plugin = plugin.replace("START_ONLY = false", f"START_ONLY = {str(start_only).lower()}")
        return text if text.replace("\r\n", "\n") == plugin else plugin

    def change(document: Document) -> None:
        for entry in unwanted:
            if _remove(document, entry, 0) and document == dict(entry.file_defaults):
                document.clear()
        for entry in wanted:
            _add(document, entry)

    return edit(text, change, is_toml=file.endswith(".toml"))


def _add(document: Document, entry: Entry) -> None:
    *parents, last = entry.keys
    for key, default in entry.file_defaults:
        document.setdefault(key, default)
    container = document
    value: Any = deepcopy(entry.value)
    for key in parents:
        container = container.setdefault(key, {})
    present: Any = container.setdefault(last, [] if entry.kind in ("hook", "items") else value)
    if entry.kind == "items":
        present += [item for item in value if item not in present]
    elif entry.kind == "hook" and not any(_has_all_of(hook, value) for hook in present):
        _remove_hooks(present)
        present.append(value)
    elif entry.kind == "server":
        if not _is_ours(present):
            raise EngramError(
                f"{entry.file} already has another server named engram; remove or rename it first"
            )
        present.update(value | present)  # It may hold the user's own additions, such as `env`.


def _has_all_of(present: Any, ours: Any) -> bool:
    """Whether it is our hook, with at most the user's additions, such as a timeout."""
    if isinstance(ours, dict):
        return all(key in present and _has_all_of(present[key], ours[key]) for key in ours)
    if isinstance(ours, list):
        return all(any(_has_all_of(each, wanted) for each in present) for wanted in ours)
    return bool(present == ours)


def _remove(container: Document, entry: Entry, depth: int) -> bool:
    key = entry.keys[depth]
    if key not in container:
        return False
    if depth + 1 < len(entry.keys):
        removed = _remove(container[key], entry, depth + 1)
    elif entry.kind == "hook":
        removed = _remove_hooks(container[key])
    elif isinstance(entry.value, list):
        kept = [item for item in container[key] if item not in entry.value]
        removed, container[key] = kept != container[key], kept
    elif (
        removed := _is_ours(container[key])
        if entry.kind == "server"
        else container[key] == entry.value
    ):
        del container[key]
    if removed and key in container and not container[key]:
        del container[key]
    return removed


def _remove_hooks(hooks: list[Any]) -> bool:
    """Ours may share a group with the user's."""
    ours = list(filter(_holds_ours, hooks))
    for hook in ours:
        _remove_hooks(hook.get("hooks", []))
        if not hook.get("hooks"):
            hooks.remove(hook)
    return bool(ours)


def _holds_ours(hook: Document) -> bool:
    return _is_ours(hook) or any(map(_is_ours, hook.get("hooks", [])))


def _is_ours(entry: Document) -> bool:
    command = entry.get("command", "")
    words = [*([command] if isinstance(command, str) else command), *entry.get("args", [])]
    return _OUR_COMMAND.fullmatch(" ".join(words)) is not None


def _by_hand(why: str, entries: Sequence[Entry], remove: bool, start_only: bool) -> EngramError:
    steps = [f"{why}, so nothing was changed. {'Remove' if remove else 'Add'} this yourself:"]
    for file in dict.fromkeys(entry.file for entry in entries):
        steps.append(f"In {file}:\n{_edited(file, '', entries, [], start_only)}")
    return EngramError("\n\n".join(steps))
