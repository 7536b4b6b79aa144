"""Answering a tool call: which worktree it means, and what every reply carries."""

from __future__ import annotations

import os
from threading import Thread
from typing import Any

from pydantic import ValidationError

from engram.api import Engram
from engram.base.errors import EngramError
from engram.base.text import printable, shorten
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.mcp.tools import TOOLS, Reply
from engram.memory.findings import summarize
from engram.search.embeddings import has_embedder

_MAX_PROBLEMS = 5


class Session:
    """Takes one call at a time."""

    def __init__(self, home: str) -> None:
        self._home = os.path.abspath(home)
        self._warm: Engram | None = None
        self._filler: Thread | None = None

    def call(self, name: str, given: dict[str, Any]) -> Reply:
        if name not in TOOLS:
            raise EngramError(
                f"there is no tool {shorten(name, 50)!r}; use one of {', '.join(TOOLS)}"
            )
        try:
            arguments = TOOLS[name].arguments.model_validate(given)
        except ValidationError as error:  # Its own text would echo the input, secrets and all.
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise EngramError("; ".join(faults)) from None
        engram = self._open(arguments.directory)
        text, content = TOOLS[name].run(engram, arguments)
        root, branch = printable(engram.repo.root), Git(engram.repo).branch()
        content.update(root=root, branch=branch, problems=[])
        notes = [f"[{root}, {f'branch {branch}' if branch else 'detached HEAD'}]"]
        for problem in engram.problems[:_MAX_PROBLEMS]:
            problem.message = shorten(problem.message, 600)
            content["problems"].append(problem.to_json())
        notes += summarize(engram.problems, _MAX_PROBLEMS)
        if len(engram.problems) > _MAX_PROBLEMS:
            content["more_problems"] = len(engram.problems) - _MAX_PROBLEMS
        if engram.notice:
            content["notice"] = engram.notice
            notes.append(engram.notice)
        if (engram.notice and name == "search_memories") or TOOLS[name].writes:
            self.fill_vectors(engram.repo)
        return printable("\n".join([text, "", *notes])), content

    def start(self) -> None:
        if repo := Repo.find(self._home):
            self.fill_vectors(repo)

    def fill_vectors(self, repo: Repo) -> None:
        """In the background, so that no answer waits for the embedder."""
        is_busy = self._filler and self._filler.is_alive()
        if not is_busy and has_embedder(repo):
            self._filler = Thread(target=lambda: Engram(repo.root).fill_vectors(), daemon=True)
            self._filler.start()

    def _open(self, directory: str) -> Engram:
        repo = self._worktree(directory)
        if not self._warm or self._warm.repo.places != repo.places:
            self._warm = Engram(repo.root, watch=True)
        return self._warm

    def _worktree(self, directory: str) -> Repo:
        home = Repo.find(self._home) or (os.path.isabs(directory) and Repo.find(directory))
        if not home:
            raise EngramError(
                f"the server was started in {self._home}, which is not a git repository; pass"
                " your worktree's absolute path as `directory`, or start it as"
                " `git-engram -C DIR mcp`"
            )
        if not directory:
            return home
        path = os.path.join(home.root, directory)
        asked = Repo.find(path) if os.path.isdir(path) else None
        # Git's own list decides: any folder can hold a `.git` file that points at this clone.
        if not asked or asked.root not in (worktree.root for worktree in home.worktrees()):
            raise EngramError(
                f"{shorten(directory, 200)} is not in a worktree of the clone at {home.root};"
                " give one that `git worktree list` shows"
            )
        return asked
