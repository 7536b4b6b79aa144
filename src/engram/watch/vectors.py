"""Filling in vectors from a child process, so that the watcher never holds a model or waits."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress

from engram.git.layout import Repo
from engram.watch.daemon import start_engram


class VectorFiller:
    def __init__(self) -> None:
        self._filled_at: dict[str, int] = {}
        """By worktree, when its cache had last been written as a child was started for it."""
        self._child: subprocess.Popen[bytes] | None = None

    def tend(self, worktrees: list[Repo]) -> None:
        """Start a child for a cache that has changed, whether the watcher or a hook changed it."""
        if self._child and self._child.poll() is None:
            return
        self._child = None
        if not worktrees or not os.path.exists(worktrees[0].embedder_settings):
            return
        for repo in worktrees:
            with suppress(OSError):
                written = os.stat(repo.db_path).st_mtime_ns
                if written != self._filled_at.get(repo.root):
                    self._filled_at[repo.root] = written
                    self._child = start_engram("-C", repo.root, "sync")
                    return

    def close(self) -> None:
        if self._child:
            self._child.terminate()
            self._child.wait()
