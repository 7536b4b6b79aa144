"""Parsing a record's markdown into blocks: its headings, paragraphs, list items and table rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from engram.base.errors import ParseError

HEADING, PARAGRAPH, ITEM, HEADER_ROW, ROW = "heading", "paragraph", "item", "header row", "row"
LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
"""Matches a link in a block's `text`. Its group is the link's own text."""

_LONGEST_INLINE = 2000
"""How many characters of a block are read. Titles and statuses are far shorter."""
# A branch's files must not be able to stall a hook, so the work that one file can cause is limited.
_MOST_LINES = 20_000
_MOST_CELLS = 200_000
"""If a file's tables could have more cells than this, they are read as paragraphs."""
_MOST_MARKUP = 15_000
"""After this many characters of inline markup in a file, the rest is left as it is written."""
_TIGHT_HEADING = re.compile(r"(?m)^(#{1,6})(?=\d+\. |[A-Z]\w*(?: |$))")
_HTML_HEADING = re.compile(r"\s*<h([1-6])\b", re.IGNORECASE)
_MARKUP = re.compile(r"[*_~\[<\\&]")

# Inline markup is parsed only for the few blocks whose text is asked for.
_BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_PARSER_WITHOUT_TABLES = MarkdownIt("commonmark").disable(["inline", "text_join"])
_INLINE_PARSER = MarkdownIt("commonmark").enable("strikethrough")


class InlineReader:
    """Turns the inline markdown of one file into plain text."""

    def __init__(self) -> None:
        self.links: dict[str, Any] = {}
        """The file's link definitions, which markdown-it collects while it finds the blocks."""
        self._markup_left = _MOST_MARKUP

    def text(self, markdown: str) -> str:
        """Return inline markdown without emphasis, HTML or struck-out words.

        Line breaks and the backticks of code stay, and every link has the form `[text](target)`.
        """
        markdown = markdown[:_LONGEST_INLINE].strip()
        markup = len(_MARKUP.findall(markdown))
        self._markup_left -= markup
        if not markup or self._markup_left < 0:
            return markdown.replace("**", "")
        [inline] = _INLINE_PARSER.parseInline(markdown, self.links)
        return _text_of(inline.children or [])


class Block:
    """One heading, paragraph, list item or table row. Code and comments are not blocks."""

    def __init__(self, kind: str, level: int, line: int, source: str, reader: InlineReader) -> None:
        self.kind = kind
        self.level = level
        """A heading's level, or the number of lists around any other block."""
        self.line = line
        """The index, from 0, of the block's first line in the text."""
        self.source = source[:_LONGEST_INLINE]
        """The block's markdown. A row has one cell on each line."""
        self._reader = reader

    @cached_property
    def text(self) -> str:
        """Return the block as plain text, in the form that `InlineReader.text` gives."""
        if self.kind in (HEADER_ROW, ROW):
            return "\n".join(map(self._reader.text, self.source.split("\n")))
        return self._reader.text(self.source)


def blocks_of(markdown: str) -> list[Block]:
    """Return the blocks of a markdown text that has no frontmatter, in order."""
    reader, lines = InlineReader(), markdown.split("\n")
    if len(lines) > _MOST_LINES:
        raise ParseError("it is over the limit of 20,000 lines; split it")
    most_cells = len(lines) * max(line.count("|") for line in lines)
    parser = _BLOCK_PARSER if most_cells <= _MOST_CELLS else _PARSER_WITHOUT_TABLES
    # People write `#1. Title` for a heading, although markdown requires the space.
    tokens = parser.parse(_TIGHT_HEADING.sub(r"\1 ", markdown), reader.links)
    blocks: list[Block] = []
    lists_open = 0
    for index, token in enumerate(tokens):
        line = token.map[0] if token.map else 0
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists_open += 1
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists_open -= 1
        elif token.type == "heading_open":
            blocks.append(
                Block(HEADING, int(token.tag[1]), line, tokens[index + 1].content, reader)
            )
        elif token.type == "paragraph_open":
            kind = ITEM if tokens[index - 1].type == "list_item_open" else PARAGRAPH
            blocks.append(Block(kind, lists_open, line, tokens[index + 1].content, reader))
        elif token.type == "tr_open":
            kind = HEADER_ROW if tokens[index - 1].type == "thead_open" else ROW
            blocks.append(Block(kind, lists_open, line, "\n".join(_cells(tokens, index)), reader))
        elif token.type == "html_block":
            source = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", token.content).strip()
            if heading := _HTML_HEADING.match(source):
                blocks.append(Block(HEADING, int(heading[1]), line, source, reader))
            elif source:
                blocks.append(Block(PARAGRAPH, lists_open, line, source, reader))
    return blocks


def _cells(tokens: list[Token], row_start: int) -> Iterator[str]:
    """Yield the markdown of each cell in the table row whose first token is at `row_start`."""
    index = row_start
    while tokens[index].type != "tr_close":
        if tokens[index].type == "inline":
            yield tokens[index].content
        index += 1


def _text_of(tokens: list[Token]) -> str:
    """Join inline tokens into plain text."""
    pieces: list[str] = []
    starts: list[int] = []  # These are the places in `pieces` where open elements began.
    target = ""
    for token in tokens:
        if token.type in ("s_open", "link_open"):
            starts.append(len(pieces))
            target = str(token.attrs.get("href", target))
        elif token.type == "s_close":
            del pieces[starts.pop() :]
        elif token.type == "link_close":
            start = starts.pop()
            text = re.sub(r"[\[\]]", "", "".join(pieces[start:])).replace("\n", " ")
            pieces[start:] = [f"[{text}]({target.replace('(', '%28').replace(')', '%29')})"]
        elif token.type in ("softbreak", "hardbreak"):
            pieces.append("\n")
        elif token.type == "code_inline":
            pieces.append(f"`{token.content}`")
        elif token.type == "html_inline":
            pieces.append(_text_of_tag(token.content))
        elif token.type == "text":
            pieces.append(token.content)
    return "".join(pieces).strip()


def _text_of_tag(tag: str) -> str:
    """Return what an HTML tag adds to a text: nothing, a space, or itself as in `Result<T>`."""
    if tag.lower().startswith("<br"):
        return " "
    return tag if tag[1].isupper() else ""
