"""The `renumber` command: giving a memory a new id, and updating the links that meant it."""

from __future__ import annotations

import os
from ast import literal_eval
from contextlib import ExitStack, suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, remove_drafts, remove_file, replace_file
from engram.base.record import Record, Row
from engram.base.system import relative
from engram.cache.snapshots import Snapshot
from engram.cache.source import UNTRUSTED, SourceFile
from engram.cache.worktree import Checkout, WorkingTree
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import TreeEntry
from engram.git.plumbing import Git
from engram.git.sharing import write_file
from engram.memory.editing import Lines
from engram.memory.file import MemoryFile
from engram.memory.id_allocator import IdAllocator
from engram.memory.names import ID_DIGITS, format_id, id_after, id_in_name, path_of

_HEADS = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")
"""HEAD, and the refs to the commits that a merge, rebase or cherry-pick is bringing in."""
_MOST_FILES_NAMED = 20


class Renumbered(Record):
    """The result of a renumbering: the file's new name, and the other files that it concerns."""

    old_path: str
    new_path: str
    new_id: int
    rewritten: list[str]
    """Memories whose `supersedes` was changed to the new id."""
    undecided: list[str]
    """Memories that supersede the old id, where history can't tell which file they meant."""
    mentioning: list[str]
    """Other files that hold the old id: in prose, in code, or in a memory that can't be read."""


class _Plan(Row):
    """The changes that one renumbering makes, saved first so that a killed run can be finished."""

    given: str
    """The file as the user named it."""
    name: bytes
    """The file's name before the renumbering."""
    new_id: int
    meant: dict[bytes, bytes | None]
    """For each memory that supersedes the old id, the file that it meant, if that can be told."""

    @property
    def old_id(self) -> int:
        return int(self.name[:ID_DIGITS])

    @property
    def new_name(self) -> bytes:
        return format_id(self.new_id).encode() + self.name[ID_DIGITS:]

    @property
    def followers(self) -> list[bytes]:
        """Return the names of the files whose `supersedes` must change to the new id."""
        return [other for other, twin in self.meant.items() if twin == self.name]


def renumber(repo: Repo, file: str) -> Renumbered:
    """Give a memory the next free id, update the links to it, and return which files changed.

    If an earlier run was killed partway, its renumbering is finished first.
    """
    git, tree = Git(repo), WorkingTree(refuse_symlinks(repo.root, MEMORIES))
    with IdAllocator(repo.memories_dir) as allocator:
        remove_drafts(repo.memories_dir)
        if plan := _unfinished_plan(repo):
            _carry_out(git, tree, allocator, plan)
        if not plan or (file != plan.given and os.fsencode(os.path.basename(file)) != plan.name):
            plan = _make_plan(git, tree, allocator, file)
            write_file(_plan_file(repo), repr(tuple(plan)).encode())
            _carry_out(git, tree, allocator, plan)
    twins = [name for name in tree.memory_signatures() if id_in_name(name) == plan.old_id]
    handled = {*map(path_of, [*plan.meant, *twins, plan.name, plan.new_name])}
    return Renumbered(
        old_path=path_of(plan.name),
        new_path=path_of(plan.new_name),
        new_id=plan.new_id,
        rewritten=list(map(path_of, plan.followers)),
        undecided=[path_of(other) for other, twin in plan.meant.items() if twin is None],
        mentioning=sorted(_mentioning(git, Snapshot.of_index(git), plan.old_id, handled)),
    )


def _make_plan(git: Git, tree: WorkingTree, allocator: IdAllocator, given: str) -> _Plan:
    """Return a plan for renumbering the memory file `given`, without changing any memory.

    The plan holds the new id and, for each memory that supersedes the old id, which of the files
    with that id it meant.
    """
    repo, file = git.repo, _file_meant_by(git.repo, tree, given)
    name = os.fsencode(os.path.basename(file))
    old_id, names = id_in_name(name), sorted(tree.memory_signatures())
    folder = os.path.dirname(file)
    is_elsewhere = folder not in ("", MEMORIES) and os.path.realpath(folder) != repo.memories_dir
    if old_id is None or name not in names or is_elsewhere:
        raise EngramError(f"{file} is not a memory file; name one in {MEMORIES}")
    content = next(tree.read([name])).content
    if not isinstance(content, bytes):
        raise EngramError(f"{path_of(name)}: {content}")
    MemoryFile.parse(content, path_of(name))  # This refuses a file that can't be parsed.

    tips = list(filter(None, map(git.find_commit, _HEADS)))
    twins = {other for other in names if id_in_name(other) == old_id}
    referrers = _referrers(tree, [other for other in names if other not in twins], old_id)
    meant = {other: _twin_meant_by(git, tips, other, twins) for other in referrers}

    # The default branch's ids are avoided too, or the new id could collide in a later merge.
    commits = (Snapshot.of_commit(git, ref) for ref in (*tips, git.default_branch()) if ref)
    for snapshot in (Snapshot.of_index(git), *commits):
        allocator.taken.update(filter(None, map(id_in_name, snapshot.memory_signatures())))
    return _Plan(given, name, allocator.claim(id_after(old_id)), meant)


def _carry_out(git: Git, tree: WorkingTree, allocator: IdAllocator, plan: _Plan) -> None:
    """Move a memory file to its planned new id, and update the files that supersede it.

    The same changes are made in git's index. Steps that a killed run has already taken are skipped.
    If a step fails, those that this call took are undone.
    """
    repo, new_id, old_id = git.repo, plan.new_id, plan.old_id
    old_file, new_file = _on_disk(repo, plan.name), _on_disk(repo, plan.new_name)
    old, new = (file.content for file in tree.read([plan.name, plan.new_name]))
    with ExitStack() as undo:
        if isinstance(old, bytes):
            mode = os.stat(old_file).st_mode
            renumbered = _replace_id(old, plan.name, "id", new_id, old_id)
            if new is None:
                undo.callback(remove_file, _plan_file(repo))
                allocator.publish(plan.new_name.decode(), renumbered)
                undo.callback(os.unlink, new_file)
            elif new != renumbered:
                raise EngramError(
                    f"a renumbering was cut short, and {path_of(plan.name)} now differs from its"
                    f" copy {path_of(plan.new_name)}; delete the one that you don't want, and retry"
                )
            os.chmod(new_file, mode)
        for follower, before in _referrers(tree, plan.followers, old_id).items():
            path = _on_disk(repo, follower)
            replace_file(path, _replace_id(before, follower, "supersedes", new_id, old_id))
            undo.callback(replace_file, path, before)
        if isinstance(old, bytes):
            os.unlink(old_file)
            undo.callback(replace_file, old_file, old, mode)
        moves = {other: (other, "supersedes") for other in plan.followers}
        moves[plan.name] = (plan.new_name, "id")
        # This comes last because git updates the index atomically, so it needs no undoing.
        _restage(git, Snapshot.of_index(git), moves, new_id, old_id)
        undo.pop_all()
    remove_file(_plan_file(repo))


def _unfinished_plan(repo: Repo) -> _Plan | None:
    """Return the saved plan of a renumbering that was killed partway, or None.

    A plan counts only if its first step, which writes the new file, was taken.
    """
    with (
        suppress(OSError, ValueError, SyntaxError, TypeError),
        open(_plan_file(repo), "rb") as file,
    ):
        plan = _Plan(*literal_eval(file.read().decode()))
        if os.path.lexists(_on_disk(repo, plan.new_name)):
            return plan
    return None


def _plan_file(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "engram-renumbering")


def _file_meant_by(repo: Repo, tree: WorkingTree, given: str) -> str:
    """Return the memory file that a user means by a file name, an id or a copied record's path.

    Raise an error if several memory files have that id or came from that record. If none matches,
    `given` is returned unchanged.
    """
    if id_in_name(os.fsencode(os.path.basename(given))) is not None:
        return given
    sources = {relative(os.path.join(start, given), repo.root) for start in (repo.root, ".")}
    memories = filter(None, map(SourceFile.memory, tree.read(sorted(tree.memory_signatures()))))
    meant = [
        memory.file_path
        for memory in memories
        if format_id(memory.id) == given or memory.source in sources
    ]
    if len(meant) > 1:
        choices = ", ".join(meant[:_MOST_FILES_NAMED])
        raise EngramError(f"{given} could mean several files; name one of {choices}")
    return meant[0] if meant else given


def _on_disk(repo: Repo, name: bytes) -> str:
    """Return the absolute path of the memory file that has this name."""
    return os.path.join(repo.memories_dir, os.fsdecode(name))


def _referrers(tree: WorkingTree, names: list[bytes], old_id: int) -> dict[bytes, bytes]:
    """Return, by name, the content of each file among `names` that supersedes `old_id`."""
    found = {}
    for name, _, content in tree.read(names):
        if isinstance(content, bytes) and format_id(old_id).encode() in content:
            memory = SourceFile(name, UNTRUSTED, content).memory()
            if memory and old_id in memory.supersedes:
                found[name] = content
    return found


def _mentioning(git: Git, index: Snapshot, old_id: int, handled: set[str]) -> set[str]:
    """Return the paths of the files that still hold the old id, in git's index or on disk.

    The paths in `handled` are left out.
    """
    digits, found = format_id(old_id).encode(), set(git.files_containing(format_id(old_id)))
    for source in (index, Checkout(git.repo)):
        for name, _, content in source.read(sorted(source.memory_signatures())):
            if isinstance(content, bytes) and digits in content.replace(b"\0", b""):
                found.add(path_of(name))
    return found - handled


def _twin_meant_by(git: Git, tips: list[str], referrer: bytes, twins: set[bytes]) -> bytes | None:
    """Return the name of the file, of several with one id, that `referrer` meant to supersede.

    It is the only one of them that existed in the commits which wrote that id into the memory file
    `referrer`. Return None if history can't tell.
    """
    if len(twins) == 1:
        return next(iter(twins))
    # Imported late, since GitPython is slow to load and `engram --help` loads this module.
    from engram.git.history import History

    digits, path = next(iter(twins))[:ID_DIGITS].decode(), f"{MEMORIES}/{os.fsdecode(referrer)}"
    # A rebase rewrites its commits on top of the other twin, but the originals have only one.
    before_rebase = list(filter(None, [git.find_commit("ORIG_HEAD")]))
    for starts in filter(None, (tips, before_rebase)):
        present = {
            name
            for commit in History(git).commits_changing_text(digits, path, starts)
            for name in Snapshot.of_commit(git, commit.id).memory_signatures()
            if id_in_name(name) == int(digits)
        }
        if len(present) == 1 and present < twins:
            return present.pop()
    return None


def _replace_id(content: bytes, name: bytes, key: str, new_id: int, old_id: int) -> bytes:
    """Return a memory file's content with an id replaced in the frontmatter field `key`.

    Every other byte is left as it is.
    """
    memory = SourceFile(name, UNTRUSTED, content).memory()
    if memory is None or key not in memory.fields:
        return content
    replacement = {format_id(old_id): format_id(new_id)}
    return Lines(content.decode()).with_items_replaced(memory.fields[key], replacement).encode()


def _restage(
    git: Git, index: Snapshot, moves: dict[bytes, tuple[bytes, str]], new_id: int, old_id: int
) -> None:
    """Change a memory's id in the staged copies of files, so that unstaged work stays unstaged.

    `moves` maps each file's name to its new name and the field in which the id changes.
    """
    replacements = {}
    for name, _, staged in index.read(list(moves)):
        if isinstance(staged, bytes):
            (new_name, key), old = moves[name], index.entries[name]
            path = old.path.removesuffix(name) + new_name
            blob = git.write_blob(_replace_id(staged, name, key, new_id, old_id), path)
            replacements[old] = TreeEntry(path, old.mode, blob)
    git.restage(replacements)
