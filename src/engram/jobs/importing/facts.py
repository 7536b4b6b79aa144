"""Reading labelled values from a record's frontmatter, bullets, tables and sections."""

from __future__ import annotations

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import ParseError
from engram.jobs.importing.forms import ALWAYS, BOILERPLATE, GLOB_KEYS, LABELS
from engram.memory import frontmatter, values
from engram.memory.content import prose_lines

Facts = defaultdict[str, list[str]]
"""The values that a record gives for each label, such as "status" or "date", in order."""

LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=\d+\. )|(?=[A-Z]\w* ))(.*)")
_LABELLED = re.compile(r"[-*+>|\s_#]*([^\W\d_][\w -]{1,20}?)[*_\s]{0,6}[:：|](.*)")
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_NOTICE = re.compile(r"\W*(?:(?:note|this \w+|is|was|has been)\W+){0,4}super[sc]ede", re.IGNORECASE)
_LISTS = ("tags", "supersedes", "superseded by", "paths")
_LONGEST_LINE = 1000
_LONGEST_BYLINE = 59


def read_facts(text: str, sidecar: str = "") -> Facts:
    """Return the values that a decision record gives for labels such as "status" and "date".

    `sidecar` is the text of the metadata file beside the record, which is read too. Only the first
    status given is the record's own. Later ones are about other things, and are kept under the
    label "later status".
    """
    facts: Facts = defaultdict(list)
    body = text
    if sidecar:
        _add_keys(facts, _sidecar_keys(sidecar))
    if text.lstrip().startswith("---"):
        with suppress(ParseError):  # Then the dashes are a horizontal rule, not frontmatter.
            fields, body = frontmatter.split(text)
            _add_keys(facts, {key: _values_of(field) for key, field in fields.items()})
    elif text.startswith("+++"):
        head, _, body = text[3:].partition("\n+++")
        try:
            _add_keys(facts, tomllib.loads(head))
        except (tomllib.TOMLDecodeError, RecursionError):
            raise ParseError("its frontmatter is not valid TOML; correct it") from None
    body = re.sub(r"<!--.*?(?:-->|\Z)", "", body, flags=re.DOTALL)
    status_label = "later status" if any(facts["status"]) else "status"
    for label, value in _facts_in([line[:_LONGEST_LINE].rstrip() for _, line in prose_lines(body)]):
        if label == "end of section":
            status_label = "later status" if any(facts["status"]) else "status"
        else:
            facts[status_label if label == "status" else label].append(value)
    return facts


def _label(text: str) -> str | None:
    """Return the standard label for a heading or key, such as "date" for "Created", or None."""
    return LABELS.get(" ".join(re.sub(r"[-_*:]|^\d+\.", " ", text).lower().split()))


def _label_of_key(key: str) -> str | None:
    """Return the standard label for a frontmatter key, such as "paths" for `globs`, or None.

    A key by which an agent's rule says that it always applies is its own label.
    """
    if key in GLOB_KEYS:
        return "paths"
    return key if key in ALWAYS else _label(key)


def _add_keys(facts: Facts, keys: dict[str, object]) -> None:
    """Add to `facts` the values of the frontmatter or sidecar keys that have a known label."""
    for key, value in keys.items():
        if label := _label_of_key(str(key).lower()):
            items = value if isinstance(value, list) else [value]
            facts[label] += (str(item) for item in items if isinstance(item, str) or item)


def _values_of(field: frontmatter.Field) -> object:
    """Return a frontmatter field's value: a list for a key such as `tags`, and otherwise text."""
    if _label_of_key(field.key) in _LISTS:
        with suppress(ParseError):  # What is not a list, such as a markdown link, is read as text.
            field.key = "paths" if field.key in GLOB_KEYS else field.key
            return values.read_list(field)
    return values.read_text(field, comment="  #")


def _sidecar_keys(text: str) -> dict[str, object]:
    """Parse the JSON or YAML metadata file that lies beside a record into its keys and values."""
    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        fields, _ = frontmatter.split(f"---\n{text.removeprefix('---')}\n---\n")
    except (ValueError, RecursionError, ParseError):
        raise ParseError("the file of facts beside it can't be read; correct it") from None
    return {key: _values_of(field) for key, field in fields.items()}


def _facts_in(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield a pair such as `("status", "Accepted")` for each value in a decision record's body.

    Besides standard labels such as "status", there are "heading" or "subheading" for the title,
    "byline" for a short line near the title, "notice" for a line there about superseding, and "end
    of section" at every heading.
    """
    # This is "top" near the title, a label in that label's section, and None in any other.
    section: str | None = "top"
    has_title = False
    for index, line in enumerate(lines):
        below = [*lines[index + 1 : index + 3], "", ""]
        level, heading = _heading(line, below[0])
        labelled = _LABELLED.match(line)
        label = _label(labelled[1]) if labelled else None
        is_section = BOILERPLATE.fullmatch(heading) or (level > 1 and (label or _label(heading)))
        if heading:
            yield "end of section", ""
        if heading and not has_title and not is_section and section in ("top", "status", "date"):
            has_title, section = True, "top"
            yield "heading" if level == 1 else "subheading", heading.removeprefix("Title:")
        elif heading and not label:
            is_metadata = "metadata" in heading.lower() or (
                level == 1 and "record" in heading.lower()
            )
            section = _label(heading) or ("top" if is_metadata else None)
        elif (
            line[:1] == "|"
            and _TABLE_RULE.fullmatch(below[0])
            and (row := _columns(line, below[1]))
        ):
            if section:
                yield from row
        elif labelled and label and (value := labelled[2].strip("|*_` \t")):
            # In an ordinary section, a status or a date is more likely part of the prose.
            if (
                section
                or heading
                or label in ("supersedes", "superseded by")
                or (label == "tags" and line[0] in "-*|_>")
            ):
                yield label, value
        elif (label and (section or heading)) or _label(line):
            section = label or _label(line)
        elif section == "top" and len(line) <= _LONGEST_BYLINE and not LINK.search(line):
            yield "byline", line
        elif section and section != "top" and section != "description":
            yield section, line
        if section == "top" and not heading and _NOTICE.match(line):
            yield "notice", line


def _heading(line: str, below: str) -> tuple[int, str]:
    """Return the level and text of a markdown heading, or `(0, "")` if the line is not one.

    `below` is the next line, which may underline the heading.
    """
    if found := _HEADING.match(line):
        return len(found[1]), re.sub(r"\s#+$", "", found[2]).strip()
    if line[:1].isalnum() and re.fullmatch(r"={3,}|-{3,}", below):
        return 1 if below[0] == "=" else 2, line
    return 0, ""


def _columns(header: str, row: str) -> list[tuple[str, str]]:
    """Return the labels and values in a markdown table whose labels run along the top.

    A table whose labels run down its first column gives nothing.
    """
    labels = list(map(_label, header.strip("|").split("|")))
    cells = row.strip("|").split("|")
    is_sideways = len(labels) == 2 and labels[0] and not labels[1] and _label(cells[0])
    if is_sideways:
        return []
    return [(label, cell.strip()) for label, cell in zip(labels, cells, strict=False) if label]
