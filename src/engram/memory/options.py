"""Naming the option that a record's decision refers to only by its letter or number."""

from __future__ import annotations

import re
from itertools import islice

from engram.base.text import shorten
from engram.memory.sections import ITEM, OPTION_WORDS, PARAGRAPH, Section, blocks, plain_text

_WORD = f"(?i:{'|'.join(OPTION_WORDS)})"
_REFERENCE = re.compile(rf"\b{_WORD}(?:: (?=\d\d?,)| ?)[#*_(]?([A-Z]|\d\d?)\b(?![.-]\w)[*_]?")
_DEFINITION = re.compile(rf"({_WORD} ?#?)?\(?([A-Z]|\d\d?)\b(?!\.\d)([ .,:)—–-]*)(.*)")
_OPTIONS_HEADING = re.compile(rf"{_WORD}|considered")
_ALREADY_NAMED = re.compile(r" ?[:(—–-]|\)")
_SENTENCE_END = re.compile(r"\. (?=[A-Z])")
_LONGEST_NAME = 140
_MOST_ENTRIES = 60  # This bounds the work that a huge list of options can cause.


def name_option(text: str, sections: list[Section]) -> str:
    """Return a decision's text with "Option C" expanded to "Option C (its name)".

    The name comes from the record's `sections`. The text is unchanged if it names the option
    already, or if the record does not define it.
    """
    reference = _REFERENCE.search(text)
    if not reference or _ALREADY_NAMED.match(text, reference.end()):
        return text
    name = _SENTENCE_END.split(_find_name(reference[1], sections))[0].rstrip(".: ")
    if not name or _mostly_repeats(name, text[: reference.end() + _LONGEST_NAME]):
        return text
    return f"{text[: reference.end()]} ({shorten(name, _LONGEST_NAME)}){text[reference.end() :]}"


def _mostly_repeats(name: str, text: str) -> bool:
    """Tell whether a text already has at least two thirds of the words of an option's name."""
    words, present = (set(re.findall(r"\w+", each.lower())) for each in (name, text))
    return 3 * len(words & present) >= 2 * len(words)


def _find_name(key: str, sections: list[Section]) -> str:
    """Return the name of the option with the letter or number `key`, or "" if there is none.

    A heading is preferred to an entry in a list, whose number could belong to any list.
    """
    listings: list[Section] = []
    options_level = None
    for section in sections:
        if options_level is not None and section.level <= options_level:
            options_level = None
        name = _defined_name(section.title, key, among_options=options_level is not None)
        if name is not None:
            paragraphs = (text for kind, text in blocks(section.lines) if kind == PARAGRAPH)
            return name or plain_text(next(paragraphs, "")[: 2 * _LONGEST_NAME])
        if options_level is None and _OPTIONS_HEADING.search(section.name) and section.level > 1:
            options_level = section.level
            listings.append(section)
    for section in listings:
        for kind, text in islice(blocks(section.lines), _MOST_ENTRIES):
            entry = text.lstrip("-*+ ") if kind == ITEM else text.strip("| ").replace("|", "-", 1)
            if name := _defined_name(entry.partition(" | ")[0], key, among_options=True):
                return name
    return _name_by_position(int(key), listings) if key.isdigit() else ""


def _name_by_position(number: int, listings: list[Section]) -> str:
    """Return the option at a position, from 1, in a plain bulleted list of options, or ""."""
    for section in listings:
        is_flat = not any(
            line.startswith(" ") and line.lstrip()[:2] in ("- ", "* ") for line in section.lines
        )
        items = [text for kind, text in blocks(section.lines) if kind == ITEM]
        if "options" in section.name and is_flat and 0 < number <= len(items):
            return plain_text(items[number - 1].partition(" ")[2][: 2 * _LONGEST_NAME])
    return ""


def _defined_name(text: str, key: str, among_options: bool) -> str | None:
    """Return what follows "Option C:" at the start of a text, or None if it starts otherwise.

    Among a record's options, a bare "C:" or "3." counts too.
    """
    definition = _DEFINITION.match(plain_text(text[: 2 * _LONGEST_NAME]).lstrip("*_"))
    if not definition or definition[2] != key:
        return None
    word, _, separator, name = definition.groups()
    return name.replace("**", "") if word or (among_options and separator.strip()) else None
