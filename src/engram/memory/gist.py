"""Extracting a memory's gist: the one or two sentences of its body that state the decision."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from engram.base.text import shorten
from engram.memory.content import prose_lines

MAX_CHARACTERS = 300
_MOST_SENTENCES = 2
_SHORT_PARAGRAPH = 100
_LONGEST_LABEL = 29
_LONGEST_BYLINE = 39
# These limits bound the work that a huge body can cause.
_MOST_BODY_CHARACTERS = 60_000
_MOST_PARAGRAPH_CHARACTERS = 2000
_MOST_PARAGRAPH_LINES = 20
# A decision is written under one of these headings or labels. The first group is preferred.
_LABELS = (
    "decision, decisions, decision outcome, the decision, our decision, chosen option, décision,"
    " décisions, entscheidung, decisión, decisão, decisione, besluit, решение,"
    " 決定, 決定事項, 决定, 决策, 결정",
    "resolution, outcome, solution, proposed solution, proposal, tl;dr, summary, abstract",
)
_RANKS = {label: rank for rank, labels in enumerate(_LABELS) for label in labels.split(", ")}
# Text under these headings or labels describes the record itself, so it is never the gist.
_METADATA_LABELS = {
    "status", "statut", "state", "date", "author", "authors", "deciders", "decision-makers", "tags",
    "changelog", "contributors", "contributeurs", "table of contents", "contents", "supersedes",
    "superseded by", "feature name", "start date", "rfc pr", "rust issue", "technical story",
    "creation date", "last update", "last updated", "metadata", "ステータス", "日付",
}  # fmt: skip
_ABBREVIATIONS = ("e.g", "i.e", "etc", "vs", "cf", "ie", "eg", "approx", "no")


def gist(body: str) -> str:
    """Return the one or two sentences of a memory's body that state its decision, as plain text."""
    return _gist_of(body[:_MOST_BODY_CHARACTERS])


@lru_cache(maxsize=256)  # A server shows the same memories again and again.
def _gist_of(body: str) -> str:
    """Return the opening sentences of the section of a body most likely to state the decision.

    A section labelled "Decision" or the like is best, then "Summary" or the like, then the first
    that has any prose.
    """
    best_rank, best = len(_LABELS) + 1, ""
    for label, paragraphs in groupby(_labelled_paragraphs(body), itemgetter(0)):
        rank = _RANKS.get(label, len(_LABELS))
        if rank < best_rank and label not in _METADATA_LABELS:
            texts = filter(None, (_plain_text(text) for _, text in paragraphs))
            if plain := next(texts, ""):
                # A decision that opens with one short sentence goes on in the next paragraph.
                goes_on = label in _RANKS and plain.endswith(".") and len(plain) < _SHORT_PARAGRAPH
                best_rank = rank
                best = f"{plain} {next(texts, '')}".rstrip() if goes_on else plain
        if best_rank == 0:
            break
    return shorten(_first_sentences(best), MAX_CHARACTERS)


def _labelled_paragraphs(body: str) -> Iterator[tuple[str, str]]:
    """Yield a (label, text) pair for each paragraph of prose in a Markdown body.

    The label is the paragraph's own, as in `**Decision:** text`, or else the heading above it.
    Frontmatter, comments, code, tables and images are skipped.
    """
    if body.startswith(("---\n", "+++\n")):  # A record keeps its own frontmatter.
        body = body[3:].partition(f"\n{body[:3]}")[2]
    if "<!--" in body:
        first, *rest = body.split("<!--")
        body = first + "".join(piece.partition("-->")[2] for piece in rest)
    heading, level, label, lines = "", 0, "", list[str]()
    # The "#" that is added at the end acts as a heading, which flushes the last paragraph.
    for line in [*(line.strip() for _, line in prose_lines(body)), "#"]:
        is_underline = len(line) > 2 and not line.strip("=-")
        if lines and is_underline:  # The line above was a heading.
            heading, lines = _label_name(lines[-1]), []
            continue
        own_label, text = _split_label(line)
        is_heading = line.startswith("#") and line.lstrip("#")[:1] in " 0123456789"
        # An opening that ends in a colon or a "because" runs on into its list.
        runs_on = lines and lines[-1].endswith((":", "because", ","))
        if lines and (is_heading or own_label or (not line and not runs_on)):
            yield label or heading, " ".join(lines)
            label, lines = "", []
        if is_heading:
            depth = len(line) - len(line.lstrip("#"))
            # A subheading inside a decision's section does not end that section.
            if heading not in _RANKS or depth <= level or _label_name(line) in _RANKS:
                heading, level, label = _label_name(line), depth, ""
        elif own_label:
            label, lines = own_label, [text] if text else []
        elif line.strip("-*_= ") and not line.startswith(("|", "![", "[![", "<", "{{", ":::")):
            is_link_target = line[0] == "[" and "]: " in line
            if not is_link_target and len(lines) < _MOST_PARAGRAPH_LINES:
                lines.append(_strip_list_marker(line, lines))


def _split_label(line: str) -> tuple[str, str]:
    """Split a line such as `**Decision:** text` into its lower-case label and its text.

    Return an empty label and the whole line if the line begins with no known label.
    """
    label, colon, text = line[:_MOST_PARAGRAPH_CHARACTERS].replace("：", ":").partition(":")
    name = _label_name(label) if len(label) <= _LONGEST_LABEL else ""
    is_bold = label.lstrip("-* ") != label.lstrip("- ") and (text[:2] == "**" or label[-2:] == "**")
    if colon and name != "chosen option" and (name in _RANKS or name in _METADATA_LABELS):
        return name, text.lstrip("*_ ")
    if line.startswith("**") and line.endswith("**") and _label_name(line) in _RANKS:
        return _label_name(line), ""
    return (name, text.lstrip("*_ ")) if is_bold and name in ("why", "rejected") else ("", line)


def _label_name(heading: str) -> str:
    """Return a Markdown heading or a paragraph's label in lower case, for comparison.

    The markup and numbering around it are removed.
    """
    return heading.strip("#*_-:>.0123456789 \t").lower()


def _strip_list_marker(line: str, before: list[str]) -> str:
    """Return a Markdown line without its bullet, list number or quote mark.

    `before` holds the paragraph's earlier lines. If this line is a list item, the last of them gets
    a semicolon where it lacks punctuation, so that the items stay distinct once they are joined.
    """
    line = line.lstrip("> ")
    mark, _, rest = line.partition(" ")
    if mark not in ("-", "*", "+") and not (mark[-1:] in ".)" and mark[:-1].isdigit()):
        return line
    if before and before[-1][-1:] not in ".:;,!?。" and not before[-1].endswith("because"):
        before[-1] += ";"
    return rest


def _plain_text(text: str) -> str:
    """Return a paragraph without link targets or bold marks, with single spaces between words.

    Return "" if the paragraph has no letters or is only a short byline in italics.
    """
    text = text[:_MOST_PARAGRAPH_CHARACTERS]
    if "[" in text or "://" in text:
        import re  # Importing `re` is slow, and most paragraphs have no links.

        text = re.sub(r"!?\[([^\[\]]*)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])", r"\1", text)
        text = re.sub(r"<https?://[^>\s]*>", "", text)
    pieces = text.split("`")
    if text.count("**") > 1:
        # The odd pieces are code, in which stars (as in a glob) are not emphasis.
        pieces[::2] = [piece.replace("**", "") for piece in pieces[::2]]
    text = " ".join("`".join(pieces).split())
    is_byline = text[:1] in "_*" and text[-1:] in "_*" and len(text) <= _LONGEST_BYLINE
    return "" if is_byline or not any(map(str.isalpha, text)) else text


def _first_sentences(text: str) -> str:
    """Return a text's first sentence, and its second too if both fit in `MAX_CHARACTERS`."""
    marked = text.replace("。", "。\0")
    for end in ".!?":
        marked = marked.replace(f"{end} ", f"{end}\0 ")
    kept, count = "", 0
    for piece in marked.split("\0"):
        if count and len(kept + piece) > MAX_CHARACTERS:
            break
        kept += piece
        last_word = piece.rpartition(" ")[2].strip("(.").lower()
        if last_word not in _ABBREVIATIONS:
            count += 1
        if count == _MOST_SENTENCES:
            break
    return kept
