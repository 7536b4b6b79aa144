"""Memories that may no longer fit the code which their `paths` name."""

from __future__ import annotations

import os
from collections.abc import Iterator

from engram.base.record import Record
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.git.objects import SUBMODULE
from engram.git.plumbing import Git
from engram.memory.applied import Memory
from engram.memory.findings import Results
from engram.memory.scope import Files

_LARGEST_COMPARED = 1024 * 1024
_MOST_FILES_COMPARED = 200
_SHALLOW = "this clone is shallow, so rewrites can go unseen; run `git fetch --unshallow`"


class Stale(Record):
    id: int
    title: str
    file_path: str
    reason: str


def stale(repo: Repo, cache: Cache) -> Results[Stale]:
    memories = cache.read(Store.with_paths)
    if not memories:
        return Results()
    git = Git(repo)
    code = _Code(git, memories)
    reasons = dict(code.rewritten(memories)) | dict(code.vanished(memories))
    found = Results(
        Stale(id=memory.id, title=memory.title, file_path=memory.file_path, reason=reason)
        for memory in memories
        if (reason := reasons.get(memory.id))
    )
    found.notice = _SHALLOW if git.is_shallow() else None
    return found


class _Code:
    """The tracked files, now and as each memory last saw them."""

    def __init__(self, git: Git, memories: list[Memory]) -> None:
        self._git = git
        from engram.jobs.stale.timeline import Timeline

        listed = {os.fsdecode(entry.path): entry for entry in git.tracked()}
        self._blobs = {path: entry.blob for path, entry in listed.items() if entry.is_regular}
        self._submodules = tuple(f"{p}/" for p, entry in listed.items() if entry.mode == SUBMODULE)
        self._tracked = Files.of(git.repo, listed)
        self._history = Timeline(git, [memory.file_path for memory in memories])
        self._gone = Files.of(git.repo, set(self._history.paths()) - listed.keys())

    def vanished(self, memories: list[Memory]) -> Iterator[tuple[int, str]]:
        lost = {memory.id: globs for memory in memories if (globs := self._lost_globs(memory))}
        former = {path for globs in lost.values() for g in globs for path in self._gone.matching(g)}
        renames = self._history.renames(former, set(self._blobs))
        for memory_id, globs in lost.items():
            reasons = []
            for glob in globs:
                moved = min(self._gone.matching(glob) & renames.keys(), default=None)
                hint = f" ({moved} was renamed to {renames[moved]})" if moved else ""
                reasons.append(f"{glob} matches no tracked file{hint}")
            yield memory_id, "; ".join(reasons)

    def rewritten(self, memories: list[Memory]) -> Iterator[tuple[int, str]]:
        committed = (memory for memory in memories if self._history.has_commit(memory.file_path))
        versions = {memory.id: self._versions(memory) for memory in committed}
        changed = {key: (then, now) for key, (then, now) in versions.items() if then - now}
        wanted = sorted({blob for then, now in changed.values() for blob in then | now})
        contents = self._git.blobs(wanted, _LARGEST_COMPARED)
        lines = dict(zip(wanted, map(_distinct_lines, contents), strict=True))
        for memory_id, (then, now) in changed.items():
            total = sum(len(lines[blob]) for blob in then)
            # Against all that is new, so that lines which moved to another file are not lost.
            written = set().union(*(lines[blob] for blob in now - then))
            lost = sum(len(lines[blob] - written) for blob in then - now)
            if lost > total / 2:
                share = f"{lost / total:.0%} of their lines are gone"
                yield memory_id, f"its files were mostly rewritten since its last commit ({share})"

    def _lost_globs(self, memory: Memory) -> list[str]:
        """All the globs if none matches; else those whose files went after the last commit."""
        globs = [glob for glob in memory.paths if not glob.startswith(("!", *self._submodules))]
        unmatched = [glob for glob in globs if not self._tracked.matching(glob)]
        if unmatched == globs:
            return unmatched
        if not self._history.has_commit(memory.file_path):
            return []
        return [
            glob
            for glob in unmatched
            if any(self._history.blob_then(memory.file_path, p) for p in self._gone.matching(glob))
        ]

    def _versions(self, memory: Memory) -> tuple[set[str], set[str]]:
        """The blobs of the covered files, or of an even sample of them: then, and now."""
        paths = sorted(self._tracked.covered_by(memory.paths) | self._gone.covered_by(memory.paths))
        then, now = set(), set()
        for path in paths[:: len(paths) // _MOST_FILES_COMPARED + 1]:
            current = self._blobs.get(path, "")
            earlier = self._history.blob_then(memory.file_path, path)
            then.add(current if earlier is None else earlier)
            now.add(current)
        return then - {""}, now - {""}


def _distinct_lines(content: bytes | None) -> set[bytes]:
    return set(map(bytes.strip, (content or b"").split(b"\n"))) - {b""}
