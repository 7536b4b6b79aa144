"""Rendering a decision's markdown as HTML that can't run a script or load anything."""

from __future__ import annotations

import posixpath
from html import escape
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from engram.base.text import printable
from engram.memory.names import format_id
from engram.memory.sections import without_frontmatter
from engram.memory.stored import Memory

_LONGEST_RENDERED = 100_000
"""A longer body is shown as plain text, since a crafted one could take minutes to parse."""
_LINK_SCHEMES = ("https://", "http://", "mailto:")
_DEEPEST_HEADING = 6


class Renderer:
    """Renders bodies. A link to another of the decisions leads to it within the page."""

    def __init__(self, memories: list[Memory]) -> None:
        self._parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        self._ids_by_path = {memory.file_path: format_id(memory.id) for memory in memories}

    def render(self, memory: Memory) -> str:
        body = printable(without_frontmatter(memory.body))
        if len(body) > _LONGEST_RENDERED:
            return f"<pre>{escape(body)}</pre>"
        tokens = self._parser.parse(body)
        if memory.is_record and tokens and tokens[0].type == "heading_open":
            is_title = tokens[0].tag == "h1" or memory.source_part
            del tokens[: 3 if is_title else 0]  # The page shows the title itself.
        self._make_inert(tokens, posixpath.dirname(memory.file_path))
        return str(self._parser.renderer.render(tokens, self._parser.options, {}))

    def _make_inert(self, tokens: list[Token], folder: str) -> None:
        """Turn HTML and images into text, and keep only the links that a reader could follow."""
        link_tag = "a"
        for token in tokens:
            target = str(token.attrs.get("href", ""))
            token.attrs = {name: value for name, value in token.attrs.items() if name == "start"}
            if token.type in ("html_block", "html_inline"):
                _show_as_text(token)
            elif token.type == "image":
                token.type, token.children = "text", None
                token.content = f"[image: {token.content}]" if token.content else "[image]"
            elif token.type == "link_open":
                token.attrs = self._link_attributes(target, folder)
                token.tag = link_tag = "a" if token.attrs else "span"
            elif token.type == "link_close":
                token.tag = link_tag
            elif token.type in ("heading_open", "heading_close"):  # The title is the page's h2.
                token.tag = f"h{min(_DEEPEST_HEADING, max(3, int(token.tag[1]) + 1))}"
            self._make_inert(token.children or [], folder)

    def _link_attributes(self, target: str, folder: str) -> dict[str, str | int | float]:
        """Return the attributes for a link, or none if it leads neither out nor to a decision."""
        if target.lower().startswith(_LINK_SCHEMES):
            return {"href": target, "rel": "noreferrer"}
        path = posixpath.normpath(posixpath.join(folder, unquote(target.partition("#")[0])))
        memory_id = self._ids_by_path.get(path.lstrip("/"))
        return {"href": f"#{memory_id}"} if memory_id else {}


def _show_as_text(token: Token) -> None:
    """Make a piece of HTML show as it was typed, as `List<T>` should. A comment shows nothing."""
    is_comment = token.content.startswith("<!--") and token.content.rstrip().endswith("-->")
    if is_comment:
        token.content = ""
    token.type = "code_block" if token.type == "html_block" and not is_comment else "text"
