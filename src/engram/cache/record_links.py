"""Working out, from all the records together, which supersede which and when each was written.

One record's text names another by a link, a title or a number, and what that means depends on the
other records. So this is done again whenever any of them changes.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator

from engram.cache.sync_tables import (
    COPY_OF,
    EDITED_COPY_OF,
    SUPERSEDED_BY,
    SUPERSEDES,
    RecordFacts,
    Reference,
    StatedLink,
    StoredFinding,
    SyncTables,
)
from engram.memory.citing import key_of_label, label_in_name, nearest, record_name
from engram.memory.findings import ABOUT_LINKED_RECORDS
from engram.memory.lineage import COPY, EDITED_COPY, JOINT, PLAIN
from engram.memory.names import THE_LIST, format_id, is_listed, path_of, record_id
from engram.memory.status import ACCEPTED, REJECTED, RETIRED

_OLD_COPIES = (
    "copies of records are no longer followed, so they may be out of date; run `engram import` to"
    " read the records where they are"
)
_MOST_CANDIDATES_NAMED = 5


def link_records(tables: SyncTables) -> tuple[set[StatedLink], set[StatedLink]]:
    """Resolve every mention of a record again, and store the findings and dates that result.

    Return the links that the mentions made before, and those that they make now.
    """
    records, references = tables.records.rows(), tables.references.rows()
    unread = [path_of(finding.name) for finding in tables.findings.rows(code=["bad-record"])]
    linker = Linker(records, unread)
    linker.link(references)
    findings = {StoredFinding(name, code, 0, why, None) for name, code, why in linker.findings}
    copies = [each.name for each in references if each.kind in (COPY_OF, EDITED_COPY_OF)]
    if copies and not tables.skipped.rows(name=[THE_LIST]):
        findings = {finding for finding in findings if finding.code != "stray-copy"}
        findings.add(StoredFinding(min(copies), "old-copies", 0, _OLD_COPIES, None))
    tables.findings.replace(tables.findings.rows(code=ABOUT_LINKED_RECORDS), findings)
    tables.set_record_dates(ambiguous_dates(records))
    links = {StatedLink(THE_LIST, *ends, kind) for ends, kind in linker.links.items()}
    return tables.stated_links.rows(name=[THE_LIST]), links


class Linker:
    """Resolves references to records, and collects the links and findings that result."""

    def __init__(self, records: Iterable[RecordFacts], unread: Collection[str] = ()) -> None:
        """Index the records. `unread` holds the paths of listed files that could not be read."""
        self._unread = unread
        self._by_id = {record.id: record for record in sorted(records)}
        self._by_alias: dict[str, list[RecordFacts]] = {}
        for record in self._by_id.values():
            aliases = {f"/{record.path}", f"/{record.original_path}", f"={record.title.lower()}"}
            if record.label:
                aliases.add(key_of_label(record.label))
            if not record.entry:
                aliases.add(f"~{record_name(record.path).lower()}")
            for alias in aliases:
                self._by_alias.setdefault(alias, []).append(record)
        self.links: dict[tuple[int, int], int] = {}
        """The kind of each link, by its older and its newer id."""
        self.findings: set[tuple[bytes, str, str]] = set()
        """The file name, code and message of each finding."""

    def link(self, references: Iterable[Reference]) -> None:
        """Add the link that each reference makes to `links`, or to `findings` why it makes none."""
        for reference in sorted(references, key=repr):
            if reference.kind in (COPY_OF, EDITED_COPY_OF):
                self._link_copy(reference)
            elif reference.kind == SUPERSEDES:
                self._link_memory(reference)
            else:
                self._link_record(reference)

    def _link_copy(self, reference: Reference) -> None:
        """Make a record supersede its copy or, if the copy has been edited, the other way round."""
        records = self._by_alias.get(f"/{reference.path}", [])
        if reference.title:  # The copy is of one entry in a log.
            wanted = _words(reference.title)
            same = [record for record in records if record.entry and _words(record.title) == wanted]
            numbered = [
                each for each in records if reference.label and each.label == reference.label
            ]
            records = (numbered or same)[:1]
        for record in records:
            if reference.kind == COPY_OF:
                self.links[reference.id, record.id] = COPY
            elif len(records) == 1:
                self.links[record.id, reference.id] = EDITED_COPY
        if not records:
            why = f"its record in {reference.path} is no longer read"
        elif reference.kind == EDITED_COPY_OF and records[0].stated_status in (REJECTED, RETIRED):
            why = f"it has been edited, but its record {records[0].path} no longer holds"
        else:
            return
        remedy = "delete this copy, or remove its `source` line to keep it as an ordinary memory"
        if not is_listed(reference.name):
            self.findings.add((reference.name, "stray-copy", f"{why}; {remedy}"))

    def _link_memory(self, reference: Reference) -> None:
        """Make a memory supersede the record that its `supersedes` names by id or by label."""
        found = self._resolve(reference)
        if len(found) == 1:
            self.links.setdefault((found[0].id, reference.id), PLAIN)
            return
        named = reference.label or reference.title or format_id(reference.target_id or 0)
        code = "unclear-link"
        if found:
            message = f"{_describe_candidates(named, found)}; name the right one by its id"
        elif is_listed(reference.name):
            message = f"it supersedes {named}, which is not among the decisions listed beside it"
        else:
            message = (
                f"it supersedes the record {named}, which is not here. If its file has moved, stage"
                " the move and run `engram import`. If its heading in a log was reworded, or it is"
                " gone, correct or remove the entry; `engram recent` lists the records"
            )
            # A fault in a record must not refuse a commit.
            if not any(_may_hold(path, reference) for path in self._unread):
                code = "absent-record"
        self.findings.add((reference.name, code, message))

    def _link_record(self, reference: Reference) -> None:
        """Make the link that a record's "supersedes" or "superseded by" states, if it is sure."""
        own, found = self._by_id.get(reference.id), self._resolve(reference)
        if own is None or (reference.kind == SUPERSEDED_BY and own.stated_status == ACCEPTED):
            return
        named = reference.label.lstrip("-") or reference.title or reference.path
        if len(found) > 1:
            message = f"{_describe_candidates(named, found)}; link to the right one's file"
            self.findings.add((reference.name, "unclear-link", message))
        elif found and reference.kind == SUPERSEDED_BY:
            self.links[own.id, found[0].id] = JOINT
        elif found and found[0].stated_status == ACCEPTED:
            message = (
                f"it supersedes {found[0].label or found[0].path}, which says that it is accepted"
                " and so stays in force; if all of it is replaced, change its status"
            )
            self.findings.add((reference.name, "unclear-link", message))
        elif found:
            self.links.setdefault((found[0].id, own.id), PLAIN)
        elif reference.kind == SUPERSEDED_BY and reference.label:
            message = f"its successor {named} is not among the records; correct that, or list it"
            self.findings.add((reference.name, "unclear-link", message))

    def _resolve(self, reference: Reference) -> list[RecordFacts]:
        """Return the records that a reference may mean: one, none, or several equally near."""
        if reference.target_id is not None:
            return self._with_id(reference.target_id, reference.path)
        for alias in self._aliases_of(reference):
            found = [each for each in self._by_alias.get(alias, ()) if each.id != reference.id]
            is_log = alias == f"/{reference.path}" and any(each.entry for each in found)
            if found and not is_log:
                near = nearest([each.path for each in found], reference.origin)
                return [each for each in found if each.path in near]
        return []

    def _aliases_of(self, reference: Reference) -> Iterator[str]:
        """Yield the keys of `_by_alias` that a reference may mean, the most exact first."""
        if reference.path:
            yield f"/{reference.path}"
            yield f"~{record_name(reference.path).lower()}"
        if reference.title:
            yield f"={reference.title.lower()}"
            yield f"~{reference.title.lower()}"
        if reference.label:
            own = self._by_id.get(reference.id)
            # A bare number is of the same series as the record that gives it.
            series = own.label.rpartition("-")[0] if own and reference.label[0] == "-" else ""
            yield key_of_label(series + reference.label)

    def _with_id(self, target_id: int, home: str) -> list[RecordFacts]:
        """Return the record that has an id here or, given `home`, had it in its own repository."""
        if not home:
            return [self._by_id[target_id]] if target_id in self._by_id else []
        return [
            record
            for record in self._by_id.values()
            if record.path.startswith(f"{home}/")
            and record_id(record.original_path[len(home) + 1 :], record.entry) == target_id
        ]


def ambiguous_dates(records: Iterable[RecordFacts]) -> dict[int, int]:
    """Return, by id, the date of each record that has one such as 03/04/2020, or else 0.

    Dates like 25/03/2020 in the same folder show which comes first, if they all agree.
    """
    orders: dict[str, set[bool]] = {}
    ambiguous = []
    for record in records:
        if not (record.date_if_day_first and record.date_if_month_first):
            if record.date_if_day_first or record.date_if_month_first:
                folder = posixpath.dirname(record.path)
                orders.setdefault(folder, set()).add(bool(record.date_if_day_first))
        elif record.date_if_day_first != record.date_if_month_first:
            ambiguous.append(record)
    dates = dict.fromkeys((record.id for record in ambiguous), 0)
    for record in ambiguous:
        day_comes_first = orders.get(posixpath.dirname(record.path))
        if day_comes_first == {True}:
            dates[record.id] = record.date_if_day_first
        elif day_comes_first == {False}:
            dates[record.id] = record.date_if_month_first
    return dates


def _may_hold(path: str, reference: Reference) -> bool:
    """Tell whether the file at `path`, which can't be read, may hold the record that is named."""
    label = label_in_name(record_name(path))
    if label is None or record_id(path) == reference.target_id:  # Without a number it may be a log.
        return True
    return label.rpartition("-")[2] == reference.label.rpartition("-")[2]


def _words(title: str) -> str:
    """Return only the letters and digits of a title, in lower case."""
    return "".join(filter(str.isalnum, title.lower()))


def _describe_candidates(named: str, records: list[RecordFacts]) -> str:
    """Return the start of a message that says which records a name could mean."""
    shown = (f"{each.path} ({format_id(each.id)})" for each in records[:_MOST_CANDIDATES_NAMED])
    return f"{named} could mean {' or '.join(shown)}, so its link has no effect"
