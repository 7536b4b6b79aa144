"""Splitting a Markdown body into its sections, and a section into paragraphs, items and code.

This runs in agents' hooks and in every search, where a full Markdown parser is too slow to import.
"""

from __future__ import annotations

from collections.abc import Iterator

PARAGRAPH, ITEM, TABLE_ROW, CODE = "paragraph", "item", "table row", "code"
LABEL_LEVEL = 7
"""The level of a section that opens with a label such as `**Why:**`. Headings have 1 to 6."""

DECISION_NAMES = frozenset({
    "decision", "decisions", "decision outcome", "the decision", "our decision", "chosen option",
    "final decision", "proposed decision", "decision made", "decision taken", "decision summary",
    "decision and rationale", "decision & rationale", "decision and consequences",
    "architecture decision", "chosen solution", "chosen approach", "décision", "décisions",
    "entscheidung", "decisión", "decisão", "decisões", "decisione", "besluit", "решение",
    "what was adopted", "what was decided", "what we decided",
    "決定", "決定事項", "决定", "决策", "결정",
})  # fmt: skip
SUMMARY_NAMES = frozenset({
    "resolution", "outcome", "solution", "proposed solution", "implemented solution", "proposal",
    "recommendation", "conclusion", "tl;dr", "summary", "abstract",
})  # fmt: skip
METADATA_NAMES = frozenset({
    "status", "statut", "state", "date", "author", "authors", "deciders", "decision-makers", "tags",
    "changelog", "contributors", "contributeurs", "table of contents", "contents", "supersedes",
    "superseded by", "feature name", "start date", "rfc pr", "rust issue", "technical story",
    "creation date", "last update", "last updated", "metadata", "consulted", "informed", "owner",
    "owners", "reviewers", "created", "updated", "ステータス", "日付", "状态", "日期",
})  # fmt: skip
"""Text under these names describes the record itself."""
REASONING_NAMES = frozenset({
    "why", "rejected", "rationale", "reason", "context", "background", "problem", "alternatives",
    "alternatives considered", "consequences", "positive consequences", "negative consequences",
    "context and problem statement", "problem statement", "decision drivers", "considered options",
    "options considered", "options", "pros", "cons", "contexte", "contexto", "motivo",
    "consequências", "assumptions", "drivers", "the problem",
})  # fmt: skip
"""Text under these names leads up to a decision or follows from it."""
OPTION_WORDS = (
    "option", "alternative", "solution", "approach", "proposal", "variant", "opção", "opción",
)  # fmt: skip
"""The words by which a record refers to one of its choices, as in "Option C"."""
# "Chosen option: X" reads as a sentence, so it is not taken for a label.
_LABELS = DECISION_NAMES | SUMMARY_NAMES | METADATA_NAMES | REASONING_NAMES
_LABELS -= {"chosen option", "chosen approach", "chosen solution"}
_LONGEST_LABEL = 40
_CODE_INDENT = 4
# These limits bound the work that a huge body can cause.
MOST_LINES = 1000
MOST_SECTIONS = 200
_MOST_COMMENT_MARKS_IN_A_LINE = 20
_MOST_TAGS = 20

_BLOCK_TAGS = frozenset({
    "p", "div", "details", "summary", "table", "thead", "tbody", "tr", "td", "th", "caption", "ul",
    "ol", "li", "dl", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "center",
    "figure", "figcaption", "script", "style", "title", "svg", "text", "iframe", "video",
})  # fmt: skip
_CODE_SPAN = r"(``.+?``|`[^`]+`)"
# A bracket straight after a name, as in grid[row][col], is an index and opens no link.
_LINK = r"!?\[(?<![A-Za-z0-9\]]\[)([^\[\]]*)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])"
_INLINE_ELEMENT = r"<(a|b|i|u|em|strong|code|kbd|mark|small|span)(?: [^<>]*)?>([^<]*)</\1>"
# Unicode reserves these noncharacters for a program's own use, so real text does not hold them.
_MASKS = (("[", "\ufdd0"), ("]", "\ufdd1"), ("<", "\ufdd2"))


class Section:
    """A heading or a label, with the lines from there to the next heading or label."""

    __slots__ = ("label_line", "level", "lines", "name", "title")

    def __init__(self, title: str, level: int) -> None:
        self.title = title
        self.name = _name_of(title)
        self.level = level
        self.lines: list[str] = []
        # A label may turn out to be part of a sentence, so its line is also kept as written.
        self.label_line = ""


def without_frontmatter(body: str) -> str:
    """Return what follows a body's YAML or TOML frontmatter, or the whole body if it has none."""
    text = body.lstrip("\ufeff \t\r\n")
    if text.startswith("<!--"):  # A licence notice may come first.
        text = text.partition("-->")[2].lstrip()
    if not text.startswith(("---", "+++")):
        return body
    opener, *lines = text.split("\n")
    if opener.rstrip() not in ("---", "+++"):
        return body
    closers = ("---", "...") if opener[0] == "-" else ("+++",)
    for number, line in enumerate(lines):
        if line.rstrip() in closers:
            is_frontmatter = _opens_with_key(lines[:number])
            return "\n".join(lines[number + 1 :]).lstrip("\r\n") if is_frontmatter else body
    return body


def _opens_with_key(lines: list[str]) -> bool:
    """Tell whether the lines between two `---` or `+++` lines are data rather than prose."""
    for line in map(str.strip, lines):
        if line and not line.startswith("#"):
            key, separator, _ = line.replace("=", ":").partition(":")
            return line.startswith(("[", "{")) or (bool(separator) and len(key.split()) <= 3)
    return True


def split_sections(body: str) -> list[Section]:
    """Return a body's sections in order, without frontmatter or comments.

    The first section has no title, and holds whatever comes before any heading or label. Reading
    stops after `MOST_LINES` lines or `MOST_SECTIONS` sections.
    """
    section = Section("", LABEL_LEVEL)
    sections = [section]
    fence, in_comment = "", False
    for line in without_frontmatter(body).split("\n", MOST_LINES)[:MOST_LINES]:
        if not fence and (in_comment or "<!--" in line):
            line, in_comment = _without_comments(line, in_comment)
        bare = line.strip()
        opened = None
        if fence:
            fence = "" if _closes_fence(bare, fence) else fence
        elif not bare:
            # A line such as "Date: today" does not claim the paragraphs below it.
            if section.name in METADATA_NAMES and section.level == LABEL_LEVEL and section.lines:
                opened = Section("", LABEL_LEVEL)
        elif bare[0] in "`~":
            fence = _fence_opened_by(bare)
        elif bare[0] == "#":
            opened = _heading(line)
        elif bare[0] in "=-" and len(bare) > 2 and not bare.strip(bare[0]):
            level = 1 if bare[0] == "=" else 2
            if section.lines and section.lines[-1].strip()[:1].isalnum():
                opened = Section(section.lines.pop().strip(), level)
            elif section.title and section.level == LABEL_LEVEL and not section.lines:
                section.level = level  # What was taken for a label is an underlined heading.
        else:
            opened = _labelled(bare, after_blank=not any(section.lines[-1:]))
        if opened:
            if len(sections) == MOST_SECTIONS:
                break
            section = opened
            sections.append(section)
        else:
            section.lines.append(line)
    return sections


def with_subsections(sections: list[Section], index: int) -> list[Section]:
    """Return the section at `index`, followed by the sections nested in it."""
    end = index + 1
    while end < len(sections) and sections[end].level > sections[index].level:
        end += 1
    return sections[index:end]


def blocks(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each paragraph, list item, table row and piece of code.

    Only code keeps its line breaks, and an item keeps its bullet or number. Images, rules, lines
    of HTML and link definitions are left out.
    """
    kind, fence, held = "", "", list[str]()
    indent_means_code = False
    for line in lines:
        bare = line.strip()
        if fence:
            if _closes_fence(bare, fence):
                fence = ""
            else:
                held.append(line.rstrip())
            continue
        fence = _fence_opened_by(bare)
        bare = bare.lstrip("> ")
        if kind == TABLE_ROW and bare and not bare.strip("|-: "):
            continue
        if not fence and indent_means_code and line.startswith(" " * _CODE_INDENT):
            new_kind = CODE
        else:
            new_kind = _kind_of(bare)
        continues = (kind, new_kind) in ((PARAGRAPH, PARAGRAPH), (ITEM, PARAGRAPH), (CODE, CODE))
        if fence or not continues:
            if held:
                yield kind, ("\n" if kind == CODE else " ").join(held)
            if bare:
                indent_means_code = new_kind == CODE or bare.startswith(".. code")
            elif kind:  # Below a list item, an indent only continues the item.
                indent_means_code = kind != ITEM
            kind, held = CODE if fence else new_kind, []
        if kind and not fence:
            held.append(bare)
    if held:
        yield kind, ("\n" if kind == CODE else " ").join(held)


def plain_text(text: str) -> str:
    """Return Markdown text on one line, without link targets, inline tags or bold marks."""
    if "](" in text or "][" in text or "<http" in text or "</" in text:
        text = _without_links_and_tags(text)
    pieces = text.replace("``", "`").split("`")
    if text.count("**") > 1:
        # The odd pieces are code, in which stars (as in a glob) are not emphasis.
        pieces[::2] = [piece.replace("**", "") for piece in pieces[::2]]
    return " ".join("`".join(pieces).split())


def _without_links_and_tags(text: str) -> str:
    """Return a text with each link and inline HTML element outside code reduced to its words."""
    import re  # Importing `re` is slow, and most paragraphs have no links or tags.

    # Code is masked rather than cut out, because a link's words may themselves be code.
    pieces = re.split(_CODE_SPAN, text)
    for mark, mask in _MASKS:
        pieces[1::2] = [code.replace(mark, mask) for code in pieces[1::2]]
    text = re.sub(_LINK, r"\1", "".join(pieces))
    text = re.sub(r"<(https?://[^<>\s]*)>", r"\1", text)
    for _ in range(2):  # One element may hold another, as in <b><i>Never</i></b>.
        text = re.sub(_INLINE_ELEMENT, r"\2", text, flags=re.IGNORECASE)
    for mark, mask in _MASKS:
        text = text.replace(mask, mark)
    return text


def _is_html(line: str) -> bool:
    """Tell whether a stripped line opens with a block-level tag, or holds nothing but tags."""
    if not line.startswith("<") or line[1:2] in "0123456789= ":
        return False
    tag = line[1:].partition(">")[0].partition(" ")[0].strip("/").lower()
    return tag in _BLOCK_TAGS or not any(
        piece.partition(">")[2].strip() for piece in line.split("<", _MOST_TAGS)[:_MOST_TAGS]
    )


def _kind_of(line: str) -> str:
    """Return the kind of block that a stripped line would begin, or "" if it holds no text."""
    if line[:1].isalpha():
        return PARAGRAPH
    is_markup = line.startswith(("![", "[![", "{{", "{%", ":::", ".. ", "!!! ")) or _is_html(line)
    is_link_definition = line.startswith("[") and "]: " in line
    if is_markup or is_link_definition or not line.strip("-*_=|:+ "):
        return ""
    if line.startswith("|"):
        return TABLE_ROW
    mark = line.partition(" ")[0]
    is_item = mark in ("-", "*", "+", "**", "•") or (mark[-1] in ".)" and mark[:-1].isdigit())
    return ITEM if is_item else PARAGRAPH


def _heading(line: str) -> Section | None:
    """Return the section that a line such as `## Decision` opens, or None if it is no heading."""
    bare = line.strip()
    title = bare.lstrip("#")
    if title[:1] not in " \t0123456789" or line.startswith(" " * _CODE_INDENT):
        return None
    section = Section(title.strip(), min(len(bare) - len(title), LABEL_LEVEL - 1))
    label, _, text = section.title.partition(":")
    if text.strip("* ") and section.level > 1 and _name_of(label) in DECISION_NAMES:
        # A heading such as "Decision: use a queue" holds the decision itself.
        section = Section(label, section.level)
        section.lines += [text.strip(), ""]
    return section


def _labelled(line: str, after_blank: bool) -> Section | None:
    """Return the section that a line such as `**Decision:** text` opens, or None if it is prose.

    A label needs no colon if it is alone on its line, and is bold or comes after a blank line.
    """
    start = line[:_LONGEST_LABEL].replace("：", ":").replace(".** ", ":** ")
    label, colon, _ = start.partition(":")
    is_bold = line.startswith("**") and line.endswith("**")
    is_plain_title = after_blank and line[0].isupper() and not line.endswith(".")
    is_alone = line == start and (is_bold or is_plain_title)
    if not (colon or is_alone) or _name_of(label) not in _LABELS:
        return None
    text = line[len(label) + 1 :].strip()
    if label.count("**") == 1:  # The bold text closes after the colon.
        text = text.replace("**", "", 1).strip()
    elif text[:2] in ("* ", "_ ", "__"):
        text = text.lstrip("*_ ")
    section = Section(label.strip("-*_> "), LABEL_LEVEL)
    if text:
        section.label_line = line
        section.lines.append(text)
    return section


def _name_of(title: str) -> str:
    """Return a heading or a label in lower case, without markup, numbering or a closing aside."""
    name = title.strip("#*_-:：>.0123456789 \t✅🎯💡").lower()
    return name.partition("(")[0].rstrip("*_ ") if name.endswith(")") else name


def _fence_opened_by(line: str) -> str:
    """Return the backticks or tildes with which a stripped line opens a code block, or ""."""
    if line.startswith("~~~") or (line.startswith("```") and "`" not in line.lstrip("`")):
        return line[: len(line) - len(line.lstrip(line[0]))]
    return ""


def _closes_fence(line: str, fence: str) -> bool:
    return line.startswith(fence) and not line.strip(fence[0])


def _without_comments(line: str, in_comment: bool) -> tuple[str, bool]:
    """Return a line without its HTML comments, and whether a comment is still open at its end."""
    kept, position = [], 0
    for _ in range(_MOST_COMMENT_MARKS_IN_A_LINE):
        found = line.find("-->" if in_comment else "<!--", position)
        if found < 0:
            break
        if in_comment:
            in_comment, position = False, found + len("-->")
        else:
            in_comment = not line.endswith("`", 0, found)  # `<!--` in code opens nothing.
            end = found + len("<!--")
            kept.append(line[position : found if in_comment else end])
            position = end
    return "".join(kept) + ("" if in_comment else line[position:]), in_comment
