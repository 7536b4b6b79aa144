"""Parsing dates in the many forms and languages that people write them in."""

from __future__ import annotations

import re
from datetime import date

from engram.base.record import Row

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
_WORDED = (
    rf"{_ORDINAL}[ -](?:of |de )?{_MONTH}[.,]?[ -](?:de )?{_YEAR}",
    rf"{_YEAR},? {_MONTH}\.? {_ORDINAL}(?!\d)",
    rf"{_MONTH}\.?,? (?:{_ORDINAL},? |de )?{_YEAR}",
    rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?{_ORDINAL} ?[日일]",
)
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


class WrittenDate(Row):
    """A date as the number YYYYMMDD, under each order in which a team may write day and month.

    The two differ only for a date such as 03/04/2020. A reading that is impossible is 0.
    """

    if_day_first: int
    if_month_first: int


NO_DATE = WrittenDate(0, 0)


def date_in(text: str) -> WrittenDate | None:
    """Return the date that is written in a text, or None if it has none."""
    written = NO_DATE
    if (found := _YEAR_FIRST.search(text)) and (found[2] or len(found[0]) == len("YYYYMMDD")):
        year, second, third = int(found[1]), int(found[3]), int(found[4])
        number = _number(year, second, third)
        if not number and found[2]:  # Only a date with separators may be year, day, month.
            number = _number(year, third, second)
        written = WrittenDate(number, number)
    elif found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        day_first = _number(year, second, first)
        # Those who write dots put the day first.
        month_first = day_first if found[2] == "." else _number(year, first, second)
        written = WrittenDate(day_first, month_first)
    elif any(map(str.isdigit, text)):
        for found in (found for form in _WORDED for found in re.finditer(form, text)):
            if month := _month(found["month"].lower()):
                number = _number(int(found["year"]), month, int(found["day"] or 1))
                written = WrittenDate(number, number)
                break
    return None if written == NO_DATE else written


def _month(word: str) -> int | None:
    """Return the month, from its number, its name or an unambiguous start of its name, or None."""
    if word.isdigit():
        return int(word)
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 else None


def _number(year: int, month: int, day: int) -> int:
    """Return a date as the number YYYYMMDD, or 0 if there is no such day."""
    try:
        return int(f"{date(year, month, day):%Y%m%d}")
    except ValueError:
        return 0
