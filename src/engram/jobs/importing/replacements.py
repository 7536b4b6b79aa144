"""Working out which records replace which, from their status lines and links."""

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
_PHRASE = re.compile(
    r"(?:(?P<by>super[sc]e+ded|replaced|obsoleted|retired|deprecated|reverted|remplacée?)"
    r"(?:\W+on\W+[\d/.-]+| \([^()]*\))?[^\w\[]*(?:by|par|see|in favou?r of|(?=\[))"
    r"|super[sc]e+des|replaces|remplace\b)",
    re.IGNORECASE,
)
# This matches one of the records named after a phrase such as "superseded by". A bare number
# counts only if no prose follows it.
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

_HEDGE_DISTANCE = 80
"""How many characters before a phrase are searched for a hedge such as "partly" or "not"."""
_MOST_DIGITS = 9


class _Statement(Row):
    """One place where a record says that it replaces others, or is replaced by them."""

    is_replaced: bool
    """True for "superseded by", and False for "supersedes"."""
    targets: list[re.Match[str]]
    """The links, file names and numbers by which the other records are named."""
    rest: str
    """The text after the targets, which may be a record's title if there are none."""
    is_hedged: bool


class Replacement(Row):
    """The keys of two records, of which the newer replaces the older."""

    newer: str
    older: str


class Replacements:
    """The replacements that a set of records state, sorted into sure and doubted ones."""

    def __init__(self, records: dict[str, DecisionRecord], sources: dict[str, str]) -> None:
        """Work out which decision records replace which, and store the pairs as sure or doubted.

        `records` and `sources`, the paths of their files, have the same keys, one for each record.
        The entries of a decision log share one path.
        """
        self._records, self._sources = records, sources
        self._known_as: dict[object, list[str]] = {}
        """The keys of the records that have each path, file name, title or number."""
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
        """The replacements that become links, as an ordered set."""
        self.doubted: dict[Replacement, None] = {}
        """The replacements that are hedged, or that the older record's own status contradicts."""
        self.named_together: dict[str, set[str]] = {}
        """For each record, all the successors that it names itself without a hedge."""
        self.unresolved: list[str] = []
        """The records that name a successor which is not among the records."""
        for key in records:
            self._read_replacements(key)

    def _read_replacements(self, key: str) -> None:
        """Store a (newer, older) pair for each "supersedes" or "superseded by" in one record.

        A pair goes in `doubted` if its wording is hedged or the older record's status is accepted,
        and otherwise in `sure`.
        """
        record = self._records[key]
        for is_replaced, targets, rest, is_hedged in _statements_of_replacement(record.statements):
            named = [self._resolve(key, target) for target in targets]
            if not targets:
                named = [self._find_record(key, rest.strip("\"'*_.: ").lower())]
            others = list(filter(None, named))
            if is_replaced and targets and not others and not is_hedged:
                self.unresolved.append(key)
            if is_replaced and not is_hedged:
                self.named_together.setdefault(key, set()).update(others)
            if not is_replaced and _never_held(record):
                continue
            for other in others:
                link = Replacement(other, key) if is_replaced else Replacement(key, other)
                is_doubted = is_hedged or self._records[link.older].status == ACCEPTED
                (self.doubted if is_doubted else self.sure)[link] = None

    def _resolve(self, origin: str, target: re.Match[str]) -> str | None:
        """Return the key of the decision record that a link, file name or number refers to.

        `origin` is the key of the record in which it is written. Return None if it refers to no
        known record, or to several.
        """
        if link := unquote(target["link"] or target["file"] or "").partition("#")[0].strip("<> /"):
            beside = posixpath.normpath(
                posixpath.join(posixpath.dirname(self._sources[origin]), link)
            )
            if found := self._find_record(origin, beside) or self._find_record(
                origin, record_name(link).lower()
            ):
                return found
            if "://" in link:
                return None
        text = (target["text"] or target["number"] or record_name(link).lower()).strip()
        number = _NUMBER.match(text)
        if found := self._find_record(origin, text.lower()):
            return found
        return self._find_record(origin, int(number[1][:_MOST_DIGITS])) if number else None

    def _find_record(self, origin: str, alias: object) -> str | None:
        """Return the key of the record whose path, file name, title or number is `alias`.

        Of several, the one nearest to the record `origin` is chosen, and a tie gives None. A number
        is looked for no further away than the parent of that record's folder.
        """
        found = [key for key in self._known_as.get(alias, []) if key != origin]
        home = self._sources[origin].split("/")
        # The search widens from the same file to its folder, the parent folder, and everywhere.
        for depth in (len(home), len(home) - 1, len(home) - 2, 0):
            near = [
                key
                for key in found
                if self._sources[key].split("/")[: max(0, depth)] == home[: max(0, depth)]
            ]
            if near or (isinstance(alias, int) and depth == len(home) - 2):
                return near[0] if len(near) == 1 else None
        return None


def _never_held(record: DecisionRecord) -> bool:
    """Tell whether a record is proposed, rejected or withdrawn, and so can't replace another."""
    return record.status in (PROPOSED, REJECTED) or bool(_WITHDRAWN.match(record.stated_status))


def _statements_of_replacement(statements: list[str]) -> Iterator[_Statement]:
    """Yield each statement such as "supersedes X" or "replaced by Y" in a record's passages."""
    for index, line in enumerate(statements):
        # A link's text is another record's title, so its words must not be read as a statement.
        masked = _LINK.sub(lambda link: "[" * len(link[0]), line)
        for phrase in _PHRASE.finditer(masked):
            rest = line[phrase.end() :]
            if not rest.strip(":*_ "):  # The other records are named on the next line.
                rest = "".join(statements[index + 1 : index + 2])
            targets = []
            while target := _TARGET.match(rest):
                targets.append(target)
                rest = rest[target.end() :]
            before = masked[max(0, phrase.start() - _HEDGE_DISTANCE) : phrase.start()]
            is_hedged = _HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(rest)
            is_hedged = is_hedged or re.search(_PARTLY, phrase[0], re.IGNORECASE)
            yield _Statement(bool(phrase["by"]), targets, rest, bool(is_hedged))
