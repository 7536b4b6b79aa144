"""How code and commits cite a memory: by its id, its source's path, or that record's number."""

from __future__ import annotations

import os
from collections.abc import Iterator

FOLDER_FILES = ("readme", "index")
# What a key begins with. No glob's key has a slash.
ID, NUMBER, FILE = "/i", "/n", "/f"

KINDS = ("adr", "decision", "rfc", "kep")
_CITATION = (
    r"(?<!\d)(?P<id>\d{14})(?!\d)"
    rf"|(?<![a-z])m?(?:{'|'.join(KINDS)})s?[-_ /#]{{0,2}}(?:\d{{4}}-\d\d-\d\d[-_])?"
    r"(?P<numbers>\d{1,5}(?!\d|-\d\d-\d\d)(?:\s*(?:[/,+&]|and)\s*0\d{2,3}\b)*)"
    r"|(?P<file>\.md[cx]?\b)"
)


def citations_in(text: str) -> Iterator[tuple[str, int]]:
    """Each one's key, and where it stands. A file's key holds its path as written."""
    import re

    lowered = text.replace("İ", "i").lower()  # Its lower case alone is longer, and moves the rest.
    for found in re.finditer(_CITATION, lowered):
        if found["id"]:
            yield ID + found["id"], found.start()
        elif found["numbers"]:
            numbers = re.findall(r"\d+", found["numbers"])
            yield from ((NUMBER + str(int(each)), found.start()) for each in numbers)
        else:
            before = lowered[max(0, found.start() - 200) : found.start()]
            path = re.split(r"[^\w./-]", before)[-1] + found["file"]
            yield FILE + path.rpartition("./")[2].lstrip("/"), found.start()


def keys_of_source(source: str, part: str | None) -> set[str]:
    """The keys under which an imported memory is filed. A file's has only its name."""
    number = number_in((part or "").lstrip("#-* ").replace(":", " ") + ".md" if part else source)
    named = set() if part else {FILE + source.lower().rpartition("/")[2]}
    return named | ({NUMBER + str(number)} if number is not None else set())


def record_name(path: str) -> str:
    """Its file's name with no ending. A README or an index has its folder's."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    return (name.lower() in FOLDER_FILES and os.path.basename(folder)) or name


def number_in(source: str) -> int | None:
    """The number by which people cite a record, from its path."""
    name = record_name(source).lower()
    words = name.replace("_", "-").replace(".", "-").replace(" ", "-").split("-")
    if (
        len(words) > 3
        and len(words[0]) == 4
        and "".join(words[:3]).isdecimal()
        and len(words[1]) == 2
    ):
        del words[:3]  # A date.
    if len(words) > 1 and words[0].isalpha() and len(words[0]) <= 8:
        del words[0]  # Such as "adr" or "rfc".
    digits = words[0].lstrip("adrfcmk")
    return int(digits) if digits.isdecimal() and len(digits) <= 5 else None
