"""Rewriting one glob in a memory's file, for `stale --fix`."""

from __future__ import annotations

import os

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.cache.source import Entry
from engram.cache.worktree import WorkingTree
from engram.git.layout import MEMORIES, Repo
from engram.memory.applied import Memory
from engram.memory.editing import replace_item
from engram.memory.origin import OUTSIDE, is_as_imported
from engram.memory.values import write_text


def rewrite(repo: Repo, memory: Memory, old: str, new: str) -> bool:
    """In that memory's own file, if the result reads back as the same but for the glob."""
    tree = WorkingTree(refuse_symlinks(repo.root, MEMORIES))
    name, signature, content = entry = next(tree.read([memory.filename.encode()]))
    if not (wanted := entry.memory()) or not isinstance(content, bytes):
        return False
    if old not in wanted.paths:  # It may have been rewritten for another heir.
        return new in wanted.paths
    if is_as_imported(wanted) and not str(wanted.imported).startswith(OUTSIDE):
        # An edit here would stop it from following its record.
        raise EngramError(f"make it {new} in {wanted.source}, and run `engram import`")
    wanted.paths = [new if glob == old else glob for glob in wanted.paths]
    for spelling in (new, write_text(new)):
        edited = replace_item(content, wanted.fields["paths"], old, spelling)
        if Entry(name, signature, edited).memory() == wanted:
            replace_file(os.path.join(repo.root, memory.file_path), edited)
            return True
    return False
