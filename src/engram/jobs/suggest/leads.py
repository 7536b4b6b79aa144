"""A lead, and the English phrases by which a text shows that it explains a choice."""

from __future__ import annotations

import re

from engram.base.record import Record
from engram.base.text import printable, shorten
from engram.memory.secrets import mask_secrets

DOCUMENT, INSTRUCTION, DEPENDENCY, REVERT, COMMIT = (
    "document", "instruction", "dependency", "revert", "commit",
)  # fmt: skip
_LONGEST_EXCERPT = 500

# These patterns are for text in lower case.
ALTERNATIVE = re.compile(
    r"\b(?:instead\b|rather than|in favou?r of|as opposed to|alternative|could have"
    r"|we (?:don't|do not|no longer|never|avoid) |(?:not|never) (?:use|using)\b|avoids? using)"
)
REASON = re.compile(
    r"\b(?:because|since (?:it|they|we|this|that|the|there)\b|so that|to avoid|to prevent"
    r"|otherwise|the reason|rationale|motivat|this (?:allows|avoids|means|makes|lets|keeps|ensures)"
    r"|due to|in order to|that's why|this is why)"
)
CHOICE = re.compile(
    r"\b(?:we (?:have |'ve )?(?:chose|choose|decided|opted|prefer|picked|went with|settled)"
    r"|i (?:have |'ve )?(?:chose|decided|opted|went with|considered)|deliberate|intentional(?:ly)?"
    r"|by design|on purpose|trade-?off|design (?:decision|choice|goal)|invariant|non-goal"
    r"|we considered|(?:we|was) rejected|the (?:downside|drawback)"
    r"|going forward|from now on|policy)"
)


class Lead(Record):
    """A place that may state a decision which is not recorded."""

    kind: str
    where: str
    """A path and a line number, or a commit's id."""
    excerpt: str
    paths: list[str]
    """Globs of the code that the decision would govern, if the place shows that."""
    score: float

    def to_json(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in ("kind", "where", "excerpt", "paths")}


def count(pattern: re.Pattern[str], lowered: str, most: int = 2) -> int:
    """Return how many different phrases of a pattern a text has, up to `most`."""
    return min(most, len(set(pattern.findall(lowered))))


def is_routine(subject: str) -> bool:
    """Tell whether a subject is that of a fix or a chore, which seldom decides anything."""
    words = (
        r"\b(?:fix(?:e[sd])?|typos?|tests?|bump|lint|docs?|flaky|wip|release|ci|perf|refactor)\b"
    )
    return re.search(words, subject.lower()) is not None


def cites_a_record(text: str) -> bool:
    """Tell whether a text cites a record by its number, and so is about a recorded decision."""
    return re.search(r"\bADRs?[- ]?\d", text) is not None


def telling_part(text: str) -> str:
    """Return a long text from just before its first choice or reason, and a short one whole."""
    sentences = re.split(r"(?<=[.!?:])\s+", text) if len(text) > _LONGEST_EXCERPT else []
    for index, sentence in enumerate(map(str.lower, sentences)):
        if CHOICE.search(sentence) or REASON.search(sentence) or ALTERNATIVE.search(sentence):
            return text if index < 2 else "… " + " ".join(sentences[index - 1 :])
    return text


def excerpt_of(text: str) -> str:
    """Return a text as one short line, with any secret masked."""
    words = (word for word in mask_secrets(text)[0].split() if not word.startswith("http"))
    return printable(shorten(" ".join(words), _LONGEST_EXCERPT))
