"""What an import did, and what it left."""

from __future__ import annotations

from dataclasses import dataclass, field

from engram.base.system import relative


@dataclass
class ImportReport:
    """Each by the record's name: its path, and for an entry of a log its first line."""

    imported: dict[str, str] = field(default_factory=dict)
    updated: dict[str, str] = field(default_factory=dict)
    """Both give the memory's path."""
    present: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    not_taken: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """By their kind and its remedy."""
    notes: list[str] = field(default_factory=list)

    def leave(self, path: str, kind: str, remedy: str) -> None:
        self.not_taken.setdefault((kind, remedy), []).append(relative(path))

    @property
    def is_complete(self) -> bool:
        has_any = self.imported or self.updated or self.present
        return bool(has_any) and not self.failed and not self.not_taken
