"""How much of the code that each memory governs has changed since the memory's last commit."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

from engram.base.record import Record, Row
from engram.git.plumbing import Git

_LARGEST_COMPARED = 1024 * 1024
MOST_FILES_COMPARED = 200
_MEMORIES_AT_A_TIME = 250
_MOST_LINES_SEARCHED = 50
_LAYOUT = b" \t\r'\";,()\\"
"""The characters that formatters change, which don't count when lines are compared."""

_Version = tuple[str, ...]
"""A file's blob, then its blobs before and after each commit that only reformatted it."""
_Files = dict[str, _Version]
"""Some files, by path."""


class _Text(Row):
    """A file's content without the characters that formatters change."""

    lines: set[bytes]
    unbroken: bytes
    """All of it, with no line breaks."""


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
    changed: list[tuple[int, list[str], _Files, _Files]] = []
    for memory in memories:
        then = {path: next(earlier) for path in memory.paths}
        if files := [path for path in then if then[path] != blobs_now.get(path, "")]:
            steps = {path: reformats.get(path, []) for path in files}
            old = {path: (blob, *steps.get(path, [])) for path, blob in then.items() if blob}
            new: _Files = {path: (blobs_now[path],) for path in then if path in blobs_now}
            changed.append((memory.id, files, old, new))
    # Only the last memory's texts are kept, so the blobs that each must read are known beforehand.
    needs = [{*old.values(), *new.values()} for _, _, old, new in changed]
    reads = [sorted(need - kept) for kept, need in pairwise([set[_Version](), *needs])]
    blobs = [blob for versions in reads for version in versions for blob in version]
    contents = map(_text_of, git.blobs(blobs, _LARGEST_COMPARED))
    texts: dict[_Version, _Text] = {}
    for (memory_id, files, old, new), need, versions in zip(changed, needs, reads, strict=True):
        texts = {version: texts[version] for version in need & texts.keys()}
        for version in versions:
            texts[version] = _reformatted(*islice(contents, len(version)))
        then_count, gone = _lines_only_in(old, new, texts)
        now_count, added = _lines_only_in(new, old, texts)
        yield Churn(id=memory_id, then=then_count, gone=gone, now=now_count, new=added, files=files)


def _lines_only_in(these: _Files, those: _Files, texts: dict[_Version, _Text]) -> tuple[int, int]:
    """Return how many lines these files have, and how many of them are in none of those."""
    ours, theirs = {version: path for path, version in these.items()}, set(those.values())
    elsewhere = set[bytes]().union(*(texts[version].lines for version in theirs - ours.keys()))
    missing = {
        path: texts[version].lines - elsewhere
        for version, path in ours.items()
        if version not in theirs
    }
    total, count = (
        sum(len(texts[version].lines) for version in ours),
        sum(map(len, missing.values())),
    )
    if count > total / 2:  # It is slower to look for wrapped lines, and only then does it matter.
        wrapped = (
            _count_within(missing[path], texts[those[path]]) for path in missing.keys() & those
        )
        count -= sum(wrapped)
    return total, count


def _count_within(lines: set[bytes], text: _Text) -> int:
    """Estimate how many of the lines are in the text, but with their line breaks elsewhere."""
    searched = sorted(lines)[:: len(lines) // _MOST_LINES_SEARCHED + 1]
    found = sum(line in text.unbroken for line in searched)
    return round(len(lines) * found / len(searched)) if found else 0


def _reformatted(text: _Text, *steps: _Text) -> _Text:
    """Return the text as it reads after the reformattings, each given as before and after.

    If only some of the lines that a formatter replaced were this text's, the same share of the
    lines that it wrote stands for them. So a rewrite just before a reformatting still shows.
    """
    lines = text.lines
    for before, after in zip(steps[::2], steps[1::2], strict=True):
        removed, added = before.lines - after.lines, sorted(after.lines - before.lines)
        share = len(removed & lines) / len(removed) if removed else 1
        lines = (lines - removed).union(added[: round(share * len(added))])
    return _Text(lines, text.unbroken)


def _text_of(content: bytes | None) -> _Text:
    lines = (content or b"").translate(None, _LAYOUT).split(b"\n")
    return _Text(set(filter(None, lines)), b"".join(lines))
