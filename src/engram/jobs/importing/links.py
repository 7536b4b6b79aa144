"""Which records replace which, from what their status lines say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from engram.jobs.importing.record import DecisionRecord

_LINK = re.compile(r"\[(?P<text>[^\[\]]*)\](?:\((?P<link>[^()]*)\))?")
_CLAIM = re.compile(
    r"(?:(?P<by>super[sc]e+ded|replaced|obsoleted|remplacée?)"
    r"(?:\W+on\W+[\d/.-]+)?[^\w\[]*(?:by|par|see|(?=\[))|super[sc]e+des|replaces|remplace\b)",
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
_NUMBER = re.compile(r"(?:(?:M?A)?DR[-_ #]*|#)?(\d+)", re.IGNORECASE)


class Links:
    def __init__(self, records: dict[str, DecisionRecord]) -> None:
        """`records` are by their path within the imported folder."""
        self._records = records
        self._known_as: dict[object, list[str]] = {}
        for path, record in records.items():
            stem = _stem(path)
            number = _NUMBER.match(stem)
            for alias in {stem, record.title.lower(), int(number[1]) if number else stem}:
                self._known_as.setdefault(alias, []).append(path)

    def find(self) -> tuple[list[tuple[str, str]], list[str]]:
        """The pairs of newer and older, and the records whose successor was not found."""
        pairs: list[tuple[str, str]] = []
        unresolved = []
        for path, record in self._records.items():
            for is_replaced, targets, rest in _claims(record.statements):
                others = [self._resolve(path, target) for target in targets]
                others = others or [self._only(path, rest.strip("\"'*_.: ").lower())]
                if is_replaced and targets and not any(others):
                    unresolved.append(path)
                if is_replaced or record.is_in_force:
                    found = filter(None, others)
                    pairs += ((other, path) if is_replaced else (path, other) for other in found)
        return list(dict.fromkeys(pairs)), unresolved

    def _resolve(self, origin: str, target: re.Match[str]) -> str | None:
        if link := unquote(target["link"] or target["file"] or "").partition("#")[0].strip("<> /"):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link))
            if found := beside if beside in self._records else self._only(origin, _stem(link)):
                return found if found != origin else None
            if "://" in link:
                return None
        text = (target["text"] or target["number"] or _stem(link)).strip()
        number = _NUMBER.match(text)
        return self._only(origin, text.lower()) or self._only(origin, number and int(number[1]))

    def _only(self, origin: str, alias: object) -> str | None:
        """The one record known by `alias`; of several, the one in the same folder."""
        found = [path for path in self._known_as.get(alias, []) if path != origin]
        if len(found) > 1:
            found = [path for path in found if posixpath.dirname(path) == posixpath.dirname(origin)]
        return found[0] if len(found) == 1 else None


def _claims(statements: list[str]) -> Iterator[tuple[bool, list[re.Match[str]], str]]:
    """Whether the record is the replaced one, the others named, and the text after them."""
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
            if not _HEDGE_BEFORE.search(before) and not _HEDGE_AFTER.match(rest):
                yield bool(claim["by"]), targets, rest


def _stem(path: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(path)[0].lower())
    return posixpath.basename(folder) if name in ("readme", "index") else name
