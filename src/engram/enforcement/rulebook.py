"""The rules that are in force. Hooks load only this module until they know that there are any."""

from __future__ import annotations

from engram.base.record import Row
from engram.memory.rules import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.store import Store


class Rulebook(Row):
    """The rules that are in force in one tree."""

    rules: list[Rule]
    record_paths: list[str]
    """The files that hold records, to which no rule applies."""

    @classmethod
    def of(cls, store: Store) -> Rulebook:
        rules = [Rule.of(memory, memory.shown_id) for memory in store.with_a_rule()]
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
