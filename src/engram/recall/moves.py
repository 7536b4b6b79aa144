"""Following a memory's `paths` to where its files have moved.

`recall`, the agents' hooks, `diff` and `stale` all go by these rules:

- A file that a glob lost in a rename stays governed under its new name. A rename counts if the
  memory had that file at its last commit or later. If the glob matched nothing then and matches
  nothing now, as after a rebase over the move, every rename counts.
- If the glob lost all its files, and they went to one place that was at least half theirs, the
  glob itself has moved there. So files that are added there later are governed too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterator
from itertools import takewhile

from engram.base.errors import SurroundingsError
from engram.base.record import Row
from engram.base.system import to_text
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.applied import Memory
from engram.memory.globs import expand, is_literal
from engram.memory.scope import Files
from engram.recall.commit_index import CommitIndex, Rename
from engram.recall.coverage import covering

INDEX = ""
"""Stands in for the commit of a rename that is only staged."""
_MOST_MOVES_IN_A_ROW = 5


class Followed(Row):
    """What has become of one glob's files."""

    files: dict[str, str]
    """By its former path, the present path of each file that has left the glob."""
    glob: str | None
    """The glob for the place that they all went to, if there is one."""


class MovedMatch(Row):
    """A memory that governs some files only because its own files have moved."""

    memory: Memory
    files: set[str]
    reason: str


class Moves:
    def __init__(self, repo: Repo, commits: CommitIndex, staged: Collection[Rename] = ()) -> None:
        """`staged` are renames to follow beside the committed ones."""
        self._repo, self._commits, self._staged = repo, commits, staged
        self._trees: dict[tuple[str, str], Files] = {}

    def matches(self, store: Store, files: Files, but_for: Container[int]) -> Iterator[MovedMatch]:
        """Yield the memories, other than `but_for`, whose `paths` have followed to these files."""
        paths = files.inside("")
        former = self._commits.possible_old_paths(map(storable, paths))
        if not former:
            return
        for memory in covering(store, Files.of(self._repo, former)):
            if memory.id not in but_for and (match := self._match(memory, files, set(paths))):
                yield match

    def follow(self, memory: Memory, glob: str) -> Followed:
        """Follow one of a memory's globs, which is given without any `!`."""
        renames = self._renames_out_of(glob)
        try:
            return self._follow(glob, self._those_that_count(memory, glob, renames), 1)
        except SurroundingsError:  # A partial clone may lack the trees.
            return Followed({}, None)

    def _match(self, memory: Memory, files: Files, paths: set[str]) -> MovedMatch | None:
        globs, moved_globs, moved_files = [], {}, {}
        for glob in (each for alternatives in expand(memory.paths) for each in alternatives):
            negation, bare = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
            followed = self.follow(memory, bare)
            moved_files.update(followed.files)
            if followed.glob:
                globs.append(negation + followed.glob)
                moved_globs[glob] = negation + followed.glob
        governed = Files.of(self._repo, moved_files).covered_by(memory.paths)
        by_file = {old: now for old, now in moved_files.items() if old in governed and now in paths}
        by_glob = files.covered_by(globs)
        by_glob_reasons = (
            (old, now) for old, now in moved_globs.items() if by_glob & files.covered_by([now])
        )
        if not by_file and not by_glob:
            return None
        old, now = min(by_file.items() or by_glob_reasons)
        reason = f"its paths cover {old}, which is now {now}"
        return MovedMatch(memory, {*by_file.values(), *by_glob}, reason)

    def _those_that_count(self, memory: Memory, glob: str, renames: list[Rename]) -> list[Rename]:
        """Leave out the renames of files that had gone before the memory's last commit."""
        if not renames:
            return []
        if last_change := self._commits.last_change_to(memory.id):
            commit, age = last_change
        elif self._files_in("HEAD", memory.file_path).paths:
            return renames  # The memory is older than all the commits that are known.
        else:
            commit, age = "HEAD", 0
        if all(rename.age < age for rename in renames):
            return renames
        # A rename that is older by its date may have been made on another branch.
        had = self._files_in(commit, glob).matching(glob)
        later = [rename for rename in renames if rename.age < age or rename.old in had]
        return later if had or later or self._files_in("HEAD", glob).matching(glob) else renames

    def _follow(self, glob: str, renames: list[Rename], depth: int) -> Followed:
        if not renames:
            return Followed({}, None)
        last = min(renames, key=lambda rename: rename.age)
        files = self._names_at(renames, -1)
        new_glob = self._moved_glob(glob, self._names_at(renames, last.age), last.commit)
        if not new_glob or depth == _MOST_MOVES_IN_A_ROW:
            return Followed(files, new_glob)
        later = [rename for rename in self._renames_out_of(new_glob) if rename.age < last.age]
        further = self._follow(new_glob, later, depth + 1)
        return Followed(files, further.glob or new_glob)

    def _renames_out_of(self, glob: str) -> list[Rename]:
        """Return the renames that took a file out of a glob's reach, oldest first."""
        renames = [*self._commits.renames_under(_folder_of(glob)), *self._staged]
        inside = Files.of(self._repo, {path for each in renames for path in each[:2]}).matching(
            glob
        )
        return [each for each in renames if each.old in inside and each.new not in inside]

    def _names_at(self, renames: list[Rename], age: int) -> dict[str, str]:
        """Return, by its old path, the path of each renamed file at the commit of that age."""
        latest = {rename.old: rename for rename in renames}
        for _ in range(_MOST_MOVES_IN_A_ROW):
            onward: dict[str, list[Rename]] = {}
            committed = self._commits.renames_of({each.new for each in latest.values()})
            for rename in (*committed, *self._staged):
                onward.setdefault(rename.old, []).append(rename)
            for old, step in latest.items():
                # A rename from before this step was of another file that had the name.
                steps = (each for each in onward.get(step.new, ()) if age <= each.age < step.age)
                latest[old] = next(steps, step)
        return {old: step.new for old, step in latest.items()}

    def _moved_glob(self, glob: str, moves: dict[str, str], commit: str) -> str | None:
        """Return the glob for the files' new place, if that commit left the old place empty."""
        for candidate, _ in Counter(_rewritten(glob, *move) for move in moves.items()).most_common(
            3
        ):
            targets = Files.of(self._repo, moves.values())
            if not candidate or len(targets.matching(candidate)) < len(targets.paths):
                continue
            found = self._files_in(commit, candidate).matching(candidate)
            is_theirs = len(found) <= 2 * len(targets.paths)
            if is_theirs and not self._files_in(commit, glob).matching(glob):
                return candidate
        return None

    def _files_in(self, commit: str, glob: str) -> Files:
        """Return the files of a commit, or of the index, that lie where this glob could match."""
        from engram.git.plumbing import Git

        folder = _folder_of(glob)
        if (commit, folder) not in self._trees:
            git = Git(self._repo, offline=True)
            pathspec = f":(literal){folder}" if folder else "."
            entries = git.tracked(pathspec) if commit == INDEX else git.tree(commit, pathspec)
            paths = (storable(to_text(entry.path)) for entry in entries)
            self._trees[commit, folder] = Files.of(self._repo, paths)
        return self._trees[commit, folder]


def _folder_of(glob: str) -> str:
    """Return the part of a path that a glob spells out. It is empty if it matches at any depth."""
    bare = glob.removeprefix(".") if glob.startswith("./") else glob
    if "/" not in bare.rstrip("/"):
        return ""
    segments = bare.strip("/").split("/")
    return "/".join(takewhile(lambda each: is_literal(each) and "{" not in each, segments))


def _rewritten(glob: str, old: str, new: str) -> str:
    """Change the start of a glob as this rename changed a path. Return "" if that can't be done."""
    bare = glob.removeprefix("./").lstrip("/")
    if bare in (old, old.rpartition("/")[2]):
        return new if "/" in new or "/" not in glob else f"/{new}"
    before, after = old.split("/"), new.split("/")
    while len(before) > 1 and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    was, now = "/".join(before), "/".join(after)
    if f"{bare}/".startswith(f"{was}/"):
        return glob.removesuffix(bare) + (now + bare[len(was) :]).lstrip("/")
    return ""
