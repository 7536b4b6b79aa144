"""Finding where a record says that it supersedes another, or that another supersedes it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from engram.base.record import Row
from engram.memory.citing import label_in_name, record_name

_LINK = re.compile(r"\[(?P<text>[^\[\]]*)\](?:\((?P<link>[^()]*)\))?")
_PHRASE = re.compile(
    r"(?P<by>super[sc]e+ded|replaced|obsoleted|retired|deprecated|reverted|remplacée?)"
    r"(?:\W+(?:on|in|as of)\W+[\d/.-]+|\W+[\d-]{10}| \([^()]*\))?[^\w\[]*"
    r"(?:by|par|see|with|in favou?r of|(?=\[))"
    r"|super[sc]e+d(?:es|ing)|replac(?:es|ing)|obsoletes|successor (?:to|of)|remplace\b",
    re.IGNORECASE,
)
_SERIES = r"(?:(?i:m?[a-z]?dr|rfc|kep)[-_ #]*|[A-Z]{1,8}-|D)"
# This matches one of the records named after a phrase such as "superseded by". A bare number
# counts only if no prose follows it.
_TARGET = re.compile(
    r"(?:[\s:*_`<>\"',&#/+-]|\b(?i:and|et|the|decision|record)\b)*(?:(?i:adr)[-_ #]*(?=\[))?"
    rf"(?:{_LINK.pattern}\]?|(?P<file>[\w./%:-]+\.(?:md|markdown|rst|adoc))"
    rf"|(?P<number>{_SERIES}\d+|0\d+|\d+(?=\. | and |[\s*_`.]*(?:$|[,;)|]))))"
)
_NUMBER = re.compile(rf"({_SERIES}|#)?(\d{{1,5}})(?![\d/]|-\d\d-\d\d)")
_PARTLY = r"\b(?:part(?:ly|ially|ial|iellement)|in part|en partie)\b"
_HEDGE_BEFORE = re.compile(
    rf"(?:{_PARTLY}|\b(?:parts? (?:of|about)\b[^.;]*|only\b[^.;]*|not|never"
    r"|(?:may|might|will|would|to) be))\W*(?:\w+\W+)?$",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(
    rf"['’]s\b|\W*(?:§|(?:{_PARTLY}|only|sections?|for|regarding|with respect|where)\b)",
    re.IGNORECASE,
)
_HEDGE_DISTANCE = 80
"""How many characters before a phrase are searched for a hedge such as "partly" or "not"."""
_LONGEST_TITLE = 200


class Pointer(Row):
    """One record's mention of another that it wholly replaces, or that wholly replaces it.

    The other record is named by as many of `path`, `title` and `label` as the mention gives. The
    rest are empty.
    """

    is_to_successor: bool
    """True for "superseded by", and False for "supersedes"."""
    path: str
    """The target of a link, as a path from the repository's root."""
    title: str
    label: str
    """A number such as "ADR-12", or "-12" if the series is not said."""


def pointers_in(sentences: list[str], path: str) -> Iterator[Pointer]:
    """Yield a pointer for each "supersedes X" or "replaced by Y" in the record at `path`.

    A statement that is hedged, as by "partly" or "may be", gives none.
    """
    for index, sentence in enumerate(sentences):
        # A link's text is another record's title, so its words must not be read as a statement.
        masked = _LINK.sub(lambda link: "[" * len(link[0]), sentence)
        for phrase in _PHRASE.finditer(masked):
            rest = sentence[phrase.end() :]
            if not rest.strip(":*_ "):  # The other records are named in the next paragraph.
                rest = "".join(sentences[index + 1 : index + 2])
            targets = []
            while target := _TARGET.match(rest):
                targets.append(target)
                rest = rest[target.end() :]
            before = masked[max(0, phrase.start() - _HEDGE_DISTANCE) : phrase.start()]
            is_hedged = _HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(rest)
            if is_hedged or re.search(_PARTLY, phrase[0], re.IGNORECASE):
                continue
            is_to_successor = bool(phrase["by"])
            yield from (_pointer(target, path, is_to_successor) for target in targets)
            if not targets and (title := rest.strip("\"'“”*_.: ")[:_LONGEST_TITLE]):
                yield Pointer(is_to_successor, "", title, "")


def _pointer(target: re.Match[str], origin: str, is_to_successor: bool) -> Pointer:
    """Build the pointer for one link, file name or number in the record at the path `origin`."""
    link = unquote(target["link"] or target["file"] or "").partition("#")[0].strip("<> /")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link)) if link else ""
    title = (target["text"] or "").strip("` ")
    if "://" in link:  # Its number may be of any series, in any project.
        return Pointer(is_to_successor, link, title, "")
    if number := _NUMBER.match(title or target["number"] or ""):
        label = f"{(number[1] or '').strip('-_ #').upper()}-{int(number[2])}"
    else:
        label = label_in_name(record_name(link)) or ""
    return Pointer(is_to_successor, path, title, label)
