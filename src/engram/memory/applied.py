"""A memory as the cache gives it back."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from engram.memory.file import MemoryFile
from engram.memory.findings import Answer
from engram.memory.names import format_id
from engram.memory.status import ACCEPTED


class Memory(MemoryFile, Answer):
    """A memory with what only the whole store can tell: its place in the lineage."""

    applied_at: str
    superseded_by: int | None
    successors: list[int]
    contested_with: list[int]
    inherited: list[str]
    """Those of "paths" and "topics" that it has from the memories which it replaces."""
    current: list[int] = []  # noqa: RUF012 - only ever replaced
    """The memories that stand in its place today. Only `Engram.get` fills in this and `titles`."""
    titles: dict[int, str] = {}  # noqa: RUF012

    outdated: str | None
    """How its source has gone its own way since the import, if it has."""

    @cached_property
    def gist(self) -> str:
        from engram.memory.gist import gist

        return gist(self.body)

    @property
    def content(self) -> tuple[object, ...]:
        title, topics, supersedes, paths, *rest = super().content
        topics, paths = (
            [] if "topics" in self.inherited else topics,
            [] if "paths" in self.inherited else paths,
        )
        return (title, topics, supersedes, paths, *rest)

    def summary(self) -> dict[str, object]:
        return self._json(
            "id title status gist outdated topics file_path superseded_by contested_with"
        )

    def to_json(self) -> dict[str, object]:
        return self._json(
            "id slug title status gist topics author body supersedes superseded_by successors"
            " current contested_with paths inherited source outdated file_path applied_at"
        )

    def details(self) -> dict[str, str]:
        """What is shown above the body, by label."""
        lines = {
            "status": self.status * (self.status != ACCEPTED),
            "outdated": self.outdated,
            "topics": ", ".join(self.topics) + " (inherited)" * ("topics" in self.inherited),
            "paths": ", ".join(self.paths) + " (inherited)" * ("paths" in self.inherited),
            "author": self.author,
            "supersedes": self._named(self.supersedes),
            "superseded by": self._named(self.successors),
            "current": self._named(self.current),
            "contested by": self._named(self.contested_with),
            "source": self.source,
            "file": self.file_path,
        }
        return {label: text for label, text in lines.items() if text}

    def __str__(self) -> str:
        details = [f"{label}: {text}" for label, text in self.details().items()]
        return "\n".join([f"{format_id(self.id)}  {self.title}", *details, "", self.body])

    def _named(self, ids: Iterable[int]) -> str:
        titles = self.titles
        return ", ".join(format_id(i) + (f" ({titles[i]})" if i in titles else "") for i in ids)

    def _json(self, keys: str) -> dict[str, object]:
        return {key: getattr(self, key) for key in keys.split()}
