"""Cutting a memory into the texts that are embedded."""

from __future__ import annotations

import hashlib

from engram.memory.file import MemoryFile

# Bytes track tokens across scripts better than characters do. This is about 256 tokens.
_BYTES = 1100
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")


def chunks(memory: MemoryFile, prefix: str) -> dict[bytes, str]:
    """Each text by its digest. Every one begins with the title, which says what it is about."""
    body, start = memory.body.encode(), 0
    texts: list[str] = []
    while start < len(body) or not texts:
        end = _end_of_chunk(body, start)
        piece = body[start:end].decode(errors="ignore").strip()
        texts.append(prefix + f"{memory.title}\n{piece}".strip())
        start = end
    return {hashlib.sha256(text.encode()).digest()[:16]: text for text in texts}


def _end_of_chunk(body: bytes, start: int) -> int:
    end = start + _BYTES
    if end < len(body):
        for mark in _BREAKS:
            if (found := body.rfind(mark, start + _BYTES // 2, end)) >= 0:
                return found + len(mark)
    return end
