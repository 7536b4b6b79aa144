"""Answers MCP tool calls: finds the worktree that a call means, and completes each reply."""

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
_MAX_PROBLEM_CHARACTERS = 600
_MAX_ARGUMENT_ERRORS = 5


class Session:
    """The state that an MCP server keeps between tool calls. It takes one call at a time."""

    def __init__(self, home: str) -> None:
        self._home = os.path.abspath(home)
        self._engram: Engram | None = None
        self._embedding_thread: Thread | None = None

    def call(self, name: str, given: dict[str, Any]) -> Reply:
        """Validate the arguments of the MCP tool `name`, run the tool, and return its reply."""
        if name not in TOOLS:
            raise EngramError(
                f"there is no tool {shorten(name, 50)!r}; use one of {', '.join(TOOLS)}"
            )
        tool = TOOLS[name]
        try:
            arguments = tool.arguments.model_validate(given)
        except ValidationError as error:
            raise EngramError(_describe_invalid_arguments(error)) from None
        engram = self._open(arguments.directory)
        reply = _with_footer(engram, tool.run(engram, arguments))
        # A write adds text to embed, and a search's notice may mean that vectors are missing.
        if tool.writes or (name == "search_memories" and engram.notice):
            self.fill_vectors(engram.repo)
        return reply

    def start(self) -> None:
        """Start embedding, in the background, the memory texts that have no search vector yet.

        Nothing is done if the server was started outside a repository.
        """
        if repo := Repo.find(self._home):
            self.fill_vectors(repo)

    def fill_vectors(self, repo: Repo) -> None:
        """Start a background thread that embeds the memory texts that have no search vector yet.

        That way no reply waits for the embedder. Nothing is done if such a thread is still running,
        or if the clone has no embedder.
        """
        is_busy = self._embedding_thread and self._embedding_thread.is_alive()
        if not is_busy and has_embedder(repo):
            self._embedding_thread = Thread(
                target=lambda: Engram(repo.root).fill_vectors(), daemon=True
            )
            self._embedding_thread.start()

    def _open(self, directory: str) -> Engram:
        """Return the API object (`Engram`) for the worktree that contains `directory`.

        The previous call's object is reused if it is for the same worktree.
        """
        repo = self._find_worktree(directory)
        if not self._engram or self._engram.repo.places != repo.places:
            self._engram = Engram(repo.root, watch=True)
        return self._engram

    def _find_worktree(self, directory: str) -> Repo:
        """Return the worktree that contains `directory`, or the server's own if that is empty.

        Raise unless the worktree belongs to the server's clone. A server that was started outside
        any repository accepts an absolute path in any clone.
        """
        home = Repo.find(self._home)
        if not home and os.path.isabs(directory):
            home = Repo.find(directory)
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


def _describe_invalid_arguments(error: ValidationError) -> str:
    """Return a message that names a tool call's invalid arguments and says what is wrong.

    Pydantic's own message is not used, because it echoes the input, which may hold secrets.
    """
    return "; ".join(
        f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}"
        for detail in error.errors()[:_MAX_ARGUMENT_ERRORS]
    )


def _with_footer(engram: Engram, reply: Reply) -> Reply:
    """Return an MCP tool's reply with a footer that names the worktree's root and branch.

    The footer also gives the first few errors in the memory files, and any warning from the API
    call. The same facts are added to the reply's structured content.
    """
    text, content = reply
    root, branch = printable(engram.repo.root), Git(engram.repo).branch()
    content.update(root=root, branch=branch, problems=[])
    head = f"branch {branch}" if branch else "detached HEAD"
    notes = [f"[{root}, {head}]"]
    for problem in engram.problems[:_MAX_PROBLEMS]:
        problem.message = shorten(problem.message, _MAX_PROBLEM_CHARACTERS)
        content["problems"].append(problem.to_json())
    notes += summarize(engram.problems, _MAX_PROBLEMS)
    if len(engram.problems) > _MAX_PROBLEMS:
        content["more_problems"] = len(engram.problems) - _MAX_PROBLEMS
    if engram.notice:
        content["notice"] = engram.notice
        notes.append(engram.notice)
    return printable("\n".join([text, "", *notes])), content
