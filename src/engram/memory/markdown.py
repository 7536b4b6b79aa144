"""The little that engram needs to know about markdown."""

from __future__ import annotations

from collections.abc import Iterator


def unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def trim_blank_lines(text: str) -> str:
    """Drop the blank lines around a text, and none of the spaces on its first and last line."""
    text = text.strip("\n")
    if not (text[:1].isspace() or text[-1:].isspace()):
        return text
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) if filled else ""


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that stand outside code fences."""
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        bare = line.strip()
        if fence:
            if bare.startswith(fence) and not bare.strip(fence[0]):
                fence = ""
        elif bare.startswith("~~~") or (bare.startswith("```") and "`" not in bare.lstrip("`")):
            fence = bare[: len(bare) - len(bare.lstrip(bare[0]))]
        else:
            yield number, line


def find_conflict_marker(text: str) -> int | None:
    """The line of the first marker. `=======` alone is none: it also underlines headings."""
    if "<<<<" not in text and ">>>>>>>" not in text:
        return None
    words = [(number, line.partition(" ")[0].rstrip()) for number, line in prose_lines(text)]
    seen = {word for _, word in words}
    for number, word in words:
        # Markers of another length (`conflict-marker-size`) count only as a whole set.
        is_set = {mark * len(word) for mark in "=>"} <= seen and word == "<" * max(4, len(word))
        if word in ("<<<<<<<", ">>>>>>>") or is_set:
            return number
    return None
