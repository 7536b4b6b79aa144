"""The rules that are in force. Hooks load only this module until they know that there are any."""

from __future__ import annotations

from engram.base.record import Row
from engram.memory.findings import Finding
from engram.memory.rules import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.store import Store

_MOST_TERMS_IN_ALL = 5000


class Rulebook(Row):
    """The rules that are in force in one tree."""

    rules: list[Rule]
    record_paths: list[str]
    """The files that hold records, to which no rule applies."""

    @classmethod
    def of(cls, store: Store) -> Rulebook:
        """Return a store's rules, oldest first, without those that are over the limit on terms."""
        rules, _ = _within_the_limit(store)
        return cls(rules, store.record_paths() if rules else [])

    def merged(self, base: Rulebook, theirs: Rulebook) -> Rulebook:
        """Return the rules as they would be after a merge with the branch that has `theirs`.

        A decision's rule is taken from that branch unless this one has changed it since `base`.
        """
        ours, at_base, merged = (
            {rule.id: rule for rule in book.rules} for book in (self, base, theirs)
        )
        for rule_id in ours.keys() | at_base.keys():
            if rule_id not in ours:
                merged.pop(rule_id, None)
            elif ours[rule_id] != at_base.get(rule_id):
                merged[rule_id] = ours[rule_id]
        return Rulebook(list(merged.values()), self.record_paths + theirs.record_paths)


def findings_over_the_limit(store: Store) -> list[Finding]:
    """Return an error for each decision whose rule is past the limit on a store's terms."""
    message = (
        "this rule has no effect, since the decisions are over the limit of 5,000 `forbid` terms"
        " in all; remove some"
    )
    _, left_out = _within_the_limit(store)
    return [Finding.about(rule.file_path, "too-many-terms", 0, message) for rule in left_out]


def _within_the_limit(store: Store) -> tuple[list[Rule], list[Rule]]:
    """Return the rules that fit under the limit on terms, and the newer ones that don't."""
    kept, left_out, room = [], [], _MOST_TERMS_IN_ALL
    for memory in sorted(store.with_a_rule(), key=lambda memory: memory.made_at):
        rule = Rule.of(memory, memory.shown_id)
        if len(rule.terms) <= room:
            kept.append(rule)
            room -= len(rule.terms)
        else:
            left_out.append(rule)
    return kept, left_out
