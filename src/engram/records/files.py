"""Telling by their names which files are records, and which hold a record's metadata.

Every read of a repository with records loads this module, so it imports nothing that is slow.
"""

from __future__ import annotations

from engram.memory.citing import FOLDER_FILES

MARKDOWN = (".md", ".markdown", ".mdx", ".mdc", ".cursorrules")
RESTRUCTURED_TEXT = (".rst",)
ASCIIDOC = (".adoc", ".asciidoc")
DOCUMENTS = (*MARKDOWN, *RESTRUCTURED_TEXT, *ASCIIDOC)
"""The endings of the files that are read in a listed folder."""

SIDECAR_ENDINGS = (".yaml", ".yml", ".json")
_FOLDER_SIDECARS = ("kep", "meta", "metadata", "adr", "decision")
_FEWEST_DIGITS = 3

RULE_PLACES = {
    ".claude/rules": True,
    ".cursor/rules": False,
    ".cursorrules": True,
    ".github/copilot-instructions.md": True,
    ".github/instructions": False,
    ".kiro/steering": True,
    ".serena/memories": False,
}
"""The places where agents keep rules, and whether a rule there with no scope always applies."""


def sidecar_names(name: str) -> list[str]:
    """Return the names that the sidecar of the record called `name` may have, best first.

    A sidecar is a YAML or JSON file beside a record that holds its metadata. It is named like the
    record or, for a README or an index, has a conventional name such as `kep.yaml`.
    """
    stem = name.rpartition(".")[0] or name
    others = _FOLDER_SIDECARS if stem.lower() in FOLDER_FILES else ()
    return [each + ending for each in (stem, *others) for ending in SIDECAR_ENDINGS]


def is_numbered(name: str) -> bool:
    """Tell whether a name is a number of three digits or more and a title, as in `adr012-retry`."""
    numbered = name.lower().lstrip("madrfckep-_")
    title = numbered.lstrip("0123456789")
    return len(numbered) - len(title) >= _FEWEST_DIGITS and any(map(str.isalpha, title))


def rule_place(path: str) -> str | None:
    """Return which of the agents' rule locations, such as `.cursor/rules`, has a path, or None."""
    return next((place for place in RULE_PLACES if f"/{place}/" in f"/{path}/"), None)


def folder_above(path: str, inner: str) -> str | None:
    """Return the folder in which a path enters `inner`, or None if it never does.

    For `web/.cursor/rules/a.mdc` and `.cursor/rules` that is `web`. The root is the empty string.
    """
    before, found, _ = f"/{path}/".partition(f"/{inner}/")
    return before.lstrip("/") if found else None
