"""Giving a memory a new id, and following it with the `supersedes` entries that meant it."""

from __future__ import annotations

import os
from contextlib import ExitStack

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.base.record import Record
from engram.base.system import relative
from engram.cache.snapshots import Snapshot
from engram.cache.source import UNTRUSTED, Entry
from engram.cache.worktree import WorkingTree, files_of
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import TreeEntry
from engram.git.plumbing import Git
from engram.memory.claims import Claims
from engram.memory.editing import replace_item
from engram.memory.file import MemoryFile
from engram.memory.names import ID_DIGITS, format_id, id_after, id_in_name, path_of

_INCOMING = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")


class Renumbered(Record):
    old_path: str
    new_path: str
    new_id: int
    rewritten: list[str]
    undecided: list[str]
    """Memories that supersede the old id, where history can't tell which file they meant."""
    mentioning: list[str]
    """Other files that hold the old id: in prose, in code, or in a memory that can't be read."""


def renumber(repo: Repo, file: str) -> Renumbered:
    git, tree = Git(repo), WorkingTree(refuse_symlinks(repo.root, MEMORIES))
    file = _file_meant_by(repo, tree, file)
    name = os.fsencode(os.path.basename(file))
    old_id, names = id_in_name(name), sorted(tree.signatures())
    folder = os.path.dirname(file)
    is_elsewhere = folder not in ("", MEMORIES) and os.path.realpath(folder) != repo.memories_dir
    if old_id is None or name not in names or is_elsewhere:
        raise EngramError(f"{file} is not a memory file; name one in {MEMORIES}")
    content = next(tree.read([name])).content
    if not isinstance(content, bytes):
        raise EngramError(f"{path_of(name)}: {content}")
    MemoryFile.parse(content, path_of(name))

    tips = list(filter(None, map(git.find_commit, _INCOMING)))
    twins = {other for other in names if id_in_name(other) == old_id}
    referrers = _referrers(tree, [other for other in names if other not in twins], old_id)
    meant = {other: _meant_by(git, tips, other, twins) for other in referrers}
    followers = [other for other, twin in meant.items() if twin == name]

    index, revisions = Snapshot.of_index(git), filter(None, [*tips, git.default_branch()])
    with Claims(repo.memories_dir) as claims:
        # The default branch too, or the new id could collide in the merge that is yet to come.
        for snapshot in (index, *(Snapshot.of_commit(git, each) for each in revisions)):
            claims.taken.update(filter(None, map(id_in_name, snapshot.signatures())))
        new_id = claims.claim(id_after(old_id))
        new_name = format_id(new_id).encode() + name[ID_DIGITS:]
        moves = {name: (new_name, "id"), **{other: (other, "supersedes") for other in followers}}
        with ExitStack() as undo:
            old_file = _on_disk(repo, name)
            mode = os.stat(old_file).st_mode
            new_file = claims.publish(new_name.decode(), _edit(content, name, "id", new_id, old_id))
            undo.callback(os.unlink, new_file)
            os.chmod(new_file, mode)
            for follower in followers:
                path, before = _on_disk(repo, follower), referrers[follower]
                replace_file(path, _edit(before, follower, "supersedes", new_id, old_id))
                undo.callback(replace_file, path, before)
            os.unlink(old_file)
            undo.callback(replace_file, old_file, content, mode)
            # Last, since git does it all or not at all.
            _restage(git, index, moves, new_id, old_id)
            undo.pop_all()
    undecided = [path_of(other) for other, twin in meant.items() if twin is None]
    judged = {*map(path_of, [*meant, *twins, new_name])}
    return Renumbered(
        old_path=path_of(name),
        new_path=path_of(new_name),
        new_id=new_id,
        rewritten=list(map(path_of, followers)),
        undecided=undecided,
        mentioning=sorted(_mentioning(git, index, old_id, judged)),
    )


def _file_meant_by(repo: Repo, tree: WorkingTree, given: str) -> str:
    """An id or a source will do, if only one file has it."""
    if id_in_name(os.fsencode(os.path.basename(given))) is not None:
        return given
    sources = {relative(os.path.join(start, given), repo.root) for start in (repo.root, ".")}
    memories = filter(None, map(Entry.memory, tree.read(sorted(tree.signatures()))))
    meant = [
        each.file_path for each in memories if format_id(each.id) == given or each.source in sources
    ]
    if len(meant) > 1:
        raise EngramError(f"{given} could mean several files; name one of {', '.join(meant[:20])}")
    return meant[0] if meant else given


def _on_disk(repo: Repo, name: bytes) -> str:
    return os.path.join(repo.memories_dir, os.fsdecode(name))


def _referrers(tree: WorkingTree, names: list[bytes], old_id: int) -> dict[bytes, bytes]:
    found = {}
    for name, _, content in tree.read(names):
        if isinstance(content, bytes) and format_id(old_id).encode() in content:
            memory = Entry(name, UNTRUSTED, content).memory()
            if memory and old_id in memory.supersedes:
                found[name] = content
    return found


def _mentioning(git: Git, index: Snapshot, old_id: int, judged: set[str]) -> set[str]:
    """The other files that still hold the id, in the index or on disk."""
    digits, found = format_id(old_id).encode(), set(git.files_holding(format_id(old_id)))
    for source in (index, files_of(git.repo)):
        for name, _, content in source.read(sorted(source.signatures())):
            if isinstance(content, bytes) and digits in content.replace(b"\0", b""):
                found.add(path_of(name))
    return found - judged


def _meant_by(git: Git, tips: list[str], referrer: bytes, twins: set[bytes]) -> bytes | None:
    """The twin that was there, alone, in the commits that wrote the reference."""
    if len(twins) == 1:
        return next(iter(twins))
    from engram.git.history import History

    digits, path = next(iter(twins))[:ID_DIGITS].decode(), f"{MEMORIES}/{os.fsdecode(referrer)}"
    # A rebase writes its commits anew on top of the other twin; the old ones still tell.
    before_rebase = list(filter(None, [git.find_commit("ORIG_HEAD")]))
    for starts in filter(None, (tips, before_rebase)):
        present = {
            name
            for commit in History(git).writing(digits, path, starts)
            for name in Snapshot.of_commit(git, commit.id).signatures()
            if id_in_name(name) == int(digits)
        }
        if len(present) == 1 and present < twins:
            return present.pop()
    return None


def _edit(content: bytes, name: bytes, key: str, new_id: int, old_id: int) -> bytes:
    """Change the id within one field, and leave every other byte as it is."""
    memory = Entry(name, UNTRUSTED, content).memory()
    if memory is None or key not in memory.fields:
        return content
    return replace_item(content, memory.fields[key], format_id(old_id), format_id(new_id))


def _restage(
    git: Git, index: Snapshot, moves: dict[bytes, tuple[bytes, str]], new_id: int, old_id: int
) -> None:
    """Make the same edits to the staged copies, so that unstaged work stays unstaged."""
    replacements = {}
    for name, _, staged in index.read(list(moves)):
        if isinstance(staged, bytes):
            (new_name, key), old = moves[name], index.entries[name]
            path = old.path.removesuffix(name) + new_name
            blob = git.write_blob(_edit(staged, name, key, new_id, old_id), path)
            replacements[old] = TreeEntry(path, old.mode, blob)
    git.restage(replacements)
