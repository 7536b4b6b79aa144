"""Judging an agent's edits and shell commands by the rules."""

from __future__ import annotations

import os

from engram.agents.edits import DELETE, MOVE, WRITE, Edit, apply_replacement, edits_in
from engram.agents.events import Event
from engram.agents.worktrees import Worktree, names_of
from engram.base.system import is_within, path_from_uri_form, relative
from engram.enforcement.changes import Changes, other_bases, read_on_disk
from engram.enforcement.judge import Judge, Violation
from engram.enforcement.rulebook import Rulebook
from engram.enforcement.source_files import source_text
from engram.git.layout import Repo
from engram.git.plumbing import Git


def violations_in_edit(repo: Repo, rulebook: Rulebook, event: Event) -> list[Violation]:
    """Return what an edit would add to a worktree's files that the rules forbid.

    What the next commit would not be blamed for does not count. So an agent may move old code in
    two edits, undo its own change, or settle a merge conflict.
    """
    plan = _Plan(repo, event.folder)
    for edit in edits_in(event):
        plan.add(edit)
    git, judge = Git(repo, offline=True), Judge(repo, rulebook)
    changes = Changes(git, {path: (plan.before[path], new) for path, new in plan.after.items()})
    violations = judge.verdict_on(changes).violations
    if violations and repo.is_trusted():
        commits = filter(None, [git.find_commit("HEAD"), *other_bases(git)])
        violations = judge.new_against_all(
            violations, (Changes.on_disk(git, commit, plan.after) for commit in commits)
        )
    for violation in violations:
        if violation.path in plan.with_loose_text:
            violation.line = None
    return violations


def violations_on_disk(worktree: Worktree, rulebook: Rulebook) -> list[Violation]:
    """Return the uncommitted violations in the files that a shell command has just changed."""
    git, judge = Git(worktree.repo, offline=True), Judge(worktree.repo, rulebook)
    changed = set(worktree.changed)
    if not judge.applies_to(worktree.changed):
        return []
    verdict = judge.verdict_on(Changes.on_disk(git, git.find_commit("HEAD")))
    violations = [each for each in verdict.violations if each.path in changed]
    others = (Changes.on_disk(git, commit) for commit in other_bases(git))
    return judge.new_against_all(violations, others)


class _Plan:
    """The content of some of a worktree's files, before a tool call and after its steps so far."""

    def __init__(self, repo: Repo, folder: str) -> None:
        self._repo, self._folder = repo, folder
        self.before: dict[str, bytes | None] = {}
        self.after: dict[str, bytes | None] = {}
        self.with_loose_text: set[str] = set()
        """The files to whose end new text was added, since its real place is unknown."""

    def add(self, edit: Edit) -> None:
        """Apply one more step, under each name that its file has in this worktree."""
        paths, content = self._paths_of(edit.path), None
        if paths and edit.action != DELETE:
            content = self._content_after(edit, paths)
        self.after.update(dict.fromkeys(paths, None if edit.action == MOVE else content))
        if edit.action == MOVE:
            self.after.update(dict.fromkeys(self._paths_of(edit.new), content))

    def _content_after(self, edit: Edit, paths: list[str]) -> bytes | None:
        """Return what the file with these `paths` holds after a step that does not delete it."""
        content = self.after.get(paths[0], self.before[paths[0]])
        if edit.action == MOVE:
            return content
        text = edit.new
        if edit.action != WRITE and content:
            old_text = source_text(paths[0], content).text
            replaced = apply_replacement(old_text, edit)
            if replaced is None:
                self.with_loose_text.update(paths)
                replaced = f"{_without_repeated_lines(old_text, edit)}\n{edit.new}"
            text = replaced
        return text.encode(errors="replace")

    def _paths_of(self, typed_path: str) -> list[str]:
        """Return a file's names from the worktree's root, real one first, and read its content."""
        root = self._repo.root
        names = names_of(os.path.join(self._folder, path_from_uri_form(typed_path)))
        paths = list(dict.fromkeys(relative(name, root) for name in names if is_within(name, root)))
        for path in paths:
            if path not in self.before:
                self.before[path] = read_on_disk(self._repo, paths[0])
        return paths if typed_path else []


def _without_repeated_lines(text: str, edit: Edit) -> str:
    """Return a file's text without the lines that an edit replaces or writes again.

    A tool that is given a whole cell or function repeats the lines that stay, which are not new.
    """
    repeated = {line.strip() for line in f"{edit.old}\n{edit.new}".split("\n")}
    return "\n".join(line for line in text.split("\n") if line.strip() not in repeated)
