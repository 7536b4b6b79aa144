"""Finding possible decisions in a repository's design documents and its instructions for agents."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from engram.base.progress import Track
from engram.base.record import Row
from engram.jobs.suggest.leads import (
    ALTERNATIVE,
    CHOICE,
    DOCUMENT,
    INSTRUCTION,
    REASON,
    Lead,
    cites_a_record,
    count,
    excerpt_of,
    telling_part,
)
from engram.jobs.suggest.survey import Survey
from engram.memory.content import prose_lines, unix_line_ends
from engram.recall.evidence import read_from_disk
from engram.records.files import DOCUMENTS, rule_place
from engram.records.formats import as_markdown

_MOST_DOCUMENTS, _MOST_BYTES = 300, 100_000
_MOST_GLOBS = 3
_LONGEST_PARAGRAPH = 2000
_INSTRUCTION_FILES = ("agents.md", "claude.md", "gemini.md", "conventions.md")
_ABOUT_DESIGN = re.compile(
    r"design|architect|rationale|internals|principles|philosophy|convention|style|technical"
    r"|contribut|develop|hacking|faq|why|decision|guideline|standards|patterns"
)
_ABOUT_THE_PAST = re.compile(
    r"change(?:log|s)|release|history|news|migrat|upgrad|blog|licen|conduct"
)
_EXPLAINING_HEADING = re.compile(r"^why\b|\b(?:rationale|decision|alternative|principles)")
_WALKTHROUGH_HEADING = re.compile(r"\b(?:example|case|debug|step|how to)")
_CHARACTERS_FOR_A_POINT = 500
_FIRM = re.compile(
    r"\b(?:never|must not|do not|don't|always|must use|only use|forbidden|banned|avoid)"
)
_ABOUT_WORKFLOW = re.compile(
    r"\b(?:run\w*|comm(?:it|and)s?|pull requests?|prs?|push|branch\w*|ask|issues?|review\w*|you)\b"
)
"""Matches the words of instructions on how to behave, which are no decisions about the code."""


class _Paragraph(Row):
    """A paragraph or a list item, with the heading that it is under."""

    line: int
    heading: str
    text: str


def leads_in_documents(survey: Survey, track: Track) -> list[Lead]:
    """Return a lead for each section that explains a choice, and each firm rule for agents."""
    documents = [
        path
        for path in survey.files
        if path.lower().endswith(DOCUMENTS) and not _ABOUT_THE_PAST.search(path.lower())
    ]
    documents.sort(
        key=lambda path: (
            not _is_for_agents(path),
            not _is_about_design(path),
            path.count("/"),
            path,
        )
    )
    leads: list[Lead] = []
    del documents[_MOST_DOCUMENTS:]
    for path in track(documents, len(documents), "Reading documents"):
        content = read_from_disk(survey.git.repo, path)[:_MOST_BYTES]
        text = as_markdown(unix_line_ends(content.decode("utf-8-sig", errors="replace")), path)
        best: dict[object, tuple[float, _Paragraph]] = {}
        for paragraph in _paragraphs(text):
            # Each rule stands alone, but a section of a document is about one thing.
            if _is_for_agents(path):
                group, score = paragraph.line, _score_as_a_rule(paragraph)
            else:
                group, score = paragraph.heading, _score_as_a_reason(paragraph, path)  # type: ignore[assignment]
            if score > best.get(group, (0,))[0] and not cites_a_record(paragraph.text):
                best[group] = score, paragraph
        leads += (_lead(survey, path, paragraph, score) for score, paragraph in best.values())
    return leads


def _is_for_agents(path: str) -> bool:
    return posixpath.basename(path).lower() in _INSTRUCTION_FILES or bool(rule_place(path))


def _is_about_design(path: str) -> bool:
    return _ABOUT_DESIGN.search(path.lower()) is not None


def _paragraphs(text: str) -> Iterator[_Paragraph]:
    """Yield the paragraphs and the list items of a markdown text, without its code and tables."""
    heading, first, held = "", 0, list[str]()
    for number, line in [*prose_lines(text), (0, "")]:
        bare = line.strip()
        is_prose = bool(bare) and not bare.startswith(("#", "|", "<"))
        if held and (
            not is_prose or re.match(r"[-*+] |\d+\. ", line) or number != first + len(held)
        ):
            yield _Paragraph(first, heading, " ".join(held)[:_LONGEST_PARAGRAPH])
            held = []
        if bare.startswith("#"):
            heading = bare.strip("# ")
        elif is_prose:
            first = first if held else number
            held.append(bare)


def _score_as_a_reason(paragraph: _Paragraph, path: str) -> float:
    """Return how much a paragraph reads like the reason for a choice, or 0 if it does not."""
    lowered, heading = paragraph.text.lower(), paragraph.heading.lower()
    explains = bool(_EXPLAINING_HEADING.search(heading))
    if not (reasons := count(REASON, lowered)) and not explains and not CHOICE.search(lowered):
        return 0
    choices, alternatives = count(CHOICE, lowered), count(ALTERNATIVE, lowered)
    # The team speaks of itself as "we". A manual tells "you" how to use the product.
    is_ours, is_a_manual = (
        bool(re.search(word, lowered)) for word in (r"\b(?:we|our)\b", r"\byou")
    )
    is_design = _is_about_design(path)
    if sum(map(bool, (reasons, choices, alternatives, explains, is_ours or is_design))) < 2:
        return 0
    score = (
        1.5 * (choices + explains - is_a_manual) + alternatives + reasons + is_ours + 2 * is_design
    )
    score -= 2 * bool(_WALKTHROUGH_HEADING.search(heading))
    # A long paragraph has more of the phrases by chance.
    return max(0, score - len(lowered) / _CHARACTERS_FOR_A_POINT)


def _score_as_a_rule(paragraph: _Paragraph) -> float:
    """Return how much an instruction reads like a firm rule about the code, or 0 if it does not."""
    lowered = paragraph.text.lower()
    if not _FIRM.search(lowered) or len(lowered) < 30:
        return 0
    has_reason = bool(REASON.search(lowered))
    has_alternative = bool(ALTERNATIVE.search(lowered) or re.search(r"\b(?:use|prefer)\b", lowered))
    workflow = count(_ABOUT_WORKFLOW, f"{paragraph.heading.lower()} {lowered}")
    return 3 + 1.5 * ("`" in lowered) + 1.5 * has_reason + has_alternative - 1.5 * workflow


def _lead(survey: Survey, path: str, paragraph: _Paragraph, score: float) -> Lead:
    named = dict.fromkeys(survey.paths_named_in(f"{paragraph.heading} {paragraph.text}"), 1.0)
    code = {each: weight for each, weight in named.items() if not each.lower().endswith(DOCUMENTS)}
    heading = f"{paragraph.heading}: " if paragraph.heading else ""
    return Lead(
        kind=INSTRUCTION if _is_for_agents(path) else DOCUMENT,
        where=f"{path}:{paragraph.line}",
        excerpt=excerpt_of(heading + telling_part(paragraph.text)),
        paths=survey.globs_for(code, _MOST_GLOBS),
        score=score,
    )
