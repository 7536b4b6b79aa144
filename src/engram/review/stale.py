"""Memories that may no longer fit the code which their `paths` name."""

from __future__ import annotations

from collections.abc import Iterator

from engram.base.record import Record
from engram.cache import Cache
from engram.repo.git import Git
from engram.repo.layout import Repo
from engram.review.coverage import Files
from engram.review.history import History
from engram.store.memories import Memory, Store

_LARGEST_COMPARED = 1024 * 1024
_MOST_FILES_COMPARED = 200


class Stale(Record):
    id: int
    title: str
    file_path: str
    reason: str

    def to_json(self) -> dict[str, object]:
        return vars(self)


def stale(repo: Repo, cache: Cache) -> list[Stale]:
    memories = cache.read(Store.with_paths)
    if not memories:
        return []
    code = _Code(Git(repo), memories)
    reasons = dict(code.rewritten(memories)) | dict(code.vanished(memories))
    return [
        Stale(id=memory.id, title=memory.title, file_path=memory.file_path, reason=reason)
        for memory in memories
        if (reason := reasons.get(memory.id))
    ]


class _Code:
    """The tracked files, now and as each memory last saw them."""

    def __init__(self, git: Git, memories: list[Memory]) -> None:
        self._git = git
        entries = (entry.split("\t", 1) for entry in git.paths("ls-files", "--stage"))
        self._blobs = {path: about.split()[1] * (about[:3] == "100") for about, path in entries}
        self._tracked = Files(self._blobs)
        self._history = History(git, [memory.file_path for memory in memories])
        self._gone = Files(path for path in self._history.paths() if path not in self._blobs)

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
        versions = {
            m.id: self._versions(m) for m in memories if self._history.has_commit(m.file_path)
        }
        changed = {key: pairs for key, pairs in versions.items() if any(a != b for a, b in pairs)}
        wanted = {blob for pairs in changed.values() for pair in pairs for blob in pair if blob}
        lines = {
            blob: set(map(bytes.strip, content.split(b"\n"))) - {b""}
            for blob, content in self._git.blobs(sorted(wanted), _LARGEST_COMPARED).items()
        }
        for memory_id, pairs in changed.items():
            compared = [(lines[a], lines.get(b, set())) for a, b in pairs if a in lines]
            total = sum(len(then) for then, _ in compared)
            lost = sum(len(then - now) for then, now in compared if then is not now)
            if lost > total / 2:
                share = f"{lost / total:.0%} of their lines are gone"
                yield memory_id, f"its files were mostly rewritten since its last commit ({share})"

    def _lost_globs(self, memory: Memory) -> list[str]:
        """All the globs if none matches; else those whose files went after the last commit."""
        globs = [glob for glob in memory.paths if not glob.startswith("!")]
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

    def _versions(self, memory: Memory) -> list[tuple[str, str]]:
        """The blob then and the blob now of each covered file, or of an even sample of them."""
        paths = sorted(self._tracked.covered_by(memory.paths))
        pairs = []
        for path in paths[:: len(paths) // _MOST_FILES_COMPARED + 1]:
            then, now = self._history.blob_then(memory.file_path, path), self._blobs[path]
            if now and then != "":
                pairs.append((then or now, now))
        return pairs
