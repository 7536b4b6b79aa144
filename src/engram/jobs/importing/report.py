"""The report of what an import did, and what it left out."""

from __future__ import annotations

from dataclasses import dataclass, field

from engram.base.system import relative


@dataclass
class ImportReport:
    """What became of each record in an import.

    A record is named by its path, and an entry of a log by its first line as well.
    """

    imported: dict[str, str] = field(default_factory=dict)
    """The path of the memory that was created for each record."""
    updated: dict[str, str] = field(default_factory=dict)
    """The path of the memory that was rewritten for each changed record."""
    present: list[str] = field(default_factory=list)
    """The records that already have a memory, which was left as it is."""
    skipped: list[str] = field(default_factory=list)
    """The paths of templates and index pages, which hold no decision."""
    failed: dict[str, str] = field(default_factory=dict)
    """The error message for each record that could not be imported."""
    not_taken: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The paths that may hold decisions but were not read, by their kind and its remedy."""
    notes: list[str] = field(default_factory=list)
    """Messages about guesses and doubts that the user should check."""

    def leave(self, path: str, kind: str, remedy: str) -> None:
        """Add an unread file or folder to the report, with what it is and how to import it."""
        self.not_taken.setdefault((kind, remedy), []).append(relative(path))

    @property
    def is_complete(self) -> bool:
        """Tell whether the import found at least one record, and none failed or was left unread."""
        has_any = self.imported or self.updated or self.present
        return bool(has_any) and not self.failed and not self.not_taken
