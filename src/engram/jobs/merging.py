"""Predicting the rules and the findings that there would be after a merge."""

from __future__ import annotations

from engram.cache.freshness import Cache
from engram.cache.parsing import parse_file
from engram.cache.snapshots import Snapshot
from engram.cache.source import Source
from engram.cache.sync_tables import StatedLink
from engram.enforcement.rulebook import Rulebook
from engram.git.plumbing import Git
from engram.memory.file import describe_duplicate
from engram.memory.findings import Finding
from engram.memory.lineage import Graph, Lineage
from engram.memory.names import id_in_name, path_of


class Merge:
    """The merge of our branch with another, which has not been made."""

    def __init__(self, git: Git, head: str, against: str) -> None:
        """Read the decisions of the branch `against`, and of its merge base with `head`."""
        self._against, self._theirs = against, Snapshot.of_commit(git, against)
        self.base_commit = git.merge_base(head, against)
        self._base = Snapshot.of_commit(git, self.base_commit)
        self._base_links, self._base_rules = _links_and_rules(git, self._base)
        self._their_links, self._their_rules = _links_and_rules(git, self._theirs)

    def findings(self, ours: Source, our_stated_links: set[StatedLink]) -> list[Finding]:
        """Return the errors and warnings about memories that the merge would cause.

        They are duplicate ids, `supersedes` cycles, and rival successors to one memory. `ours`
        holds our memory files.
        """
        names_at_base = set(self._base.memory_signatures())
        collisions = _collisions(ours, self._theirs, names_at_base, self._against)
        sides = [self._base_links, self._their_links, our_stated_links]
        return collisions + _lineage_findings(sides, self._against)

    def rules(self, ours: Rulebook) -> Rulebook:
        """Return the rules that would be in force after the merge, given those of our branch."""
        return ours.merged(self._base_rules, self._their_rules)


def _links_and_rules(git: Git, snapshot: Snapshot) -> tuple[set[StatedLink], Rulebook]:
    cache = Cache.named(git.repo, "base", snapshot)
    return cache.read(lambda store: (store.tables.stated_links.rows(), Rulebook.of(store)))


def _lineage_findings(sides: list[set[StatedLink]], against: str) -> list[Finding]:
    """Return a finding for each conflict among `supersedes` links that only a merge would cause.

    A conflict is a cycle, or rival memories that supersede the same one. `sides` holds the links of
    the merge base, of their branch and of ours, in that order. The links are merged three ways, as
    git merges lines.
    """
    paths = {stated.newer: path_of(stated.name) for side in sides for stated in sorted(side)}
    base_links, their_links, our_links = (
        {(stated.newer, stated.older) for stated in side} for side in sides
    )
    merged = (our_links & their_links) | ((our_links | their_links) - base_links)

    def messages(links: set[tuple[int, int]]) -> dict[tuple[int, str], str]:
        """Describe each cycle or rivalry in `supersedes` links, in a dict by memory id and code."""
        graph: Graph = {}
        for newer, older in sorted(links):
            graph.setdefault(newer, []).append(older)
        findings = Lineage(graph, {older for _, older in links}).findings
        return {(finding.id, finding.code): finding.message for finding in findings}

    known = messages(our_links).keys() | messages(their_links).keys()
    return [
        Finding(
            code=code,
            file_path=paths[memory_id],
            line=None,
            message=f"once merged with {against}, {why}",
        )
        for (memory_id, code), why in messages(merged).items()
        if (memory_id, code) not in known
    ]


def _collisions(ours: Source, theirs: Source, base: set[bytes], against: str) -> list[Finding]:
    """Return an error for each of our memory files whose id a merge would duplicate.

    `theirs` holds the other branch's memory files, and `base` the names of those at the merge base.
    """
    our_names, their_names = set(ours.memory_signatures()), set(theirs.memory_signatures())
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
    """Return the file names, among `names`, that hold a different memory on each branch."""
    sides = [map(parse_file, side.read(names)) for side in (ours, theirs)]
    return {one.name for one, other in zip(*sides, strict=True) if one.memory != other.memory}


def _collision(name: bytes, twins: list[bytes], against: str) -> Finding:
    """Return the `duplicate-id` error for a file of ours whose id another branch's files have."""
    path = path_of(name)
    others = [f"{path_of(twin)} on {against}" for twin in twins]
    message = describe_duplicate(id_in_name(name) or 0, path, others)
    return Finding(code="duplicate-id", file_path=path, line=None, message=message)
