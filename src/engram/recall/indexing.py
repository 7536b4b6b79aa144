"""Bringing what is known of the commits in line with HEAD. Only commits not met before are read."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from engram.base.errors import SurroundingsError
from engram.base.text import storable
from engram.cache.database import Database
from engram.git.layout import Repo
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.git.runner import GitError, GitTimeoutError
from engram.memory.citing import FILE, ID, citations_in
from engram.memory.names import format_id, id_in_path
from engram.search.words import stems, wording

_HALF_LIFE, _LEAST_WEIGHT = 100, 0.02
# A commit that changes more is a sweep, and tells nothing about any one file or record.
_MOST_FILES, _MOST_RECORDS = 200, 10
_LONGEST_MESSAGE = 20_000
_COMMITS_AT_A_TIME = 400
_MOST_TRIES = 5
_GRACE_SECONDS = 0.15
"""How long git may go on past the deadline, so that one started just before it gets somewhere."""


def catch_up(repo: Repo, database: Database, head: str, most: int, deadline: float) -> bool:
    """Read HEAD's ancestors that are not in the database yet, newest first, until the deadline.

    What was read is saved, so the next call goes on from there. Return whether all were read.
    """
    git, ancestors = Git(repo, offline=True, deadline=deadline + _GRACE_SECONDS), []
    try:
        ancestors = git.ancestors(most) if repo.is_trusted() else []
    except GitTimeoutError:
        raise
    except SurroundingsError:  # Without a git that works, there is no history to learn from.
        pass
    with database.transaction("EXCLUSIVE"):
        known = dict(database.rows("SELECT id, n FROM commits"))
        _forget(database, [known[each] for each in known.keys() - {*ancestors}])
        unread = [each for each in ancestors if each not in known]
        try:
            while unread and time.monotonic() < deadline:
                del unread[: _index_some(git, database, unread[:_COMMITS_AT_A_TIME])]
        except GitError:  # A partial clone may lack the trees, and nothing is fetched.
            unread = []
        ages = [
            (age, 0.5 ** (age / _HALF_LIFE) + _LEAST_WEIGHT, id) for age, id in enumerate(ancestors)
        ]
        database.run_for_each("UPDATE commits SET age = ?, weight = ? WHERE id = ?", ages)
        database.run(
            """UPDATE commits SET is_repetitive =
            n NOT IN (SELECT n FROM marks WHERE is_cited AND key NOT LIKE '/f%')
            AND wording IN (SELECT wording FROM commits WHERE wording != '' GROUP BY wording
                HAVING count(*) > 1)"""
        )
        database.run("REPLACE INTO engram_meta VALUES ('head', ?)", "" if unread else head)
    return not unread


def _index_some(git: Git, database: Database, ids: list[str]) -> int:
    """Learn from the first of these commits and from as many more as git reads in time.

    Return how many that was. One that git has failed to read in time in several calls is passed
    over, or it would use up the time of every later call.
    """
    commits = git.read_commits(ids, only_exact_renames=git.is_partial())
    if not commits:
        last_try = Git(git.repo, offline=True, deadline=time.monotonic() + _GRACE_SECONDS)
        commits = last_try.read_commits(ids[:1], only_exact_renames=True)
    is_shallow = os.path.exists(os.path.join(git.repo.common_dir, "shallow"))
    moved_folders = _moved_folders(git.repo, commits)
    for commit in commits:
        if commit.parents or not is_shallow:  # Else it seems to add every file.
            _index_commit(database, commit, moved_folders.get(commit.id, []))
    if not commits and _count_failure(database, ids[0]) >= _MOST_TRIES:
        database.run("INSERT INTO commits (id, wording) VALUES (?, '')", ids[0])
        return 1
    return len(commits)


def _moved_folders(repo: Repo, commits: list[Commit]) -> dict[str, list[tuple[str, str]]]:
    """Return, by commit, the old and the new path of each folder that its renames left empty."""
    candidates = list(
        {
            (commit.id, old, new)
            for commit in commits
            for change in commit.changes
            if "\n" not in change.old_path
            for old, new in _folders_that_differ(change.old_path, change.path)
        }
    )
    are_left = Git(repo, offline=True).exist([(commit, old) for commit, old, _ in candidates])
    moved: dict[str, list[tuple[str, str]]] = {}
    for (commit_id, old, new), is_left in zip(candidates, are_left, strict=True):
        if not is_left:
            moved.setdefault(commit_id, []).append((old, new))
    return moved


def _folders_that_differ(old_path: str, new_path: str) -> Iterator[tuple[str, str]]:
    """For `a/x/f` and `b/x/f`, yield `a/x/` with `b/x/`, and then `a/` with `b/`."""
    old, new = old_path.split("/")[:-1], new_path.split("/")[:-1]
    while old and old != new:
        yield "".join(f"{name}/" for name in old), "".join(f"{name}/" for name in new)
        if not new or old.pop() != new.pop():
            break


def _count_failure(database: Database, commit_id: str) -> int:
    """Record that a commit could not be read in time. Return how often that has happened."""
    failures = (
        int(database.value("SELECT value FROM engram_meta WHERE key = ?", commit_id) or 0) + 1
    )
    database.run("REPLACE INTO engram_meta VALUES (?, ?)", commit_id, failures)
    return failures


def _forget(database: Database, numbers: list[int]) -> None:
    for table in ("commits", "touches", "marks", "renames", "writes"):
        database.rows_among(f"DELETE FROM {table} WHERE n IN (...)", numbers)


def _index_commit(database: Database, commit: Commit, moved_folders: list[tuple[str, str]]) -> None:
    subject = storable(commit.subject[:300])
    database.run("INSERT INTO commits (id, wording) VALUES (?, ?)", commit.id, wording(subject))
    n = database.value("SELECT last_insert_rowid()")
    moved = [(each.old_path, each.path) for each in commit.changes if each.path != each.old_path]
    renames = {(storable(new), storable(old), n) for old, new in (*moved, *moved_folders)}
    database.run_for_each("INSERT INTO renames VALUES (?, ?, ?)", renames)
    written = {id_in_path(each.path) for each in commit.changes} - {None}
    database.run_for_each("INSERT INTO writes VALUES (?, ?)", [(each, n) for each in written])

    paths = (
        [storable(each.path) for each in commit.changes]
        if len(commit.changes) <= _MOST_FILES
        else []
    )
    folders = {path[: path.rfind("/") + 1] for path in paths if "/" in path}
    places = {*paths, *folders, *(f" {stem}" for stem in stems(subject))}
    database.run_for_each("INSERT INTO touches VALUES (?, ?)", [(place, n) for place in places])

    cited = {key for key, _ in citations_in(storable(commit.message[:_LONGEST_MESSAGE]))}
    changed = {_key_of(path) for path in paths if path.lower().endswith((".md", ".mdc", ".mdx"))}
    marks = [(n, key, False) for key in changed if len(changed) <= _MOST_RECORDS]
    marks += [(n, key, True) for key in sorted(cited)[:50]]
    database.run_for_each("INSERT INTO marks VALUES (?, ?, ?)", marks)


def _key_of(path: str) -> str:
    memory_id = id_in_path(path)
    return FILE + path.lower() if memory_id is None else ID + format_id(memory_id)
