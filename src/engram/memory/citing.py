"""Finding citations of memories in code, commit messages and other text.

A text can cite a memory by its id, by the path of the record that it was imported from, or by that
record's number ("ADR-12"). Each citation becomes a key, a string under which the store looks up the
memory.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

FOLDER_FILES = ("readme", "index")
"""The names of files that stand for their whole folder, as in `0012-retries/README.md`."""
# Each kind of key has a prefix. The slash sets these apart from globs' keys, which never have one.
ID, NUMBER, FILE = "/i", "/n", "/f"

KINDS = ("adr", "decision", "rfc", "kep")
"""The words that introduce a record's number in a citation."""
_CITATION = (
    r"(?<!\d)(?P<id>\d{14})(?!\d)"
    rf"|(?<![a-z])m?(?:{'|'.join(KINDS)})s?[-_ /#]{{0,2}}(?:\d{{4}}-\d\d-\d\d[-_])?"
    r"(?P<numbers>\d{1,5}(?!\d|-\d\d-\d\d)(?:\s*(?:[/,+&]|and)\s*0\d{2,3}\b)*)"
    r"|(?P<file>\.md[cx]?\b)"
)
_LONGEST_CITED_PATH = 200
_MOST_PREFIX_LETTERS = 8
_MOST_NUMBER_DIGITS = 5


def citations_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield a lookup key and an offset for each place where a text cites a memory.

    A citation is a memory's id, or the number ("ADR-12") or path of a document that a memory may
    have been imported from. The key for a cited file holds its path as the text gives it, in lower
    case, not just its name.
    """
    import re  # A hook's sync loads this module, and must not pay for importing `re`.

    # "İ" is the only character that gets longer in lower case, which would shift later offsets.
    lowered = text.replace("İ", "i").lower()
    for found in re.finditer(_CITATION, lowered):
        if found["id"]:
            yield ID + found["id"], found.start()
        elif found["numbers"]:
            numbers = re.findall(r"\d+", found["numbers"])
            yield from ((NUMBER + str(int(number)), found.start()) for number in numbers)
        else:
            before = lowered[max(0, found.start() - _LONGEST_CITED_PATH) : found.start()]
            path = re.split(r"[^\w./-]", before)[-1] + found["file"]
            yield FILE + path.rpartition("./")[2].lstrip("/"), found.start()


def keys_of_source(source: str, part: str | None) -> set[str]:
    """Return the lookup keys by which citations of a document find the memory imported from it.

    There is one for the document's file name, without folders, and one for its number, as in
    "ADR-12". If the document was split into several memories, `part` is the first line of this
    memory's entry, and the only key is for the number in that line.
    """
    keys = set()
    if part:
        number = record_number(part.lstrip("#-* ").replace(":", " ") + ".md")
    else:
        number = record_number(source)
        keys.add(FILE + source.lower().rpartition("/")[2])
    if number is not None:
        keys.add(NUMBER + str(number))
    return keys


def record_name(path: str) -> str:
    """Return a document's file name without the extension, or its folder's if README or index."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    return (name.lower() in FOLDER_FILES and os.path.basename(folder)) or name


def record_number(source: str) -> int | None:
    """Return the number in a document's file name, such as 12 for `adr-0012-retry.md`, or None."""
    name = record_name(source).lower()
    words = name.replace("_", "-").replace(".", "-").replace(" ", "-").split("-")
    starts_with_date = (
        len(words) > 3
        and len(words[0]) == len("YYYY")
        and len(words[1]) == len("MM")
        and "".join(words[:3]).isdecimal()
    )
    if starts_with_date:
        del words[:3]
    if len(words) > 1 and words[0].isalpha() and len(words[0]) <= _MOST_PREFIX_LETTERS:
        del words[0]  # The first word is a prefix such as "adr" or "rfc".
    # A prefix may also be attached to the number, as in "adr012".
    digits = words[0].lstrip("adrfcmk")
    return int(digits) if digits.isdecimal() and len(digits) <= _MOST_NUMBER_DIGITS else None
