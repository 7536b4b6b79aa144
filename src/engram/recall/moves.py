"""Following a memory's `paths` to where its files have moved.

`recall`, the agents' hooks, `diff` and `stale` all go by these rules:

- A file that a glob lost in a rename stays governed under its new name. A rename counts if the
  memory had that file at its last commit or later. If the glob matched nothing then and matches
  nothing now, as after a rebase over the move, the renames count from when its main move began.
- If the glob lost all its files, and most of them went to one folder where they made up at least
  half of the files, the glob itself has moved there. Files that are added there later are governed
  too, provided that the old folder was left empty, since only then does the commit index list it.

Only `stale` also follows renames that are staged and not yet committed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterator
from itertools import chain, takewhile

from engram.base.errors import SurroundingsError
from engram.base.record import Row
from engram.base.system import to_text
from engram.base.text import storable
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.memory.globs import expand, is_literal
from engram.memory.scope import Files
from engram.memory.stored import Memory
from engram.recall.commit_index import CommitIndex, Rename
from engram.recall.coverage import covering

STAGED = ""
"""Used in place of a commit id to mean git's index, for a rename that is only staged."""
_STAGED_AGE = -1
"""The age of a rename that is only staged, which is newer than any commit."""
_MOST_MOVES_IN_A_ROW = 5


class Followed(Row):
    """Where the files that one glob matched have moved to."""

    files: dict[str, str]
    """Maps the old path of each file that was renamed out of the glob to its current path."""
    glob: str | None
    """The glob rewritten for the place that most of its files moved to, or None."""


class MovedMatch(Row):
    """A memory that governs `files` only because what its `paths` name has moved there."""

    memory: Memory
    files: set[str]
    reason: str


class Moves:
    """Follows memories' globs through the renames in the commit index."""

    def __init__(self, repo: Repo, commits: CommitIndex, staged: Collection[Rename] = ()) -> None:
        """Prepare to follow the committed renames, and also the uncommitted ones in `staged`."""
        self._repo, self._commits, self._staged = repo, commits, staged
        self._files_by_commit: dict[tuple[str, str], Files] = {}

    def matches(
        self, store: Store, files: Files, excluding: Container[int]
    ) -> Iterator[MovedMatch]:
        """Yield the memories that govern any of `files` because what their `paths` name has moved.

        Memories whose ids are in `excluding` are skipped.
        """
        paths = files.inside("")
        former = self._commits.possible_old_paths(map(storable, paths))
        if not former:
            return
        for memory in covering(store, Files.of(self._repo, former)):
            if memory.id not in excluding and (match := self._match(memory, files, set(paths))):
                yield match

    def follow(self, memory: Memory, glob: str) -> Followed:
        """Return where the files matched by one of a memory's globs have moved to.

        Pass the glob without any leading `!`.
        """
        renames = self._renames_out_of(glob)
        try:
            return self._follow(glob, self._renames_that_count(memory, glob, renames), 1)
        except SurroundingsError:  # A partial clone may lack the trees.
            return Followed({}, None)

    def _match(self, memory: Memory, files: Files, paths: set[str]) -> MovedMatch | None:
        """Check whether renames have carried a memory's `paths` to any of the given files.

        Return the memory with those files and a reason to show, or None if there are no such
        files. A file counts if it was itself renamed out of one of the memory's globs, or if it is
        in a folder that a glob's files were moved to. `paths` is `files` as a set of strings.
        """
        new_globs, moved_globs, moved_files = [], {}, {}
        for glob in chain.from_iterable(expand(memory.paths)):
            negation, bare = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
            followed = self.follow(memory, bare)
            moved_files.update(followed.files)
            if followed.glob:
                new_globs.append(negation + followed.glob)
                moved_globs[glob] = negation + followed.glob
        governed = Files.of(self._repo, moved_files).covered_by(memory.paths)
        by_file = {old: new for old, new in moved_files.items() if old in governed and new in paths}
        by_glob = files.covered_by(new_globs)
        if by_file:
            old, new = min(by_file.items())
        elif by_glob:
            old, new = min(
                (old, new) for old, new in moved_globs.items() if by_glob & files.covered_by([new])
            )
        else:
            return None
        reason = f"its paths cover {old}, which is now {new}"
        return MovedMatch(memory, {*by_file.values(), *by_glob}, reason)

    def _renames_that_count(self, memory: Memory, glob: str, renames: list[Rename]) -> list[Rename]:
        """Return the renames that a memory's glob should follow.

        A rename is dropped if the file had already left the glob when the memory was last
        committed.
        """
        if not renames:
            return []
        if last_change := self._commits.last_change_to(memory.file_path):
            commit, age = last_change
        elif self._files_in("HEAD", memory.file_path).paths:
            return renames  # The memory is older than all the indexed commits.
        else:
            commit, age = "HEAD", 0  # The memory is not committed yet.
        if all(rename.age < age for rename in renames):
            return renames
        # A rename that is dated before the memory's commit may have been made on another branch. It
        # counts if the file still had its old path in that commit.
        matched_then = self._files_in(commit, glob).matching(glob)
        later = [rename for rename in renames if rename.age < age or rename.old in matched_then]
        if matched_then or later or self._files_in("HEAD", glob).matching(glob):
            return later
        # The glob matched nothing then and matches nothing now, as after a rebase over the move.
        # Files that strayed from it before that move began were never this memory's.
        main_place = _main_destination(glob, {rename.old: rename.new for rename in renames})
        began = max(
            each.age for each in renames if _rewritten(glob, each.old, each.new) == main_place
        )
        return [rename for rename in renames if rename.age <= began]

    def _follow(self, glob: str, renames: list[Rename], depth: int) -> Followed:
        """Return where `renames` took a glob's files, and the new glob if the whole glob has moved.

        A glob that has moved is followed again, in case it moved once more. `depth` counts the
        moves.
        """
        if not renames:
            return Followed({}, None)
        last = min(renames, key=lambda rename: rename.age)
        files = self._paths_at(renames, _STAGED_AGE)
        new_glob = self._moved_glob(glob, self._paths_at(renames, last.age), last.commit)
        if not new_glob or depth == _MOST_MOVES_IN_A_ROW:
            return Followed(files, new_glob)
        later = [rename for rename in self._renames_out_of(new_glob) if rename.age < last.age]
        further = self._follow(new_glob, later, depth + 1)
        return Followed(files, further.glob or new_glob)

    def _renames_out_of(self, glob: str) -> list[Rename]:
        """Return the renames that took a file out of what a glob matches, oldest first."""
        renames = [*self._commits.renames_under(_literal_prefix(glob)), *self._staged]
        paths = {path for rename in renames for path in (rename.old, rename.new)}
        inside = Files.of(self._repo, paths).matching(glob)
        return [rename for rename in renames if rename.old in inside and rename.new not in inside]

    def _paths_at(self, renames: list[Rename], age: int) -> dict[str, str]:
        """Map the old path of each renamed file to its path in the commit of the given age.

        A file that was renamed again is followed through the later renames.
        """
        latest = {rename.old: rename for rename in renames}
        for _ in range(_MOST_MOVES_IN_A_ROW):
            onward: dict[str, list[Rename]] = {}
            committed = self._commits.renames_of({step.new for step in latest.values()})
            for rename in (*committed, *self._staged):
                onward.setdefault(rename.old, []).append(rename)
            for old, step in latest.items():
                # A rename from before this step was of another file that had the name.
                steps = (each for each in onward.get(step.new, ()) if age <= each.age < step.age)
                latest[old] = next(steps, step)
        return {old: step.new for old, step in latest.items()}

    def _moved_glob(self, glob: str, moves: dict[str, str], commit: str) -> str | None:
        """Return a glob rewritten for its files' new place, or None if the glob has not moved.

        `moves` maps old paths to new ones. The new glob must match most of the new paths, and those
        must be at least half of what it matches in `commit`. The old glob must match nothing there.
        """
        candidate = _main_destination(glob, moves)
        # Files that went to the repository's root must not make a glob match in every folder.
        if not candidate or (_literal_prefix(glob) and not _literal_prefix(candidate)):
            return None
        arrived = Files.of(self._repo, moves.values()).matching(candidate)
        if 2 * len(arrived) <= len(moves):
            return None
        if len(self._files_in(commit, candidate).matching(candidate)) > 2 * len(arrived):
            return None
        return None if self._files_in(commit, glob).matching(glob) else candidate

    def _files_in(self, commit: str, glob: str) -> Files:
        """Return the files of a commit, or of git's index, under a glob's literal prefix."""
        # This is imported late because agents' hooks load this module, and seldom need to run git.
        from engram.git.plumbing import Git

        folder = _literal_prefix(glob)
        if (commit, folder) not in self._files_by_commit:
            git = Git(self._repo, offline=True)
            pathspec = f":(literal){folder}" if folder else "."
            entries = git.tracked(pathspec) if commit == STAGED else git.tree(commit, pathspec)
            paths = (storable(to_text(entry.path)) for entry in entries)
            self._files_by_commit[commit, folder] = Files.of(self._repo, paths)
        return self._files_by_commit[commit, folder]


def _main_destination(glob: str, moves: dict[str, str]) -> str:
    """Return a glob rewritten for the place that the most of these renames led to, or "".

    `moves` maps each renamed file's old path to its new one.
    """
    destinations = Counter(_rewritten(glob, old, new) for old, new in moves.items())
    return max(destinations, key=lambda place: (bool(place), destinations[place]))


def _literal_prefix(glob: str) -> str:
    """Return the leading path segments of a glob that have no wildcard: `src/a` for `src/a/*.py`.

    The result is empty for a glob that matches at any depth.
    """
    bare = glob.removeprefix(".") if glob.startswith("./") else glob
    if "/" not in bare.rstrip("/"):
        return ""
    segments = bare.strip("/").split("/")
    return "/".join(takewhile(lambda name: is_literal(name) and "{" not in name, segments))


def _rewritten(glob: str, old: str, new: str) -> str:
    """Rewrite the start of a glob in the way that one rename changed the path `old` into `new`.

    For example, renaming `a/f.py` to `b/f.py` turns `a/*.py` into `b/*.py`. Return "" if the glob
    does not start with the part that changed.
    """
    bare = glob.removeprefix("./").lstrip("/")
    if bare in (old, old.rpartition("/")[2]):  # The glob names just this file.
        # A name without a slash would match at any depth, so an anchored glob gets a leading one.
        return new if "/" in new or "/" not in glob else f"/{new}"
    # Dropping the end that both paths share leaves the folder that was renamed.
    before, after = old.split("/"), new.split("/")
    while len(before) > 1 and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    old_prefix, new_prefix = "/".join(before), "/".join(after)
    if f"{bare}/".startswith(f"{old_prefix}/"):
        return glob.removesuffix(bare) + (new_prefix + bare[len(old_prefix) :]).lstrip("/")
    return ""
