"""Filling in vectors from a child process, so that the watcher never holds a model or waits."""

from __future__ import annotations

import os
import subprocess
import sys

from engram.repo.layout import Repo


class VectorFiller:
    def __init__(self) -> None:
        self._waiting: set[str] = set()
        self._child: subprocess.Popen[bytes] | None = None

    def request(self, repo: Repo) -> None:
        if os.path.exists(repo.embedder_settings):
            self._waiting.add(repo.root)

    def tend(self) -> None:
        if self._child and self._child.poll() is None:
            return
        self._child = None
        if self._waiting:
            command = [sys.executable, "-P", "-m", "engram", "-C", self._waiting.pop(), "sync"]
            nowhere = subprocess.DEVNULL
            self._child = subprocess.Popen(
                command, cwd="/", stdin=nowhere, stdout=nowhere, stderr=nowhere
            )

    def close(self) -> None:
        if self._child:
            self._child.terminate()
            self._child.wait()
