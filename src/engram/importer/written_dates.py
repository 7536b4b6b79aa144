"""The date of a decision record, as its authors wrote it."""

from __future__ import annotations

import re
from datetime import date
from functools import lru_cache

_YEAR_FIRST = re.compile(r"(?<!\d)((?:19|20)\d\d)([-/._]?)(\d\d?)\2(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
_WORDED = re.compile(
    r"(?<!\d)\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:of |de )?[^\W\d]{3,10}[.,]?[ -](?:de )?(?:19|20)\d\d"
    r"|\b[^\W\d]{3,10}\.? (?:\d\d?(?:st|nd|rd|th)?,? )?(?:19|20)\d\d"
    r"|(?:19|20)\d\d ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]"
)
_LANGUAGES = ["en", "fr", "de", "es", "pt", "it", "nl", "sv", "nb", "pl", "ru", "ja", "ko"]


@lru_cache(maxsize=1024)
def readings(text: str) -> list[date]:
    """What the text's date can mean: nothing, one date, or day first and then month first."""
    if (found := _YEAR_FIRST.search(text)) and (found[2] or len(found[0]) == 8):
        return _valid((int(found[1]), int(found[3]), int(found[4])))
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] == ".":  # Those who write dots put the day first.
            return _valid((year, second, first))
        return _valid((year, second, first), (year, first, second))
    if found := _WORDED.search(text):
        import dateparser  # Slow to import, and most records never need it.

        settings = {"REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"}
        parsed = dateparser.parse(found[0], languages=_LANGUAGES, settings=settings)
        return [parsed.date()] if parsed else []
    return []


def day_comes_first(texts: list[str]) -> bool | None:
    """The order that a set's unmistakable dates show, if they agree."""
    found = filter(None, map(_YEAR_LAST.search, texts))
    orders = {int(f[1]) > 12 for f in found if (int(f[1]) > 12) != (int(f[3]) > 12)}
    return orders.pop() if len(orders) == 1 else None


def _valid(*candidates: tuple[int, int, int]) -> list[date]:
    dates = []
    for candidate in dict.fromkeys(candidates):
        try:
            dates.append(date(*candidate))
        except ValueError:
            continue
    return dates
