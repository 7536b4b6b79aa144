"""Which records replace which, from what their status lines say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from engram.importer.record import DecisionRecord

_CLAIM = re.compile(
    r"\b(?:(?P<by>super[sc]e+ded|replaced|obsoleted|remplacée?)"
    r"(?:\W+on\W+[\d/.-]+)?[\W_]*(?:by|par|see|(?=\[))"
    r"|super[sc]e+des|replaces|remplace\b)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:part(?:ly|ially|ial|iellement|s? of)|in part|en partie"
    r"|not|never|(?:may|might|will|to) be)\b",
    re.IGNORECASE,
)
_TARGET = re.compile(
    r"\[(?P<text>[^\[\]]*)\](?:\((?P<link>[^()]*)\))?|(?P<file>[\w./%-]+\.(?:md|markdown))"
    r"|(?:\bADR[-_ #]*|^[\W_]*|(?:,|\band|&) +#?)(?P<number>\d{1,8})\b(?![-/.]\d)",
    re.IGNORECASE,
)
_END_OF_CLAIM = re.compile(
    r"(?:;|[.,] +(?:see|amend|because|which)|\. +[A-Z])(?![^\[]*\])", re.IGNORECASE
)
_NUMBER = re.compile(r"(?:ADR[-_ #]*|#)?(\d+)", re.IGNORECASE)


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
        pairs, unresolved = [], []
        for path, record in self._records.items():
            for is_replaced, targets in _claims(record.statements):
                others = [self._resolve(path, target) for target in _TARGET.finditer(targets)]
                others = others or [self._only(path, targets.strip("\"'*_.: ").lower())]
                for other in filter(None, others):
                    pairs.append((other, path) if is_replaced else (path, other))
                if is_replaced and not any(others) and _TARGET.search(targets):
                    unresolved.append(path)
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


def _claims(statements: list[str]) -> Iterator[tuple[bool, str]]:
    """Whether the record is the replaced one, and the text that names the others."""
    for index, line in enumerate(statements):
        claims = list(_CLAIM.finditer(line))
        for at, claim in enumerate(claims):
            start = claims[at - 1].end() if at else 0
            end = claims[at + 1].start() if at + 1 < len(claims) else len(line)
            targets = _END_OF_CLAIM.split(line[claim.end() : end])[0]
            if not targets.strip(":*_ "):  # They are on the next line.
                targets = "".join(statements[index + 1 : index + 2])
            around = _END_OF_CLAIM.split(line[start : claim.start()])[-1] + " " + targets
            if not _HEDGE.search(_TARGET.sub(" ", around)) and not _CLAIM.search(targets):
                yield bool(claim["by"]), targets


def _stem(path: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(path)[0].lower())
    return posixpath.basename(folder) if name in ("readme", "index") else name
