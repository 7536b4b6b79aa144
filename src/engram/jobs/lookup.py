"""Finding the memory that a user means by an id, a file, or the record it was imported from."""

from __future__ import annotations

import os

from engram.base.errors import EngramError, MemoryNotFoundError
from engram.base.system import relative
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.citing import KINDS, NUMBER
from engram.memory.findings import LEFT_OUT
from engram.memory.names import ID_DIGITS, format_id, format_ids, id_in_path, parse_id
from engram.memory.stored import Memory

_MOST_IDS_NAMED = 20
_MOST_NUMBER_DIGITS = 5


def id_meant_by(repo: Repo, store: Store, given: int | str) -> int:
    """Return the id of the memory that a user's argument names.

    The argument is an id, a memory file, or the path or number of an imported decision record. The
    id need not belong to an existing memory. A record that was imported as several memories raises
    an error.
    """
    text = storable(str(given).strip())
    if numbered := _id_of_record_number(store, text):
        return numbered
    if text.isdigit():
        return parse_id(given)
    for start in (repo.root, "."):
        source = relative(os.path.join(start, text.replace("\0", "")), repo.root)
        ids = [memory.id for memory in store.imported_from(source)]
        if len(ids) > 1:
            choices = format_ids(ids[:_MOST_IDS_NAMED])
            raise EngramError(f"{source} became several memories; name one of {choices}")
        if ids:
            return ids[0]
    return parse_id(given)


def _id_of_record_number(store: Store, text: str) -> int | None:
    """Return the id of the memory imported from the record that is cited as `32` or `ADR-32`.

    Return None unless exactly one record has that number and no memory has it as its id.
    """
    kind = text.rstrip("0123456789")
    number = text[len(kind) :].lstrip("0")
    is_known_kind = kind.lower().rstrip("-_ #") in ("", *KINDS)
    if not is_known_kind or not 0 < len(number) <= _MOST_NUMBER_DIGITS:
        return None
    found = store.imported_with_keys([NUMBER + number])
    return found[0][1] if len(found) == 1 and not store.get(int(number)) else None


def look_up(repo: Repo, store: Store, given: int | str, ref: str | None = None) -> Memory:
    """Return the memory that a user names by its id, its file or the record it was imported from.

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
        return memory
    for problem in store.findings(LEFT_OUT):
        if id_in_path(problem.file_path) == memory_id:
            raise MemoryNotFoundError(f"{format_id(memory_id)} is left out: {problem}")
    raise MemoryNotFoundError(
        f"no memory has the id {format_id(memory_id)} {f'at {ref}' if ref else 'here'};"
        " it may be on another branch, or see `engram recent --all`"
    )
