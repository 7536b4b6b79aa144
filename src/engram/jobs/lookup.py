"""Finding the memory that a user means by an id, a file, or a record's label such as "ADR-12"."""

from __future__ import annotations

import os

from engram.base.errors import EngramError, MemoryNotFoundError
from engram.base.system import is_within, relative
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.citing import (
    FAMILIES,
    ID,
    MOST_NUMBER_DIGITS,
    key_of_label,
    nearest,
    typed_label,
)
from engram.memory.findings import LEFT_OUT
from engram.memory.names import ID_DIGITS, format_id, id_in_path, parse_id
from engram.memory.stored import Memory

_MOST_CHOICES_NAMED = 20


def id_meant_by(repo: Repo, store: Store, given: int | str) -> int:
    """Return the id of the memory that a user's argument names.

    The argument is an id, a memory file, or a record's path, label or number. The id need not
    belong to an existing memory. An argument that could mean several records raises an error.
    """
    text = storable(str(given).strip())
    candidates = _records_named(repo, store, text)
    if len(candidates) == 1:
        return candidates[0].id
    if candidates:
        choices = (
            f"{format_id(each.id)} ({each.title}, in {each.file_path})"
            for each in candidates[:_MOST_CHOICES_NAMED]
        )
        raise EngramError(f"{text} could mean several decisions; name one of {', '.join(choices)}")
    if label := typed_label(text):
        raise MemoryNotFoundError(f"no record here is {label}; `engram recent --all` lists them")
    return parse_id(given)


def _records_named(repo: Repo, store: Store, text: str) -> list[Memory]:
    """Return the records that have `text` as their path, label or number.

    Another repository's memory is also named by the id that it has there.
    """
    if label := typed_label(text):
        keys = [key_of_label(label)]
    elif not text.isdecimal():
        starts = (repo.root, ".")
        paths = (relative(os.path.join(each, text.replace("\0", "")), repo.root) for each in starts)
        return next(filter(None, map(store.records_in, paths)), [])
    elif len(text) > ID_DIGITS or store.get(int(text)):
        return []
    elif len(text.lstrip("0")) <= MOST_NUMBER_DIGITS:
        keys = [key_of_label(f"{family}-{text}") for family in FAMILIES]
    else:
        keys = [ID + text]
    cited = (each for found in store.cited_as(keys).values() for each in found)
    records = list(filter(None, (store.get(each.id) for each in sorted(cited))))
    records = [record for record in records if record.label == label] or records
    folder = relative(os.getcwd(), repo.root) if is_within(os.getcwd(), repo.root) else "."
    near = nearest([record.source or "" for record in records], f"{folder}/")
    return [record for record in records if record.source in near]


def look_up(repo: Repo, store: Store, given: int | str, ref: str | None = None) -> Memory:
    """Return the memory that a user names by its id, its file, or its label as a record.

    Its `current` is set to the latest memories that supersede it, and its `titles` to the titles of
    related memories. If there is no such memory, raise MemoryNotFoundError, which says so if the
    file exists but was left out for an error in it. `ref` only names the commit in that message.
    """
    is_number = str(given).isdecimal()  # JSON drops leading zeros.
    memory_id = id_meant_by(repo, store, str(given).zfill(ID_DIGITS) if is_number else given)
    if memory := store.get(memory_id):
        memory.current = store.latest_successors(memory_id)
        related = [*memory.supersedes, *memory.successors, *memory.current, *memory.contested_with]
        memory.titles = store.titles(related)
        memory.labels |= store.labels(memory.current)
        return memory
    for problem in store.findings(LEFT_OUT):
        if id_in_path(problem.file_path) == memory_id:
            raise MemoryNotFoundError(f"{format_id(memory_id)} is left out: {problem}")
    raise MemoryNotFoundError(
        f"no memory has the id {format_id(memory_id)} {f'at {ref}' if ref else 'here'};"
        " it may be on another branch, or see `engram recent --all`"
    )
