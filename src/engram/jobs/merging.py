"""The faults that a merge would make, though neither side has them."""

from __future__ import annotations

from engram.cache.freshness import Cache
from engram.cache.parsing import parse_file
from engram.cache.snapshots import Snapshot
from engram.cache.source import Source
from engram.cache.sync_tables import StatedLink
from engram.git.plumbing import Git
from engram.memory.file import describe_duplicate
from engram.memory.findings import Finding
from engram.memory.lineage import Graph, Lineage
from engram.memory.names import id_in_name, path_of


def faults_of_merging(
    git: Git, ours: Source, our_stated_links: set[StatedLink], head: str, against: str
) -> list[Finding]:
    theirs = Snapshot.of_commit(git, against)
    base = Snapshot.of_commit(git, git.merge_base(head, against))
    caches = (Cache.kept_as(git.repo, "base", each) for each in (base, theirs))
    sides = [
        *(each.read(lambda store: store.tables.stated_links.rows()) for each in caches),
        our_stated_links,
    ]
    collisions = _collisions(ours, theirs, set(base.signatures()), against)
    return collisions + _lineage(sides, against)


def _lineage(sides: list[set[StatedLink]], against: str) -> list[Finding]:
    """The cycles and rivals, with each `supersedes` entry merged three ways."""
    paths = {stated.newer: path_of(stated.name) for side in sides for stated in sorted(side)}
    old, their_links, our_links = ({(each.newer, each.older) for each in side} for side in sides)
    merged = (our_links & their_links) | ((our_links | their_links) - old)

    def faults(links: set[tuple[int, int]]) -> dict[tuple[int, str], str]:
        graph: Graph = {}
        for newer, older in sorted(links):
            graph.setdefault(newer, []).append(older)
        found = Lineage(graph, {older for _, older in links}).findings
        return {(fault.id, fault.code): fault.message for fault in found}

    known = faults(our_links).keys() | faults(their_links).keys()
    return [
        Finding(
            code=code,
            file_path=paths[each],
            line=None,
            message=f"once merged with {against}, {why}",
        )
        for (each, code), why in faults(merged).items()
        if (each, code) not in known
    ]


def _collisions(ours: Source, theirs: Source, base: set[bytes], against: str) -> list[Finding]:
    """The ids that the two sides would both hold once merged."""
    our_names, their_names = set(ours.signatures()), set(theirs.signatures())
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
    sides = [map(parse_file, side.read(names)) for side in (ours, theirs)]
    return {one.name for one, other in zip(*sides, strict=True) if one.memory != other.memory}


def _collision(name: bytes, twins: list[bytes], against: str) -> Finding:
    path = path_of(name)
    others = [f"{path_of(twin)} on {against}" for twin in twins]
    message = describe_duplicate(id_in_name(name) or 0, path, others)
    return Finding(code="duplicate-id", file_path=path, line=None, message=message)
