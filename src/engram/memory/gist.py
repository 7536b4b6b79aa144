"""The one or two sentences of a body that state its decision."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from engram.base.text import shorten
from engram.memory.content import prose_lines

MAX_CHARACTERS = 300
_SEARCHED, _SHORT = 60_000, 100
# By preference, the headings and labels under which a decision stands.
_LABELS = (
    "decision, decisions, decision outcome, the decision, our decision, chosen option, décision,"
    " décisions, entscheidung, decisión, decisão, decisione, besluit, решение,"
    " 決定, 決定事項, 决定, 决策, 결정",
    "resolution, outcome, solution, proposed solution, proposal, tl;dr, summary, abstract",
)
_RANKS = {label: rank for rank, labels in enumerate(_LABELS) for label in labels.split(", ")}
_ABOUT_THE_RECORD = {
    "status", "statut", "state", "date", "author", "authors", "deciders", "decision-makers", "tags",
    "changelog", "contributors", "contributeurs", "table of contents", "contents", "supersedes",
    "superseded by", "feature name", "start date", "rfc pr", "rust issue", "technical story",
    "creation date", "last update", "last updated", "metadata", "ステータス", "日付",
}  # fmt: skip
_ABBREVIATIONS = ("e.g", "i.e", "etc", "vs", "cf", "ie", "eg", "approx", "no")


def gist(body: str) -> str:
    return _gist_of(body[:_SEARCHED])


@lru_cache(maxsize=256)  # A server shows the same memories again and again.
def _gist_of(body: str) -> str:
    best_rank, best = len(_LABELS) + 1, ""
    for label, paragraphs in groupby(_sections(body), itemgetter(0)):
        rank = _RANKS.get(label, len(_LABELS))
        if rank < best_rank and label not in _ABOUT_THE_RECORD:
            texts = filter(None, (_plain(text) for _, text in paragraphs))
            if plain := next(texts, ""):
                # A decision that opens with one short sentence goes on in the next paragraph.
                goes_on = label in _RANKS and plain.endswith(".") and len(plain) < _SHORT
                best_rank, best = rank, f"{plain} {next(texts, '')}".rstrip() if goes_on else plain
        if best_rank == 0:
            break
    return shorten(_first_sentences(best), MAX_CHARACTERS)


def _sections(body: str) -> Iterator[tuple[str, str]]:
    """Each paragraph, with its own label or else the heading that it stands under."""
    if body.startswith(("---\n", "+++\n")):  # An imported record keeps its own frontmatter.
        body = body[3:].partition(f"\n{body[:3]}")[2]
    if "<!--" in body:
        first, *rest = body.split("<!--")
        body = first + "".join(piece.partition("-->")[2] for piece in rest)
    heading, level, label, lines = "", 0, "", list[str]()
    for line in [*(line.strip() for _, line in prose_lines(body)), "#"]:
        if lines and len(line) > 2 and not line.strip("=-"):  # What is above was a heading.
            heading, lines = _name(lines[-1]), []
            continue
        own_label, text = _labelled(line)
        is_heading = line.startswith("#") and line.lstrip("#")[:1] in " 0123456789"
        # An opening that ends in a colon or a "because" runs on into its list.
        runs_on = lines and lines[-1].endswith((":", "because", ","))
        if lines and (is_heading or own_label or (not line and not runs_on)):
            yield label or heading, " ".join(lines)
            label, lines = "", []
        if is_heading:
            depth = len(line) - len(line.lstrip("#"))
            if heading not in _RANKS or depth <= level or _name(line) in _RANKS:
                heading, level, label = _name(line), depth, ""
        elif own_label:
            label, lines = own_label, [text] if text else []
        elif line.strip("-*_= ") and not line.startswith(("|", "![", "[![", "<", "{{", ":::")):
            is_link_target = line[0] == "[" and "]: " in line
            if not is_link_target and len(lines) < 20:
                lines.append(_unlisted(line, lines))


def _labelled(line: str) -> tuple[str, str]:
    """Of `**Decision:** text` and its like, the label and the text."""
    label, colon, text = line[:2000].replace("：", ":").partition(":")
    name = _name(label) if len(label) < 30 else ""
    is_bold = label.lstrip("-* ") != label.lstrip("- ") and (text[:2] == "**" or label[-2:] == "**")
    if colon and name != "chosen option" and (name in _RANKS or name in _ABOUT_THE_RECORD):
        return name, text.lstrip("*_ ")
    if line.startswith("**") and line.endswith("**") and _name(line) in _RANKS:
        return _name(line), ""
    return (name, text.lstrip("*_ ")) if is_bold and name in ("why", "rejected") else ("", line)


def _name(heading: str) -> str:
    return heading.strip("#*_-:>.0123456789 \t").lower()


def _unlisted(line: str, before: list[str]) -> str:
    """Without its bullet or quote mark. The items of a list are set apart by semicolons."""
    line = line.lstrip("> ")
    mark, _, rest = line.partition(" ")
    if mark not in ("-", "*", "+") and not (mark[-1:] in ".)" and mark[:-1].isdigit()):
        return line
    if before and before[-1][-1:] not in ".:;,!?。" and not before[-1].endswith("because"):
        before[-1] += ";"
    return rest


def _plain(text: str) -> str:
    text = text[:2000]
    if "[" in text or "://" in text:
        import re

        text = re.sub(r"!?\[([^\[\]]*)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])", r"\1", text)
        text = re.sub(r"<https?://[^>\s]*>", "", text)
    pieces = text.split("`")  # Stars in code, as in a glob, are no emphasis.
    pieces[::2] = [
        piece.replace("**", "") if text.count("**") > 1 else piece for piece in pieces[::2]
    ]
    text = " ".join("`".join(pieces).split())
    is_byline = text[:1] in "_*" and text[-1:] in "_*" and len(text) < 40
    return "" if is_byline or not any(map(str.isalpha, text)) else text


def _first_sentences(text: str) -> str:
    marked = text.replace("。", "。\0")
    for end in ".!?":
        marked = marked.replace(f"{end} ", f"{end}\0 ")
    kept, count = "", 0
    for piece in marked.split("\0"):
        if count and len(kept + piece) > MAX_CHARACTERS:
            break
        kept += piece
        count += piece.rpartition(" ")[2].strip("(.").lower() not in _ABBREVIATIONS
        if count == 2:
            break
    return kept
