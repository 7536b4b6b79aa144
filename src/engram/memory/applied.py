"""A memory as the cache gives it back."""

from collections.abc import Iterable

from engram.memory.file import MemoryFile
from engram.memory.findings import Answer
from engram.memory.names import format_id


class Memory(MemoryFile, Answer):
    """A memory with what only the whole store can tell: its place in the lineage."""

    applied_at: str
    superseded_by: int | None
    successors: list[int]
    contested_with: list[int]

    def summary(self) -> dict[str, object]:
        return self._json("id title topics file_path superseded_by contested_with")

    def to_json(self) -> dict[str, object]:
        return self._json(
            "id slug title topics author body supersedes superseded_by successors contested_with"
            " paths file_path applied_at"
        )

    def details(self) -> dict[str, str]:
        """What is shown above the body, by label."""
        listed: dict[str, Iterable[str]] = {
            "topics": self.topics,
            "paths": self.paths,
            "author": filter(None, [self.author]),
            "supersedes": map(format_id, self.supersedes),
            "superseded by": map(format_id, self.successors),
            "contested by": map(format_id, self.contested_with),
            "file": [self.file_path],
        }
        joined = {label: ", ".join(items) for label, items in listed.items()}
        return {label: text for label, text in joined.items() if text}

    def __str__(self) -> str:
        details = [f"{label}: {text}" for label, text in self.details().items()]
        return "\n".join([f"{format_id(self.id)}  {self.title}", *details, "", self.body])

    def _json(self, keys: str) -> dict[str, object]:
        return {key: getattr(self, key) for key in keys.split()}
