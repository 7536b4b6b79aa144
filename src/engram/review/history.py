"""How each file changed after each memory's last commit, from one walk through the history."""

from __future__ import annotations

import os
import re

from engram.repo.git import Git

_STAGED = "staged"
_RAW = ("--raw", "-r", "-z", "--no-abbrev")
# A commit's header, or one of its changes: a mode and a blob for each parent and for itself.
_RECORD = re.compile(r"([0-9a-f ]{40,})[\0\n]+|:+(\d{6}) (?:\d{6} )+(\w+) [\w ]*\0([^\0]*)\0")
_RENAME = re.compile(r" R\d+\0([^\0]*)\0([^\0]*)\0")
_MAX_RENAMES_IN_A_ROW = 5


class History:
    def __init__(self, git: Git, memory_paths: list[str]) -> None:
        self._git = git
        self._changes: dict[str, list[tuple[str, str, int]]] = {}
        """By path, newest first: the commit, the blob before it, and a bit for each memory whose
        last commit already had this change behind it."""
        self._bits: dict[str, int] = {}
        if not git.find_commit("HEAD"):
            return
        staged = git.run("diff-index", "--cached", "--no-renames", *_RAW, "HEAD", "--")
        log = git.run(
            "-c", "log.showRoot=true", "-c", "log.showSignature=false", "log", "--format=%H %P",
            "--date-order", "-c", "--no-renames", *_RAW, "HEAD", "--",
        )  # fmt: skip
        for _, blob, path in _records(os.fsdecode(staged)):
            self._changes[path] = [(_STAGED, blob, 0)]
        self._walk(os.fsdecode(log), set(memory_paths))

    def paths(self) -> list[str]:
        return list(self._changes)

    def has_commit(self, memory_path: str) -> bool:
        return memory_path in self._bits

    def blob_then(self, memory_path: str, path: str) -> str | None:
        """The file's blob as of the memory's last commit: empty if absent, None if unchanged."""
        bit = self._bits[memory_path]
        later = [
            blob for _, blob, known_to in self._changes.get(path, ()) if not known_to >> bit & 1
        ]
        if not later:
            return None
        return later[-1]

    def renames(self, gone: set[str], tracked: set[str]) -> dict[str, str]:
        """Where git sees each of the files that are gone, if it sees them anywhere."""
        moves: dict[str, str] = {}
        wanted = gone
        for _ in range(_MAX_RENAMES_IN_A_ROW):
            found = self._renames_in({self._changes[p][0][0] for p in wanted if p in self._changes})
            moves.update(step := {path: found[path] for path in wanted if path in found})
            if not (wanted := set(step.values()) - tracked - moves.keys()):
                break
        ends = {}
        for path in gone:
            end = path
            for _ in range(_MAX_RENAMES_IN_A_ROW):
                end = end if end in tracked else moves.get(end, end)
            if end in tracked:
                ends[path] = end
        return ends

    def _renames_in(self, commits: set[str]) -> dict[str, str]:
        output = b""
        if ids := "".join(f"{commit}\n" for commit in commits - {_STAGED}):
            output += self._git.run("diff-tree", "--stdin", "-M", *_RAW, stdin=ids.encode())
        if _STAGED in commits:
            output += self._git.run("diff-index", "--cached", "-M", *_RAW, "HEAD", "--")
        return dict(_RENAME.findall(os.fsdecode(output)))

    def _walk(self, log: str, unseen: set[str]) -> None:
        """Children come before parents, so each commit hands its descendants' bits on."""
        inherited: dict[str, int] = {}
        parents: list[str] = []
        changed: list[tuple[str, str]] = []
        commit, known_to = "", 0
        for header, blob, path in [*_records(log), ("end", "", "")]:
            if not header:
                changed.append((path, blob))
                if path in unseen:
                    unseen.remove(path)
                    self._bits[path] = len(self._bits)
                    known_to |= 1 << self._bits[path]
                continue
            for changed_path, changed_blob in changed:
                self._changes.setdefault(changed_path, []).append((commit, changed_blob, known_to))
            for parent in parents:
                inherited[parent] = (
                    inherited[parent] | known_to if parent in inherited else known_to
                )
            commit, *parents = header.split()
            known_to, changed = inherited.pop(commit, 0), []


def _records(output: str) -> list[tuple[str, str, str]]:
    """A header, or a path with the blob it had before: empty unless that was a regular file."""
    return [
        (header, blob if mode.startswith("100") else "", path)
        for header, mode, blob, path in _RECORD.findall(output)
    ]
