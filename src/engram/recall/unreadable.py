"""Recovering the title and `paths` of memories whose files are too broken to enter the store.

Such a memory may still hold, so an agent is warned before it edits a file that the memory governs.
"""

from __future__ import annotations

from engram.base.record import Row
from engram.cache.store import Store
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.memory.findings import LEFT_OUT, Finding
from engram.memory.names import id_in_name, path_of


class Unreadable(Row):
    """What can be recovered of a memory whose file is broken or shares its id with another."""

    id: int
    title: str
    paths: list[list[str]]
    """One list of globs for each file that has this id."""
    problem: str
    """The finding that keeps the memory out of the store, as text for the user."""


def unreadable_memories(repo: Repo, store: Store) -> dict[int, Unreadable]:
    """Return, by id, the title and globs salvaged from each memory file that can't be cached.

    Such a file is broken, or shares its id with another. A memory is skipped if it has been
    superseded by one that has `paths` of its own.
    """
    findings = {row.name: row for row in sorted(store.tables.findings.rows(code=LEFT_OUT))}
    if not findings:
        return {}
    # These are imported late because agents' hooks call this, and a broken memory is rare.
    from engram.memory.salvage import salvage_links, salvage_scope
    from engram.memory.secrets import mask_file

    source, found = Checkout(repo), dict[int, Unreadable]()
    for name, _, content in source.read(sorted(source.memory_signatures(findings))):
        memory_id = id_in_name(name)
        if memory_id is None or _is_replaced(store, memory_id):
            continue
        masked = mask_file(content)[0] if isinstance(content, bytes) else b""
        title, globs = salvage_scope(masked)
        if not globs:  # A memory without `paths` inherits those of the memories that it replaces.
            replaced = filter(None, map(store.get, salvage_links(name, masked)[1]))
            globs = [glob for older in replaced for glob in older.paths]
        _, code, line, message, _ = findings[name]
        problem = Finding.about(path_of(name), code, line, message)
        twin = found.get(memory_id)
        found[memory_id] = Unreadable(
            id=memory_id,
            title=f"{twin.title} / {title}" if twin else title or problem.file_path,
            paths=[*twin.paths, globs] if twin else [globs],
            problem=str(problem),
        )
    return found


def _is_replaced(store: Store, memory_id: int) -> bool:
    """Tell whether a memory has been superseded by one that has `paths` of its own.

    A successor without `paths` does not count, because it relies on the older memory's.
    """
    return any(
        newer.paths for newer in filter(None, map(store.get, store.latest_successors(memory_id)))
    )
