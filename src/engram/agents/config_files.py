"""Changing someone else's JSON or TOML file, with proof that nothing else in it changes."""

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


class UnsafeEditError(Exception):
    """No text could be found that reads back as the original with just the change made."""


def edit(original: str, change: ConfigEdit, *, is_toml: bool) -> str:
    """The changed text, which is empty if nothing is left in it."""
    text = original.removeprefix("\ufeff").replace("\r\n", "\n")
    read, attempts = (_read_toml, _toml_attempts) if is_toml else (_read_json, _json_attempts)
    try:
        before, wanted = read(text), read(text)
        change(wanted)
        if wanted == before:
            return original
        for edited in attempts(text, change):
            with suppress(ValueError):
                if read(edited) == wanted and (not is_toml or _comments(text) <= _comments(edited)):
                    return _in_the_style_of(original, edited)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise UnsafeEditError


def _read_json(text: str) -> Config:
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
    change(config := json.loads(text.strip() or "{}"))
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    edited = json.dumps(config, indent=indent[0] if indent else 2, ensure_ascii=False)
    yield edited if config else ""


def _toml_attempts(text: str, change: ConfigEdit) -> Iterator[str]:
    """Lines are only added or dropped: an editing library can move the keys that follow a table."""
    before, after = _read_toml(text), _read_toml(text)
    change(after)
    keys, bracket, tables = "\n".join(["", *_toml_lines(_added(before, after), "")]).partition(
        "\n\n["
    )
    yield f"{keys}\n{text}".strip("\n") + bracket + tables
    yield _without_lines_of(text, before, after)


def _added(before: Config, after: Config) -> Config:
    return {
        key: _added(before[key], value) if key in before else value
        for key, value in after.items()
        if key not in before or (isinstance(value, dict) and value != before[key])
    }


def _toml_lines(table: Config, name: str) -> Iterator[str]:
    """For engram's own entries, whose keys are bare and whose values are the same in JSON."""
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if values and name:
        yield f"\n[{name}]"
    yield from (f"{key} = {json.dumps(value)}" for key, value in values.items())
    for key in table:
        if key not in values:
            yield from _toml_lines(table[key], f"{name}.{key}".lstrip("."))


def _without_lines_of(text: str, before: Config, after: Config) -> str:
    """Drop the headers and one-line keys of all that is gone. Comments stay where they are."""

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
            table = [line]
        key = re.match(r"(\w+) *=", line)
        if not ((header and is_gone(table)) or (key and is_gone([*table, key[1]]))):
            kept.append(line)
        elif header and kept[-1:] == [""]:
            kept.pop()
    return "\n".join(kept)


def _comments(text: str) -> Counter[str]:
    return Counter(re.findall(r"(?:^|(?<=\s))#.*", text, re.MULTILINE))


def _in_the_style_of(original: str, edited: str) -> str:
    if not (edited := edited.strip("\n")):
        return ""
    edited += "\n" if original.endswith("\n") or not original else ""
    bom = "\ufeff" * original.startswith("\ufeff")
    return bom + (edited.replace("\n", "\r\n") if "\r\n" in original else edited)
