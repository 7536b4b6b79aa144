"""Scoring memories against a query. Higher is better."""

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
_COMMON, _FEW = 200, 900
_MAX_FREQUENCY_FACTOR = 2.2  # BM25's k1 + 1, which FTS5 fixes.
_SEMANTIC_SHARE = 0.5


class _Term(Row):
    rarity: float
    fts_rarity: float
    matches: int
    expression: str


def rank(
    store: Store, query: Query, similarities: Similarities | None = None, top: int | None = None
) -> Scores:
    """The best keyword match scores 1, and each quoted phrase that a memory holds adds 1.

    With `top`, only that many of the best may be returned.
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
    """What a search met on its way, for judging how strong a match is and not only how it ranks."""

    def __init__(self) -> None:
        self.weight = 0.0
        """Of all the query's terms, found or not."""
        self.matched: dict[str, set[int]] = {}


def keyword_scores(
    store: Store, query: Query, top: int | None, tally: Tally | None = None
) -> Scores:
    """BM25, a term at a time from the rarest, so that each term's rarity can be weighed anew.

    FTS5 gives no weight to a term found in half the rows, which in a store of two memories is
    every term. Its factor is divided out, and replaced by one that is always positive.
    """
    total, terms = store.size(), []
    for term, weight in query.terms.items():
        count = store.index.count(term)
        odds = (total - count + 0.5) / (count + 0.5)
        if tally:
            tally.weight += weight * log(1 + odds)
        if count:
            fts_rarity = log(odds) if odds > 1 else 1e-6
            terms.append(_Term(weight * log(1 + odds), fts_rarity, count, term))
    terms = sorted(terms, reverse=True)[:_MAX_TERMS]
    still_to_win = _MAX_FREQUENCY_FACTOR * sum(term.rarity for term in terms)
    scores: Scores = {}
    for rarity, fts_rarity, count, term in terms:
        contenders = _contenders(scores, top, still_to_win) if top and count > _COMMON else None
        factor = -rarity / fts_rarity
        matches = store.index.matches(term, contenders)
        if tally and query.terms[term] == 1:
            tally.matched[term] = {memory_id for memory_id, _ in matches}
        for memory_id, score in matches:
            scores[memory_id] = scores.get(memory_id, 0) + score * factor
        still_to_win -= _MAX_FREQUENCY_FACTOR * rarity
    return scores


def _contenders(scores: Scores, top: int, still_to_win: float) -> list[int] | None:
    """Those that can yet reach the top, if they are few. Common terms are scored only for them."""
    if len(scores) < top:
        return None
    needed = sorted(scores.values())[-top] - still_to_win
    if needed <= 0:
        return None
    contenders = [memory_id for memory_id, score in scores.items() if score >= needed]
    return contenders if len(contenders) <= _FEW else None


def _fuse(keyword: Scores, similarities: Similarities) -> Scores:
    closeness = similarities.closeness
    fused = {memory_id: _SEMANTIC_SHARE * closeness[memory_id] for memory_id in similarities.near}
    for memory_id, score in keyword.items():
        # A memory that has no vector yet is judged by its keywords alone.
        semantic = closeness.get(memory_id, score)
        fused[memory_id] = (1 - _SEMANTIC_SHARE) * score + _SEMANTIC_SHARE * semantic
    return fused
