"""Settling on one day for each record."""

from __future__ import annotations

import os
from datetime import UTC, date, datetime

from engram.base.errors import SurroundingsError
from engram.base.text import counted
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.jobs.importing import written_dates as dates
from engram.jobs.importing.record import DecisionRecord


def days_of(folder: str, records: dict[str, DecisionRecord], notes: list[str]) -> dict[str, date]:
    """Its labelled date, else the one in its name, a loose one, its first commit or its mtime."""
    day_first = dates.day_comes_first([r.date or r.loose_date for r in records.values()])
    days = {}
    for path, record in records.items():
        written = record.date or record.loose_date
        stated, named = dates.readings(written), dates.readings(os.path.basename(path))
        if len(stated) == 2 and day_first is not None:
            stated = [stated[not day_first]]
        if len(named) == 1 and not (record.date and len(stated) == 1):
            days[path] = named[0]
            if stated and named[0] not in stated:
                notes.append(f"{path}: the date in its name is used, though it says {written!r}")
        elif len(stated) == 1:
            days[path] = stated[0]
        elif stated:
            notes.append(
                f"{path}: the date {written!r} can be read in two ways, so the file's own"
                " date is used; write it as YYYY-MM-DD"
            )
    if undated := [path for path in records if path not in days]:
        committed = _first_commits(folder)
        if uncommitted := sum(path not in committed for path in undated):
            records_are = counted(uncommitted, "record has", "records have")
            notes.append(f"{records_are} no date and no commit, so the file's own time is used")
        for path in undated:
            seconds = committed.get(path) or os.stat(os.path.join(folder, path)).st_mtime
            days[path] = datetime.fromtimestamp(seconds, UTC).date()
    return days


def _first_commits(folder: str) -> dict[str, int]:
    """When each file in `folder` was first committed, followed through renames."""
    repo = Repo.find(folder)
    if repo is None:
        return {}
    from engram.git.history import History

    try:
        first = History(Git(repo)).first_commits(os.path.relpath(folder, repo.root))
    except SurroundingsError:  # It has no commit, or is a stranger's.
        return {}
    return {os.path.relpath(os.path.join(repo.root, p), folder): c.time for p, c in first.items()}
