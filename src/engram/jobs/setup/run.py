"""Adding engram to an agent's project config, and taking it out again."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import partial
from typing import Any

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.git.layout import Repo
from engram.jobs.setup.agents import AGENTS, COMMAND, Entry
from engram.jobs.setup.documents import Document, UnsafeEditError, edit


def setup(repo: Repo, agent: str, *, remove: bool = False) -> list[str]:
    """The files that changed. If one can't be edited safely, none is touched."""
    before = {entry.file: _read(repo, entry, remove) for entry in AGENTS[agent]}
    after = dict(before)
    for entry in AGENTS[agent]:
        try:
            after[entry.file] = _edit(after[entry.file], entry, remove)
        except UnsafeEditError:
            why = f"{entry.file} has comments, repeated keys or a shape that engram would not keep"
            raise _by_hand(why, AGENTS[agent], remove) from None
    changed = [file for file in after if after[file] != before[file]]
    for file in changed:
        path = os.path.join(repo.root, file)
        if after[file]:
            replace_file(path, after[file].encode(errors="backslashreplace"))
        else:
            os.unlink(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))
    return changed


def _read(repo: Repo, entry: Entry, remove: bool) -> str:
    try:
        with open(refuse_symlinks(repo.root, entry.file), encoding="utf-8", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
    except (UnicodeError, EngramError) as error:
        why = f"{entry.file} is not UTF-8" if isinstance(error, UnicodeError) else str(error)
        raise _by_hand(why, (entry,), remove) from None


def _edit(original: str, entry: Entry, remove: bool) -> str:
    change = partial(_remove if remove else _add, entry)
    return edit(original, change, is_toml=entry.file.endswith(".toml"))


def _add(entry: Entry, document: Document) -> None:
    *parents, last = entry.keys
    for key, value in entry.file_defaults:
        document.setdefault(key, value)
    container = document
    for key in parents:
        container.setdefault(key, {})
        container = container[key]
    if entry.in_list:
        if not any(map(_holds_ours, container.setdefault(last, []))):
            container[last].append(entry.value)
    elif last not in container:
        container[last] = entry.value
    elif not _is_ours(container[last]):  # Ours may hold the user's own additions, such as `env`.
        raise EngramError(
            f"{entry.file} already has another server named engram; remove or rename it first"
        )


def _remove(entry: Entry, document: Document) -> None:
    if _remove_below(document, entry, 0) and document == dict(entry.file_defaults):
        document.clear()


def _remove_below(container: Document, entry: Entry, depth: int) -> bool:
    key = entry.keys[depth]
    if key not in container:
        return False
    if depth + 1 < len(entry.keys):
        removed = _remove_below(container[key], entry, depth + 1)
    elif entry.in_list:
        removed = _remove_hooks(container[key])
    elif removed := _is_ours(container[key]):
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
    """Whether it starts engram and nothing else. A line that does more is the user's own."""
    command = entry.get("command", "")
    words = [*([command] if isinstance(command, str) else command), *entry.get("args", [])]
    ours = rf"(?:\S*/)?{COMMAND} (?:(?:-C \S+ )?mcp|context(?: --[a-z]+[ =]\w+)*)"
    return re.fullmatch(ours, " ".join(words)) is not None


def _by_hand(why: str, entries: tuple[Entry, ...], remove: bool) -> EngramError:
    steps = [f"{why}, so nothing was changed. {'Remove' if remove else 'Add'} this yourself:"]
    steps += [f"In {entry.file}:\n{_edit('', entry, remove=False)}" for entry in entries]
    return EngramError("\n\n".join(steps))
