"""Turning reStructuredText and AsciiDoc into markdown, so that one parser reads every record.

Only what gives a record its shape is converted: headings, fields, links, code and comments. The
full processors of both languages would also obey `include` directives from an untrusted branch.
"""

from __future__ import annotations

import re

from engram.records.files import ASCIIDOC, RESTRUCTURED_TEXT
from engram.records.key_comments import is_key_comment

_FIELD = re.compile(r":([^:`]{1,30}):(?:\s+|$)")
_RST_RULE = re.compile(r"""([=\-~^"'`#*+_.:])\1{2,}\s*""")
_RST_NOTE = re.compile(r"\.\. (?:note|warning|important|attention|caution|admonition)::\s*")
_RST_LINKS = (
    (re.compile(r"(?::\w{1,9}:)?`([^`<>]{1,300}?)\s*<([^`<>]{1,300})>`_{0,2}"), r"[\1](<\2>)"),
    (re.compile(r":(?:doc|ref):`([^`<>]{1,300})`"), r"[\1](<\1>)"),
    (re.compile(r"(?<!`)`([^`\n]{1,300})`_{1,2}(?!\w)"), r"[\1]"),
)
_ASCIIDOC_LINKS = (
    (re.compile(r"(?:xref:|link:|(?=https?://))([^\s\[\]]{1,300})\[([^\]]{0,300})\]"), r"[\2](\1)"),
    (re.compile(r"<<([^,<>]{1,300}),\s*([^<>]{0,300})>>"), r"[\2](\1)"),
    (re.compile(r"<<([^,<>\s]{1,300})>>"), r"[\1](\1)"),
    (re.compile(r"\[\.?line-through\][#*]{1,2}([^#*]{1,300})[#*]{1,2}"), r"~~\1~~"),
)
_ASCIIDOC_FENCES = {"----": ("```", "```"), "....": ("```", "```"), "////": ("<!--", "-->")}


def as_markdown(text: str, path: str) -> str:
    """Return a record's text as markdown. The ending of `path` says what language it is in."""
    if path.lower().endswith(RESTRUCTURED_TEXT):
        markdown, links = _from_rst(text), _RST_LINKS
    elif path.lower().endswith(ASCIIDOC):
        markdown, links = _from_asciidoc(text), _ASCIIDOC_LINKS  # type: ignore[assignment]
    else:
        return text
    for pattern, replacement in links:
        markdown = pattern.sub(replacement, markdown)
    return markdown


def _from_rst(text: str) -> str:
    """Convert the headings, fields, notes and directives of reStructuredText."""
    lines, converted = text.split("\n"), list[str]()
    styles: list[tuple[str, bool]] = []  # A heading's level is the order in which its style came.
    is_in_note = False
    for index, line in enumerate(lines):
        above = lines[index - 1] if index else ""
        is_in_note = is_in_note and not line[:1].strip()
        if _RST_RULE.fullmatch(line):
            if above.strip() and not _RST_RULE.fullmatch(above):
                has_overline = index > 1 and lines[index - 2].strip() == line.strip()
                if (style := (line[0], has_overline)) not in styles:
                    styles.append(style)
                converted[-1] = f"{'#' * min(6, styles.index(style) + 1)} {above.strip()}"
            converted.append("")
        elif note := _RST_NOTE.match(line):
            converted.append(f"> {line[note.end() :]}")
            is_in_note = True
        elif is_in_note:
            converted.append(f"> {line.strip()}")
        elif is_key_comment(line, ".rst"):
            converted.append(f"<!--{line.removeprefix('..')} -->")
        elif line.startswith(".. "):  # What is indented under a directive then reads as code.
            converted.append("")
        elif field := _FIELD.match(line):
            converted.append(f"- {field[1]}: {line[field.end() :]}")
        else:
            converted.append(re.sub(r"^#\. ", "1. ", line))
    return "\n".join(converted)


def _from_asciidoc(text: str) -> str:
    """Convert the headings, attributes, tables, listings and comments of AsciiDoc."""
    converted: list[str] = []
    fence, is_in_table = "", False
    for line in map(str.rstrip, text.split("\n")):
        is_underline = bool(converted) and abs(len(converted[-1]) - len(line)) <= 1
        is_fence = line[:4] in _ASCIIDOC_FENCES and not line.strip(line[0]) and not is_underline
        if fence:
            converted.append(_ASCIIDOC_FENCES[fence[:4]][1] if line == fence else line)
            fence = "" if line == fence else fence
        elif is_fence:
            converted.append(_ASCIIDOC_FENCES[line[:4]][0])
            fence = line
        elif is_key_comment(line, ".adoc"):
            converted.append(f"<!--{line.removeprefix('//')} -->")
        elif line.startswith("|==="):
            converted.append("")
            is_in_table = not is_in_table
        elif is_in_table:
            converted.append(re.sub(r"^\w?\|\s*", "- ", line))
        elif heading := re.match(r"(={1,6}) +(?=\S)", line):
            converted.append(f"{'#' * len(heading[1])} {line[heading.end() :].rstrip('= ')}")
        elif field := _FIELD.match(line):
            converted.append(f"- {field[1]}: {line[field.end() :]}")
        elif re.fullmatch(r"//.*|\[[^\[\]]*\]|\[\[.*\]\]|\w+::[^\s\[]*\[[^\[]*\]|={4}|\*{4}", line):
            converted.append("")
        else:
            converted.append(re.sub(r"^(\w[\w ]{0,30})::(?= |$)", r"\1:", line.removesuffix(" +")))
    return "\n".join(converted)
