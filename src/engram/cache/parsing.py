"""All that one file gives by itself, whatever the others hold."""

from __future__ import annotations

from engram.base.errors import ParseError, UnreadError
from engram.base.record import Row
from engram.cache.source import FOLDER_ITSELF, Signature, SourceFile
from engram.memory.file import NAME_RULE, MemoryFile
from engram.memory.names import id_in_name, path_of
from engram.memory.secrets import describe_secret, mask_file

FileFinding = tuple[str, int, str]
"""A finding's code, line and message. Line 0 is none."""

_ADOPT = f"{NAME_RULE}, or run `engram import .agents/memories`"


class ParsedFile(Row):
    name: bytes
    signature: Signature
    memory: MemoryFile | None
    findings: list[FileFinding]
    links: list[tuple[int, int]]
    """Each older id with the newer one. Those of a broken file count, while it is being mended."""

    @property
    def is_gone(self) -> bool:
        return not (self.memory or self.findings)


def parse_for_check(entry: SourceFile) -> ParsedFile:
    """Parse a file and add the warnings that only `check` reports.

    The body is then dropped. No check needs it again, and it would triple the size of the cache.
    """
    from engram.memory.lint import lint

    parsed = parse_file(entry)
    if parsed.memory:
        parsed.findings.extend(lint(parsed.memory))
        parsed.memory.body = ""
    return parsed


def parse_file(entry: SourceFile) -> ParsedFile:
    name, signature, content = entry
    if content is None:
        return ParsedFile(name, signature, None, [], [])
    findings: list[FileFinding] = []
    masked = content
    if isinstance(content, bytes):
        # Before parsing, so that no row, index, message or vector ever holds a secret.
        masked, secrets = mask_file(content)
        findings += [("secret", line, describe_secret(kind)) for line, kind in secrets.items()]
    if id_in_name(name) is None:
        findings.append(_misnamed(entry))
    else:
        try:
            memory = _parse(name, masked)
        except ParseError as error:
            code = "unread" if isinstance(error, UnreadError) else "invalid"
            findings.append((code, error.line or 0, error.reason))
        else:
            links = [(older, memory.id) for older in memory.replaces]
            return ParsedFile(name, signature, memory, findings, links)
    return ParsedFile(name, signature, None, findings, _salvaged(entry))


def _parse(name: bytes, content: bytes | ParseError) -> MemoryFile:
    if not isinstance(content, bytes):
        raise content
    if not name.isascii() and name.decode(errors="ignore").encode() != name:
        raise ParseError("its name is not UTF-8; rename it")
    if mask_file(name)[1]:
        raise ParseError("its name holds what looks like a secret; rename it")
    return MemoryFile.parse(content, path_of(name))


def _misnamed(entry: SourceFile) -> FileFinding:
    name, _, content = entry
    is_broken = name == FOLDER_ITSELF or id_in_name(name.rstrip(b"/")) is not None
    if is_broken and isinstance(content, ParseError):
        return "invalid", 0, content.reason
    if name.endswith(b"/"):
        return "misnamed", 0, "subfolders are not read; move its memories up into .agents/memories"
    return "misnamed", 0, f"it is not read as a memory; {_ADOPT}"


def _salvaged(entry: SourceFile) -> list[tuple[int, int]]:
    if not isinstance(entry.content, bytes):
        return []
    from engram.memory.salvage import salvage_links

    newer, olders = salvage_links(entry.name, entry.content)
    return [] if newer is None else [(older, newer) for older in olders]
