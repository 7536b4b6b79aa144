"""Recomputing and storing the lineage of the memories that a sync's changes can affect."""

from __future__ import annotations

from engram.cache.schema import ids_in, lines_in
from engram.cache.sync_tables import LineageRow, Link, StatedLink, StoredFinding, SyncTables
from engram.memory.lineage import CODES, Graph, Lineage, Succession
from engram.memory.names import id_in_name
from engram.memory.status import RETIRED

_STEPS_BEFORE_TAKING_ALL = 20
"""How many links deep a search goes, a step at a time, before it loads every stated link."""


def stated_links_around(tables: SyncTables, ids: set[int]) -> set[StatedLink]:
    """Return every `supersedes` link that is connected, directly or not, to the memories in `ids`.

    These are the links as the files state them, including any in a cycle. If a chain of links is
    very long, the result is all the links in the store.
    """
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
    tables: SyncTables, changed: set[int], removed: set[StatedLink]
) -> tuple[list[int], list[int]]:
    """Recompute and store what follows from `supersedes` for the memories linked to `changed`.

    That is the links that take effect, the errors and warnings about them, and each memory's
    successor, rivals and inherited paths and topics. `removed` holds the `supersedes` entries that
    the sync has just deleted. Return the ids of the memories that have become superseded, and the
    ids of those that no longer are.
    """
    unlinked_ids = {end for stated in removed for end in (stated.older, stated.newer)}
    stated_links = stated_links_around(tables, changed | unlinked_ids)
    ids = unlinked_ids.union(*((stated.older, stated.newer) for stated in stated_links))
    lineage_rows = tables.lineage_rows(ids)
    graph, file_names = _supersedes_graph(stated_links, lineage_rows)
    retired = {memory_id for memory_id, row in lineage_rows.items() if row.status == RETIRED}
    joint = {
        memory_id: ids_in(row.split_into)
        for memory_id, row in lineage_rows.items()
        if row.split_into
    }
    lineage = Lineage(graph, set(lineage_rows), retired, joint)

    links = {Link(older, newer) for older, newers in lineage.successors.items() for newer in newers}
    tables.links.replace(tables.links.rows(older=ids), links)
    before = tables.findings.rows(name={stated.name for stated in stated_links | removed})
    old_findings = {finding for finding in before if finding.code in CODES}
    new_findings = {
        StoredFinding(file_names[finding.id], finding.code, 0, finding.message)
        for finding in lineage.findings
        if finding.id in file_names
    }
    tables.findings.replace(old_findings, new_findings)
    return _store_lineage_rows(tables, lineage, lineage_rows)


def _supersedes_graph(
    stated_links: set[StatedLink], lineage_rows: dict[int, LineageRow]
) -> tuple[Graph, dict[int, bytes]]:
    """Return two maps by memory id: the ids that each memory supersedes, and its file's name.

    The first includes the links of files that were left out of the store, such as invalid ones. The
    second holds only stored memories, which are those in `lineage_rows`.
    """
    graph: Graph = {}
    file_names = {}
    for name, older, newer in sorted(stated_links):
        if newer in lineage_rows:
            if id_in_name(name) != newer:
                continue  # A misnamed copy's links don't count while the memory itself is applied.
            file_names[newer] = name
        if older not in graph.setdefault(newer, []):
            graph[newer].append(older)
    return graph, file_names


def _store_lineage_rows(
    tables: SyncTables, lineage: Lineage, lineage_rows: dict[int, LineageRow]
) -> tuple[list[int], list[int]]:
    """Store each memory's successor, rivals and inherited paths and topics, where they changed.

    Rivals are memories in force that supersede the same one. Return the ids of the memories that
    have become superseded, and of those that no longer are.
    """
    paths = lineage.inherit(
        {memory_id: lines_in(row.paths) for memory_id, row in lineage_rows.items()}
    )
    topics = lineage.inherit(
        {memory_id: lines_in(row.topics) for memory_id, row in lineage_rows.items()}
    )
    successions, superseded, revived = lineage.successions(), [], []
    for memory_id, old in sorted(lineage_rows.items()):
        successor, rivals = successions.get(memory_id, Succession(None, []))
        inherited_paths = "\n".join(paths.get(memory_id, ())) or None
        inherited_topics = "\n".join(topics.get(memory_id, ())) or None
        new = LineageRow(
            old.status,
            old.split_into,
            old.paths,
            old.topics,
            successor,
            "\n".join(map(str, rivals)),
            inherited_paths,
            inherited_topics,
        )
        if new != old:
            tables.set_lineage_row(memory_id, new)
        if successor and not old.superseded_by:
            superseded.append(memory_id)
        elif old.superseded_by and not successor:
            revived.append(memory_id)
    return superseded, revived
