"""Bringing the commit index up to date with HEAD. Only commits that it lacks are read from git."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import chain, takewhile

from engram.base.errors import SurroundingsError
from engram.base.text import storable
from engram.cache.database import Database
from engram.git.layout import Repo
from engram.git.objects import Commit, FileChange
from engram.git.plumbing import Git
from engram.git.runner import GitError, GitTimeoutError
from engram.memory.citing import FILE, ID, citations_in
from engram.memory.names import LIST_PATH, format_id, id_in_path
from engram.records.files import DOCUMENTS
from engram.search.words import stems, wording

# A commit's weight halves with every `_HALF_LIFE` commits of age. `_LEAST_WEIGHT` is added to
# that, so that old commits still count for something.
_HALF_LIFE, _LEAST_WEIGHT = 100, 0.02
# A commit that changes more files, or more Markdown files, than this is a bulk change, and tells
# nothing about any one file or record.
_MOST_FILES, _MOST_RECORDS = 200, 10
# These limit how much of one commit's message is indexed. The first two are in characters.
_LONGEST_SUBJECT, _LONGEST_MESSAGE, _MOST_CITATIONS = 300, 20_000, 50
_COMMITS_AT_A_TIME = 400
_MOST_NAMESAKES = 200
"""Among more deleted files of one name than this, renames are not guessed by name."""
_MOST_TRIES = 5
"""How many times git may fail to read a commit in time before that commit is skipped for good."""
_GRACE_SECONDS = 0.15
"""How long git may run past the deadline, so that a run started just before it makes progress."""


def catch_up(repo: Repo, database: Database, head: str, most_commits: int, deadline: float) -> bool:
    """Add HEAD's unindexed ancestors to the commit index, newest first, until the deadline.

    Commits that are no longer among the latest `most_commits` ancestors are dropped, and the ages
    and weights of the rest are updated. What was read is saved, so the next call goes on from
    there. Return True if no commit is left to read.
    """
    git, ancestors = Git(repo, offline=True, deadline=deadline + _GRACE_SECONDS), []
    try:
        ancestors = git.ancestors(most_commits) if repo.is_trusted() else []
    except GitTimeoutError:
        raise
    except SurroundingsError:  # Without a git that works, there is no history to index.
        pass
    with database.transaction("EXCLUSIVE"):
        known = dict(database.rows("SELECT id, n FROM commits"))
        _delete_commits(database, [known[gone] for gone in known.keys() - {*ancestors}])
        unread = [commit_id for commit_id in ancestors if commit_id not in known]
        try:
            while unread and time.monotonic() < deadline:
                done = _index_batch(git, database, unread[:_COMMITS_AT_A_TIME])
                del unread[:done]
        except GitError:
            # A partial clone may lack the trees for good. Any other failure is tried again.
            if git.is_partial():
                unread = []
        ages = [
            (age, 0.5 ** (age / _HALF_LIFE) + _LEAST_WEIGHT, commit_id)
            for age, commit_id in enumerate(ancestors)
        ]
        database.run_for_each("UPDATE commits SET age = ?, weight = ? WHERE id = ?", ages)
        # A commit is repetitive if its subject begins like another's, unless it cites an id or a
        # record's number. The keys that begin with /f are citations of a file.
        database.run(
            """UPDATE commits SET is_repetitive =
            n NOT IN (SELECT n FROM marks WHERE is_cited AND key NOT LIKE '/f%')
            AND wording IN (SELECT wording FROM commits WHERE wording != '' GROUP BY wording
                HAVING count(*) > 1)"""
        )
        database.run("REPLACE INTO engram_meta VALUES ('head', ?)", "" if unread else head)
    return not unread


def _index_batch(git: Git, database: Database, ids: list[str]) -> int:
    """Index as many of the commits in `ids` as git reads in time, and return how many that was.

    If git reads none, the first commit is tried once more with cheaper rename detection. A commit
    that has failed in several calls is marked as done, or it would use up the time of every later
    call.
    """
    try:
        commits = git.read_commits(ids, only_exact_renames=git.is_partial())
    except GitError:  # Comparing files needs their blobs, and a clone may have lost some.
        commits = git.read_commits(ids, only_exact_renames=True)
    if not commits:
        last_try = Git(git.repo, offline=True, deadline=time.monotonic() + _GRACE_SECONDS)
        commits = last_try.read_commits(ids[:1], only_exact_renames=True)
    if git.is_partial():
        for commit in commits:
            commit.changes = _with_renames_by_name(commit.changes)
    is_shallow = os.path.exists(os.path.join(git.repo.common_dir, "shallow"))
    moved_folders = _moved_folders(git.repo, commits)
    for commit in commits:
        # The oldest commit of a shallow clone is left out, because it seems to add every file.
        if commit.parents or not is_shallow:
            _index_commit(database, commit, moved_folders.get(commit.id, []))
    if not commits and _count_failure(database, ids[0]) >= _MOST_TRIES:
        database.run("INSERT INTO commits (id, wording) VALUES (?, '')", ids[0])
        return 1
    return len(commits)


def _with_renames_by_name(changes: list[FileChange]) -> list[FileChange]:
    """Return a commit's changes, with a deleted and an added file of one name joined as a rename.

    A partial clone lacks old files' contents, so git sees no rename of a file that was also
    edited. Where several files have the name, those whose paths end most alike are joined.
    """
    deleted: dict[str, list[FileChange]] = {}
    for change in changes:
        if change.old_blob and not change.new_blob:
            deleted.setdefault(os.path.basename(change.path), []).append(change)
    joined = []
    for change in changes:
        namesakes = deleted.get(os.path.basename(change.path), [])
        if change.new_blob and not change.old_blob and 0 < len(namesakes) <= _MOST_NAMESAKES:
            old = max(namesakes, key=partial(_length_of_common_ending, change))
            namesakes.remove(old)
            joined.append(FileChange(change.path, old.path, old.old_blob, change.new_blob))
        elif change.new_blob or not change.old_blob:
            joined.append(change)
    return [*joined, *chain.from_iterable(deleted.values())]


def _length_of_common_ending(one: FileChange, other: FileChange) -> int:
    """Return how many names the paths of two changed files share at their ends."""
    pairs = zip(reversed(one.path.split("/")), reversed(other.path.split("/")), strict=False)
    return sum(1 for _ in takewhile(lambda names: names[0] == names[1], pairs))


def _moved_folders(repo: Repo, commits: list[Commit]) -> dict[str, list[tuple[str, str]]]:
    """Return, by commit id, the old and new path of each folder that its renames emptied."""
    candidates = list(
        {
            (commit.id, old, new)
            for commit in commits
            for change in commit.changes
            if "\n" not in change.old_path
            for old, new in _possible_folder_moves(change.old_path, change.path)
        }
    )
    still_exist = Git(repo, offline=True).paths_exist(
        [(commit, old) for commit, old, _ in candidates]
    )
    moved: dict[str, list[tuple[str, str]]] = {}
    for (commit_id, old, new), still_exists in zip(candidates, still_exist, strict=True):
        if not still_exists:
            moved.setdefault(commit_id, []).append((old, new))
    return moved


def _possible_folder_moves(old_path: str, new_path: str) -> Iterator[tuple[str, str]]:
    """Yield the old and new path of each folder whose move could explain one file's rename.

    For a rename from `a/x/f` to `b/x/f`, that is `a/x/` with `b/x/`, and then `a/` with `b/`.
    """
    old, new = old_path.split("/")[:-1], new_path.split("/")[:-1]
    while old and new and old != new:
        yield "".join(f"{name}/" for name in old), "".join(f"{name}/" for name in new)
        if old.pop() != new.pop():
            break


def _count_failure(database: Database, commit_id: str) -> int:
    """Note that git could not read a commit in time, and return how often that has happened."""
    previous = database.value("SELECT value FROM engram_meta WHERE key = ?", commit_id)
    failures = int(previous or 0) + 1
    database.run("REPLACE INTO engram_meta VALUES (?, ?)", commit_id, failures)
    return failures


def _delete_commits(database: Database, numbers: list[int]) -> None:
    """Delete all that the index holds about the commits with these row numbers."""
    for table in ("commits", "touches", "marks", "renames", "writes"):
        database.rows_among(f"DELETE FROM {table} WHERE n IN (...)", numbers)


def _index_commit(database: Database, commit: Commit, moved_folders: list[tuple[str, str]]) -> None:
    """Insert one commit into the index, with what it renamed, changed and cited."""
    subject = storable(commit.subject[:_LONGEST_SUBJECT])
    database.run("INSERT INTO commits (id, wording) VALUES (?, ?)", commit.id, wording(subject))
    n = database.value("SELECT last_insert_rowid()")
    moved = [
        (change.old_path, change.path)
        for change in commit.changes
        if change.path != change.old_path
    ]
    renames = {(storable(new), storable(old), n) for old, new in (*moved, *moved_folders)}
    database.run_for_each("INSERT INTO renames VALUES (?, ?, ?)", renames)
    documents = {
        storable(each.path) for each in commit.changes if each.path.lower().endswith(DOCUMENTS)
    }
    database.run_for_each("INSERT INTO writes VALUES (?, ?)", [(path, n) for path in documents])

    is_bulk_change = len(commit.changes) > _MOST_FILES
    paths = [] if is_bulk_change else [storable(change.path) for change in commit.changes]
    folders = {path[: path.rfind("/") + 1] for path in paths if "/" in path}
    places = {*paths, *folders, *(f" {stem}" for stem in stems(subject))}
    database.run_for_each("INSERT INTO touches VALUES (?, ?)", [(place, n) for place in places])

    cited = {key for key, _ in citations_in(storable(commit.message[:_LONGEST_MESSAGE]))}
    changed = set(map(_key_of, documents.intersection(paths)))
    # A commit that edits the list of records brings them in or moves them, whatever else it does.
    is_about_code = len(changed) <= _MOST_RECORDS and LIST_PATH not in paths
    marks = [(n, key, False) for key in changed] if is_about_code else []
    marks += [(n, key, True) for key in sorted(cited)[:_MOST_CITATIONS]]
    database.run_for_each("INSERT INTO marks VALUES (?, ?, ?)", marks)


def _key_of(path: str) -> str:
    """Return the citation key for a document: its id if it is a memory, or else its path."""
    memory_id = id_in_path(path)
    return FILE + path.lower() if memory_id is None else ID + format_id(memory_id)
