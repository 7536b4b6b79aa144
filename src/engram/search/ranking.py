"""Scoring memories against a query. Higher is better."""

from __future__ import annotations

from math import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.embeddings.index import Similarities
    from engram.search.query import Query
    from engram.store.memories import Store

    Scores = dict[int, float]

_MAX_MATCHING_TERMS = 128
_SEMANTIC_SHARE = 0.5


def rank(store: Store, query: Query, similarities: Similarities | None = None) -> Scores:
    """The best keyword match scores 1, and each quoted phrase that a memory holds adds 1."""
    scores = _keyword_scores(store, query)
    best = max(scores.values(), default=0) or 1
    scores = {memory_id: score / best for memory_id, score in scores.items()}
    if similarities:
        scores = _fuse(scores, similarities)
    for phrase in query.exact:
        for memory_id, _ in store.matches(phrase):
            scores[memory_id] = scores.get(memory_id, 0) + 1
    return scores


def _keyword_scores(store: Store, query: Query) -> Scores:
    """BM25, a term at a time, so that each term's rarity can be weighed anew.

    FTS5 gives no weight to a term found in half the rows, which in a store of two memories is
    every term. Its factor is divided out, and replaced by one that is always positive.
    """
    total = store.size()
    scores: Scores = {}
    matching_terms = 0
    for term, weight in query.terms.items():
        matches = store.matches(term)
        odds = (total - len(matches) + 0.5) / (len(matches) + 0.5)
        factor = -weight * log(1 + odds) / (log(odds) if odds > 1 else 1e-6)
        for memory_id, score in matches:
            scores[memory_id] = scores.get(memory_id, 0) + score * factor
        matching_terms += bool(matches)
        if matching_terms == _MAX_MATCHING_TERMS:
            break
    return scores


def _fuse(keyword: Scores, similarities: Similarities) -> Scores:
    closeness = similarities.closeness
    fused = {memory_id: _SEMANTIC_SHARE * closeness[memory_id] for memory_id in similarities.near}
    for memory_id, score in keyword.items():
        # A memory that has no vector yet is judged by its keywords alone.
        semantic = closeness.get(memory_id, score)
        fused[memory_id] = (1 - _SEMANTIC_SHARE) * score + _SEMANTIC_SHARE * semantic
    return fused
