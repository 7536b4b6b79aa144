"""Parsing a record's markdown into blocks: its headings, paragraphs, list items and table rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

HEADING, PARAGRAPH, ITEM, HEADER_ROW, ROW = "heading", "paragraph", "item", "header row", "row"
LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
"""Matches a link in a block's `text`. Its group is the link's own text."""

_LONGEST_INLINE = 2000
"""How many characters of a block are read. Titles and statuses are far shorter."""
_TIGHT_HEADING = re.compile(r"(?m)^(#{1,6})(?=\d+\. |[A-Z]\w*(?: |$))")
_HTML_HEADING = re.compile(r"\s*<h([1-6])\b", re.IGNORECASE)
_MARKUP = re.compile(r"[*_~\[<\\&]")

# Inline markup is parsed only for the few blocks whose text is asked for.
_BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_INLINE_PARSER = MarkdownIt("commonmark").enable("strikethrough")


class Block:
    """One heading, paragraph, list item or table row. Code and comments are not blocks."""

    def __init__(
        self, kind: str, level: int, line: int, source: str, links: dict[str, Any]
    ) -> None:
        self.kind = kind
        self.level = level
        """A heading's level, or the number of lists around any other block."""
        self.line = line
        """The index, from 0, of the block's first line in the text."""
        self.source = source[:_LONGEST_INLINE]
        """The block's markdown. A row has one cell on each line."""
        self._links = links

    @cached_property
    def text(self) -> str:
        """Return the block without emphasis, HTML or struck-out words, and with its line breaks.

        Code keeps its backticks, and every link has the form `[text](target)`.
        """
        if self.kind in (HEADER_ROW, ROW):
            return "\n".join(plain_text(cell, self._links) for cell in self.source.split("\n"))
        return plain_text(self.source, self._links)


def blocks_of(markdown: str) -> list[Block]:
    """Return the blocks of a markdown text that has no frontmatter, in order."""
    links: dict[str, Any] = {}
    # People write `#1. Title` for a heading, although markdown requires the space.
    tokens = _BLOCK_PARSER.parse(_TIGHT_HEADING.sub(r"\1 ", markdown), links)
    blocks: list[Block] = []
    lists_open = 0
    for index, token in enumerate(tokens):
        line = token.map[0] if token.map else 0
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists_open += 1
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists_open -= 1
        elif token.type == "heading_open":
            blocks.append(Block(HEADING, int(token.tag[1]), line, tokens[index + 1].content, links))
        elif token.type == "paragraph_open":
            kind = ITEM if tokens[index - 1].type == "list_item_open" else PARAGRAPH
            blocks.append(Block(kind, lists_open, line, tokens[index + 1].content, links))
        elif token.type == "tr_open":
            kind = HEADER_ROW if tokens[index - 1].type == "thead_open" else ROW
            blocks.append(Block(kind, lists_open, line, "\n".join(_cells(tokens, index)), links))
        elif token.type == "html_block":
            source = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", token.content).strip()
            if heading := _HTML_HEADING.match(source):
                blocks.append(Block(HEADING, int(heading[1]), line, source, links))
            elif source:
                blocks.append(Block(PARAGRAPH, lists_open, line, source, links))
    return blocks


def _cells(tokens: list[Token], row_start: int) -> Iterator[str]:
    """Yield the markdown of each cell in the table row whose first token is at `row_start`."""
    index = row_start
    while tokens[index].type != "tr_close":
        if tokens[index].type == "inline":
            yield tokens[index].content
        index += 1


def plain_text(markdown: str, links: dict[str, Any] | None = None) -> str:
    """Return inline markdown in the form that `Block.text` describes.

    `links` holds the document's link definitions, as markdown-it has collected them.
    """
    if not _MARKUP.search(markdown):
        return markdown.strip()
    pieces: list[str] = []
    starts: list[int] = []  # These are the places in `pieces` where open elements began.
    target = ""
    [inline] = _INLINE_PARSER.parseInline(markdown[:_LONGEST_INLINE], links)
    for token in inline.children or ():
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
