"""Memory ids and file names.

A memory's id is a UTC time as 14 digits, and its file is `<id>_<slug>.md`. A record's id is a 9
followed by 13 digits of a hash of its path.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from engram.base.errors import EngramError
from engram.base.text import shorten
from engram.git.layout import MEMORIES

# Every hook loads this module, so what only writing a memory needs is imported where it is used.

ID_DIGITS = 14
FIRST_RECORD_ID, _RECORD_IDS = 90_000_000_000_000, 10_000_000_000_000
LIST_NAME = "sources.txt"
"""The file in the memories folder that lists the folders and files which hold records."""
LIST_PATH = f"{MEMORIES}/{LIST_NAME}"
THE_LIST = f"/{LIST_PATH}".encode()
"""The name that the list itself has in a listing."""
_LONGEST_FILE_NAME = 255
_MOST_TITLE_CHARACTERS = 1000
_LONGEST_QUOTED_TITLE = 80
_SLUG_CHARACTERS = 60
_SLUG_BYTES = _LONGEST_FILE_NAME - ID_DIGITS - len("_.md")
_MARKDOWN_LOOKALIKES = (b".markdown", b".mdx", b".txt")


def format_id(memory_id: int) -> str:
    return f"{memory_id:014d}"


def format_ids(ids: Iterable[int]) -> str:
    return ", ".join(map(format_id, ids))


def shown_ids(ids: Iterable[int], labels: dict[int, str]) -> str:
    """Join ids with commas for people to read, with a label such as "ADR-12" where one has it."""
    return ", ".join(labels.get(memory_id) or format_id(memory_id) for memory_id in ids)


def titled_ids(ids: Iterable[int], labels: dict[int, str], titles: dict[int, str]) -> str:
    """Join ids as `shown_ids` does, each followed by its title in quotes where that is known."""
    names = []
    for memory_id in ids:
        name = shown_ids([memory_id], labels)
        title = shorten(titles.get(memory_id, ""), _LONGEST_QUOTED_TITLE)
        names.append(f'{name} "{title}"' if title else name)
    return ", ".join(names)


def is_id(text: str) -> bool:
    """Tell whether a text is exactly 14 ASCII digits, the form of a memory id."""
    return len(text) == ID_DIGITS and text.isascii() and text.isdigit()


def is_record_id(memory_id: int) -> bool:
    """Tell whether an id has the form of a record's, and not that of a time."""
    return memory_id >= FIRST_RECORD_ID


def record_id(path: str, entry: str = "") -> int:
    """Return the id of the record at `path`, or of the `entry` in the log at `path`.

    Memories refer to records by these ids, so the way in which they are made must never change.
    """
    from hashlib import sha256
    from unicodedata import normalize

    key = normalize("NFC", f"{path}#{entry}" if entry else path).encode(errors="replace")
    return FIRST_RECORD_ID + int(sha256(key).hexdigest(), 16) % _RECORD_IDS


def is_listed(name: bytes) -> bool:
    """Tell whether a name in a listing is that of a file of records, which begins with a slash."""
    return name.startswith(b"/")


def parse_id(value: int | str) -> int:
    """Return the memory id given as a number, as 14 digits, or as a memory's file name or path.

    Raise EngramError for anything else.
    """
    text = format_id(value) if isinstance(value, int) else value.strip()
    if is_id(text):
        return int(text)
    if (found := id_in_name(text.rpartition("/")[2].encode(errors="replace"))) is not None:
        return found
    # The value is not echoed: in a new memory's `supersedes` it could be a secret.
    raise EngramError(
        "that is not a memory id, which has 14 digits, nor the path of a memory or of a record"
        " that is read here; `engram recent` lists them"
    )


def id_in_name(name: bytes) -> int | None:
    """Return the id in a file name of the form `<14 digits>_<slug>.md`, or None for other names."""
    digits = name[:ID_DIGITS]
    is_markdown = name[-3:].lower() == b".md"
    return int(digits) if is_markdown and name[ID_DIGITS:15] == b"_" and digits.isdigit() else None


def id_in_path(path: str) -> int | None:
    """Return the id of the memory file at a path from the repository root, or else None."""
    folder, _, name = path.rpartition("/")
    return id_in_name(name.encode(errors="replace")) if folder == MEMORIES else None


def could_be_same_memory(old_path: str, new_path: str) -> bool:
    """Tell whether two paths could be one memory before and after a rename or a renumbering.

    That is so if they have the same id or the same slug.
    """
    cut = len(MEMORIES) + 1 + ID_DIGITS
    return old_path[:cut] == new_path[:cut] or old_path[cut:] == new_path[cut:]


def is_ignored(name: bytes) -> bool:
    """Tell whether a name in the memories folder was never meant as a memory, and is skipped.

    Examples are hidden files, editors' backups and README.md. A folder's name must end in a slash.
    """
    if is_listed(name):
        return False
    lower = name.lower()
    if lower.startswith((b".", b"#")):
        return name != b"."
    if lower.endswith((b".md", b"/")):
        return lower == b"readme.md"
    return not (lower.endswith(_MARKDOWN_LOOKALIKES) and name[:ID_DIGITS].isdigit())


def path_of(name: bytes) -> str:
    """Return the path from the repository root, for display, of a name in a listing."""
    if is_listed(name):
        return name[1:].decode(errors="replace")
    return f"{MEMORIES}/{name.decode(errors='replace')}".removesuffix("/.").rstrip("/")


def path_for(memory_id: int, slug: str) -> str:
    """Return the path from the repository root of the memory file with this id and slug."""
    return f"{MEMORIES}/{format_id(memory_id)}_{slug}.md"


def slugify(title: str) -> str:
    """Turn a title into the lower-case, hyphenated words that follow the id in a file name."""
    import unicodedata

    words = "".join(
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in unicodedata.normalize("NFC", title[:_MOST_TITLE_CHARACTERS].lower())
        if character not in "'’\ufe0f"
    ).split()
    slug = "-".join(words)[:_SLUG_CHARACTERS].encode()[:_SLUG_BYTES].decode(errors="ignore")
    return slug.rstrip("-") or "memory"


def id_at(seconds: float | None = None) -> int:
    """Return the memory id for a Unix time, which is the time now by default."""
    return int(time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds)))


def id_after(memory_id: int) -> int:
    """Return the memory id (a timestamp) one second after this one, or id + 1 if it is no time."""
    from datetime import datetime, timedelta

    digits = format_id(memory_id)
    try:
        later = datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}") + timedelta(seconds=1)
    except (ValueError, OverflowError):
        return (memory_id + 1) % int(10**ID_DIGITS)
    return int(f"{later.year}{later:%m%d%H%M%S}")
