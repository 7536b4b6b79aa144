"""Finding where terms are used in code, and which of those uses a change has really added."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache

from engram.base.record import Row
from engram.enforcement.source_files import SourceText
from engram.enforcement.terms import Term

_REST_OF_A_NAME = re.compile(r"[\w.]{0,100}")
_LONGEST_COMPARED = 1000
_MOST_COMPARED = 50
"""With how many removed lines an added one is compared, which keeps the work linear."""


class Line(Row):
    """One line of code. Its text, and that of the lines around it, has single spaces."""

    file: SourceText
    number: int
    start: int
    """The offset of the line in the file's text."""
    as_written: str
    text: str
    neighbours: tuple[str, str]


class Use(Row):
    """One match of a rule's term."""

    rule_id: int
    term: str
    name: str
    """The match with the rest of its dotted name, such as `process.env.PORT` for `process.env`."""
    offset: int
    line: Line


def uses_in(file: SourceText, terms: list[tuple[int, Term]]) -> Iterator[Use]:
    """Yield each match in a file of any of the terms, which come with the ids of their rules."""
    present = [(rule_id, term) for rule_id, term in terms if term.anchor in file.text]
    lines, start = file.text.split("\n") if present else [], 0
    for index, written in enumerate(lines):
        line = None
        for rule_id, term in present:
            if term.anchor not in written:
                continue
            for found in term.matches_in(written):
                if line is None:
                    above, below = lines[index - 1 : index], lines[index + 1 : index + 2]
                    neighbours = _single_spaced("".join(above)), _single_spaced("".join(below))
                    line = Line(
                        file, index + 1, start, written, _single_spaced(written), neighbours
                    )
                rest = _REST_OF_A_NAME.match(written, found.end())
                name = _single_spaced(found[0]) + (rest[0].rstrip(".") if rest else "")
                yield Use(rule_id, term.text, name, start + found.start(), line)
        start += len(written) + 1


def without_unchanged(old: list[Use], new: list[Use]) -> tuple[list[Use], list[Use]]:
    """Return the uses that a change removes and adds, leaving out lines that stay or only move.

    Lines are first paired where their neighbours agree too, so that of two equal lines the one that
    is really new is returned.
    """
    # Texts are compared by their hashes, since a long line may have thousands of uses.
    old, new = _unpaired(
        old, new, lambda line: (line.file.path, hash((line.text, line.neighbours)))
    )
    old, new = _unpaired(
        old, new, lambda line: (line.file.path, hash((line.text, line.neighbours[0])))
    )
    old, new = _unpaired(old, new, lambda line: (line.file.path, hash(line.text)))
    return _unpaired(old, new, lambda line: hash(line.text))


def _unpaired(
    old: list[Use], new: list[Use], key_of: Callable[[Line], Hashable]
) -> tuple[list[Use], list[Use]]:
    """Pair old and new uses of a term whose lines have the same key, and return the rest."""
    waiting: dict[Hashable, list[Use]] = defaultdict(list)
    for use in old:
        waiting[use.rule_id, use.term, key_of(use.line)].append(use)
    added = []
    for use in new:
        if partners := waiting.get((use.rule_id, use.term, key_of(use.line))):
            partners.pop()
        else:
            added.append(use)
    return [use for uses in waiting.values() for use in uses], added


def without_edited(removed: list[Use], added: list[Use]) -> list[Use]:
    """Return the added uses, leaving out each that was there before in a line that is now edited.

    Such a use has the same name as a removed one, and their lines share half of their other words.
    So a formatter or a renamed variable does not get an old use blamed.
    """
    waiting: dict[tuple[int, str], list[Use]] = defaultdict(list)
    for use in reversed(removed):
        waiting[use.rule_id, use.name].append(use)
    new = []
    for use in added:
        candidates = waiting[use.rule_id, use.name]
        for index in range(-1, -1 - min(len(candidates), _MOST_COMPARED), -1):
            if _is_similar(use, candidates[index]):
                del candidates[index]
                break
        else:
            new.append(use)
    return new


def _is_similar(one: Use, other: Use) -> bool:
    """Tell whether half of the words around a use, in the shorter of two lines, are in both.

    A use may be alone on its line, as after wrapping. Then one word next to that line is enough.
    """
    shorter, longer = sorted((one, other), key=lambda use: len(_words_around(use, use.line.text)))
    few, many = (_words_around(use, use.line.text) for use in (shorter, longer))
    if few:
        return 2 * len(few & many) >= len(few)
    nearby = (_words_around(shorter, text) for text in shorter.line.neighbours)
    return not many or any(words & many for words in nearby)


def _words_around(use: Use, text: str) -> frozenset[str]:
    """Return the words of a line, without those of the use itself."""
    return _words(text[:_LONGEST_COMPARED]) - _words(use.name)


@lru_cache(maxsize=256)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
