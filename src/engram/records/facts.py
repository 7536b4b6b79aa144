"""Reading labelled values from a record's frontmatter, bullets, tables and sections."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress

from engram.base.errors import ParseError
from engram.memory import frontmatter, values
from engram.records.forms import ALWAYS, BOILERPLATE, GLOB_KEYS, ITSELF, RULE_KEYS, standard_label
from engram.records.markup import HEADER_ROW, HEADING, LINK, ROW, Block, InlineReader

Facts = defaultdict[str, list[str]]
"""The values that a record gives for each label, such as "status" or "date", in order."""

_LABELLED = re.compile(
    r"[\W_]{0,6}?([^\W\d_][\w ()/-]{1,30}?)\s{0,3}[:：|](?!//)\s*(.*)", re.DOTALL
)
_NEXT_FACT_IN_A_LINE = re.compile(r"\s(?:[|·•]\s+(?=[\w -]{2,20}:)|(?<=[\d.,;)]\s)(?=Status:))")
_NOTICE = re.compile(
    r"\W*(?:(?:note|warning|important|update|caution)\W+){0,2}"
    rf"(?:{ITSELF} (?:is |was |has been )?(?:now )?)?super[sc]ed",
    re.IGNORECASE,
)
_ABOUT_ITSELF = re.compile(
    rf"(?=This \w+ (?:sup|is|was|has))(?i:{ITSELF}) (?:(?:is|was|has been) )?super[sc]ede"
)
_POINTERS = ("supersedes", "superseded by")
_LISTS = ("tags", *_POINTERS, *values.LISTS_OF_CODE)
_MAY_MATTER_ANYWHERE = re.compile(r"super[sc]ede|replace[sd]|tags|^\W*status\W*$", re.I | re.M)
_TOP = "top"
"""The name of the section around the title, in which a record gives its metadata."""
_LONGEST_BYLINE = 59


def split_frontmatter(text: str) -> tuple[dict[str, object], str]:
    """Return the keys in a record's YAML or TOML frontmatter, and the text that follows it."""
    if text.startswith("+++"):
        import tomllib  # Few records need it, and it is slow to import.

        head, _, body = text[3:].partition("\n+++")
        if len(head) > frontmatter.MAX_BYTES:
            raise ParseError("its frontmatter is over the limit of 16 KiB; move text into the body")
        try:
            return tomllib.loads(head), body
        except (ValueError, RecursionError):
            raise ParseError("its frontmatter is not valid TOML; correct it") from None
    if text.lstrip().startswith("---"):
        try:
            fields, body = frontmatter.split(text)
        except ParseError:  # Then the dashes are a horizontal rule, not frontmatter.
            return {}, text
        return {key: _value_of(field) for key, field in fields.items()}, body
    return {}, text


def sidecar_keys(text: str) -> dict[str, object]:
    """Parse the JSON or YAML metadata file that lies beside a record into its keys and values.

    A file that is no set of keys is something else, such as an example, and gives none. But if it
    seems to give a status, raise ParseError.
    """
    if text.lstrip().startswith("{"):
        import json  # Few records need it, and it is slow to import.

        with suppress(ValueError, RecursionError):
            return dict(json.loads(text))
        keys: dict[str, object] = {}
    else:
        keys, _ = split_frontmatter(f"---\n{text.removeprefix('---')}\n---\n")
    if not keys and re.search(r"(?im)^\W*status\W*:", text):
        raise ParseError("the file of metadata beside it can't be parsed; correct that")
    return keys


def read_facts(keys: dict[str, object], blocks: list[Block], *, has_title: bool = False) -> Facts:
    """Return the values that a record gives for labels such as "status" and "date".

    `keys` come from its frontmatter, and `blocks` from its body. Besides the standard labels there
    are "heading" or "subheading" for the title, "byline" for a short line near the title, and
    "notice" for a remark that the record supersedes or is superseded. Only the first status is the
    record's own. Later ones are about other things, and are kept under "later status".
    """
    facts: Facts = defaultdict(list)
    inline = InlineReader()
    for key, value in keys.items():
        if label := label_of_key(str(key).lower()):
            items = value if isinstance(value, list) else [value]
            texts = (str(item) for item in items if isinstance(item, str) or item)
            facts[label] += texts if label in values.LISTS_OF_CODE else map(inline.text, texts)
    reader = _BodyReader(facts, has_title=has_title)
    for block in blocks:
        reader.read(block)
    return facts


def label_of_key(key: str) -> str | None:
    """Return the standard label for a frontmatter key, such as "paths" for `globs`, or None.

    A key by which an agent's rule says that it always applies is its own label.
    """
    if key in GLOB_KEYS:
        return "paths"
    if (dashed := key.replace("_", "-")) in RULE_KEYS:
        return dashed
    return key if key in ALWAYS else standard_label(key)


def _value_of(field: frontmatter.Field) -> object:
    """Return a frontmatter field's value: a list for a key such as `tags`, and otherwise text."""
    if history := re.findall(r"(?m)^\s*- status:(.*)", "\n".join(field.lines)):
        return history
    label = label_of_key(field.key)
    if label in RULE_KEYS:  # A rule that was misread would fail to hold, so an error is not hidden.
        field.key = label
        return values.read_list(field)
    if label in _LISTS:
        with suppress(ParseError):  # What is not a list, such as a markdown link, is read as text.
            field.key = "paths" if field.key in GLOB_KEYS else field.key
            return values.read_list(field)
    return values.read_text(field, comment="  #")


def _split_label(line: str) -> tuple[str | None, str]:
    """Split a line such as "Status: Accepted" into its standard label and its value.

    A line that is only a label has an empty value. For any other line the label is None.
    """
    labelled = _LABELLED.match(line)
    if labelled and (label := standard_label(labelled[1])):
        return label, labelled[2].strip("|` \t")
    is_bare_label = not any(map(str.isdigit, line[3:])) and not line.endswith(".")
    return standard_label(line) if is_bare_label else None, ""


class _BodyReader:
    """Goes through a record's blocks in order, and adds the values in them to `facts`."""

    def __init__(self, facts: Facts, *, has_title: bool) -> None:
        self._facts, self._has_title = facts, has_title
        self._section: str | None = _TOP
        """`_TOP`, the label of the section that is being read, or None in an ordinary section."""
        self._has_status = any(facts["status"])
        self._open_label: str | None = None
        """A label that stood alone on its line, and whose value comes next."""
        self._columns: list[str | None] = []
        """The label of each column, if the last block was a table's row of labels."""

    def read(self, block: Block) -> None:
        if block.kind == HEADING:
            self._read_heading(block)
        elif self._section or self._open_label or _MAY_MATTER_ANYWHERE.search(block.source):
            if block.kind in (HEADER_ROW, ROW):
                self._read_row(block)
            else:
                self._read_paragraph(block)

    def _add(self, label: str, value: str) -> None:
        self._facts["later status" if label == "status" and self._has_status else label].append(
            value
        )

    def _read_heading(self, block: Block) -> None:
        """Take a heading as the record's title, as a labelled value, or as a section's start."""
        self._has_status, self._open_label = any(self._facts["status"]), None
        if not (text := block.text):
            return
        label, value = _split_label(text)
        is_section = BOILERPLATE.fullmatch(text.rstrip(": ")) or (
            block.level > 1 and label not in (None, "title")
        )
        if "\n" in text and label:  # A rule under lines of metadata makes a heading of them.
            self._read_paragraph(block)
        elif not self._has_title and not is_section and self._section in (_TOP, "status", "date"):
            if label == "title" and not value:
                self._open_label = "title"
                return
            self._has_title, self._section = True, _TOP
            title = value if label == "title" else text
            self._add("heading" if block.level == 1 else "subheading", title)
        elif label and value:
            self._add(label, value)
        else:
            is_about_record = block.level == 1 and "record" in text.lower()
            is_metadata = is_about_record or "metadata" in text.lower()
            self._section = label or (_TOP if is_metadata else None)

    def _read_row(self, block: Block) -> None:
        """Read a table's row, whether the labels run along its top or down its first column."""
        cells, columns = block.text.split("\n"), self._columns
        labels = list(map(standard_label, cells))
        self._columns = []
        if not self._section:
            return
        is_label_and_value = len(cells) == 2 and labels[0] and not labels[1]
        if any(columns) and not (len(cells) == 2 and labels[0]):
            for label, cell in zip(columns, cells, strict=False):
                if label:
                    self._add(label, cell)
            # A status section may list one change of status in each row.
            self._columns = columns if self._section == "status" else []
        elif block.kind == HEADER_ROW and any(labels) and not is_label_and_value:
            self._columns = labels
        elif labels[0]:
            self._add(labels[0], " ".join(cells[1:]))
        elif self._section != _TOP and block.kind == ROW:
            self._add(self._section, " ".join(cells))

    def _read_paragraph(self, block: Block) -> None:
        """Read a paragraph or list item, which may hold several labelled values or be prose."""
        if self._section == _TOP and _NOTICE.match(block.text):
            self._add("notice", block.text)
        elif about_itself := _ABOUT_ITSELF.search(block.text):
            self._add("notice", block.text[about_itself.start() :].partition(". ")[0])
        for passage in _passages(block.text):
            label, value = _split_label(passage)
            # In an ordinary section, a status or a date is more likely part of the prose.
            is_tag_list = label == "tags" and (block.level or block.source[0] in "*_")
            is_wanted = self._section or label in _POINTERS or is_tag_list
            if label and value:
                if is_wanted:
                    self._add(label, value)
                self._open_label = None
            elif label:
                self._open_label = label if is_wanted or label == "status" else None
            elif self._open_label:
                self._add(self._open_label, passage)
                # A label's value is one paragraph, or else a whole list.
                self._open_label = self._open_label if block.level else None
            elif self._section == _TOP:
                short = (line for line in passage.split("\n") if len(line) <= _LONGEST_BYLINE)
                self._facts["byline"] += (line for line in short if not LINK.search(line))
            elif self._section and self._section != "description":
                self._add(self._section, passage)


def _passages(text: str) -> list[str]:
    """Split a paragraph before each `Label:` that starts a line, keeping wrapped lines together."""
    passages: list[str] = []
    for line in _NEXT_FACT_IN_A_LINE.sub("\n", text).split("\n"):
        line = line.strip()
        is_labelled = _LABELLED.match(line) and not line[0].islower()
        follows_bare_label = bool(passages) and bool(standard_label(passages[-1]))
        if not passages or is_labelled or follows_bare_label or _split_label(line)[1]:
            passages.append(line)
        else:
            passages[-1] += f"\n{line}"
    return passages
