"""Finding the memory that a person means: by its id, its file, or the record it came from."""

from __future__ import annotations

import os

from engram.base.errors import EngramError, MemoryNotFoundError
from engram.base.system import relative
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.citing import KINDS, NUMBER
from engram.memory.findings import LEFT_OUT
from engram.memory.names import ID_DIGITS, format_id, format_ids, id_in_path, parse_id


def id_meant_by(repo: Repo, store: Store, given: int | str) -> int:
    text = storable(str(given).strip())
    if numbered := _by_its_number(store, text):
        return numbered
    places = (os.path.join(start, text.replace("\0", "")) for start in (repo.root, "."))
    for source in (relative(place, repo.root) for place in places if not text.isdigit()):
        if len(ids := [memory.id for memory in store.imported_from(source)]) > 1:
            raise EngramError(
                f"{source} became several memories; name one of {format_ids(ids[:20])}"
            )
        if ids:
            return ids[0]
    return parse_id(given)


def _by_its_number(store: Store, text: str) -> int | None:
    """An imported record, as people cite it: `32` or `ADR-32`."""
    kind = text.rstrip("0123456789")
    number = text[len(kind) :].lstrip("0")
    if not 0 < len(number) < 6 or kind.lower().rstrip("-_ #") not in ("", *KINDS):
        return None
    found = store.filed_under([NUMBER + number])
    return found[0][1] if len(found) == 1 and not store.get(int(number)) else None


def look_up(repo: Repo, store: Store, given: int | str, ref: str | None = None) -> Memory:
    is_number = str(given).isdecimal()  # JSON drops leading zeros.
    memory_id = id_meant_by(repo, store, str(given).zfill(ID_DIGITS) if is_number else given)
    if memory := store.get(memory_id):
        memory.current = store.current(memory_id)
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
