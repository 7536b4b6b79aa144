"""What engram has done in a clone, counted from the files that it keeps in the git directory."""

from __future__ import annotations

from collections import Counter

from engram.agents.conversation import saved_tallies
from engram.base.record import Record
from engram.cache.store import Store
from engram.enforcement.commit import count_stopped_commits
from engram.git.layout import Repo
from engram.memory.names import shown_ids

_MOST_DECISIONS = 5


class Delivery(Record):
    """One decision, with the number of conversations that were given it."""

    id: int
    shown_id: str
    title: str
    conversations: int

    def to_json(self) -> dict[str, object]:
        return {"id": self.id, "title": self.title, "conversations": self.conversations}


class Activity(Record):
    """What was delivered in the latest conversations with agents, and what was stopped."""

    conversations: int
    conversations_with_a_decision: int
    """How many were given a decision for their work. The opening index does not count."""
    most_delivered: list[Delivery]
    edits_held: int
    """How many edits had to wait until the model had read a decision."""
    edits_stopped: int
    """How many edits were refused because a rule forbids what they add."""
    commits_stopped: int
    """How many commits were refused for a rule, since the clone was made."""


def activity(repo: Repo, store: Store) -> Activity:
    """Count what the saved conversations were given, and what was stopped."""
    tallies = saved_tallies(repo)
    given = Counter(memory_id for tally in tallies for memory_id in tally.decisions)
    titles, labels = store.titles(given), store.labels(given)
    known = [(each, number) for each, number in given.most_common() if each in titles]
    return Activity(
        conversations=len(tallies),
        conversations_with_a_decision=sum(bool(tally.decisions) for tally in tallies),
        most_delivered=[
            Delivery(
                id=each,
                shown_id=shown_ids([each], labels),
                title=titles[each],
                conversations=number,
            )
            for each, number in known[:_MOST_DECISIONS]
        ],
        edits_held=sum(tally.edits_held for tally in tallies),
        edits_stopped=sum(tally.edits_stopped for tally in tallies),
        commits_stopped=count_stopped_commits(repo),
    )
