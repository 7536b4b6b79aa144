"""Helpers that make users' text safe to print or store, and cut it to size."""

import sys

_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]
_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_REPLACEMENTS = dict.fromkeys(_CONTROLS + _BIDI_OVERRIDES, "\ufffd")


def printable(text: str) -> str:
    """Replace the control characters in `text` that a terminal would obey instead of showing.

    Tabs and newlines are kept. Characters that override the direction of text are replaced too.
    """
    if text.replace("\n", "").isprintable():
        return text
    return storable(text).translate(_REPLACEMENTS)


def storable(text: str) -> str:
    """Replace each surrogate in `text` with `?`, so that SQLite accepts the text.

    Python decodes bytes that are not valid UTF-8 as surrogates.
    """
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    """Join the lines of `text` with spaces, and strip the whitespace at both ends."""
    return (text if text.isprintable() else " ".join(text.splitlines())).strip()


def shorten(text: str, most: int) -> str:
    """Cut `text` to at most `most` characters, ending it with an ellipsis if it was cut."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def size_of(text: str) -> int:
    """Return the size of `text` in bytes as it is printed, which is what agents' limits count."""
    return len(printable(text).encode())


def shorten_to_bytes(text: str, most_bytes: int) -> str:
    """Cut `text` to at most `most_bytes` printed bytes, ending with an ellipsis if it was cut."""
    if size_of(text) <= most_bytes:
        return text
    room = max(0, most_bytes - size_of("…"))
    return printable(text).encode()[:room].decode(errors="ignore").rstrip() + "…"


def counted(count: int, singular: str, plural: str = "") -> str:
    """Return a count with its noun in the right number, such as "1 file" or "2 files"."""
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def warn(message: str) -> None:
    """Print `message` to stderr as one printable line that starts with "engram:"."""
    print("engram:", printable(one_line(message)), file=sys.stderr)
