"""Gathering the two lists of suggestions. Nothing is written, and no model is asked."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from engram.base.errors import EngramError
from engram.base.progress import Track
from engram.base.record import Record
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.suggest.commits import leads_in_commits
from engram.jobs.suggest.documents import leads_in_documents
from engram.jobs.suggest.leads import Lead
from engram.jobs.suggest.scopes import Scope, suggest_scopes
from engram.jobs.suggest.survey import Survey
from engram.memory.findings import Answer
from engram.search.hits import Selection, search
from engram.search.query import Query
from engram.search.words import stems

_SHORTEST_COMMIT_ID = 7
_COVERING_SHARE = 0.6
"""A decision covers a lead if it has this share of the lead's words."""
_MOST_WORDS_A_DECISION = 400
"""A longer decision has most words by chance, so it must have a greater share."""
_COVERING_SHARE_IF_LONG = 0.85
_WEAK_SCORE, _MOST_WITH_WEAK_ONES = 3, 8
"""Leads with a lower score are offered only to make a list this long."""
_SAME_SOURCE_DECAY = 0.97
"""A lead's score is multiplied by this for each better one from the same file or kind of commit."""


class Suggestions(Record, Answer):
    """Leads for filling the store, each list with its best first."""

    scopes: list[Scope]
    """Paths for the decisions in force that have none."""
    decisions: list[Lead]
    """Places that may state a decision which is not recorded."""

    def __str__(self) -> str:
        lines = [
            "Scopes. Check that an edit in each path could break its decision:"
            if self.scopes
            else "No paths to suggest."
        ]
        for scope in self.scopes:
            command = f"engram edit {scope.shown_id} --paths {shlex.quote(','.join(scope.paths))}"
            lines += [
                "",
                f"{scope.shown_id}  {scope.title}",
                f"    Why: {scope.reason}",
                f"    {command}",
            ]
        heading = "Possible decisions. Read each at its source before you record it:"
        lines += ["", heading if self.decisions else "No unrecorded decisions were found."]
        for lead in self.decisions:
            lines += ["", f"{lead.kind}  {lead.where}", f"    {lead.excerpt}"]
            if lead.paths:
                lines.append(f"    Paths: {', '.join(lead.paths)}")
        return "\n".join(lines)


def suggest(repo: Repo, cache: Cache, limit: int, track: Track) -> Suggestions:
    """Return up to `limit` scopes, and up to `limit` leads that no decision covers yet."""
    if limit < 1:
        raise EngramError(f"the limit is {limit}; make it 1 or more")
    repo.require_trust()
    decisions = {*cache.read(Store.record_paths)}
    git = Git(repo, offline=True)
    survey = Survey(
        git, [path for path in git.files() if path not in decisions and MEMORIES not in path]
    )
    scopes = cache.read(lambda store: suggest_scopes(survey, store, track))
    leads = [*leads_in_documents(survey, track), *leads_in_commits(survey, decisions, track)]
    uncovered = cache.read(lambda store: list(islice(_uncovered(store, _ranked(leads)), limit)))
    suggestions = Suggestions(scopes=scopes[:limit], decisions=uncovered)
    suggestions.notice = survey.notice
    return suggestions


def _ranked(leads: list[Lead]) -> list[Lead]:
    """Sort leads by their scores, lowered so that no one file or kind of commit fills the list."""
    seen = Counter[str]()
    for lead in sorted(leads, key=lambda lead: -lead.score):
        source = lead.where.rpartition(":")[0] or lead.kind
        lead.score *= _SAME_SOURCE_DECAY ** seen[source]
        seen[source] += 1
    return sorted(leads, key=lambda lead: -lead.score)


def _uncovered(store: Store, leads: list[Lead]) -> Iterator[Lead]:
    """Yield the leads that no decision cites or restates, and that repeat no better lead."""
    earlier: list[set[str]] = []
    for lead in leads:
        if lead.score < _WEAK_SCORE and len(earlier) >= _MOST_WITH_WEAK_ONES:
            return
        words = stems(lead.excerpt)
        is_repeat = any(_share_in(words, other) >= _COVERING_SHARE for other in earlier)
        if not is_repeat and not _is_cited(store, lead) and not _is_restated(store, lead):
            earlier.append(words)
            yield lead


def _is_cited(store: Store, lead: Lead) -> bool:
    """Tell whether a decision names a lead's commit, or its file and line, as its source."""
    if ":" not in lead.where:
        return bool(store.bodies_with(lead.where[:_SHORTEST_COMMIT_ID]))
    whole_number = re.compile(rf"{re.escape(lead.where)}(?!\d)")
    return any(map(whole_number.search, store.bodies_with(lead.where)))


def _is_restated(store: Store, lead: Lead) -> bool:
    """Tell whether one of the decisions, even one that no longer holds, says what a lead says."""
    words = stems(lead.excerpt)
    for hit in search(store, Query(lead.excerpt), Selection(None, 3, include_superseded=True)):
        if memory := store.get(hit.id):
            known = stems(f"{memory.title} {memory.body}")
            is_long = len(known) > _MOST_WORDS_A_DECISION
            if _share_in(words, known) >= (_COVERING_SHARE_IF_LONG if is_long else _COVERING_SHARE):
                return True
    return False


def _share_in(words: set[str], others: set[str]) -> float:
    return len(words & others) / (len(words) or 1)
