"""Reading one decision record: adr-tools, MADR, log4brains, or a home-made variant."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

from engram.base.errors import ParseError
from engram.jobs.importing.written_dates import readings
from engram.memory import frontmatter, values
from engram.memory.markdown import prose_lines

_LABELS = {
    **dict.fromkeys(("title", "feature name"), "title"),
    **dict.fromkeys(("status", "statut", "state", "estado", "stato", "current status"), "status"),
    **dict.fromkeys(("links", "related", "more information", "liens"), "links"),
    **dict.fromkeys(("date", "datum", "fecha", "created", "decided", "日付"), "date"),
    **dict.fromkeys(
        ("decision date", "date decided", "date created", "date proposed", "start date"), "date"
    ),
    **dict.fromkeys(
        ("updated", "last updated", "last modified", "changelog", "history"), "updated"
    ),
    **dict.fromkeys(("tags", "topics", "labels", "keywords"), "tags"),
    **dict.fromkeys(("supersedes", "supercedes", "replaces"), "supersedes"),
    **dict.fromkeys(("superseded by", "superceded by", "replaced by"), "superseded by"),
}
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_LABELLED = re.compile(r"[-*+>|\s_#]*([^\W\d_][\w -]{1,20}?)[*_\s]{0,6}[:：|](.*)")
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_NUMBERING = re.compile(
    r"\[?(?:M?A)?DR[-_ #]*\d+\]?[\s.:)–—-]*|\d{1,4}(?:[.):]\s+|\s+[-–—]\s+)|0\d{2,3}[\s-]+",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_NOTICE = re.compile(r"\W*(?:(?:note|this \w+|is|was|has been)\W+){0,4}super[sc]ede", re.IGNORECASE)
_SECTION = re.compile(
    r"context( and problem statement)?|decision( outcome| drivers)?|consequences|summary|status"
    r"|(considered )?options",
    re.IGNORECASE,
)
_NOT_IN_FORCE = re.compile(r"[\W_]*(?:rejected|proposed|draft|withdrawn|declined)", re.IGNORECASE)
_LONGEST_LINE = 1000


@dataclass
class DecisionRecord:
    title: str
    date: str
    loose_date: str
    """One that is not labelled as the record's: a line under the title, or in the status."""
    tags: list[str]
    is_in_force: bool
    """False if it was only proposed, or was rejected, and so replaces nothing."""
    statements: list[str]
    """The lines that may say what replaces what: of the status, and of the links."""


def parse_record(text: str) -> DecisionRecord:
    facts: dict[str, list[str]] = {}
    body = text
    if text.lstrip().startswith("---"):
        fields, body = frontmatter.split(text)
        for key, field in fields.items():
            if label := _label(key):
                facts.setdefault(label, []).extend(_values_of(field, label))
    elif text.startswith("+++"):
        head, _, body = text[3:].partition("\n+++")
        for label, value in _facts_in_toml(head):
            facts.setdefault(label, []).append(value)
    body = re.sub(r"<!--.*?(?:-->|\Z)", "", body, flags=re.DOTALL)
    lines = [line[:_LONGEST_LINE].rstrip() for _, line in prose_lines(body)]
    for label, value in _facts_in(lines):
        facts.setdefault(label, []).append(value)
    # Site generators keep a short menu label in `title`, so a top heading goes before it.
    titles = [*facts.get("heading", []), *facts.get("title", []), *facts.get("subheading", [])]
    title = next(filter(None, map(_clean_title, titles)), None)
    if title is None:
        raise ParseError("it has no title; begin it with a `# heading`")
    status = facts.get("status", [])
    # The date in "superseded on ..." is that of another decision.
    own_status = [line for line in status if not re.search("super[sc]ede", line, re.IGNORECASE)]
    loose = [*facts.get("byline", []), *own_status, *facts.get("updated", [])]
    return DecisionRecord(
        title=title,
        date=_first_date(facts.get("date", [])),
        loose_date=_first_date(loose),
        tags=[tag for line in facts.get("tags", [])[:50] for tag in _tags_in(line)],
        is_in_force=not (status and _NOT_IN_FORCE.match(status[0])),
        statements=[
            *status,
            *facts.get("links", []),
            *(
                f"{kind} {what}"
                for kind in ("supersedes", "superseded by")
                for what in facts.get(kind, [])
            ),
        ],
    )


def _first_date(lines: list[str]) -> str:
    return next(filter(readings, (_LINK.sub("", line) for line in lines[:20])), "")


def _label(text: str) -> str | None:
    return _LABELS.get(" ".join(re.sub(r"[-_*:]", " ", text).lower().split()))


def _values_of(field: frontmatter.Field, label: str) -> list[str]:
    if label in ("tags", "supersedes", "superseded by"):
        try:
            return values.read_list(field)
        except ParseError:
            pass  # Such as a markdown link, which is read as text.
    return [values.read_text(field, comment="  #")]


def _facts_in_toml(head: str) -> Iterator[tuple[str, str]]:
    try:
        table = tomllib.loads(head)
    except (tomllib.TOMLDecodeError, RecursionError):
        raise ParseError("its frontmatter is not valid TOML; correct it") from None
    for key, value in table.items():
        if label := _label(key):
            yield from (
                (label, str(item)) for item in (value if isinstance(value, list) else [value])
            )


def _facts_in(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Labelled values, wherever they stand: in a bullet, a table or a section of their own."""
    section: str | None = "top"
    has_title = False
    for index, line in enumerate(lines):
        below = [*lines[index + 1 : index + 3], "", ""]
        level, heading = _heading(line, below[0])
        labelled = _LABELLED.match(line)
        label = _label(labelled[1]) if labelled else None
        is_section = _SECTION.fullmatch(heading) or (level > 1 and (label or _label(heading)))
        # A lower heading is the title only if it is the first.
        is_title = heading and not has_title and not is_section and (level == 1 or section == "top")
        if is_title:
            has_title = True
            yield "heading" if level == 1 else "subheading", heading.removeprefix("Title:")
        elif heading and not label:
            section = _label(heading) or ("top" if "metadata" in heading.lower() else None)
        elif (
            line.startswith("|")
            and _TABLE_RULE.fullmatch(below[0])
            and (columns := _columns(line, below[1]))
        ):
            yield from columns
        elif labelled and label and (value := labelled[2].strip("|*_` \t")):
            # Further down, a date or a tag is more likely part of the story than about the record.
            is_marked_up = line[0] in "-*|_>"
            if (
                section
                or label not in ("date", "title", "updated", "tags")
                or (label == "tags" and is_marked_up)
            ):
                yield label, value
        elif label or _label(line):
            section = label or _label(line)
        elif section == "top" and len(line) < 60 and not _LINK.search(line):
            yield "byline", line
        elif line and section and section != "top":
            yield section, line
        if section == "top" and not heading and _NOTICE.match(line):
            yield "status", line


def _heading(line: str, below: str) -> tuple[int, str]:
    if found := _HEADING.match(line):
        return len(found[1]), re.sub(r"\s#+$", "", found[2]).strip()
    if line[:1].isalnum() and re.fullmatch(r"={3,}|-{3,}", below):
        return 1 if below[0] == "=" else 2, line
    return 0, ""


def _columns(header: str, row: str) -> list[tuple[str, str]]:
    """The facts in a table whose labels run along the top."""
    labels = list(map(_label, header.strip("|").split("|")))
    cells = row.strip("|").split("|")
    is_sideways = len(labels) == 2 and labels[0] and not labels[1] and _label(cells[0])
    if is_sideways:
        return []
    return [(label, cell.strip()) for label, cell in zip(labels, cells, strict=False) if label]


def _clean_title(title: str) -> str:
    title = " ".join(_LINK.sub(r"\1", title).split())
    if title.startswith("**") and title.endswith("**"):
        title = title[2:-2]
    numbering = _NUMBERING.match(title)
    return title[numbering.end() :] or title if numbering else title


def _tags_in(line: str) -> list[str]:
    tags = (tag.strip("-*#`[]'\" ") for tag in re.split(r"[,;]|\s#", line))
    return [tag for tag in tags if 0 < len(tag) <= 50 and tag.lower() not in ("n/a", "none")]
