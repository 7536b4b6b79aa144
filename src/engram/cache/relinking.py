"""Working out anew what the `supersedes` entries of a whole store mean, and storing that."""

from __future__ import annotations

from engram.cache.ledger import Link, Noted
from engram.cache.store import Store
from engram.memory.lineage import CODES, Lineage, Verdict


def relink(store: Store) -> list[int]:
    """The result is the memories that were superseded, and now are not."""
    ledger = store.ledger
    declared = ledger.declared_links()
    graph = {newer: each.supersedes for newer, each in declared.items()}
    for link in sorted(ledger.salvaged.rows()):
        if link.newer not in declared and link.older not in graph.setdefault(link.newer, []):
            graph[link.newer].append(link.older)
    existing = ledger.applied_files({older for olders in graph.values() for older in olders})
    lineage = Lineage(graph, set(existing))

    links = {Link(older, newer) for older, newers in lineage.successors.items() for newer in newers}
    ledger.links.replace(ledger.links.rows(), links)
    faults = (fault for fault in lineage.findings if fault.id in declared)
    noted = {Noted(declared[fault.id].name, fault.code, 0, fault.message) for fault in faults}
    ledger.findings.replace(ledger.findings.rows(code=CODES), noted)

    before, after, revived = ledger.verdicts(), lineage.verdicts(), []
    in_force = Verdict(None, [])
    for memory_id in sorted(before.keys() | after.keys()):
        old, new = before.get(memory_id, in_force), after.get(memory_id, in_force)
        if old != new:
            store.set_superseded_by(memory_id, *new)
        if old.superseded_by and not new.superseded_by:
            revived.append(memory_id)
    return revived
