"""Parsing a document into the records that it holds: none, one, or the entries of a log."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from engram.base.errors import ParseError
from engram.base.record import Record
from engram.base.text import shorten
from engram.memory.citing import label_in_name, record_name, with_series
from engram.memory.file import MAX_TITLE
from engram.memory.status import PROPOSED, REJECTED, STATUSES, status_from
from engram.memory.values import read_list, read_text, split_commas
from engram.records.dates import NO_DATE, WrittenDate, date_in
from engram.records.facts import Facts, read_facts, sidecar_keys, split_frontmatter
from engram.records.files import RULE_PLACES, is_numbered, rule_place
from engram.records.formats import as_markdown
from engram.records.forms import ALWAYS, is_named_as_a_log
from engram.records.key_comments import key_comments_in
from engram.records.logs import Entry, entries_of
from engram.records.markup import HEADING, LINK, ROW, Block, blocks_of
from engram.records.pointers import Pointer, pointers_in
from engram.records.statuses import own_status, sentences_in, with_status_of_folder
from engram.records.titles import clean_title, is_a_title, label_in_heading, title_from_name

_NO_TOPICS = ("n/a", "none", *STATUSES, "draft", "superseded", "deprecated")
_WITHDRAWN = re.compile(r"\W*(?:withdrawn|abandoned|reverted|cancel)", re.IGNORECASE)
_MOST_VALUES = 50
"""How many of a label's values are read."""
_MOST_BYLINE_WORDS = 7
_LONGEST_TAG = 50
_LONGEST_INTRODUCTION = 50
"""How many blocks of a log may always be outside its entries."""
_LONGEST_ENTRY_TITLE = 200


class DecisionRecord(Record):
    """What was read from one of a team's decision records, or from one rule for an agent."""

    title: str
    body: str
    """The record's whole text, as markdown."""
    entry: str
    """The words that tell this entry from the others in its log, or "" if it is a whole file."""
    lines: range | None
    """The indexes of the entry's lines in its file, or None if it is a whole file."""
    label: str | None
    """The name by which people cite the record, such as "ADR-12"."""
    date: WrittenDate
    tags: list[str]
    paths: list[str]
    forbid: list[str]
    forbid_files: list[str]
    status: str | None
    """The status in engram's terms, as written if it is not known, or None if there is none."""
    pointers: list[Pointer]


def looks_like_a_log(text: str, path: str) -> bool:
    """Tell whether a document is mostly entries with dates or numbers such as "ADR-12"."""
    if label_in_name(record_name(path)):
        return False
    blocks = blocks_of(split_frontmatter(as_markdown(text, path))[1])
    if _has_a_decision_section(blocks):
        return False
    entries = [
        entry
        for entry in entries_of(blocks)
        if date_in(entry.heading) or (label_in_heading(entry.heading) or "-")[0] != "-"
    ]
    return len(entries) > 1 and 2 * sum(len(entry.blocks) for entry in entries) > len(blocks)


def parse_records(
    text: str, path: str, sidecar: str = "", *, is_log: bool = False
) -> list[DecisionRecord]:
    """Return the records in the document at `path`: one, or one for each entry if it is a log.

    `sidecar` is the text of the metadata file beside it. Raise ParseError if it can't be read.
    """
    if not text.strip():
        raise ParseError("it is empty; write the record or delete the file")
    markdown = as_markdown(text, path)
    keys, body = split_frontmatter(markdown)
    keys, blocks = sidecar_keys(sidecar) | keys if sidecar else keys, blocks_of(body)
    if is_log or is_named_as_a_log(path):
        entries = entries_of(blocks)
        if is_log or _is_mostly_entries(blocks, entries):
            first_line = markdown.count("\n") - body.count("\n")
            globs = _globs(read_facts(keys, []), path)
            return _records_of_log(entries, body, first_line, path, globs)
    facts = read_facts(keys, blocks)
    # Site generators keep a short menu label in `title`, so a top heading goes before it.
    headings = [*facts["heading"], *facts["title"], *facts["description"], *facts["subheading"]]
    title = next(filter(is_a_title, map(clean_title, headings)), title_from_name(path))
    labels = [label_in_name(record_name(path)), *map(label_in_heading, headings)]
    named_date = date_in(record_name(path))
    record = _record_from(facts, path, title, markdown, labels, named_date)
    _apply_key_comments(record)
    folders = path.split("/")[:-1]
    if folders and is_numbered(folders[-1]):  # That folder is the record's own.
        folders.pop()
    record.status = with_status_of_folder(record.status, folders[-1] if folders else "")
    if record.status in (PROPOSED, REJECTED):
        record.pointers = [pointer for pointer in record.pointers if pointer.is_to_successor]
    return [record]


def _apply_key_comments(record: DecisionRecord) -> None:
    """Take a record's key comments out of its body, and let each replace the value that it has."""
    fields = list(key_comments_in(record.body))
    for field in fields:
        if field.key == "status":
            record.status = status_from(read_text(field))
        else:
            name = "tags" if field.key == "topics" else field.key.replace("-", "_")
            setattr(record, name, read_list(field))
    if numbers := {field.line for field in fields}:
        lines = enumerate(record.body.split("\n"), 1)
        record.body = "\n".join(line for number, line in lines if number not in numbers)


def _is_mostly_entries(blocks: list[Block], entries: list[Entry]) -> bool:
    """Tell whether a file that is named as a log is one, and not a single record or an essay."""
    in_entries = sum(len(entry.blocks) for entry in entries)
    prose = sum(block.kind != ROW for block in blocks)
    if prose - in_entries > max(in_entries, _LONGEST_INTRODUCTION):
        return False
    return len(entries) > 1 or not _has_a_decision_section(blocks)


def _has_a_decision_section(blocks: list[Block]) -> bool:
    """Tell whether a document has one "Status" or "Decision" section, as a single record does."""
    names = Counter(
        block.text.lower() for block in blocks if block.kind == HEADING and block.level <= 2
    )
    return 1 in (names["status"], names["decision"], names["decision outcome"])


def _records_of_log(
    entries: list[Entry], text: str, first_line: int, path: str, globs: list[str]
) -> list[DecisionRecord]:
    """Return a record for each entry of the log whose `text` has these entries and `globs`.

    The text begins at the index `first_line` of its file.
    """
    lines, records, seen = text.split("\n"), [], Counter[str]()
    for entry in entries:
        facts = read_facts({}, entry.blocks[1:], has_title=True)
        title, noted_status = _split_status_note(clean_title(entry.heading))
        facts["status"] += noted_status
        title = title or clean_title(entry.blocks[0].source.replace("~~", ""))
        body = "\n".join(lines[entry.blocks[0].line : entry.end])
        date, label = date_in(entry.heading), label_in_heading(entry.heading)
        record = _record_from(
            facts,
            path,
            shorten(title, _LONGEST_ENTRY_TITLE),
            body,
            [label],
            date or date_in(entry.group),
        )
        record.paths = globs
        end = len(lines) if entry.end is None else entry.end
        record.lines = range(first_line + entry.blocks[0].line, first_line + end)
        _apply_key_comments(record)
        # The id is made from these words, so they leave out what is often edited later.
        number = label if label and label[0] != "-" else ""
        words = " ".join(
            [*number.split(), *re.findall(r"\w+", title.lower()), str(max(date or NO_DATE))]
        )
        seen[words] += 1
        record.entry = words if seen[words] == 1 else f"{words} {seen[words]}"
        records.append(record)
    return records


def _split_status_note(title: str) -> tuple[str, list[str]]:
    """Split a title such as "Use MySQL (superseded)" into the title and the note of its status."""
    note = re.search(
        r"(?i) ?(?:[(\[]|[-–—] )\W{0,3}((?:super[sc]eded|deprecated|rejected|proposed|accepted"
        r"|reversed|reverted|withdrawn|obsolete)\b(?: by\b[^()]*|[^a-z()]*))[)\]]?$",
        title,
    )
    return (title[: note.start()], [note[1].rstrip("]")]) if note else (title, [])


def _record_from(
    facts: Facts,
    path: str,
    title: str,
    body: str,
    labels: list[str | None],
    named_date: WrittenDate | None,
) -> DecisionRecord:
    """Build a record from the values that were read from it.

    `labels` are the numbers in its file name and its headings, and `named_date` is a date there.
    """
    sentences = sentences_in(facts["status"])
    notices = sentences_in(
        [
            *(f"superseded by {other}" for other in facts["superseded by"]),
            *facts["notice"],
            *facts["links"],
        ]
    )
    status = own_status(sentences, [each for each in notices if "ed by" in each.lower()])
    claims = [f"supersedes {other}" for other in facts["supersedes"][:_MOST_VALUES]]
    said = [*sentences, *sentences_in(facts["later status"]), *notices, *claims]
    pointers = list(dict.fromkeys(pointers_in(said, path)))
    if status in (PROPOSED, REJECTED) or (sentences and _WITHDRAWN.match(sentences[0])):
        # A record that never held can't have replaced another.
        pointers = [pointer for pointer in pointers if pointer.is_to_successor]
    return DecisionRecord(
        title=shorten(title, MAX_TITLE),
        body=body,
        entry="",
        lines=None,
        label=None if rule_place(path) else _label(labels, path, is_rfc=bool(facts["rfc"])),
        date=_first_date(facts["date"]) or named_date or _unlabelled_date(facts, sentences),
        tags=[tag for line in facts["tags"][:_MOST_VALUES] for tag in _tags_in(line)],
        paths=_globs(facts, path),
        forbid=facts["forbid"],
        forbid_files=facts["forbid-files"],
        status=status,
        pointers=pointers,
    )


def _label(labels: list[str | None], path: str, *, is_rfc: bool) -> str | None:
    """Return a record's label, from the first number in `labels` and the first series in them."""
    found = [label.rpartition("-") for label in labels if label]
    if not found:
        return None
    series = next((series for series, _, _ in found if series), "RFC" if is_rfc else "")
    return with_series(f"{series}-{found[0][2]}", path)


def _first_date(lines: Iterable[str]) -> WrittenDate | None:
    """Return the first date in some lines, passing over their links, or None if there is none."""
    return next(filter(None, (date_in(LINK.sub("", line)) for line in lines)), None)


def _unlabelled_date(facts: Facts, status_sentences: list[str]) -> WrittenDate:
    """Return the date under a record's title, or in its status, or the first in its changelog."""
    bylines = [line for line in facts["byline"] if len(line.split()) <= _MOST_BYLINE_WORDS]
    # The date in "superseded on ..." is that of another decision.
    own = [each for each in status_sentences if not re.search("(?i)super[sc]ede", each)]
    changes = (_first_date([line]) for line in facts["updated"][:_MOST_VALUES])
    return _first_date([*bylines, *own]) or min(filter(None, changes), key=max, default=NO_DATE)


def _globs(facts: Facts, path: str) -> list[str]:
    """Return the globs that a record or rule applies to, which are `**` if it always applies."""
    if any(facts[key][:1] and facts[key][0].lower() == value for key, value in ALWAYS.items()):
        return ["**"]
    if globs := [glob for value in facts["paths"] for glob in split_commas(value)]:
        return ["**" if glob == "**/*" else glob for glob in globs if glob not in ("null", "~")]
    is_always = RULE_PLACES.get(rule_place(path) or "")
    return ["**"] if is_always and not any(facts[key] for key in ALWAYS) else []


def _tags_in(line: str) -> list[str]:
    """Split a line into tags, leaving out placeholders, status words and overlong text."""
    tags = (tag.strip("-*#`[]'\" ") for tag in re.split(r"[,;\n]|\s#", line))
    return [tag for tag in tags if 0 < len(tag) <= _LONGEST_TAG and tag.lower() not in _NO_TOPICS]
