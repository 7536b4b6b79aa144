"""Adding engram to an agent's project config, and taking it out again."""

from __future__ import annotations

import json
import os
import re
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit

from engram.agents.catalog import AGENTS, COMMAND, Entry
from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.repo.layout import Repo

Document = MutableMapping[str, Any]


def setup(repo: Repo, agent: str, *, remove: bool = False) -> list[str]:
    """The files that changed. If one can't be edited safely, none is touched."""
    before = {entry.file: _read(repo, entry, remove) for entry in AGENTS[agent]}
    after = dict(before)
    for entry in AGENTS[agent]:
        try:
            after[entry.file] = _edit(after[entry.file], entry, remove)
        except (ValueError, TypeError, AttributeError, RecursionError):
            why = f"{entry.file} has comments or a shape that engram would not keep"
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
    text = original.removeprefix("\ufeff")
    is_toml = entry.file.endswith(".toml")
    document = tomlkit.parse(text) if is_toml else json.loads(text.strip() or "{}")
    if not (_remove if remove else _add)(document, entry):
        return original
    if is_toml:
        edited = tomlkit.dumps(document).rstrip()
    elif remove and document in ({}, dict(entry.file_defaults)):
        edited = ""
    else:
        indent = re.search(r"^[ \t]+", text, re.MULTILINE)
        edited = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False)
    if not edited:
        return ""
    edited = edited.replace("\r\n", "\n") + ("\n" if text.endswith("\n") or not text else "")
    bom = original[: len(original) - len(text)]
    return bom + (edited.replace("\n", "\r\n") if "\r\n" in text else edited)


def _add(document: Document, entry: Entry) -> bool:
    *parents, last = entry.keys
    for key, value in entry.file_defaults:
        document.setdefault(key, value)
    container = document
    for key in parents:
        if key not in container:
            container[key] = tomlkit.table(True) if entry.file.endswith(".toml") else {}
        container = container[key]
    if entry.in_list:
        if any(map(_is_ours, container.setdefault(last, []))):
            return False
        container[last].append(entry.value)
    elif last not in container:
        container[last] = entry.value
    elif _is_ours(container[last]):
        return False  # It may hold the user's own additions, such as `env`.
    else:
        raise EngramError(
            f"{entry.file} already has another server named engram; remove or rename it first"
        )
    return True


def _remove(container: Document, entry: Entry, depth: int = 0) -> bool:
    key = entry.keys[depth]
    if key not in container:
        return False
    if depth + 1 < len(entry.keys):
        removed = _remove(container[key], entry, depth + 1)
    elif entry.in_list:
        removed = _remove_hooks(container[key])
    elif removed := _is_ours(container[key]):
        del container[key]
    if removed and key in container and not container[key]:
        del container[key]
    return removed


def _remove_hooks(hooks: list[Any]) -> bool:
    """Ours may share a group with the user's."""
    ours = list(filter(_is_ours, hooks))
    for hook in ours:
        _remove_hooks(hook.get("hooks", []))
        if not hook.get("hooks"):
            hooks.remove(hook)
    return bool(ours)


def _is_ours(value: object) -> bool:
    return re.search(rf"{COMMAND}(\"| context)", json.dumps(value, default=str)) is not None


def _by_hand(why: str, entries: tuple[Entry, ...], remove: bool) -> EngramError:
    steps = [f"{why}, so nothing was changed. {'Remove' if remove else 'Add'} this yourself:"]
    steps += [f"In {entry.file}:\n{_edit('', entry, remove=False)}" for entry in entries]
    return EngramError("\n\n".join(steps))
