"""The report of what an import did, and what it left out."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class ImportReport:
    """What an import changed, and what is read as a result. Paths start at the root."""

    added_lines: list[str] = field(default_factory=list)
    """The lines that were written into `sources.txt`."""
    read: dict[str, int] = field(default_factory=dict)
    """How many records are read from each listed folder or file."""
    copied: dict[str, str] = field(default_factory=dict)
    """The path of the memory that each record was copied to."""
    already_copied: int = 0
    skipped: list[str] = field(default_factory=list)
    """The paths of templates and index pages, which hold no decision."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each path that holds decisions is not read, with the remedy."""
    notes: list[str] = field(default_factory=list)
    """Messages about doubts that the user should check."""

    @property
    def total(self) -> int:
        """Return how many records are now read or copied."""
        return sum(self.read.values()) + len(self.copied) + self.already_copied
