"""Judging the commit that git is about to make.

Listing thousands of staged memories takes longer than all the rest. So the rules are saved in the
file `engram-rules` in the git directory, under a key that the hook script makes from the ids of the
trees that hold the decisions. The file is either the line `rules KEY` and the rules as JSON, or the
line `none KEY`, for which the script does not start Python at all.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from engram.base.system import to_bytes
from engram.enforcement.changes import Changes, other_bases
from engram.enforcement.judge import Judge, Violation
from engram.enforcement.rulebook import Rulebook
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.git.sharing import write_file
from engram.memory.rules import Rule


def staged_violations(repo: Repo, rulebook: Rulebook) -> list[Violation]:
    """Return the violations that a commit of git's index would add."""
    git, judge = Git(repo, offline=True), Judge(repo, rulebook)
    violations = judge.verdict_on(Changes.staged(git)).violations
    others = (Changes.staged(git, commit) for commit in other_bases(git))
    return judge.new_against_all(violations, others)


def load_rules(repo: Repo, key: str) -> Rulebook | None:
    """Return the rules that were saved under `key`, or None if others or none were."""
    with suppress(OSError, ValueError, TypeError), open(_saved_file(repo), "rb") as file:
        if file.readline() == to_bytes(f"rules {key}\n"):
            rules, record_paths = json.load(file)
            return Rulebook([Rule(*fields) for fields in rules], record_paths)
    return None


def save_rules(repo: Repo, key: str, rulebook: Rulebook) -> None:
    """Save the rules for later commits. A failure to write the file is ignored."""
    text = f"rules {key}\n{json.dumps(rulebook)}" if rulebook.rules else f"none {key}"
    with suppress(OSError):
        write_file(_saved_file(repo), to_bytes(f"{text}\n"))


def _saved_file(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "engram-rules")


def note_stopped_commit(repo: Repo) -> None:
    """Add one to the clone's count of the commits that a rule has stopped. Ignore any failure."""
    with suppress(OSError):
        write_file(_count_file(repo), b"%d\n" % (count_stopped_commits(repo) + 1))


def count_stopped_commits(repo: Repo) -> int:
    with suppress(OSError, ValueError), open(_count_file(repo), "rb") as file:
        return int(file.read())
    return 0


def _count_file(repo: Repo) -> str:
    return os.path.join(repo.state_dir, "stopped-commits")
