"""Scoring memories against a query, by BM25 and optionally by meaning. Higher is better."""

from __future__ import annotations

from math import log

from engram.base.record import Row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.store import Store
    from engram.search.embeddings.index import Similarities
    from engram.search.query import Query

    Scores = dict[int, float]

_MAX_TERMS = 64
_COMMON_TERM_MATCHES = 200
"""A term with more matches than this is scored only for memories that can still reach the top."""
_MOST_CONTENDERS = 900
"""With more contenders than this, a common term is scored for all its matches after all."""
_LEAST_FTS_RARITY = 1e-6  # FTS5 uses this in place of an IDF that is not positive.
_MAX_FREQUENCY_FACTOR = 2.2  # This is BM25's k1 + 1, which FTS5 fixes.
_SEMANTIC_SHARE = 0.5


class _Term(Row):
    """One query term that matches some memories. Terms sort by their rarity."""

    rarity: float
    """The term's inverse document frequency (IDF), multiplied by its weight in the query."""
    fts_rarity: float
    """The IDF that FTS5 builds into its own scores for the term."""
    matches: int
    expression: str


def rank(
    store: Store, query: Query, similarities: Similarities | None = None, top: int | None = None
) -> Scores:
    """Return the score of each memory that matches a query, by id.

    The best keyword match scores 1. Scores are then blended with closeness in meaning, if
    `similarities` is given, and each quoted phrase that a memory holds adds 1. With `top`, all but
    that many of the best may be left out.
    """
    top = None if similarities or query.exact else top
    scores = keyword_scores(store, query, top)
    ordered = sorted(scores.values(), reverse=True)[:top] or [1]
    best, worst = ordered[0] or 1, ordered[-1]
    scores = {memory_id: score / best for memory_id, score in scores.items() if score >= worst}
    if similarities:
        scores = _fuse(scores, similarities)
    for phrase in query.exact:
        for memory_id, _ in store.index.matches(phrase):
            scores[memory_id] = scores.get(memory_id, 0) + 1
    return scores


class Tally:
    """Totals collected during a keyword search, to tell how strong each match is."""

    def __init__(self) -> None:
        self.weight = 0.0
        """The sum of the weighted rarities of all the query's terms, whether or not they match."""
        self.matched: dict[str, set[int]] = {}
        """The ids of the memories that were scored for each term of full weight."""


def keyword_scores(
    store: Store, query: Query, top: int | None, tally: Tally | None = None
) -> Scores:
    """Return the BM25 score of each memory that matches a query's terms, by id.

    With `top`, memories that cannot be among that many of the best may be left out or scored only
    in part. A `tally`, if given, receives the terms' total weight and the memories that each term
    of full weight matched.

    Terms are scored one at a time, from the rarest, so that each one's rarity can be recomputed.
    FTS5 gives no weight to a term found in half the rows, which in a store of two memories is every
    term. So FTS5's rarity factor is divided out, and replaced by one that is always positive.
    """
    total, terms = store.size(), []
    for term, weight in query.terms.items():
        count = store.index.count(term)
        # Adding 0.5 to both sides is BM25's usual smoothing.
        odds = (total - count + 0.5) / (count + 0.5)
        if tally:
            tally.weight += weight * log(1 + odds)
        if count:
            fts_rarity = log(odds) if odds > 1 else _LEAST_FTS_RARITY
            terms.append(_Term(weight * log(1 + odds), fts_rarity, count, term))
    terms = sorted(terms, reverse=True)[:_MAX_TERMS]
    most_to_gain = _MAX_FREQUENCY_FACTOR * sum(term.rarity for term in terms)
    scores: Scores = {}
    for rarity, fts_rarity, count, term in terms:
        contenders = (
            _contenders(scores, top, most_to_gain) if top and count > _COMMON_TERM_MATCHES else None
        )
        factor = -rarity / fts_rarity  # FTS5's scores are negative.
        matches = store.index.matches(term, contenders)
        if tally and query.terms[term] == 1:
            tally.matched[term] = {memory_id for memory_id, _ in matches}
        for memory_id, score in matches:
            scores[memory_id] = scores.get(memory_id, 0) + score * factor
        most_to_gain -= _MAX_FREQUENCY_FACTOR * rarity
    return scores


def _contenders(scores: Scores, top: int, most_to_gain: float) -> list[int] | None:
    """Return the ids of the memories that, partway through scoring, can still make the `top` best.

    `most_to_gain` is the most that the query's remaining terms can add to a score. Return None if
    every match must be scored, because an unscored memory could still reach the top or too many
    memories can.
    """
    if len(scores) < top:
        return None
    needed = sorted(scores.values())[-top] - most_to_gain
    if needed <= 0:
        return None
    contenders = [memory_id for memory_id, score in scores.items() if score >= needed]
    return contenders if len(contenders) <= _MOST_CONTENDERS else None


def _fuse(keyword: Scores, similarities: Similarities) -> Scores:
    """Return scores by memory id that blend each keyword score with closeness in meaning.

    A memory that matched no keyword is included if it is close enough in meaning.
    """
    closeness = similarities.closeness
    fused = {memory_id: _SEMANTIC_SHARE * closeness[memory_id] for memory_id in similarities.near}
    for memory_id, score in keyword.items():
        # A memory that has no vector yet is scored by its keywords alone.
        semantic = closeness.get(memory_id, score)
        fused[memory_id] = (1 - _SEMANTIC_SHARE) * score + _SEMANTIC_SHARE * semantic
    return fused
