"""Measuring how much of the code that a memory governs has changed since its last commit."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

from engram.base.record import Record, Row
from engram.git.plumbing import Git

_LARGEST_COMPARED = 1024 * 1024
MOST_FILES_COMPARED = 200
_MEMORIES_AT_A_TIME = 250
_MOST_LINES_SEARCHED = 50
_FORMATTING = b" \t\r'\";,()\\"
"""The characters that formatters change, which don't count when lines are compared."""

_Version = tuple[str, ...]
"""A file's blob id, then its blob ids before and after each commit that only reformatted it."""
_Files = dict[str, _Version]
"""The version of each of some files, by path."""


class _Text(Row):
    """A file's content without the characters that formatters change."""

    lines: set[bytes]
    unbroken: bytes
    """The whole content with no line breaks, in which rewrapped lines can be found."""


class Governed(Row):
    """A memory's id, its last commit, and the paths of the governed files to compare."""

    id: int
    commit: str
    paths: list[str]


class Churn(Record):
    """How much the files that one memory governs have changed since the memory's last commit.

    The counts are of distinct lines. A line that moved to another of the files is neither gone nor
    new.
    """

    id: int
    then: int
    """How many lines the files had at the memory's last commit."""
    gone: int
    """How many of those lines they no longer have."""
    now: int
    """How many lines the files have now."""
    new: int
    """How many of the present lines they did not have then."""
    files: list[str]
    """The paths of the files that have changed."""


def sample(paths: set[str]) -> list[str]:
    """Return an evenly spaced, sorted sample of at most MOST_FILES_COMPARED paths.

    Paths with a line break are left out, since git is asked about one path on each line.
    """
    candidates = sorted(path for path in paths if "\n" not in path)
    return candidates[:: len(candidates) // MOST_FILES_COMPARED + 1]


def churn(
    git: Git, memories: list[Governed], blobs_now: dict[str, str], reformats: dict[str, list[str]]
) -> Iterator[Churn]:
    """Yield, for each memory whose code has changed, how many of its lines are gone and are new.

    The code is compared with how it was at the memory's last commit. `blobs_now` has each file's
    present blob id. `reformats` has, by path, the blob ids before and after each commit that only
    reformatted the file, oldest first.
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
    """Yield counts of gone and new lines for each memory in a batch whose code has changed.

    The code files of the whole batch are read from git in one stream.
    """
    blobs_then = iter(
        git.blobs_at([(memory.commit, path) for memory in memories for path in memory.paths])
    )
    changed: list[tuple[int, list[str], _Files, _Files]] = []
    for memory in memories:
        then = {path: next(blobs_then) for path in memory.paths}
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
    """Return how many lines the files in `these` have, and how many are in no file of `those`."""
    ours, theirs = {version: path for path, version in these.items()}, set(those.values())
    elsewhere = set[bytes]().union(*(texts[version].lines for version in theirs - ours.keys()))
    missing = {
        path: texts[version].lines - elsewhere
        for version, path in ours.items()
        if version not in theirs
    }
    total = sum(len(texts[version].lines) for version in ours)
    count = sum(map(len, missing.values()))
    # Looking for rewrapped lines is slow, and matters only if most lines seem to be missing.
    if count > total / 2:
        wrapped = (
            _count_within(missing[path], texts[those[path]]) for path in missing.keys() & those
        )
        count -= sum(wrapped)
    return total, count


def _count_within(lines: set[bytes], text: _Text) -> int:
    """Estimate from a sample how many of `lines` occur in `text` when line breaks are ignored."""
    searched = sorted(lines)[:: len(lines) // _MOST_LINES_SEARCHED + 1]
    found = sum(line in text.unbroken for line in searched)
    return round(len(lines) * found / len(searched)) if found else 0


def _reformatted(text: _Text, *steps: _Text) -> _Text:
    """Return an old version of a file's text as it would read had later formatter runs seen it.

    `steps` has the file's text before and after each run. If only some of the lines that a
    formatter replaced were in `text`, the result gets the same share of the lines that it wrote. So
    a rewrite just before a reformatting still shows as a change.
    """
    lines = text.lines
    for before, after in zip(steps[::2], steps[1::2], strict=True):
        removed, added = before.lines - after.lines, sorted(after.lines - before.lines)
        share = len(removed & lines) / len(removed) if removed else 1
        lines = (lines - removed).union(added[: round(share * len(added))])
    return _Text(lines, text.unbroken)


def _text_of(content: bytes | None) -> _Text:
    """Return a file's content as a set of lines and as one unbroken string, for comparing.

    The characters that formatters change, such as spaces and quotes, are removed from both.
    """
    lines = (content or b"").translate(None, _FORMATTING).split(b"\n")
    return _Text(set(filter(None, lines)), b"".join(lines))
