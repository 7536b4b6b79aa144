"""Working out anew what the `supersedes` entries around some memories mean, and storing that."""

from __future__ import annotations

from engram.cache.ledger import Claim, Ledger, Link, Noted, Standing
from engram.cache.schema import ids_in, lines_in
from engram.memory.lineage import CODES, Graph, Lineage, Verdict
from engram.memory.names import id_in_name
from engram.memory.status import RETIRED

_STEPS_BEFORE_TAKING_ALL = 20


def claims_around(ledger: Ledger, ids: set[int]) -> set[Claim]:
    """All that are connected to these memories, and perhaps more."""
    claims: set[Claim] = set()
    seen: set[int] = set()
    for _ in range(_STEPS_BEFORE_TAKING_ALL):
        if not ids:
            return claims
        found = ledger.claims.rows(older=ids) | ledger.claims.rows(newer=ids)
        claims |= found
        seen |= ids
        ids = {end for claim in found for end in (claim.older, claim.newer)} - seen
    return ledger.claims.rows()


def relink(ledger: Ledger, changed: set[int], lapsed: set[Claim]) -> tuple[list[int], list[int]]:
    """The memories that are superseded and were not, and those that were and now are not."""
    loose_ends = {end for claim in lapsed for end in (claim.older, claim.newer)}
    claims = claims_around(ledger, changed | loose_ends)
    ids = loose_ends.union(*((claim.older, claim.newer) for claim in claims))
    standings = ledger.standings(ids)
    graph: Graph = {}
    files = {}
    for name, older, newer in sorted(claims):
        if newer in standings:
            if id_in_name(name) != newer:  # A misnamed copy has no say beside the memory itself.
                continue
            files[newer] = name
        if older not in graph.setdefault(newer, []):
            graph[newer].append(older)
    retired = {each for each, standing in standings.items() if standing.status == RETIRED}
    joint = {each: ids_in(own.split_into) for each, own in standings.items() if own.split_into}
    lineage = Lineage(graph, set(standings), retired, joint)

    links = {Link(older, newer) for older, newers in lineage.successors.items() for newer in newers}
    ledger.links.replace(ledger.links.rows(older=ids), links)
    before = ledger.findings.rows(name={claim.name for claim in claims | lapsed})
    faults = (fault for fault in lineage.findings if fault.id in files)
    noted = {Noted(files[fault.id], fault.code, 0, fault.message) for fault in faults}
    ledger.findings.replace({each for each in before if each.code in CODES}, noted)
    return _store_standings(ledger, lineage, standings)


def _store_standings(
    ledger: Ledger, lineage: Lineage, standings: dict[int, Standing]
) -> tuple[list[int], list[int]]:
    paths = lineage.inherit({each: lines_in(own.paths) for each, own in standings.items()})
    topics = lineage.inherit({each: lines_in(own.topics) for each, own in standings.items()})
    verdicts, superseded, revived = lineage.verdicts(), [], []
    for each, old in sorted(standings.items()):
        successor, rivals = verdicts.get(each, Verdict(None, []))
        inherited = ("\n".join(scopes.get(each, ())) or None for scopes in (paths, topics))
        new = Standing(
            old.status,
            old.split_into,
            old.paths,
            old.topics,
            successor,
            "\n".join(map(str, rivals)),
            *inherited,
        )
        if new != old:
            ledger.set_standing(each, new)
        if successor and not old.superseded_by:
            superseded.append(each)
        elif old.superseded_by and not successor:
            revived.append(each)
    return superseded, revived
