"""Finding the rules that a branch removes or narrows."""

from __future__ import annotations

from engram.base.record import Record
from engram.enforcement.terms import Term
from engram.memory.globs import expand
from engram.memory.rules import Rule
from engram.memory.scope import Files


class Weakened(Record):
    """A rule at a branch's base that forbids less, or nothing, on the branch."""

    rule: Rule
    is_removed: bool
    """Whether nothing that it forbade is still forbidden anywhere."""
    losses: list[str]
    """A sentence for each term or glob that is no longer forbidden as it was."""

    def to_json(self) -> dict[str, object]:
        change = "removed" if self.is_removed else "narrowed"
        decision = {"id": self.rule.id, "title": self.rule.title, "file_path": self.rule.file_path}
        return {**decision, "change": change, "losses": self.losses}


def weakened_rules(before: list[Rule], after: list[Rule]) -> list[Weakened]:
    """Return the rules in `before` that the rules in `after` no longer fully enforce.

    Any decision may enforce a term, so a successor that repeats it weakens nothing.
    """
    kept = {rule.id: rule for rule in after}
    terms = [(other, Term(term)) for other in after for term in other.terms]
    weakened = []
    for rule in before:
        now = kept.get(rule.id)
        if now and (now.terms, now.scope, now.files) == (rule.terms, rule.scope, rule.files):
            continue
        lifted, narrowed = _compare(rule, after, terms)
        if lifted or narrowed:
            is_removed = len(lifted) == len(rule.terms) + len(_included(rule.files))
            weakened.append(Weakened(rule=rule, is_removed=is_removed, losses=lifted + narrowed))
    return weakened


def _compare(
    rule: Rule, after: list[Rule], terms: list[tuple[Rule, Term]]
) -> tuple[list[str], list[str]]:
    """Describe the terms and globs of a rule that no later rule has, and those that cover less.

    `terms` holds each term of the rules in `after`, with its rule.
    """
    lifted, narrowed = [], []
    for term in rule.terms:
        scopes = _scopes_forbidding(term, terms)
        if not scopes:
            lifted.append(f"`{term}` is no longer forbidden")
        elif not any(_covers(scope, rule.scope) for scope in scopes):
            now, was = ", ".join(scopes[0]), ", ".join(rule.scope)
            narrowed.append(f"`{term}` is now forbidden in {now}, and was in {was}")
    exclusions = [glob for glob in rule.files if glob.startswith("!")]
    for glob in _included(rule.files):
        if any(_covers(other.files, [glob, *exclusions]) for other in after):
            continue
        own = next((other.files for other in after if other.id == rule.id), [])
        if any(_covers([glob], [each]) for each in _included(own)):
            narrowed.append(f"of {glob}, only {', '.join(own)} is still forbidden")
        else:
            lifted.append(f"{glob} may now be added or changed")
    return lifted, narrowed


def _scopes_forbidding(text: str, terms: list[tuple[Rule, Term]]) -> list[list[str]]:
    """Return the scope of each rule that has a term, or a wider one that matches all it does."""
    # Each wildcard is tried as nothing and as a letter that only another wildcard could match.
    examples = [text.replace("*", filler) for filler in ("", "ǂ")]
    scopes = {
        rule.id: rule.scope
        for rule, term in terms
        if term.anchor in text
        and (term.text == text or all(any(term.matches_in(each)) for each in examples))
    }
    return list(scopes.values())


def _covers(wider: list[str], globs: list[str]) -> bool:
    """Tell whether the globs `wider` cover all that `globs` do, also among files yet to be made.

    Each glob is taken for a path, which only the same glob or a wider one will match.
    """
    examples = Files(_as_paths(_included(globs)))
    if not examples.covered_by(globs) <= examples.covered_by(wider):
        return False
    # A `!` glob might take files away, unless those were excluded before.
    exclusions = Files(_as_paths([glob[1:] for glob in wider if glob.startswith("!")]))
    excluded_before = exclusions.covered_by([glob[1:] for glob in globs if glob.startswith("!")])
    return len(excluded_before) == len(exclusions.paths)


def _as_paths(globs: list[str]) -> list[str]:
    """Return, for each glob, a path in which its wildcards are written out as they stand."""
    paths = []
    for glob in (each for alternatives in expand(globs) for each in alternatives):
        path = glob.removeprefix("./").lstrip("/")
        if "/" not in glob.rstrip("/"):  # With no slash, it matches at any depth.
            path = f"**/{path}"
        paths.append(path.replace("**", "*/*") + ("*" if path.endswith("/") else ""))
    return paths


def _included(globs: list[str]) -> list[str]:
    return [glob for glob in globs if not glob.startswith("!")]
