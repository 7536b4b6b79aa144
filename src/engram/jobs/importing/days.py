"""Choosing the date of each imported record, from which its memory's id is made."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import UTC, date, datetime

from engram.base.errors import SurroundingsError
from engram.base.system import relative
from engram.base.text import counted
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.jobs.importing import written_dates as dates
from engram.jobs.importing.documents import Document

_MOST_PATHSPECS = 99


def days_of(documents: list[Document], among: list[Document], notes: list[str]) -> dict[str, date]:
    """Return a date for each document being imported, by name, and add any doubts to `notes`.

    The first of these is used: the date labelled as the document's own, one in the file's name, an
    unlabelled one in the text, the file's first commit, and its modification time. `among` holds
    all the documents, whose dates may show whether the day or the month comes first.
    """
    day_first = dates.day_comes_first(
        [each.record.date or each.record.loose_date for each in among]
    )
    days = {}
    for document in documents:
        name, record = document.name, document.record
        written = record.date or record.loose_date
        stated, named = (
            dates.possible_dates(written),
            dates.possible_dates(os.path.basename(document.path)),
        )
        if len(stated) == 2 and day_first is not None:
            stated = [stated[0] if day_first else stated[1]]
        if len(named) == 1 and not (record.date and len(stated) == 1):
            days[name] = named[0]
            if stated and named[0] not in stated:
                notes.append(f"{name}: the date in its name is used, though it says {written!r}")
        elif len(stated) == 1:
            days[name] = stated[0]
        elif stated:
            notes.append(
                f"{name}: the date {written!r} can be read in two ways, so the file's own"
                " date is used; write it as YYYY-MM-DD"
            )
    undated = [document for document in documents if document.name not in days]
    committed = _first_commits({os.path.dirname(document.path) for document in undated})
    if uncommitted := sum(document.path not in committed for document in undated):
        records_are = counted(uncommitted, "record has", "records have")
        notes.append(f"{records_are} no date and no commit, so the file's own time is used")
    for document in undated:
        seconds = committed.get(document.path) or os.stat(document.path).st_mtime
        days[document.name] = datetime.fromtimestamp(seconds, UTC).date()
    return days


def _first_commits(folders: set[str]) -> dict[str, int]:
    """Return, by path, when each file in the folders was first committed, following renames."""
    by_root: dict[str, tuple[Repo, list[str]]] = {}
    for folder in folders:
        if repo := Repo.find(folder):
            by_root.setdefault(repo.root, (repo, []))[1].append(relative(folder, repo.root))
    times = {}
    for repo, inside in by_root.values():
        # Imported late, since GitPython is slow to load and only undated records need it.
        from engram.git.history import History

        # The repository may have no commit yet, or belong to another user.
        with suppress(SurroundingsError):
            first = History(Git(repo)).first_commits(
                *(inside if len(inside) <= _MOST_PATHSPECS else ["."])
            )
            times.update({repo.native(path): commit.time for path, commit in first.items()})
    return times
