"""Recomputing and storing the lineage of the memories that a sync's changes can affect."""

from __future__ import annotations

from engram.cache.schema import ids_in, lines_in
from engram.cache.sync_tables import LineageRow, Link, StatedLink, StoredFinding, SyncTables
from engram.memory.lineage import COPY, EDITED_COPY, PLAIN, Graph, Lineage, Succession
from engram.memory.names import THE_LIST, id_in_name, is_listed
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
    hidden_copies = {stated.older for stated in stated_links if stated.kind == COPY}
    graph: Graph = {}
    joint = {memory_id: ids_in(row.split_into) for memory_id, row in lineage_rows.items()}
    for _, older, newer, kind in _links_that_count(stated_links, lineage_rows, hidden_copies):
        if older not in graph.setdefault(newer, []):
            graph[newer].append(older)
        if kind != PLAIN:
            joint.setdefault(older, []).append(newer)
    retired = {memory_id for memory_id, row in lineage_rows.items() if row.status == RETIRED}
    lineage = Lineage(graph, set(lineage_rows), retired, joint)

    links = {Link(older, newer) for older, newers in lineage.successors.items() for newer in newers}
    tables.links.replace(tables.links.rows(older=ids), links)
    findings = set()
    for memory_id, code, message in lineage.findings:
        if row := lineage_rows.get(memory_id):
            # A cycle is an error, but no fault in a record may refuse a commit.
            own_code = "record-cycle" if code == "cycle" and is_listed(row.name) else code
            findings.add(StoredFinding(row.name, own_code, 0, message, memory_id))
    tables.findings.replace(tables.findings.rows(linked_id=ids), findings)
    return _store_lineage_rows(tables, lineage, lineage_rows, hidden_copies)


def _links_that_count(
    stated_links: set[StatedLink], lineage_rows: dict[int, LineageRow], hidden_copies: set[int]
) -> list[StatedLink]:
    """Return the links from which the lineage is worked out, in a fixed order.

    The links of files that were left out of the store, such as invalid ones, count. Those of a copy
    that its record hides do not. Of a record and its copy only one is in force, and whatever
    supersedes the other supersedes that one too.
    """
    stands_for: Graph = {}
    for _, older, newer, kind in stated_links:
        if kind in (COPY, EDITED_COPY):
            stands_for.setdefault(older, []).append(newer)
    links = []
    for stated in stated_links:
        name, older, newer, kind = stated
        # A misnamed file's links don't count while the memory with its id is in the store.
        is_misnamed = name != THE_LIST and newer in lineage_rows and id_in_name(name) != newer
        if is_misnamed or newer in hidden_copies:
            continue
        links.append(stated)
        if kind not in (COPY, EDITED_COPY):
            others = (each for each in stands_for.get(older, ()) if each != newer)
            links += (StatedLink(name, other, newer, kind) for other in others)
    return sorted(links)


def _store_lineage_rows(
    tables: SyncTables,
    lineage: Lineage,
    lineage_rows: dict[int, LineageRow],
    hidden_copies: set[int],
) -> tuple[list[int], list[int]]:
    """Store each memory's successor, rivals and inherited paths and topics, where they changed.

    Rivals are memories in force that supersede the same one. Return the ids of the memories that
    have become superseded, and of those that no longer are.
    """
    # A record that has lost its paths must not get them back from its old copy.
    givers = {key: row for key, row in lineage_rows.items() if key not in hidden_copies}
    paths = lineage.inherit({memory_id: lines_in(row.paths) for memory_id, row in givers.items()})
    topics = lineage.inherit({memory_id: lines_in(row.topics) for memory_id, row in givers.items()})
    successions, superseded, revived = lineage.successions(), [], []
    for memory_id, old in sorted(lineage_rows.items()):
        successor, rivals = successions.get(memory_id, Succession(None, []))
        inherited_paths = "\n".join(paths.get(memory_id, ())) or None
        inherited_topics = "\n".join(topics.get(memory_id, ())) or None
        new = LineageRow(
            old.name,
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
