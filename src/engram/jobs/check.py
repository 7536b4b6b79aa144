"""Every finding about the memories in the working tree, the index or a commit."""

from __future__ import annotations

import os

from engram.base.progress import untracked
from engram.cache.freshness import Cache
from engram.cache.snapshots import Snapshot
from engram.cache.store import Store
from engram.cache.worktree import files_of
from engram.git.plumbing import Git
from engram.memory.file import describe_duplicate
from engram.memory.findings import Finding
from engram.memory.lint import lint
from engram.memory.names import id_in_name, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.base.progress import Track
    from engram.cache.source import Source
    from engram.git.layout import Repo


def check(
    repo: Repo,
    *,
    staged: bool = False,
    ref: str | None = None,
    against: str | None = None,
    offline: bool = False,
    track: Track = untracked,
) -> list[Finding]:
    git, remembered_in = Git(repo, offline=offline), None
    source: Source
    if staged:
        source = Snapshot.of_index(git)
        # Verdicts on blobs are kept, so that a commit pays only for the memories it changes.
        remembered_in = os.path.join(repo.git_dir, "engram-staged.db")
    elif ref is not None:
        source = Snapshot.of_commit(git, ref)
    else:
        source = files_of(repo)
    findings = Cache(source, remembered_in, indexed=False, lint=lint, track=track).read(
        Store.findings
    )
    if against is not None:
        findings += _collisions(git, source, ref or "HEAD", against)
    return sorted(findings, key=lambda found: (found.level, found.file_path, found.line or 0))


def _collisions(git: Git, ours: Source, head: str, against: str) -> list[Finding]:
    """The ids that the two sides would both hold once merged."""
    theirs = Snapshot.of_commit(git, against)
    our_names, their_names = set(ours.signatures()), set(theirs.signatures())
    base = set(Snapshot.of_commit(git, git.merge_base(head, against)).signatures())
    # A file from the base stays only if neither side removed it.
    ours_kept = our_names - (base - their_names)
    theirs_by_id: dict[int | None, list[bytes]] = {}
    for name in sorted(their_names - (base - our_names)):
        theirs_by_id.setdefault(id_in_name(name), []).append(name)
    theirs_by_id.pop(None, None)
    differing = _differing(ours, theirs, sorted((our_names & their_names) - base))
    findings = []
    for name in sorted(ours_kept):
        twins = theirs_by_id.get(id_in_name(name), [])
        if twins := [twin for twin in twins if twin not in our_names or twin in differing]:
            findings.append(_collision(name, twins, against))
    return findings


def _differing(ours: Source, theirs: Source, names: list[bytes]) -> set[bytes]:
    """Those of the files that both sides added which say different things."""

    pairs = zip(ours.read(names), theirs.read(names), strict=True)
    return {one.name for one, other in pairs if one.memory() != other.memory()}


def _collision(name: bytes, twins: list[bytes], against: str) -> Finding:
    path = path_of(name)
    others = [f"{path_of(twin)} on {against}" for twin in twins]
    message = describe_duplicate(id_in_name(name) or 0, path, others)
    return Finding(code="duplicate-id", file_path=path, line=None, message=message)
