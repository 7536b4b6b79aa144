"""The pre-push check, which looks for errors at each branch's tip and secrets in its history.

Only the place being pushed to can say what is new to it. Remote-tracking branches can't, since they
may be outdated or describe another URL. Asking costs a connection, so all the history that the push
could send is searched first, and the remote is asked only before a refusal.
"""

from __future__ import annotations

import os
from contextlib import suppress

from engram import __version__
from engram.base.record import Row
from engram.cache.snapshots import Snapshot
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.git.runner import GitError
from engram.git.sharing import write_file
from engram.jobs.check import findings_in
from engram.jobs.leaks import secrets_added
from engram.memory.findings import Finding, errors_among

_MOST_CLEAN_TIPS = 20
# The glob matches .agents itself only where that is a symlink.
_MEMORIES_OR_A_LINK = (MEMORIES, ":(glob).agent[s]")


class _Update(Row):
    """One ref that a push would create or move on the remote."""

    ref: str
    """The full name of the ref on the remote."""
    ours: str
    """The commit that is being pushed."""
    theirs: str | None
    """The commit that the remote's ref holds now, if this clone has it."""

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith("refs/tags/")


def check_push(repo: Repo, url: str, lines: str) -> list[Finding]:
    """Return the errors in memories, secrets included, for which a push to `url` must be refused.

    Each of `lines` gives the git object id being pushed, the name of the remote's ref, and the
    object id that the ref holds now.
    """
    git = Git(repo, offline=True)
    updates = _read_updates(git, lines)
    tips = [update.ours for update in updates]
    on_remote = [update.theirs for update in updates if update.theirs]
    clean = list(git.find_commits(_read_clean_tips(repo)).values())
    errors = {update: _errors_at_tip(git, update) for update in updates}

    def secrets() -> tuple[list[Finding], bool]:
        """Return errors for the secrets in the pushed commits, and whether every file was readable.

        Commits that the remote is known to have, or that an earlier push found clean, are skipped.
        """
        return secrets_added(git, git.files_written(tips, [*on_remote, *clean], MEMORIES))

    # A partial clone may lack what is needed to search the history that the remote has already.
    with suppress(GitError):
        found, all_were_read = secrets()
        if not found and not any(errors.values()):
            if all_were_read and not on_remote and not git.is_shallow():
                checked = [update.ours for update in updates if not update.is_tag]
                _write_clean_tips(repo, [*checked, *clean])
            return []
    on_remote += _commits_on(git, url)
    refusing = [
        error
        for update in updates
        if update.theirs or git.commits_changing([update.ours], on_remote, *_MEMORIES_OR_A_LINK)
        for error in errors[update]
    ]
    return refusing + secrets()[0]


def _read_updates(git: Git, lines: str) -> list[_Update]:
    """Parse the lines that describe a push into one update for each ref.

    Lines that push no commit, such as a tag of a file, are left out.
    """
    fields = [line.rsplit(maxsplit=2) for line in lines.splitlines()]
    commits = git.find_commits({each for ours, _, theirs in fields for each in (ours, theirs)})
    return [
        _Update(ref, commits[ours], commits.get(theirs))
        for ours, ref, theirs in fields
        if ours in commits
    ]


def _errors_at_tip(git: Git, update: _Update) -> list[Finding]:
    """Return the errors, other than secrets, in the memories at the tip of a pushed branch.

    A tag has none, and neither has a branch whose memories are the same as on the remote.
    """
    if update.is_tag:
        return []
    tip = Snapshot.of_commit(git, update.ours)
    if update.theirs and Snapshot.of_commit(git, update.theirs).entries == tip.entries:
        return []
    errors = [error for error in errors_among(findings_in(git.repo, tip)) if error.code != "secret"]
    for error in errors:
        error.message += f" (on {update.ref.removeprefix('refs/heads/')})"
    return errors


def _commits_on(git: Git, url: str) -> list[str]:
    """Ask a remote for the commits that its refs point at, and return those that this clone has."""
    tips = git.refs_on(url)
    known = git.find_commits(set(tips.values()))
    # A branch that has moved since the last fetch may or may not still hold what it held then.
    tracked = git.tracked_branches()
    if moved := [ref for ref, tip in tips.items() if tip not in known and ref in tracked]:
        git.fetch_objects(url, moved)
        known = git.find_commits(set(tips.values()))
    return list(known.values())


# A clean tip is a commit that has no errors, and no secret in its ancestors, so the search of a new
# branch can stop there. The pre-push script reads the same file.


def _read_clean_tips(repo: Repo) -> list[str]:
    """Return the commits that earlier pushes found to be free of errors and secrets.

    A list that another version of engram wrote is ignored, since this one may know more kinds of
    secret.
    """
    with suppress(OSError, ValueError), open(_clean_tips_file(repo), encoding="ascii") as file:
        version, *tips = file.read().split()
        if version == __version__:
            return tips
    return []


def _write_clean_tips(repo: Repo, tips: list[str]) -> None:
    """Save the first few of these commits as free of errors and secrets, so later pushes skip them.

    A failure to write the file is ignored.
    """
    line = " ".join([__version__, *list(dict.fromkeys(tips))[:_MOST_CLEAN_TIPS]])
    with suppress(OSError):
        write_file(_clean_tips_file(repo), f"{line}\n".encode())


def _clean_tips_file(repo: Repo) -> str:
    return os.path.join(repo.state_dir, "clean-tips")
