"""The memories that are left out of the store, and the files that they govern all the same."""

from __future__ import annotations

from engram.base.record import Row
from engram.cache.store import Store
from engram.cache.worktree import files_of
from engram.git.layout import Repo
from engram.memory.findings import LEFT_OUT, Finding
from engram.memory.names import id_in_name, path_of


class Unreadable(Row):
    """A memory whose file is broken or shares its id, as far as it can still be made out."""

    id: int
    title: str
    paths: list[list[str]]
    """The globs of each file that has this id."""
    problem: str


def unreadable_memories(repo: Repo, store: Store) -> dict[int, Unreadable]:
    """Return, by id, the memories that are left out and that nothing has superseded."""
    findings = {each.name: each for each in sorted(store.tables.findings.rows(code=LEFT_OUT))}
    if not findings:
        return {}
    from engram.memory.salvage import salvage_links, salvage_scope
    from engram.memory.secrets import mask_file

    source, found = files_of(repo), dict[int, Unreadable]()
    for name, _, content in source.read(sorted(source.signatures(findings))):
        memory_id = id_in_name(name)
        if memory_id is None or _is_replaced(store, memory_id):
            continue
        masked = mask_file(content)[0] if isinstance(content, bytes) else b""
        title, globs = salvage_scope(masked)
        if not globs:  # Then it has the paths of the memories that it replaces.
            olders = filter(None, map(store.get, salvage_links(name, masked)[1]))
            globs = [glob for older in olders for glob in older.paths]
        _, code, line, message = findings[name]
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
    """Tell whether a successor has paths of its own. One that has none relies on this memory's."""
    return any(newer.paths for newer in filter(None, map(store.get, store.current(memory_id))))
