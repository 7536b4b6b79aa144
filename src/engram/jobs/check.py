"""The `check` command: reporting on the memories in the working tree, the index or a commit."""

from __future__ import annotations

import os
from collections.abc import Iterator

from engram.base.progress import untracked
from engram.cache.freshness import Cache
from engram.cache.snapshots import Snapshot
from engram.cache.source import Listing, Source, SourceFile
from engram.cache.store import Store
from engram.cache.sync_tables import StatedLink
from engram.cache.worktree import Checkout
from engram.enforcement.rulebook import Rulebook, findings_over_the_limit
from engram.git.layout import MEMORIES
from engram.git.plumbing import Git
from engram.memory.findings import Finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.base.progress import Track
    from engram.git.layout import Repo


def check(
    repo: Repo,
    *,
    staged: bool = False,
    ref: str | None = None,
    against: str | None = None,
    existing: bool = False,
    track: Track = untracked,
) -> list[Finding]:
    """Return every error and warning about the memory files, sorted by level, file and line.

    The working tree is checked, unless `staged` picks git's index or `ref` picks a commit. With
    `against`, those that a merge with that branch would cause are included. With `against` or
    `staged`, so is the forbidden code that the branch or the commit adds. `existing` adds a warning
    for every other line that breaks a rule.
    """
    git = Git(repo)
    source: Source
    if staged or ref is not None:
        source = Snapshot.of_index(git) if staged else Snapshot.of_commit(git, str(ref))
    else:
        source = Checkout(repo)

    def survey(store: Store) -> tuple[list[Finding], Rulebook, set[StatedLink]]:
        links = set() if against is None else store.tables.stated_links.rows()
        return _all_findings(store), Rulebook.of(store), links

    findings, rulebook, stated_links = _cache_for(repo, source, track).read(survey)
    base = None
    if against is not None:
        # Imported late, so that the pre-commit hook and a plain `check` don't pay for it.
        from engram.jobs.merging import Merge

        merge = Merge(git, ref or "HEAD", against)
        findings += merge.findings(source, stated_links)
        base, rulebook = merge.base_commit, merge.rules(rulebook)
    if rulebook.rules and (base or staged or existing):
        from engram.jobs.violations import findings_about_code

        findings += findings_about_code(
            git, rulebook, staged=staged, ref=ref, base=base, existing=existing
        )
    return sorted(findings, key=lambda found: (found.level, found.file_path, found.line or 0))


def survey_index(repo: Repo) -> tuple[list[Finding], Rulebook]:
    """Return the findings about the staged memories, and their rules, without using the network."""
    cache = _cache_for(repo, Snapshot.of_index(Git(repo, offline=True)), untracked)
    return cache.read(lambda store: (_all_findings(store), Rulebook.of(store)))


def _all_findings(store: Store) -> list[Finding]:
    return store.findings() + findings_over_the_limit(store)


def findings_in(repo: Repo, snapshot: Snapshot) -> list[Finding]:
    """Return the findings about the memories in a snapshot of a commit or of git's index."""
    return _cache_for(repo, snapshot, untracked).read(Store.findings)


def _cache_for(repo: Repo, source: Source, track: Track) -> Cache:
    """Return the on-disk cache in which the check keeps its results for these memory files.

    The working tree has one, and git's index and commits share another. Results are kept so that a
    check, a commit or a push pays only for what has changed.
    """
    name = "staged" if source.signs_by_content else "checked"
    return Cache.named(repo, name, source, for_check=True, track=track)


def newcomers_first(repo: Repo, findings: list[Finding]) -> list[Finding]:
    """Return the errors and warnings sorted so that those about newly added files come first.

    Files that are not on the default branch come first, and among equals those that are not in
    HEAD. Of two files that share an id, only the first is shown, with the advice to renumber it, so
    that should be the newer one.
    """
    git = Git(repo, offline=True)
    commits = filter(None, map(git.find_commit, (git.default_branch() or "HEAD", "HEAD")))
    trees = [
        {os.fsdecode(entry.path) for entry in git.tree(commit, MEMORIES)} for commit in commits
    ]
    return sorted(findings, key=lambda found: [found.file_path in tree for tree in trees])


def passes_self_test() -> bool:
    """Tell whether the check reports a duplicate id in two made-up files that share one.

    A hook runs this self-test to prove that the engram which it reaches works.
    """

    class Twins(Source):
        def memory_signatures(self, names: object = None) -> Listing:
            return {b"20000101000000_a.md": 1, b"20000101000000_b.md": 1}

        def read(self, names: list[bytes]) -> Iterator[SourceFile]:
            return (SourceFile(name, 1, b"---\ntitle: 'It''s'\n---\nText") for name in names)

    found = Cache(Twins(), indexed=False).read(Store.findings)
    return {finding.code for finding in found} == {"duplicate-id"}
