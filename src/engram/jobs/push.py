"""What a push would share that it should not: errors at a branch's tip, and secrets on the way."""

from __future__ import annotations

import os

from engram.base.record import Row
from engram.cache.snapshots import Snapshot, texts_of
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import TreeEntry
from engram.git.plumbing import Git
from engram.jobs.check import findings_in
from engram.memory.findings import Finding
from engram.memory.secrets import mask_file

_LARGEST_SCANNED = 32 * 1024 * 1024


class _Update(Row):
    ours: str
    ref: str
    theirs: str


def check_push(repo: Repo, remote: str, lines: str) -> list[Finding]:
    """Each of `lines` has what is pushed, the remote's ref, and what that holds now."""
    git = Git(repo, offline=True)
    updates = [_Update(*line.split()) for line in lines.splitlines()]
    commits = git.find_commits({each for ours, _, theirs in updates for each in (ours, theirs)})
    tips = [commits[update.ours] for update in updates if update.ours in commits]
    known = [commits[update.theirs] for update in updates if update.theirs in commits]
    findings = []
    for ours, ref, theirs in updates:
        if not ref.startswith("refs/tags/") and ours in commits:
            tip = Snapshot.of_commit(git, ours)
            if theirs not in commits or Snapshot.of_commit(git, theirs).entries != tip.entries:
                findings += _on(ref.removeprefix("refs/heads/"), findings_in(repo, tip))
    if secrets := _secrets(git, git.files_written(tips, known, remote, MEMORIES)):
        # A remote that has not been fetched from may have those commits already.
        known += git.find_commits(git.tips_on(remote)).values()
        secrets = _secrets(git, git.files_written(tips, known, remote, MEMORIES))
    return findings + secrets


def _on(branch: str, findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        finding.message += f" (on {branch})"
    return findings


def _secrets(git: Git, written: dict[TreeEntry, str]) -> list[Finding]:
    remedy = "rewrite that commit, since a later one that removes it leaves it in the history"
    return [
        Finding.about(
            os.fsdecode(file.path),
            "secret",
            line,
            f"{message.partition(';')[0]}, in commit {written[file][:12]}; {remedy}",
        )
        for file, content in zip(written, texts_of(git, [*written], _LARGEST_SCANNED), strict=True)
        if isinstance(content, bytes)
        for line, message in mask_file(content)[1].items()
    ]
