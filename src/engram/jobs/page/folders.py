"""Counting, for each folder, the files that decisions govern."""

from __future__ import annotations

from collections import Counter, defaultdict

from engram.base.text import printable
from engram.git.layout import Repo
from engram.memory.globs import covers_everything
from engram.memory.names import format_id
from engram.memory.scope import Files
from engram.memory.status import RETIRED
from engram.memory.stored import Memory
from engram.recall.coverage import without_memories

_DEEPEST_FOLDER = 5


def governed_folders(
    repo: Repo, memories: list[Memory], paths: list[str]
) -> list[dict[str, object]]:
    """Return each folder with how many of its files are governed, and by which decisions.

    The root comes first, as "". The folders inside one that has no governed file are left out. So
    are the decisions that cover every file, which would make every folder look the same.
    """
    paths = without_memories(paths)
    files, ids_by_globs = Files.of(repo, paths), defaultdict[tuple[str, ...], list[str]](list)
    for memory in memories:
        is_in_force = not memory.superseded_by and memory.status != RETIRED
        if is_in_force and memory.paths and not covers_everything(memory.paths):
            ids_by_globs[tuple(memory.paths)].append(format_id(memory.id))
    governed: set[str] = set()
    decisions: dict[str, list[str]] = defaultdict(list)
    for globs, ids in ids_by_globs.items():
        covered = files.covered_by(list(globs))
        governed |= covered
        parents = {path[: path.rfind("/") + 1] for path in covered}
        for folder in {folder for parent in parents for folder in _folders_of(parent)}:
            decisions[folder] += ids
    totals = Counter(folder for path in paths for folder in _folders_of(path))
    counts = Counter(folder for path in governed for folder in _folders_of(path))
    return [
        {
            "path": printable(folder),
            "files": totals[folder],
            "governed": counts[folder],
            "decisions": decisions[folder],
        }
        for folder in sorted(totals, key=lambda folder: folder.split("/"))
        if "/" not in folder or counts[folder.rpartition("/")[0]]
    ]


def _folders_of(path: str) -> list[str]:
    """Return the root and each folder that a file is in, down to the deepest that is shown."""
    names = path.split("/")[:-1][:_DEEPEST_FOLDER]
    return ["/".join(names[:depth]) for depth in range(len(names) + 1)]
