"""Parsing dates in the many forms and languages that people write them in."""

from __future__ import annotations

import re
from datetime import date
from functools import lru_cache

WRITTEN_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
    r" (?:\d\d?\w*,? )?\d{4}"
)
"""A pattern for anything that looks like a date, used to remove dates from a text."""

_YEAR_FIRST = re.compile(r"(?<!\d)((?:19|20)\d\d)([-/._]?)(\d\d?)\2(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
_ORDINAL, _YEAR = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"\b(?P<month>[^\W\d]{3,12})"
_WORDED = [
    re.compile(form)
    for form in (
        rf"{_ORDINAL}[ -](?:of |de )?{_MONTH}[.,]?[ -](?:de )?{_YEAR}",
        rf"{_YEAR},? {_MONTH}\.? {_ORDINAL}(?!\d)",
        rf"{_MONTH}\.?,? (?:{_ORDINAL},? |de )?{_YEAR}",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?{_ORDINAL} ?[日일]",
    )
]
# English, French, German, Spanish, Portuguese, Italian, Dutch, Nordic, Polish and Russian.
_MONTHS = """
january janvier januar jänner enero janeiro gennaio januari styczeń stycznia январь января
february février februar febrero fevereiro febbraio februari luty lutego февраль февраля
march mars märz marzo março maart marzec marca март марта
april avril abril aprile kwiecień kwietnia апрель апреля
may mai mayo maio maggio mei maj maja май мая
june juin juni junio junho giugno czerwiec czerwca июнь июня
july juillet juli julio julho luglio lipiec lipca июль июля
august août agosto augustus augusti sierpień sierpnia август августа
september septembre septiembre setembro settembre wrzesień września сентябрь сентября
october octobre oktober octubre outubro ottobre październik października октябрь октября
november novembre noviembre novembro listopad listopada ноябрь ноября
december décembre dezember diciembre dezembro dicembre desember grudzień grudnia декабрь декабря
""".strip().split("\n")


@lru_cache(maxsize=1024)
def possible_dates(text: str) -> list[date]:
    """Return the dates that the date written in a text can mean, or an empty list without one.

    An ambiguous date such as 03/04/2020 gives two: the day-first reading, then the month-first.
    """
    if (found := _YEAR_FIRST.search(text)) and (found[2] or len(found[0]) == 8):
        year, second, third = int(found[1]), int(found[3]), int(found[4])
        dates = _valid((year, second, third))
        if not dates and found[2]:  # Only a date with separators may be year, day, month.
            return _valid((year, third, second))
        return dates
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] == ".":  # Those who write dots put the day first.
            return _valid((year, second, first))
        return _valid((year, second, first), (year, first, second))
    for found in (found for form in _WORDED for found in form.finditer(text)):
        if month := _month(found["month"].lower()):
            return _valid((int(found["year"]), month, int(found["day"] or 1)))
    return []


def _month(word: str) -> int | None:
    """Return the month, from its number, its name or an unambiguous start of its name, or None."""
    if word.isdigit():
        return int(word)
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 else None


def day_comes_first(texts: list[str]) -> bool | None:
    """Tell whether the dates in some texts put the day before the month, as 25/03/2020 does.

    Only unambiguous dates count. Return None if there are none, or if they disagree.
    """
    orders = set()
    for found in filter(None, map(_YEAR_LAST.search, texts)):
        first_is_day, second_is_day = int(found[1]) > len(_MONTHS), int(found[3]) > len(_MONTHS)
        if first_is_day != second_is_day:
            orders.add(first_is_day)
    return orders.pop() if len(orders) == 1 else None


def _valid(*candidates: tuple[int, int, int]) -> list[date]:
    """Return the distinct dates among (year, month, day) triples, dropping impossible ones."""
    dates = []
    for candidate in dict.fromkeys(candidates):
        try:
            dates.append(date(*candidate))
        except ValueError:
            continue
    return dates
