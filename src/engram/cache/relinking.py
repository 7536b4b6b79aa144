"""Working out anew what the `supersedes` entries around some memories mean, and storing that."""

from __future__ import annotations

from engram.cache.schema import ids_in, lines_in
from engram.cache.sync_tables import LineageRow, Link, StatedLink, StoredFinding, SyncTables
from engram.memory.lineage import CODES, Graph, Lineage, Succession
from engram.memory.names import id_in_name
from engram.memory.status import RETIRED

_STEPS_BEFORE_TAKING_ALL = 20


def stated_links_around(tables: SyncTables, ids: set[int]) -> set[StatedLink]:
    """All that are connected to these memories, and perhaps more."""
    stated_links: set[StatedLink] = set()
    seen: set[int] = set()
    for _ in range(_STEPS_BEFORE_TAKING_ALL):
        if not ids:
            return stated_links
        found = tables.stated_links.rows(older=ids) | tables.stated_links.rows(newer=ids)
        stated_links |= found
        seen |= ids
        ids = {end for stated in found for end in (stated.older, stated.newer)} - seen
    return tables.stated_links.rows()


def relink(
    tables: SyncTables, changed: set[int], lapsed: set[StatedLink]
) -> tuple[list[int], list[int]]:
    """The memories that are superseded and were not, and those that were and now are not."""
    loose_ends = {end for stated in lapsed for end in (stated.older, stated.newer)}
    stated_links = stated_links_around(tables, changed | loose_ends)
    ids = loose_ends.union(*((stated.older, stated.newer) for stated in stated_links))
    lineage_rows = tables.lineage_rows(ids)
    graph: Graph = {}
    files = {}
    for name, older, newer in sorted(stated_links):
        if newer in lineage_rows:
            if id_in_name(name) != newer:  # A misnamed copy has no say beside the memory itself.
                continue
            files[newer] = name
        if older not in graph.setdefault(newer, []):
            graph[newer].append(older)
    retired = {each for each, row in lineage_rows.items() if row.status == RETIRED}
    joint = {each: ids_in(own.split_into) for each, own in lineage_rows.items() if own.split_into}
    lineage = Lineage(graph, set(lineage_rows), retired, joint)

    links = {Link(older, newer) for older, newers in lineage.successors.items() for newer in newers}
    tables.links.replace(tables.links.rows(older=ids), links)
    before = tables.findings.rows(name={stated.name for stated in stated_links | lapsed})
    findings = (fault for fault in lineage.findings if fault.id in files)
    noted = {StoredFinding(files[fault.id], fault.code, 0, fault.message) for fault in findings}
    tables.findings.replace({each for each in before if each.code in CODES}, noted)
    return _store_lineage_rows(tables, lineage, lineage_rows)


def _store_lineage_rows(
    tables: SyncTables, lineage: Lineage, lineage_rows: dict[int, LineageRow]
) -> tuple[list[int], list[int]]:
    paths = lineage.inherit({each: lines_in(own.paths) for each, own in lineage_rows.items()})
    topics = lineage.inherit({each: lines_in(own.topics) for each, own in lineage_rows.items()})
    successions, superseded, revived = lineage.successions(), [], []
    for each, old in sorted(lineage_rows.items()):
        successor, rivals = successions.get(each, Succession(None, []))
        inherited = ("\n".join(scopes.get(each, ())) or None for scopes in (paths, topics))
        new = LineageRow(
            old.status,
            old.split_into,
            old.paths,
            old.topics,
            successor,
            "\n".join(map(str, rivals)),
            *inherited,
        )
        if new != old:
            tables.set_lineage_row(each, new)
        if successor and not old.superseded_by:
            superseded.append(each)
        elif old.superseded_by and not successor:
            revived.append(each)
    return superseded, revived
