"""Reading a record's status, one sentence at a time.

Hiding a live decision is the worst mistake, so a doubtful record stays in force.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from engram.memory.status import ACCEPTED, PROPOSED, REJECTED, RETIRED, read_status, status_from
from engram.records.dates import WRITTEN_DATE
from engram.records.forms import ITSELF
from engram.records.markup import LINK

_MOST_PASSAGES, _MOST_LINES_IN_A_PASSAGE = 20, 20
_LONGEST_PLAIN_SENTENCE = 600
_MOST_FINAL_FIRST = (RETIRED, REJECTED, ACCEPTED, PROPOSED)
_STATUS_FOLDER = re.compile(
    r"(?:\d{1,2}[-_])?(accepted|adopted|approved|implemented|proposed|draft|pending|rejected"
    r"|declined|super[sc]eded|deprecated|obsolete|retired|withdrawn|archive)[sd]?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bADR \d)[.;!](?!\s+See\b)(?:\s+|$)|。")
_LEAD_IN = re.compile(
    rf"(?:[\W_]|{WRITTEN_DATE}|\b(?:note|warning|important|caution|update|status|now|currently"
    rf"|fully|{ITSELF} (?:is|was|has been))\b)*",
    re.IGNORECASE,
)
_TARGET = (
    rf"{LINK.pattern}|\[[^\]]*\]|<?https?://\S+|\S+\.(?:md|rst|adoc)"
    r"|\b[a-z]{1,5}[-_ #]?\d[\w-]*"
)
# This matches all that a plain sentence may hold beside status words: dates and successors.
_NO_PROSE = re.compile(
    rf"{WRITTEN_DATE}|\b(?:on|by|in|at|as of|since|and|see|then|later|decision|adr|par|le)\b"
    rf"|{_TARGET}|[\W\d_]",
    re.IGNORECASE,
)
_SUCCESSOR_AND_TITLE = re.compile(rf"\w+ed by\W*?(?>{_TARGET}|\d+)\s*[:(–—-]", re.IGNORECASE)
_SUCCESSOR_IN_CHINESE = re.compile(
    r"已?[由被]\s*([^，。部]{1,200}?)\s*(?:撤销|取代|替代|替换|废弃)"
)
_NAMES_A_PREDECESSOR = re.compile(r"(?:super[sc]eded|replaced) (?:\[|m?adr)", re.IGNORECASE)
_IN_PART = re.compile(r"\b(?:in[ -]part|partly|partial)", re.IGNORECASE)
_LEFT_BLANK = re.compile(r"\W*\w+ by\W*(?:n/?a|none|nothing|null|tbd|-)?\W*", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\W*(?:n/?a|none|null)?\W*|\{.*\}|<.*>", re.IGNORECASE)


def sentences_in(passages: Iterable[str]) -> list[str]:
    """Split the paragraphs of a status section into sentences, however their lines are wrapped.

    A line break ends a sentence only after a line that is nothing but a status. Choices that are
    left unticked are dropped.
    """
    sentences: list[str] = []
    for passage in list(passages)[:_MOST_PASSAGES]:
        joined, passage = "", _SUCCESSOR_IN_CHINESE.sub(r"Superseded by \1 ", passage)
        for line in re.sub(r"(?m)^\W*\[ \].*|^\W*\[[xX]\]", "", passage).split(
            "\n", _MOST_LINES_IN_A_PASSAGE
        ):
            is_complete = _plain_statuses(joined) and not joined.endswith(("by", ":", "and", ","))
            if is_complete and line[:1] not in "([":
                sentences += _split_sentences(joined)
                joined = ""
            joined = f"{joined} {line.strip()}".strip()
        sentences += _split_sentences(joined)
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _split_sentences(text: str) -> list[str]:
    """Split a text at the ends of its sentences, but not in a link or in "by 2. Title"."""
    masked = LINK.sub(lambda link: "_" * len(link[0]), text)
    masked = re.sub(r"(?<=by )\d+\.(?= [A-Z])", lambda number: "_" * len(number[0]), masked)
    ends = [found.end() for found in _SENTENCE_END.finditer(masked)]
    pieces = (text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece.strip() for piece in pieces]


def own_status(sentences: list[str], notices: list[str]) -> str | None:
    """Return the status that a record gives itself, or None if it gives none.

    The first of its status section's `sentences` decides, unless a later one is as plain as
    "Superseded by 12" and gives a more final status. So may one of the `notices` from elsewhere in
    the record. A status that is not known is returned as it is written.
    """
    sentences = [sentence for sentence in sentences if not _LEFT_BLANK.fullmatch(sentence)]
    if sentences and (_lists_the_choices(sentences[0]) or _PLACEHOLDER.fullmatch(sentences[0])):
        sentences = []
    stated = {status for sentence in sentences for status in _plain_statuses(sentence)}
    # A bare "Superseded by" elsewhere only names the successor that the status says is partial.
    if not any(map(_IN_PART.search, sentences)):
        filled = (notice for notice in notices if not _LEFT_BLANK.fullmatch(notice))
        stated.update(RETIRED for notice in filled if RETIRED in _plain_statuses(notice))
    first = _without_lead_in(sentences[0]) if sentences else ""
    opening = read_status(first)
    if opening == RETIRED and _IN_PART.search(LINK.sub("", first).partition(",")[0]):
        opening = ACCEPTED
    known = next((status for status in _MOST_FINAL_FIRST if status in {opening, *stated}), None)
    only_points = re.match(r"(?i)super[sc]ed|replac|successor|amend|extend|relate|refine", first)
    if known or not first or only_points:
        return known
    return status_from(LINK.sub(r"\1", first).rstrip(".]"))


def with_status_of_folder(status: str | None, folder: str) -> str | None:
    """Return a record's status, given the name of the folder that it is filed in.

    Moving a record into a folder such as `rejected/` is often the only change that a team makes. So
    the more final of the two counts. But an archive may hold decisions that were carried out.
    """
    found = _STATUS_FOLDER.fullmatch(folder)
    if not found:
        return status
    if found[1].lower() == "archive":
        return RETIRED if status in (None, PROPOSED) else status
    both = (status, read_status(found[1].lower()))
    return next(each for each in _MOST_FINAL_FIRST if each in both)


def _without_lead_in(sentence: str) -> str:
    """Return a sentence without an opening such as "This decision was", or a date."""
    lead_in = _LEAD_IN.match(sentence)
    assert lead_in, "the pattern also matches the empty string"
    return sentence[lead_in.end() :]


def _plain_statuses(sentence: str) -> list[str]:
    """Return the statuses in a sentence that holds only those, dates and the names of successors.

    The list is empty if there is any other prose, since that may limit what the status is about.
    """
    if len(sentence) > _LONGEST_PLAIN_SENTENCE:
        return []
    sentence = _without_lead_in(sentence)
    if _IN_PART.search(LINK.sub("", sentence)) or _NAMES_A_PREDECESSOR.search(sentence):
        return []
    if named := _SUCCESSOR_AND_TITLE.match(sentence):
        is_limited = re.search(r"(?i)\b(?:only|part|section|regarding)\b|\(for\b", sentence)
        sentence = sentence if is_limited else named[0]
    statuses = [read_status(word) for word in _NO_PROSE.sub(" ", sentence).split()]
    return [] if None in statuses else list(filter(None, statuses))


def _lists_the_choices(sentence: str) -> bool:
    """Tell whether a sentence lists several statuses, as a template does that nobody filled in."""
    choices = re.split(r"[|/]", LINK.sub("", sentence))
    return len({read_status(choice) for choice in choices} - {None}) > 1
