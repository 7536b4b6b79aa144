"""How much of the code that each memory governs has changed since the memory's last commit."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from engram.base.record import Record, Row
from engram.git.plumbing import Git

_LARGEST_COMPARED = 1024 * 1024
_MOST_FILES_COMPARED = 200
_MEMORIES_AT_A_TIME = 250


class Governed(Row):
    id: int
    commit: str
    paths: list[str]


class Churn(Record):
    """In distinct lines. One that moved to another of the files is neither gone nor new."""

    id: int
    then: int
    gone: int
    now: int
    new: int
    files: list[str]
    """Those that differ."""


def sample(paths: set[str]) -> list[str]:
    askable = sorted(path for path in paths if "\n" not in path)
    return askable[:: len(askable) // _MOST_FILES_COMPARED + 1]


def churn(git: Git, memories: list[Governed], blobs_now: dict[str, str]) -> Iterator[Churn]:
    # Memories with the same files come together, so that they share what has been read.
    ordered = sorted(memories, key=lambda memory: (memory.paths, memory.id))
    for start in range(0, len(ordered), _MEMORIES_AT_A_TIME):
        yield from _churn_of(git, ordered[start : start + _MEMORIES_AT_A_TIME], blobs_now)


def _churn_of(git: Git, memories: list[Governed], blobs_now: dict[str, str]) -> Iterator[Churn]:
    earlier = iter(git.blobs_at([(each.commit, path) for each in memories for path in each.paths]))
    changed = []
    for memory in memories:
        then = {path: next(earlier) for path in memory.paths}
        if files := [path for path in then if then[path] != blobs_now.get(path, "")]:
            now = {blobs_now[path] for path in then if path in blobs_now}
            changed.append((memory.id, files, set(then.values()) - {""}, now))
    # Only the last memory's lines are kept, so the blobs that each must read are known beforehand.
    needs = [then | now for _, _, then, now in changed]
    reads = [sorted(need - kept) for kept, need in pairwise([set[str](), *needs])]
    contents = git.blobs([blob for blobs in reads for blob in blobs], _LARGEST_COMPARED)
    lines: dict[str, set[int]] = {}
    for (memory_id, files, old, new), need, blobs in zip(changed, needs, reads, strict=True):
        lines = {blob: lines[blob] for blob in need & lines.keys()}
        lines.update((blob, _distinct_lines(next(contents))) for blob in blobs)
        before, after = ([lines[blob] for blob in side] for side in (old - new, new - old))
        was_there, is_there = set[int]().union(*before), set[int]().union(*after)
        yield Churn(
            id=memory_id,
            then=sum(len(lines[blob]) for blob in old),
            gone=sum(len(each - is_there) for each in before),
            now=sum(len(lines[blob]) for blob in new),
            new=sum(len(each - was_there) for each in after),
            files=files,
        )


def _distinct_lines(content: bytes | None) -> set[int]:
    return set(map(hash, filter(None, map(bytes.strip, (content or b"").split(b"\n")))))
