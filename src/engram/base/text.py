"""Making users' text safe to show."""

import sys

_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]
_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_DEFUSED = dict.fromkeys(_CONTROLS + _BIDI_OVERRIDES, "\ufffd")


def printable(text: str) -> str:
    """Replace whatever a terminal would obey instead of showing."""
    if text.replace("\n", "").isprintable():
        return text
    return storable(text).translate(_DEFUSED)


def storable(text: str) -> str:
    """Without the stand-ins for bytes that were not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    return (text if text.isprintable() else " ".join(text.splitlines())).strip()


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def size_of(text: str) -> int:
    """In bytes as it is printed, which is what agents' caps count."""
    return len(printable(text).encode())


def within(text: str, most_bytes: int) -> str:
    if size_of(text) <= most_bytes:
        return text
    return printable(text).encode()[: max(0, most_bytes - 3)].decode(errors="ignore").rstrip() + "…"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def warn(message: str) -> None:
    print("engram:", printable(one_line(message)), file=sys.stderr)
