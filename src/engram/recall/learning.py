"""Bringing what is known of the commits in line with HEAD. Only commits not met before are read."""

from __future__ import annotations

import os
from contextlib import suppress

from engram.base.errors import SurroundingsError
from engram.base.text import storable
from engram.cache.database import Database
from engram.git.history import History
from engram.git.layout import Repo
from engram.git.objects import Commit
from engram.git.plumbing import Git
from engram.git.runner import GitError
from engram.memory.citing import FILE, ID, citations_in
from engram.memory.names import format_id, id_in_path
from engram.recall.words import stems, wording

_HALF_LIFE, _LEAST_WEIGHT = 100, 0.02
# A commit that changes more is a sweep, and tells nothing about any one file or record.
_MOST_FILES, _MOST_RECORDS = 200, 10
_LONGEST_MESSAGE = 20_000


def catch_up(repo: Repo, database: Database, head: str, most: int) -> None:
    git, ancestors = Git(repo, offline=True), []
    if repo.is_trusted():
        history = History(git)
        with suppress(SurroundingsError):  # There is no commit yet.
            ancestors = history.ancestors(most)
    is_shallow = os.path.exists(os.path.join(repo.common_dir, "shallow"))
    with database.transaction("EXCLUSIVE"):
        known = dict(database.rows("SELECT id, n FROM commits"))
        _forget(database, [known[each] for each in known.keys() - {*ancestors}])
        if new := [each for each in ancestors if each not in known]:
            with suppress(GitError):  # A partial clone may lack the trees, and nothing is fetched.
                for commit in history.with_renames(new, exact=git.is_partial()):
                    if commit.parents or not is_shallow:  # Else it seems to add every file.
                        _learn(database, commit)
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
        database.run("REPLACE INTO engram_meta VALUES ('head', ?)", head)


def _forget(database: Database, numbers: list[int]) -> None:
    for table in ("commits", "touches", "marks", "renames"):
        database.rows_among(f"DELETE FROM {table} WHERE n IN (...)", numbers)


def _learn(database: Database, commit: Commit) -> None:
    subject = storable(commit.subject[:300])
    database.run("INSERT INTO commits (id, wording) VALUES (?, ?)", commit.id, wording(subject))
    n = database.value("SELECT last_insert_rowid()")
    moved = [each for each in commit.changes if each.path != each.old_path]
    renames = {(storable(each.path), storable(each.old_path), n) for each in moved}
    database.run_for_each("INSERT INTO renames VALUES (?, ?, ?)", renames)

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
