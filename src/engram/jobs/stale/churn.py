"""How much of the code that each memory governs has changed since the memory's last commit."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise
from zlib import crc32

from engram.base.record import Record, Row
from engram.git.plumbing import Git

_LARGEST_COMPARED = 1024 * 1024
MOST_FILES_COMPARED = 200
_MEMORIES_AT_A_TIME = 250
_LAYOUT = b" \t\r'\";,"
"""The characters that formatters change, which don't count when lines are compared."""

_Version = tuple[str, ...]
"""A file's blob, then its blobs before and after each commit that only reformatted it."""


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
    return askable[:: len(askable) // MOST_FILES_COMPARED + 1]


def churn(
    git: Git, memories: list[Governed], blobs_now: dict[str, str], reformats: dict[str, list[str]]
) -> Iterator[Churn]:
    """Compare each memory's files at its commit with those files now.

    `reformats` has, by path, the blobs before and after each reformatting, oldest first.
    """
    # Memories with the same files come together, so that they share what has been read.
    ordered = sorted(memories, key=lambda memory: (memory.paths, memory.id))
    for start in range(0, len(ordered), _MEMORIES_AT_A_TIME):
        yield from _churn_of(
            git, ordered[start : start + _MEMORIES_AT_A_TIME], blobs_now, reformats
        )


def _churn_of(
    git: Git, memories: list[Governed], blobs_now: dict[str, str], reformats: dict[str, list[str]]
) -> Iterator[Churn]:
    earlier = iter(git.blobs_at([(each.commit, path) for each in memories for path in each.paths]))
    changed: list[tuple[int, list[str], set[_Version], set[_Version]]] = []
    for memory in memories:
        then = {path: next(earlier) for path in memory.paths}
        if files := [path for path in then if then[path] != blobs_now.get(path, "")]:
            steps = {path: reformats.get(path, []) for path in files}
            old = {(blob, *steps.get(path, [])) for path, blob in then.items() if blob}
            changed.append(
                (memory.id, files, old, {(blobs_now[p],) for p in then if p in blobs_now})
            )
    # Only the last memory's lines are kept, so the blobs that each must read are known beforehand.
    needs = [old | new for _, _, old, new in changed]
    reads = [sorted(need - kept) for kept, need in pairwise([set[_Version](), *needs])]
    blobs = [blob for versions in reads for version in versions for blob in version]
    contents = map(_distinct_lines, git.blobs(blobs, _LARGEST_COMPARED))
    lines: dict[_Version, set[int]] = {}
    for (memory_id, files, old, new), need, versions in zip(changed, needs, reads, strict=True):
        lines = {version: lines[version] for version in need & lines.keys()}
        for version in versions:
            lines[version] = _reformatted(*islice(contents, len(version)))
        before, after = ([lines[version] for version in side] for side in (old - new, new - old))
        was_there, is_there = set[int]().union(*before), set[int]().union(*after)
        yield Churn(
            id=memory_id,
            then=sum(len(lines[version]) for version in old),
            gone=sum(len(each - is_there) for each in before),
            now=sum(len(lines[version]) for version in new),
            new=sum(len(each - was_there) for each in after),
            files=files,
        )


def _reformatted(lines: set[int], *steps: set[int]) -> set[int]:
    """Return the lines as they read after the reformattings, each given as before and after.

    If only some of the lines that a formatter replaced were these, the same share of the lines
    that it wrote stands for them. So a rewrite just before a reformatting still shows.
    """
    for before, after in zip(steps[::2], steps[1::2], strict=True):
        removed, added = before - after, sorted(after - before)
        share = len(removed & lines) / len(removed) if removed else 1
        lines = (lines - removed).union(added[: round(share * len(added))])
    return lines


def _distinct_lines(content: bytes | None) -> set[int]:
    return set(map(crc32, filter(None, (content or b"").translate(None, _LAYOUT).split(b"\n"))))
