"""Parsing one memory file and collecting its errors. Checks across files happen in Sync.

`lint` and `salvage` are imported late, because a hook's sync of valid files needs neither.
"""

from __future__ import annotations

from engram.base.errors import ParseError, UnreadError
from engram.base.record import Row
from engram.cache.source import FOLDER_ITSELF, Signature, SourceFile
from engram.cache.sync_tables import COPY_OF, EDITED_COPY_OF, SUPERSEDES, RecordFacts, Reference
from engram.memory.copies import is_edited, is_old_copy
from engram.memory.file import NAME_RULE, MemoryFile
from engram.memory.names import id_in_name, is_record_id, path_of
from engram.memory.secrets import describe_secret, mask_file
from engram.memory.status import can_supersede

FileFinding = tuple[str, int, str]
"""A finding's code, line and message. The line is 0 if the finding is about the whole file."""

_RENAME_OR_IMPORT = f"{NAME_RULE}, or run `engram import .agents/memories`"


class ParsedFile(Row):
    """The result of parsing one source file: its memory if it is valid, and its findings."""

    name: bytes
    signature: Signature
    memory: MemoryFile | None
    findings: list[FileFinding]
    links: list[tuple[int, int]]
    """The links that the file states, each as an older id and the newer id that supersedes it.

    A broken file's links still count, so that what it replaced stays replaced while it is fixed.
    """
    references: list[Reference]
    """The memory's mentions of records."""

    @property
    def is_gone(self) -> bool:
        """Tell whether the memory file is gone from the folder, git index or commit being read."""
        return not (self.memory or self.findings)


class ParsedRecords(Row):
    """The result of parsing one listed file, which may hold no record, one, or many."""

    name: bytes
    signature: Signature
    exists: bool
    memories: list[MemoryFile]
    facts: list[RecordFacts]
    """What is needed to link each of the memories, in the same order."""
    findings: list[FileFinding]
    references: list[Reference]


def references_of(memory: MemoryFile, name: bytes) -> list[Reference]:
    """Return a parsed memory's mentions of records: those it supersedes or is a copy of."""
    references: list[Reference] = []

    def add(kind: str, target_id: int | None, path: str, title: str, label: str) -> None:
        origin = memory.file_path
        references.append(Reference(name, memory.id, kind, origin, target_id, path, title, label))

    if memory.source and is_old_copy(memory):
        kind = EDITED_COPY_OF if is_edited(memory) else COPY_OF
        entry_title = memory.title if memory.source_part else ""
        add(kind, None, memory.source, entry_title, memory.label or "")
    if can_supersede(memory.status):
        for older in filter(is_record_id, memory.supersedes):
            add(SUPERSEDES, older, "", "", "")
        for label in memory.superseded_labels:
            add(SUPERSEDES, None, "", "", label)
    return references


def parse_for_check(file: SourceFile) -> ParsedFile:
    """Parse a memory file, and return it with the warnings that only `engram check` reports."""
    from engram.memory.lint import lint

    parsed = parse_file(file)
    if parsed.memory:
        parsed.findings.extend(lint(parsed.memory))
        drop_unneeded_body(parsed.memory)
    return parsed


def drop_unneeded_body(memory: MemoryFile) -> None:
    """Empty a memory's body for the check's cache, whose size the bodies would triple.

    The body of a memory with a rule is kept, because a refusal gives its reason.
    """
    if not memory.has_rule:
        memory.body = ""


def parse_file(file: SourceFile) -> ParsedFile:
    """Parse one memory file with its secrets masked, and return the result.

    The result holds the memory if it is valid, the file's errors and warnings, and an (older,
    newer) pair of ids for each memory that the file says it supersedes.
    """
    name, signature, content = file
    if content is None:
        return ParsedFile(name, signature, None, [], [], [])
    findings: list[FileFinding] = []
    masked = content
    if isinstance(content, bytes):
        # Mask before parsing, so that no row, index, message or vector ever holds a secret.
        masked, secrets = mask_file(content)
        findings += [("secret", line, describe_secret(kind)) for line, kind in secrets.items()]
    if id_in_name(name) is None:
        findings.append(_misnamed_finding(file))
    else:
        try:
            memory = _parse_memory(name, masked)
        except ParseError as error:
            code = "unread" if isinstance(error, UnreadError) else "invalid"
            findings.append((code, error.line or 0, error.reason))
        else:
            links = [(older, memory.id) for older in memory.replaces]
            references = references_of(memory, name)
            return ParsedFile(name, signature, memory, findings, links, references)
    return ParsedFile(name, signature, None, findings, _salvaged_links(file), [])


def _parse_memory(name: bytes, content: bytes | ParseError) -> MemoryFile:
    """Parse a file as a memory, or raise ParseError if its content or its name is unusable."""
    if not isinstance(content, bytes):
        raise content
    if not name.isascii() and name.decode(errors="ignore").encode() != name:
        raise ParseError("its name is not UTF-8; rename it")
    if mask_file(name)[1]:
        raise ParseError("its name holds what looks like a secret; rename it")
    return MemoryFile.parse(content, path_of(name))


def _misnamed_finding(file: SourceFile) -> FileFinding:
    """Return the error (code, line, message) for a file or folder not named as a memory file."""
    name, _, content = file
    # The memories folder itself, or a folder named like a memory, is invalid and not misnamed.
    is_broken = name == FOLDER_ITSELF or id_in_name(name.rstrip(b"/")) is not None
    if is_broken and isinstance(content, ParseError):
        return "invalid", 0, content.reason
    if name.endswith(b"/"):
        return "misnamed", 0, "subfolders are not read; move its memories up into .agents/memories"
    return "misnamed", 0, f"it is not read as a memory; {_RENAME_OR_IMPORT}"


def _salvaged_links(file: SourceFile) -> list[tuple[int, int]]:
    """Return what an unparsable memory file still says it supersedes, as (older, newer) ids."""
    if not isinstance(file.content, bytes):
        return []
    from engram.memory.salvage import salvage_links

    newer, olders = salvage_links(file.name, file.content)
    return [] if newer is None else [(older, newer) for older in olders]
