"""Editing a user's JSON or TOML config file, and checking that nothing else in it changes."""

from __future__ import annotations

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

Config = MutableMapping[str, Any]
ConfigEdit = Callable[[Config], None]
"""A function that changes a parsed config in place."""
_BOM = "\ufeff"


class UnsafeEditError(Exception):
    """A config file can't be edited without the risk of changing something else in it."""


def edit(original: str, change: ConfigEdit, *, is_toml: bool) -> str:
    """Apply `change` to the text of a JSON or TOML config file, and return the new text.

    The result is empty if nothing is left in the file. The new text is parsed again, and
    `UnsafeEditError` is raised unless it holds exactly the wanted data and all the old comments.
    """
    text = original.removeprefix(_BOM).replace("\r\n", "\n")
    read, attempts = (_read_toml, _toml_attempts) if is_toml else (_read_json, _json_attempts)
    try:
        before, wanted = read(text), read(text)
        change(wanted)
        if wanted == before:
            return original
        for edited in attempts(text, change):
            with suppress(ValueError):
                keeps_comments = not is_toml or _comments(text) <= _comments(edited)
                if read(edited) == wanted and keeps_comments:
                    return _in_the_style_of(original, edited)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise UnsafeEditError


def _read_json(text: str) -> Config:
    """Parse a JSON object, with exact decimals. Raise `ValueError` if a key is repeated."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return dict(pairs)

    config = json.loads(
        text.strip() or "{}", object_pairs_hook=without_repeats, parse_float=Decimal
    )
    if not isinstance(config, dict):
        raise ValueError("not an object")
    return config


def _read_toml(text: str) -> Config:
    return tomllib.loads(text, parse_float=Decimal)


def _json_attempts(text: str, change: ConfigEdit) -> Iterator[str]:
    """Apply `change` to a JSON config, and yield its new text, with the file's own indent.

    There is only one such text to try. It is empty if nothing is left in the config.
    """
    change(config := json.loads(text.strip() or "{}"))
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    edited = json.dumps(config, indent=indent[0] if indent else 2, ensure_ascii=False)
    yield edited if config else ""


def _toml_attempts(text: str, change: ConfigEdit) -> Iterator[str]:
    """Yield two attempts at a TOML config's text after `change`, for the caller to check.

    The first only adds lines, and the second only drops lines. No TOML editing library is used,
    because one can move the keys that follow a table.
    """
    before, after = _read_toml(text), _read_toml(text)
    change(after)
    added = "\n".join(["", *_toml_lines(_added(before, after), "")])
    # Top-level keys must come before the file's first table. New tables go at the end.
    keys, bracket, tables = added.partition("\n\n[")
    yield f"{keys}\n{text}".strip("\n") + bracket + tables
    yield _without_lines_of(text, before, after)


def _added(before: Config, after: Config) -> Config:
    """Return the keys and tables that the config `after` has and `before` lacks."""
    return {
        key: _added(before[key], value) if key in before else value
        for key, value in after.items()
        if key not in before or (isinstance(value, dict) and value != before[key])
    }


def _toml_lines(table: Config, name: str) -> Iterator[str]:
    """Yield the lines of TOML for a table called `name`, and for the tables inside it.

    This works only for engram's own entries, whose keys need no quotes and whose values are written
    the same in JSON and TOML.
    """
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if values and name:
        yield f"\n[{name}]"
    yield from (f"{key} = {json.dumps(value)}" for key, value in values.items())
    for key in table:
        if key not in values:
            yield from _toml_lines(table[key], f"{name}.{key}".lstrip("."))


def _without_lines_of(text: str, before: Config, after: Config) -> str:
    """Return TOML text without the tables and keys that `before` has and `after` lacks.

    Only headers and one-line keys are dropped. Comments stay where they are.
    """

    def is_gone(keys: list[str]) -> bool:
        old: Any = before
        new: Any = after
        for key in keys:
            old, new = (table.get(key) if isinstance(table, dict) else None for table in (old, new))
        return old is not None and new is None

    kept: list[str] = []
    table: list[str] = []
    for line in text.split("\n"):
        if header := re.match(r"\[([\w.]+)\]$", line):
            table = header[1].split(".")
        elif line.startswith("["):
            table = [line]  # Engram writes no such header, so the keys below it all stay.
        key = re.match(r"(\w+) *=", line)
        is_dropped = (header and is_gone(table)) or (key and is_gone([*table, key[1]]))
        if not is_dropped:
            kept.append(line)
        elif header and kept[-1:] == [""]:
            kept.pop()  # The blank line above a header goes with the header.
    return "\n".join(kept)


def _comments(text: str) -> Counter[str]:
    """Count how often each `#` comment occurs in TOML text."""
    return Counter(re.findall(r"(?:^|(?<=\s))#.*", text, re.MULTILINE))


def _in_the_style_of(original: str, edited: str) -> str:
    """Give edited text the line endings, final newline and byte order mark of the original."""
    if not (edited := edited.strip("\n")):
        return ""
    if original.endswith("\n") or not original:
        edited += "\n"
    if "\r\n" in original:
        edited = edited.replace("\n", "\r\n")
    return _BOM + edited if original.startswith(_BOM) else edited
