"""Finding possible decisions in a repository's design documents and its instructions for agents."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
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
_LONGEST_PARAGRAPH, _LONGEST_HEADING = 2000, 200
_MOST_LEADS_A_DOCUMENT = 40
_INSTRUCTION_FILES = ("agents.md", "claude.md", "gemini.md", "conventions.md")
_ABOUT_DESIGN = re.compile(
    r"design|architect|rationale|internals|principles|philosophy|convention|style|standards"
    r"|guidelines|patterns|hacking|technical|testing"
)
_PASSED_OVER = re.compile(
    r"change(?:log|s)|release|history|news|migrat|upgrad|blog|licen|conduct|template|tutorial"
    r"|archive|runbook|incident|writing|(?:^|/)(?:rfcs?|adrs?|skills|commands|plans?|stories)/"
)
"""Matches the path of a document about the past, a procedure or a plan, or of unlisted records."""
_WITHDRAWN = re.compile(
    r"(?im)^[\W_]*(?:status[\W_]*|this (?:document|design|page) (?:is|has been) )"
    r"(?:rejected|superseded|deprecated|obsolete|outdated|archived)"
)
"""Matches a line near the top of a document that says that it no longer holds."""
_OPENING_CHARACTERS = 1000
_FIRM = re.compile(
    r"\b(?:never|must not|must (?:always|only|be|use|go)|do not|don't|always use|only use|forbidden"
    r"|banned|not allowed|should not|invariant|we (?:use|prefer|avoid|only|always|require))\b"
)
_EXPLAINING_HEADING = re.compile(r"\b(?:rationale|decision|principles|invariant|convention|rules)")
_WALKTHROUGH_HEADING = re.compile(
    r"\b(?:example|case|debug|step|how to|install|set ?up|usage|benefit|risk|troublesh|alternative)"
)
_ABOUT_WORKFLOW = re.compile(
    r"\b(?:run\w*|comm(?:it|and)s?|pull requests?|prs?|push|branch\w*|ask\w*|issues?|review\w*"
    r"|your?|contribut\w*|checklist|clone|ticket|please|users?|agents?|documentation)\b"
)
"""Matches the words of advice on how to work or to use the product, which is not about the code."""
_FEWEST_CHARACTERS, _CHARACTERS_FOR_A_POINT = 40, 400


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
        if path.lower().endswith(DOCUMENTS) and not _PASSED_OVER.search(path.lower())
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
        if _WITHDRAWN.search(text[:_OPENING_CHARACTERS]):
            continue
        # A section may list several rules, but its second best is seldom a decision of its own.
        seen = Counter[str]()
        scored = ((_score(paragraph, path), paragraph) for paragraph in _paragraphs(text))
        for score, paragraph in sorted(scored, reverse=True)[:_MOST_LEADS_A_DOCUMENT]:
            if score > 0 and not cites_a_record(paragraph.text):
                leads.append(_lead(survey, path, paragraph, score - seen[paragraph.heading]))
                seen[paragraph.heading] += 1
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
            heading = bare.strip("# ")[:_LONGEST_HEADING]
        elif is_prose:
            first = first if held else number
            held.append(bare)


def _score(paragraph: _Paragraph, path: str) -> float:
    """Return how much a paragraph reads like a decision about the code, or 0 if it does not.

    A decision is stated firmly or as a choice. A reason alone mostly explains how something works.
    """
    lowered, heading = paragraph.text.lower(), paragraph.heading.lower()
    is_firm, is_a_choice = bool(_FIRM.search(lowered)), bool(CHOICE.search(lowered))
    explains = bool(_EXPLAINING_HEADING.search(heading))
    if len(lowered) < _FEWEST_CHARACTERS or not (is_firm or is_a_choice or explains):
        return 0
    for_the_team = _is_for_agents(path) or _is_about_design(path)
    score: float = 2 * (is_firm + is_a_choice + for_the_team) + explains
    score += bool(REASON.search(lowered)) + bool(ALTERNATIVE.search(lowered))
    score += 0.5 * ("`" in lowered) + 0.5 * bool(re.search(r"\b(?:we|our)\b", lowered))
    score -= 1.25 * count(_ABOUT_WORKFLOW, f"{heading} {lowered}", most=3)
    score -= 2 * bool(_WALKTHROUGH_HEADING.search(heading))
    # A long paragraph has more of the phrases by chance.
    return max(0, score - len(lowered) / _CHARACTERS_FOR_A_POINT)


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
