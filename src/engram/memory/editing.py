"""Changing one key in a file's frontmatter, while every other byte stays as it is."""

from __future__ import annotations

import re

from engram.memory import values
from engram.memory.frontmatter import Field

Value = list[str] | str
"""The items of a list such as `paths`, or the text of a `status`."""

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|(?<!\w)'[^']*+'""")


class Lines:
    """The lines of a file, each with its own line end. Indexes count from 0."""

    def __init__(self, text: str) -> None:
        self.lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        first_end = re.search(r"\r\n|\r|\n", text)
        self._line_end = first_end[0] if first_end else "\n"

    def replaced(self, start: int, stop: int, new: list[str]) -> str:
        """Return the text with the lines from `start` up to `stop` replaced by `new` ones."""
        before = "".join(self.lines[:start])
        if new and before and not before.endswith(("\n", "\r")):
            before += self._line_end
        return before + "".join(line + self._line_end for line in new) + "".join(self.lines[stop:])

    def with_new_key(self, key: str, value: Value) -> str:
        """Return the text with a key added at the end of its frontmatter, which it must have."""
        dashes = [
            at for at, line in enumerate(self.lines) if line.strip("\ufeff").rstrip() == "---"
        ]
        return self.replaced(dashes[1], dashes[1], [f"{key}: {written(value)}"])

    def with_value(self, field: Field, typed_value: str) -> str:
        """Return the text with a field's value replaced, or without the field if that is empty.

        Comments in the field stay, and so does the way in which its key is written.
        """
        start, lines = field.line - 1, field.lines
        while len(lines) > 1 and lines[-1].strip()[:1] in ("", "#"):
            lines = lines[:-1]  # What follows the value is not part of it.
        is_hashtags = field.key == "topics" and re.match(r"\s*#\S", lines[0])
        comments = [] if is_hashtags else list(filter(None, map(_comment_in, lines)))
        new = [comment.strip() for comment in comments]
        if typed_value:
            key = self.lines[start].partition(":")[0]
            new = [f"{key}: {typed_value}{''.join(comments[:1])}", *new[1:]]
        return self.replaced(start, start + len(lines), new)

    def with_bullets(self, field: Field, old: list[str], new: list[str]) -> str | None:
        """Return the text with a block list's items changed, or None if the field is no such list.

        An item that stays keeps its line, so that its comment stays with it.
        """
        bullets = [
            at for at, line in enumerate(field.lines) if at and line.lstrip().startswith("- ")
        ]
        if not new or not old or len(bullets) != len(old):
            return None
        indent = field.lines[bullets[0]].partition("-")[0]
        items, edited = dict(zip(bullets, old, strict=True)), []
        for at in range(1, bullets[-1] + 1):
            if at not in items or items[at] in new:
                edited.append(field.lines[at])
            elif comment := _comment_in(field.lines[at]):
                edited.append(f"{indent}# {items[at]}:{comment.strip()[1:]}")
        edited += (
            f"{indent}- {values.write_text(item, ' -_./*+')}" for item in new if item not in old
        )
        return self.replaced(field.line, field.line + bullets[-1], edited)

    def with_items_replaced(self, field: Field, replacements: dict[str, str]) -> str:
        """Return the text with whole items of a list replaced, each where it stands."""
        start, stop = field.line - 1, field.line - 1 + len(field.lines)
        alternatives = "|".join(map(re.escape, replacements))
        item = re.compile(rf"""(?<![^\s\[,:"'])(?:{alternatives})(?![^\s\],"'])""")
        edited = []
        for line in self.lines[start:stop]:
            value, *comment = re.split(r"(\s#)", line, maxsplit=1)
            edited += [item.sub(lambda found: replacements[found[0]], value), *comment]
        return "".join([*self.lines[:start], *edited, *self.lines[stop:]])


def written(value: Value) -> str:
    """Return a value as YAML."""
    return values.write_text(value) if isinstance(value, str) else values.write_list(value)


def _comment_in(line: str) -> str:
    """Return the comment at the end of a line of YAML with the spaces before it, or ""."""
    without_strings = _QUOTED.sub(lambda found: "x" * len(found[0]), f" {line}")
    found = re.search(r"(?<!\s)\s++#", without_strings)
    return " " + f" {line}"[found.start() + 1 :] if found else ""
