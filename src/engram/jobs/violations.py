"""Finding forbidden code for `check` and `new`: what a change adds, and what is there already."""

from __future__ import annotations

from engram.base.record import Record
from engram.base.text import counted
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.enforcement.changes import Changes
from engram.enforcement.commit import staged_violations
from engram.enforcement.judge import Judge, Violation
from engram.enforcement.report import as_finding, describe_line
from engram.enforcement.rulebook import Rulebook
from engram.enforcement.terms import Term
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.memory.findings import Finding
from engram.memory.rules import Rule
from engram.memory.scope import Files

_MOST_EXAMPLES = 5


class Reach(Record):
    """What a rule covers in the code as it is now, so that a rule that is too wide is seen."""

    lines: int
    """How many lines use one of the forbidden terms already."""
    examples: list[Violation]
    files: int
    """How many existing files may no longer be changed."""

    def describe(self) -> list[str]:
        """Return the lines of a report for the person or agent who wrote the rule."""
        report = []
        if self.lines:
            report.append(
                f"{counted(self.lines, 'line breaks', 'lines break')} this rule already, and may"
                " stay. If any of these is fine, narrow the terms or the paths:"
            )
            report += (f"  {describe_line(example)}" for example in self.examples)
            if more := self.lines - len(self.examples):
                report.append(f"  and {more} more; `engram check --existing` lists them")
        elif not self.files:
            report.append("Nothing breaks this rule today.")
        if self.files:
            report.append(f"{counted(self.files, 'existing file')} may no longer be changed.")
        return report


def reach_of(repo: Repo, cache: Cache, memory_id: int) -> Reach:
    """Return what one decision's rule covers on disk, whether or not the decision is in force."""

    def rulebook_of(store: Store) -> Rulebook:
        memory = store.get(memory_id)  # The store knows the paths that it inherits.
        return Rulebook([Rule.of(memory, memory.shown_id)] if memory else [], store.record_paths())

    git, rulebook = Git(repo), cache.read(rulebook_of)
    violations = existing_violations(git, rulebook)
    globs = [glob for rule in rulebook.rules for glob in rule.files]
    # Examples from different files show more of what a term matches.
    first_in_each_file = {each.path: each for each in reversed(violations)}
    examples = (
        violations if len(violations) <= _MOST_EXAMPLES else [*first_in_each_file.values()][::-1]
    )
    return Reach(
        lines=len(violations),
        examples=examples[:_MOST_EXAMPLES],
        files=len(Files.of(repo, git.files()).covered_by(globs)) if globs else 0,
    )


def findings_about_code(
    git: Git, rulebook: Rulebook, *, staged: bool, ref: str | None, base: str | None, existing: bool
) -> list[Finding]:
    """Return an error for each violation that was added, and with `existing` a warning for others.

    The code is that in git's index if `staged`, in the commit `ref`, or else on disk. It is
    compared with the commit `base`. Without one, only staged code can count as added.
    """
    added, findings = [], []
    if base:
        changes = Changes.staged(git, base) if staged else Changes.since(git, base, ref)
        added = Judge(git.repo, rulebook).verdict_on(changes).violations
        findings += _rules_left_behind(git, rulebook, changes) if ref is None else []
    elif staged:
        added = staged_violations(git.repo, rulebook)
    findings += [as_finding(violation, "forbidden") for violation in added]
    if existing:
        reported = {violation.identity for violation in added}
        findings += (
            as_finding(violation, "existing")
            for violation in existing_violations(git, rulebook, staged=staged, ref=ref)
            if violation.identity not in reported
        )
    return findings


def _rules_left_behind(git: Git, rulebook: Rulebook, changes: Changes) -> list[Finding]:
    """Return a warning for each rule from whose paths a branch has moved or deleted every file."""
    changed = Files.of(git.repo, changes.paths)
    touched = [rule for rule in rulebook.rules if rule.terms and changed.covered_by(rule.scope)]
    present = Files.of(git.repo, git.files() if touched else [])
    message = "this branch leaves no file that the rule applies to; run `engram stale --fix`"
    return [
        Finding.about(rule.file_path, "bad-rule", 0, message)
        for rule in touched
        if not present.covered_by(rule.scope)
    ]


def existing_violations(
    git: Git, rulebook: Rulebook, *, staged: bool = False, ref: str | None = None
) -> list[Violation]:
    """Return every line that uses a forbidden term: on disk, in git's index, or in a commit.

    A forbidden file that exists breaks no rule, as long as it stays as it is.
    """
    anchors = {Term(term).anchor for rule in rulebook.rules for term in rule.terms}
    if not anchors:
        return []
    if staged:
        changes = Changes.adding(git, git.staged())
    elif ref is not None:
        changes = Changes.adding(git, git.tree(git.require_commit(ref)))
    else:
        changes = Changes.adding(git, git.files_containing(*anchors))
    violations = Judge(git.repo, rulebook).verdict_on(changes).violations
    return [violation for violation in violations if violation.term]
