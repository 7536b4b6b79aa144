"""`Memory`, the form in which the cache returns a memory, and its text and JSON output."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from engram.memory.file import MemoryFile
from engram.memory.findings import Answer
from engram.memory.names import format_id, shown_ids, titled_ids
from engram.memory.status import ACCEPTED


class Memory(MemoryFile, Answer):
    """A memory read from the store: its file's contents, and how it relates to other memories."""

    applied_at: str
    """The time at which a sync wrote this memory to the store."""
    superseded_by: int | None
    """The newest of the memories that directly supersede this one, if there are any."""
    successors: list[int]
    """All the memories that directly supersede this one."""
    contested_with: list[int]
    """Rival memories: they replace the same decision as this one, and nothing settles which won."""
    inherited: list[str]
    """The fields ("paths", "topics") whose values come from the memories that this one replaces."""
    current: list[int] = []  # noqa: RUF012 - only ever replaced
    """The memories at the ends of this one's chains of successors. Only `Engram.get` sets this."""
    titles: dict[int, str]
    """The titles of its successors and rivals, by id. `Engram.get` adds all other related ones."""
    labels: dict[int, str]
    """The label, such as "ADR-12", of this memory and of each related one that is such a record."""
    stated_supersedes: list[int]
    """The ids that the memory's own `supersedes` key gives, without those found by linking."""

    @property
    def date(self) -> str | None:
        """Return the day on which the decision was made as YYYY-MM-DD, or None if it is unknown."""
        digits = format_id(self.made_at)
        return f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}" if self.made_at else None

    @property
    def shown_id(self) -> str:
        """Return what people see and type for this memory: a record's label, or else the id."""
        return shown_ids([self.id], self.labels)

    @property
    def id_and_title(self) -> str:
        """Return how a message names this memory: by its id or label, and its title."""
        return titled_ids([self.id], self.labels, {self.id: self.title})

    @cached_property
    def gist(self) -> str:
        """Return the one or two sentences of the body that state the decision."""
        # The import is late because a sync loads this module and needs no gist.
        from engram.memory.gist import gist

        return gist(self.body)

    @property
    def content(self) -> tuple[object, ...]:
        """Return a tuple of what the memory says (title, body and so on), for comparing memories.

        Topics and paths that it only inherits from the memories it replaces are left empty.
        """
        title, topics, _, paths, *rest = super().content
        if "topics" in self.inherited:
            topics = []
        if "paths" in self.inherited:
            paths = []
        return (title, topics, self.stated_supersedes, paths, *rest)

    def summary(self) -> dict[str, object]:
        """Return the memory as a short dict for JSON, with its key sentences but no body."""
        return self._json(
            "id label title status gist topics file_path superseded_by contested_with"
        )

    def to_json(self) -> dict[str, object]:
        return self._json(
            "id label slug title date status gist topics author body supersedes superseded_by"
            " successors current contested_with paths forbid forbid_files inherited source"
            " file_path applied_at"
        )

    def details(self) -> dict[str, str]:
        """Return the memory's metadata (status, topics and so on) as display text, by label.

        It is shown above the memory's body. Empty values are left out.
        """
        lines = {
            "status": "" if self.status == ACCEPTED else self.status,
            "id": format_id(self.id) if self.label else "",
            "date": self.date if self.is_record else "",
            "topics": self._format_inheritable("topics", self.topics),
            "paths": self._format_inheritable("paths", self.paths),
            "forbid": ", ".join(self.forbid),
            "forbid-files": ", ".join(self.forbid_files),
            "author": self.author,
            "supersedes": self.name_related(self.supersedes),
            "superseded by": self.name_related(self.successors),
            "current": self.name_related(self.current),
            "contested by": self.name_related(self.contested_with),
            "source": "" if self.is_record else self.source,
            "file": self.file_path,
        }
        return {label: text for label, text in lines.items() if text}

    def __str__(self) -> str:
        details = [f"{label}: {text}" for label, text in self.details().items()]
        return "\n".join([f"{self.shown_id}  {self.title}", *details, "", self.body])

    def _format_inheritable(self, field: str, values: list[str]) -> str:
        """Join a memory's topics or paths with commas, for display.

        Add "(inherited)" if they come from the memories that it replaces.
        """
        text = ", ".join(values)
        return f"{text} (inherited)" if field in self.inherited else text

    def name_related(self, ids: Iterable[int]) -> str:
        """Return the ids or labels of some related memories with their titles, for a message."""
        return titled_ids(ids, self.labels, self.titles)

    def _json(self, keys: str) -> dict[str, object]:
        """Return a dict of the attributes whose names are listed, space-separated, in `keys`."""
        return {key: getattr(self, key) for key in keys.split()}
