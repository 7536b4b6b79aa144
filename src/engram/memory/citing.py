"""Finding citations of memories in code, commit messages and other text.

A text can cite a memory by its id, and a record also by its path or by its label ("ADR-12"). Each
citation becomes a key, a string under which the store looks up the memory.

Every read of a repository with records loads this module, so `re` is imported where it is used.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from engram.memory.names import format_id, id_in_name

FOLDER_FILES = ("readme", "index")
"""The names of files that stand for their whole folder, as in `0012-retries/README.md`."""
# Each kind of key has a prefix. The slash sets these apart from globs' keys, which never have one.
ID, NUMBER, FILE = "/i", "/n", "/f"

FAMILIES = ("adr", "rfc", "kep")
"""The kinds of record that are numbered apart from each other. Any other series counts as ADR."""
_CITATION = (
    r"(?<!\d)(?P<id>\d{14})(?!\d)"
    r"|(?<![a-z])m?(?P<series>adr|decision|rfc|kep)s?[-_ /#]{0,2}(?:\d{4}-\d\d-\d\d[-_])?"
    r"(?P<numbers>\d{1,5}(?!\d|-\d\d-\d\d)(?:\s*(?:[/,+&]|and)\s*0\d{2,3}\b)*)"
    r"|(?P<file>\.(?:md[cx]?|rst|adoc)\b)"
)
# A word of any kind may come before a number with leading zeros, but `python-3` has no number.
_NUMBER_IN_NAME = (
    r"(?:\d{4}[-_.]\d\d[-_.]\d\d[-_. ]+)?(?!(?:19|20)\d\d[-_.]\d\d(?!\d))"
    r"(?:(?:[a-z]{2,8}[-_])?(m?[a-z]?dr|rfc|kep|decision)[-_. ]?|([a-z]{1,8})[-_. ]?(?=0\d))?"
    r"(\d{1,5})(?![^-_. ]|[-_.]\d\d[-_.]\d\d(?!\d))"
)
_LONGEST_CITED_PATH = 200
_LONGEST_SERIES = 8
MOST_NUMBER_DIGITS = 5
_RECORD_FOLDERS = (".", "doc", "adr", "architecture", "decision", "design", "rfc")
"""How the names of the folders begin that lie between a package and its records."""


def citations_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield a lookup key and an offset for each place where a text cites a memory.

    A citation is a memory's id, or the label ("ADR-12") or path of a record. The key for a cited
    file holds its path as the text gives it, in lower case, not just its name.
    """
    import re

    # "İ" is the only character that gets longer in lower case, which would shift later offsets.
    lowered = text.replace("İ", "i").lower()
    for found in re.finditer(_CITATION, lowered):
        if found["id"]:
            yield ID + found["id"], found.start()
        elif found["numbers"]:
            for number in re.findall(r"\d+", found["numbers"]):
                yield key_of_label(f"{found['series']}-{number}"), found.start()
        else:
            before = lowered[max(0, found.start() - _LONGEST_CITED_PATH) : found.start()]
            path = re.split(r"[^\w./-]", before)[-1] + found["file"]
            yield FILE + path.rpartition("./")[2].lstrip("/"), found.start()


def key_of_label(label: str) -> str:
    """Return the lookup key for a record's label, such as "ADR-12"."""
    series, _, number = label.lower().rpartition("-")
    return f"{NUMBER}{series if series in FAMILIES else FAMILIES[0]}{int(number)}"


def keys_of_citations(path: str, entry: str | None, label: str | None) -> set[str]:
    """Return the lookup keys by which citations find a record, or a memory that is a copy of it.

    There is one for its label, and one for its file's name unless it is only an `entry` in a log.
    Another repository's memory is also found by the id in its file's name.
    """
    name = path.lower().rpartition("/")[2]
    keys = set() if entry else {FILE + name}
    if label:
        keys.add(key_of_label(label))
    if (id_at_home := id_in_name(name.encode(errors="replace"))) is not None:
        keys.add(ID + format_id(id_at_home))
    return keys


def label_of_copy(source: str, part: str | None) -> str | None:
    """Return the label of the record that a memory was copied from, or None if it had none.

    `part` is the first line of the record, if that was an entry in a log.
    """
    label = label_in_name(part.lstrip("#-* ").replace(":", " ") if part else record_name(source))
    return label and with_series(label, source)


def record_name(path: str) -> str:
    """Return a document's file name without the extension, or its folder's if README or index."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    return (name.lower() in FOLDER_FILES and os.path.basename(folder)) or name


def label_in_name(name: str) -> str | None:
    """Return the number in a name like `adr-012-retry` as "ADR-12", or "-12" with no series."""
    import re

    found = re.match(_NUMBER_IN_NAME, name.lower())
    if not found:
        return None
    series = found[1] or found[2] or ""
    return f"{'' if series == 'decision' else series.upper()}-{int(found[3])}"


def with_series(label: str, path: str) -> str:
    """Complete a label such as "-12" with the series that a record's folders suggest."""
    series, _, number = label.rpartition("-")
    folders = [name.strip(".").removesuffix("s") for name in path.lower().split("/")[:-1]]
    suggested = next((name for name in reversed(folders) if name in FAMILIES), FAMILIES[0])
    return f"{'ADR' if series == 'MADR' else series or suggested.upper()}-{number}"


def typed_label(text: str) -> str | None:
    """Return what a person typed as `adr 012` in the form "ADR-12", or None if it is no label."""
    series = text.rstrip("0123456789")
    number, series = text[len(series) :], series.rstrip("-_ #")
    is_label = series.isascii() and series.isalpha() and len(series) <= _LONGEST_SERIES
    if is_label and 0 < len(number) <= MOST_NUMBER_DIGITS:
        return f"{series.upper()}-{int(number)}"
    return None


def nearest(paths: list[str], origin: str) -> list[str]:
    """Return those of the records' `paths` that are nearest to the file `origin`.

    The records of the innermost package that holds `origin` are nearest, and among those the ones
    that share the most leading folders with it. Other packages' records are all equally far.
    """

    def closeness(path: str) -> tuple[int, int]:
        package = _package_of(path)
        if not origin.startswith(package):
            return -1, 0
        same = [
            one == other for one, other in zip(path.split("/"), origin.split("/"), strict=False)
        ]
        return len(package), [*same, False].index(False)

    best = max(map(closeness, paths), default=None)
    return [path for path in paths if closeness(path) == best]


def _package_of(path: str) -> str:
    """Return the folder, with a final slash, that a record's folder documents, or "" for the root.

    For `packages/web/docs/adr/0002-ui.md` that is `packages/web/`.
    """
    folders = path.split("/")[:-1]
    starts = (at for at, name in enumerate(folders) if name.lower().startswith(_RECORD_FOLDERS))
    return "".join(f"{name}/" for name in folders[: next(starts, max(0, len(folders) - 1))])
