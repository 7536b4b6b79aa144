"""Judging a change by the rules. The agents' hooks, the commit check and CI all come here."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from engram.base.record import Record, Row
from engram.base.text import shorten
from engram.enforcement.changes import Changes
from engram.enforcement.rulebook import Rulebook
from engram.enforcement.source_files import is_binary, is_prose, source_text
from engram.enforcement.terms import Term
from engram.enforcement.uses import Line, Use, uses_in, without_edited, without_unchanged
from engram.git.layout import MEMORIES, Repo
from engram.memory.citing import typed_label
from engram.memory.names import format_id
from engram.memory.rules import Rule
from engram.memory.scope import Files
from engram.records.files import SIDECAR_ENDINGS, sidecar_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.enforcement.comments import Comments

_BLOCK_COMMENT_MARKS = (b"/*", b"<!--", b'"""', b"'''")
_LONGEST_EXCERPT = 160
_WAIVER = r"engram +allow +([\w -]{1,20}?) *:(?=[^\w\n]{0,9}\w)"


class Violation(Record):
    """A line that uses a forbidden term, or a forbidden file that was added or changed."""

    rule: Rule
    path: str
    line: int | None
    """The line's number, or None if the whole file is forbidden or the number is unknown."""
    term: str | None
    text: str
    """The line, cut short if it is long, and with any secret masked."""

    def to_json(self) -> dict[str, object]:
        place = {"file_path": self.path, "line": self.line, "term": self.term, "text": self.text}
        return {"id": self.rule.id, "title": self.rule.title, **place}

    @property
    def identity(self) -> tuple[int, str, int | None]:
        """Return what tells this violation from the others in the same code."""
        return self.rule.id, self.path, self.line

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Verdict(Row):
    """What a change adds that the rules forbid."""

    violations: list[Violation]
    waived: list[Violation]
    """The added lines that would be violations, but for a waiver in a comment."""


class Judge:
    """Judges changes by one set of rules. It lexes no version of a file twice."""

    def __init__(self, repo: Repo, rulebook: Rulebook) -> None:
        self._repo, self._record_paths = repo, rulebook.record_paths
        self._rules = {rule.id: rule for rule in rulebook.rules}

    @cached_property
    def _comments(self) -> Comments:
        from engram.enforcement.comments import Comments  # Most changes match no term.

        return Comments()

    def applies_to(self, paths: list[str]) -> bool:
        """Tell whether any rule forbids one of the files, or forbids a term in one."""
        return any(self._rules_by_path(paths))

    def verdict_on(self, changes: Changes) -> Verdict:
        """Return the forbidden files that a change writes, and the forbidden terms that it adds."""
        forbidding, terms = self._rules_by_path(changes.paths)
        violations, old_uses, new_uses = [], list[Use](), list[Use]()
        uncommented = set()
        for path, old, new in changes.read(sorted({*forbidding, *terms})):
            if new is not None and _differs(old, new):
                violations += [
                    Violation(rule=rule, path=path, line=None, term=None, text="")
                    for rule in forbidding.get(path, ())
                ]
            # Without the old text, such as that of an encrypted file, nothing is known to be new.
            if path in terms and not is_binary(old or b"") and not is_binary(new or b""):
                old_uses += uses_in(source_text(path, old or b""), terms[path])
                new_uses += uses_in(source_text(path, new or b""), terms[path])
                if old and new and any(old.count(m) > new.count(m) for m in _BLOCK_COMMENT_MARKS):
                    uncommented.add(path)
        # A line that stays as it is still adds a term, if the comment around it is taken away.
        self._find_comments_at([use for use in old_uses if use.line.file.path in uncommented])
        old_uses = [
            use
            for use in old_uses
            if use.line.file.path not in uncommented or not self._is_in_a_comment(use)
        ]
        unwaived, waived = self._added_uses(old_uses, new_uses)
        return Verdict(violations + self._by_line(unwaived), self._by_line(waived))

    def new_against_all(
        self, violations: list[Violation], others: Iterable[Changes]
    ) -> list[Violation]:
        """Return the violations that are also new when the code is compared with other commits.

        Each of `others` is the change from one base, such as a merge's other parent, to the same
        code. They are not looked at unless there is a violation.
        """
        remaining = iter(others)
        while violations and (changes := next(remaining, None)):
            again = {each.identity for each in self.verdict_on(changes).violations}
            violations = [each for each in violations if each.identity in again]
        return violations

    def _rules_by_path(
        self, paths: list[str]
    ) -> tuple[dict[str, list[Rule]], dict[str, list[tuple[int, Term]]]]:
        """Return, by path, the rules that forbid each file, and the terms forbidden in it."""
        files = Files.of(self._repo, self._without_decisions(paths))
        prose = set(filter(is_prose, paths))
        forbidding: dict[str, list[Rule]] = defaultdict(list)
        terms: dict[str, list[tuple[int, Term]]] = defaultdict(list)
        for rule in self._rules.values():
            for path in files.covered_by(rule.files):
                forbidding[path].append(rule)
            if rule.terms and (covered := files.covered_by(rule.scope) - prose):
                own_terms = [(rule.id, Term(term)) for term in dict.fromkeys(rule.terms)]
                for path in covered:
                    terms[path] += own_terms
        return forbidding, terms

    def _without_decisions(self, paths: list[str]) -> list[str]:
        """Return the paths that are no memory, no record, and no record's sidecar."""
        decisions = set(self._record_paths)
        folders = {posixpath.dirname(path) for path in paths if path.endswith(SIDECAR_ENDINGS)}
        for record in self._record_paths if folders else ():
            folder, _, name = record.rpartition("/")
            if folder in folders:
                decisions.update(posixpath.join(folder, each) for each in sidecar_names(name))
        return [
            path for path in paths if path not in decisions and f"/{MEMORIES}/" not in f"/{path}"
        ]

    def _added_uses(self, old: list[Use], new: list[Use]) -> tuple[list[Use], list[Use]]:
        """Return the uses in code that a change adds: those without a waiver, and those with."""
        removed, added = without_unchanged(old, new)
        if not added:
            return [], []
        names = {use.name for use in added}
        removed = [use for use in removed if use.name in names]
        self._find_comments_at([*removed, *added])
        old_unwaived, old_waived = self._split_by_waiver(removed)
        new_unwaived, new_waived = self._split_by_waiver(added)
        return without_edited(old_unwaived, new_unwaived), without_edited(old_waived, new_waived)

    def _find_comments_at(self, uses: list[Use]) -> None:
        if uses:
            self._comments.prepare((use.line.file, use.offset) for use in uses)

    def _is_in_a_comment(self, use: Use) -> bool:
        """Tell whether a use is in a comment, unless its term opens that, as `# noqa` does."""
        start = self._comments.start_of_comment_at(use.line.file, use.offset)
        has_the_comments_mark = start == use.offset and re.match(r"\W", use.term)
        return start is not None and not has_the_comments_mark

    def _split_by_waiver(self, uses: list[Use]) -> tuple[list[Use], list[Use]]:
        """Return the uses that have no waiver, and those that have. Drop those in comments."""
        unwaived, waived = [], []
        waivers: dict[tuple[str, int], set[str]] = {}
        for use in uses:
            if self._is_in_a_comment(use):
                continue
            line, rule = use.line, self._rules[use.rule_id]
            if (place := (line.file.path, line.number)) not in waivers:
                waivers[place] = self._ids_waived_on(line)
            number = rule.shown_id.rpartition("-")[2]
            if waivers[place].isdisjoint([format_id(rule.id), rule.shown_id, number]):
                unwaived.append(use)
            else:
                waived.append(use)
        return unwaived, waived

    def _ids_waived_on(self, line: Line) -> set[str]:
        """Return the ids that `engram allow ID: why` names in a comment on a line, or above it."""
        file, start = line.file, line.start
        above = file.text[file.text.rfind("\n", 0, max(0, start - 1)) + 1 : start]
        # A comment that follows code on the line above is about that code.
        indent = len(above) - len(above.lstrip(" \t{"))
        if self._comments.start_of_comment_at(file, start - len(above) + indent) is not None:
            start -= len(above)
        end = line.start + len(line.as_written)
        return {
            typed_label(waiver[1]) or waiver[1]
            for waiver in re.compile(_WAIVER).finditer(file.text, start, end)
            if self._comments.start_of_comment_at(file, waiver.start()) is not None
        }

    def _by_line(self, uses: list[Use]) -> list[Violation]:
        """Return one violation for each rule and line among some uses."""
        violations: dict[tuple[str, int, int], Violation] = {}
        for rule_id, term, _, offset, line in uses:
            if (key := (line.file.path, line.number, rule_id)) not in violations:
                violations[key] = Violation(
                    rule=self._rules[rule_id],
                    path=line.file.path,
                    line=line.number,
                    term=term,
                    text=_excerpt(line.as_written, offset - line.start),
                )
        return [violations[key] for key in sorted(violations)]


def _differs(old: bytes | None, new: bytes) -> bool:
    """Tell whether a file is new or has other content. Git may have converted its line ends."""
    return old is None or old.replace(b"\r\n", b"\n") != new.replace(b"\r\n", b"\n")


def _excerpt(line: str, column: int) -> str:
    """Return a line for a message, with secrets masked, and cut to the part around `column`."""
    from engram.memory.secrets import mask_secrets  # Most changes have no line to show.

    masked = mask_secrets(line)[0]
    if column > _LONGEST_EXCERPT // 2 and len(masked) > _LONGEST_EXCERPT:
        masked = "…" + masked[min(column, len(masked)) - _LONGEST_EXCERPT // 4 :]
    return shorten(masked.strip(), _LONGEST_EXCERPT)
