"""Which records replace which, from what their status lines say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from engram.base.record import Row
from engram.jobs.importing.record import DecisionRecord
from engram.memory.citing import record_name
from engram.memory.status import ACCEPTED, PROPOSED, REJECTED

_LINK = re.compile(r"\[(?P<text>[^\[\]]*)\](?:\((?P<link>[^()]*)\))?")
_CLAIM = re.compile(
    r"(?:(?P<by>super[sc]e+ded|replaced|obsoleted|retired|deprecated|reverted|remplacée?)"
    r"(?:\W+on\W+[\d/.-]+| \([^()]*\))?[^\w\[]*(?:by|par|see|in favou?r of|(?=\[))"
    r"|super[sc]e+des|replaces|remplace\b)",
    re.IGNORECASE,
)
# What follows a claim, one record at a time. A bare number counts only if no prose follows it.
_TARGET = re.compile(
    r"(?:[\s:*_`<>\"',&#-]|\b(?:and|et|the|decision|record)\b)*(?:ADR[-_ #]*(?=\[))?"
    rf"(?:{_LINK.pattern}\]?|(?P<file>[\w./%-]+\.(?:md|markdown))"
    r"|(?P<number>(?:M?A)?DR[-_ #]*\d+|0\d+|\d+(?=\. | and |[\s*_`.]*(?:$|[,;)|]))))",
    re.IGNORECASE,
)
_PARTLY = r"\b(?:part(?:ly|ially|ial|iellement)|in part|en partie)\b"
_HEDGE_BEFORE = re.compile(
    rf"(?:{_PARTLY}|\b(?:parts? of\b[^.;]*|not|never|(?:may|might|will|to) be))\W*(?:\w+\W+)?$",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(rf"\W*{_PARTLY}", re.IGNORECASE)
_WITHDRAWN = re.compile(r"\W*(?:withdrawn|abandoned|reverted|cancel)", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?:M?A)?DR[-_ #]*|#)?(\d+)", re.IGNORECASE)


class Replacement(Row):
    newer: str
    older: str


class Replacements:
    def __init__(self, records: dict[str, DecisionRecord], sources: dict[str, str]) -> None:
        """Both are by one key for each record. A log's entries share their source."""
        self._records, self._sources = records, sources
        self._known_as: dict[object, list[str]] = {}
        for key, record in records.items():
            for alias in {
                sources[key],
                record_name(sources[key]).lower(),
                record.title.lower(),
                record.number,
            }:
                self._known_as.setdefault(alias, []).append(key)
        self._known_as.pop(None, None)
        self.sure: dict[Replacement, None] = {}
        self.doubted: dict[Replacement, None] = {}
        """Said, but hedged or against the older record's own status, and so not followed."""
        self.named_together: dict[str, set[str]] = {}
        self.unresolved: list[str] = []
        """The records whose successor is not among them."""
        for key in records:
            self._read_replacements(key)

    def _read_replacements(self, key: str) -> None:
        record = self._records[key]
        for is_replaced, targets, rest, is_hedged in _statements_of_replacement(record.statements):
            named = [self._resolve(key, target) for target in targets]
            others = list(filter(None, named or [self._only(key, rest.strip("\"'*_.: ").lower())]))
            if is_replaced and targets and not others and not is_hedged:
                self.unresolved.append(key)
            if is_replaced and not is_hedged:
                self.named_together.setdefault(key, set()).update(others)
            never_held = record.status in (PROPOSED, REJECTED) or _WITHDRAWN.match(
                record.stated_status
            )
            for other in others if is_replaced or not never_held else ():
                link = Replacement(other, key) if is_replaced else Replacement(key, other)
                is_doubted = is_hedged or self._records[link.older].status == ACCEPTED
                (self.doubted if is_doubted else self.sure)[link] = None

    def _resolve(self, origin: str, target: re.Match[str]) -> str | None:
        if link := unquote(target["link"] or target["file"] or "").partition("#")[0].strip("<> /"):
            beside = posixpath.normpath(
                posixpath.join(posixpath.dirname(self._sources[origin]), link)
            )
            if found := self._only(origin, beside) or self._only(origin, record_name(link).lower()):
                return found
            if "://" in link:
                return None
        text = (target["text"] or target["number"] or record_name(link).lower()).strip()
        number = _NUMBER.match(text)
        return self._only(origin, text.lower()) or self._only(origin, number and int(number[1][:9]))

    def _only(self, origin: str, alias: object) -> str | None:
        """The one record known by `alias`; of several, the nearest. A number counts only nearby."""
        found = [key for key in self._known_as.get(alias, []) if key != origin]
        home = self._sources[origin].split("/")
        for depth in (len(home), len(home) - 1, len(home) - 2, 0):
            near = [
                key
                for key in found
                if self._sources[key].split("/")[: max(0, depth)] == home[: max(0, depth)]
            ]
            if near or (isinstance(alias, int) and depth == len(home) - 2):
                return near[0] if len(near) == 1 else None
        return None


def _statements_of_replacement(
    statements: list[str],
) -> Iterator[tuple[bool, list[re.Match[str]], str, bool]]:
    """Whether the record is the replaced one, the others named, what follows, and any hedge."""
    for index, line in enumerate(statements):
        # A link's text is another record's title, whose words claim nothing here.
        masked = _LINK.sub(lambda link: "[" * len(link[0]), line)
        for claim in _CLAIM.finditer(masked):
            rest = line[claim.end() :]
            if not rest.strip(":*_ "):  # They are on the next line.
                rest = "".join(statements[index + 1 : index + 2])
            targets = []
            while target := _TARGET.match(rest):
                targets.append(target)
                rest = rest[target.end() :]
            before = masked[max(0, claim.start() - 80) : claim.start()]
            is_hedged = _HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(rest)
            is_hedged = is_hedged or re.search(_PARTLY, claim[0], re.IGNORECASE)
            yield bool(claim["by"]), targets, rest, bool(is_hedged)
