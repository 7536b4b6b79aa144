"""Building the lists of hits that `search` and `recent` return."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from engram.base.errors import EngramError
from engram.base.record import Record, Row
from engram.base.text import storable
from engram.memory.names import format_id, titled_ids
from engram.memory.status import ACCEPTED, RETIRED, describe_status
from engram.memory.stored import Memory
from engram.search import snippets
from engram.search.ranking import rank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.store import Store
    from engram.search.embeddings.index import Similarities
    from engram.search.query import Query

_NOT_ACCEPTED_FACTOR = 0.8
"""The factor that lowers the score of a memory whose status is not "accepted"."""
_SPARE_CANDIDATES = 5
_LARGEST_LIMIT = 10**9
_MAX_HIGHLIGHTED_TERMS, _LONGEST_HIGHLIGHTED = 64, 30_000


class Hit(Record):
    """One memory in a list of results, with its score and a snippet of its body."""

    id: int
    label: str | None
    """The name by which people cite a record, such as "ADR-12". Other memories have None."""
    title: str
    status: str
    gist: str
    topics: list[str]
    snippet: str
    score: float
    file_path: str
    superseded_by: int | None
    contested_with: list[int]
    replaces: int | None
    """The superseded memory that matched, if this one is shown in its place."""
    matched: list[str]
    """The words of the body that matched, for highlighting. They are left out of the JSON."""
    labels: dict[int, str]
    """The labels of the records that the hit names by id. They are left out of the JSON."""
    titles: dict[int, str]
    """The titles of the memories that the hit names by id. They are left out of the JSON."""

    @classmethod
    def of(
        cls,
        memory: Memory,
        score: float = 0.0,
        replaces: int | None = None,
        passage: tuple[str, list[str]] | None = None,
    ) -> Hit:
        """Build the search result that shows one memory.

        `passage` is the snippet and the words that matched. Without it, the snippet is the memory's
        gist (the sentences that state its decision).
        """
        snippet, matched = passage or (memory.gist, [])
        return cls(
            id=memory.id,
            label=memory.label,
            title=memory.title,
            status=memory.status,
            gist=memory.gist,
            topics=memory.topics,
            snippet=snippet,
            score=float(f"{score:.4g}"),
            file_path=memory.file_path,
            superseded_by=memory.superseded_by,
            contested_with=memory.contested_with,
            replaces=replaces,
            matched=matched,
            labels=memory.labels,
            titles=memory.titles,
        )

    @property
    def shown_id(self) -> str:
        """Return what people see and type for this hit: a record's label, or else the id."""
        return self.label or format_id(self.id)

    @property
    def marks(self) -> str:
        """Return what follows a search result's title: notes like "(proposed)", then topics."""
        topics = f"[{', '.join(self.topics)}]" if self.topics else ""
        return f"{self.warnings} {topics}".strip()

    @property
    def warnings(self) -> str:
        """Return a string of notes on why a search result is not simply a current decision.

        Each is in parentheses. They say that its memory is not accepted, is superseded or
        contested, or is shown in place of one that it replaces.
        """
        # A record that says "superseded" counts as retired, which its successor's mark implies.
        is_implied = self.status == ACCEPTED or (self.status == RETIRED and self.superseded_by)
        marks = [] if is_implied else [f"({describe_status(self.status)})"]
        for relation, ids in (
            ("superseded by", [self.superseded_by] if self.superseded_by else []),
            ("replaces", [self.replaces] if self.replaces else []),
            ("contested by", self.contested_with),
        ):
            if ids:
                marks.append(f"({relation} {titled_ids(ids, self.labels, self.titles)})")
        return " ".join(marks)

    def to_json(self) -> dict[str, object]:
        left_out = ("matched", "labels", "titles")
        return {key: value for key, value in super().to_json().items() if key not in left_out}

    def __str__(self) -> str:
        heading = f"{self.shown_id}  {self.title}  {self.marks}".rstrip()
        return f"{heading}\n    {self.snippet}" if self.snippet else heading


class Recollection(Hit):
    """A hit that recall found for a task or for some files, with the reason why it was chosen."""

    reason: str
    """Why the memory bears on the work, in terms that a person can check."""

    def __str__(self) -> str:
        return f"{super().__str__()}\n    ({self.reason})"


class Selection:
    """The filters on a list of hits: a topic, files, a limit, and whether superseded ones count."""

    def __init__(
        self,
        topic: str | None,
        limit: int,
        include_superseded: bool,
        covering: Callable[[Store], Iterable[Memory]] | None = None,
    ) -> None:
        """`covering`, if given, returns the memories that govern the files to filter by."""
        if limit < 1:
            raise EngramError(f"the limit is {limit}; make it 1 or more")
        self.limit = min(limit, _LARGEST_LIMIT)
        self.include_superseded = include_superseded
        self.topic = storable(topic or "").strip().lower()
        self._covering = covering

    def allowed_ids(self, store: Store) -> set[int] | None:
        """Return the ids that pass the filters by topic and by files, or None if neither is set."""
        on_topic = self._ids_on_topic(store)
        if not self._covering:
            return on_topic
        governing = {memory.id for memory in self._covering(store)}
        return governing if on_topic is None else governing & on_topic

    def _ids_on_topic(self, store: Store) -> set[int] | None:
        if not self.topic:
            return None
        # The import is late because most searches have no topic, and it would slow them down.
        from unicodedata import normalize

        spellings = {self.topic, normalize("NFC", self.topic), normalize("NFD", self.topic)}
        return set().union(*map(store.ids_with_topic, spellings))


def recent(store: Store, selection: Selection) -> list[Hit]:
    """Return a search result for each of the newest memories, newest first.

    `selection` gives the limit, any topic to filter by, and whether superseded memories count.
    """
    memories = store.newest(among=selection.allowed_ids(store))
    shown = (
        memory
        for memory in memories
        if selection.include_superseded or memory.superseded_by is None
    )
    return [Hit.of(memory) for memory in islice(shown, selection.limit)]


def search(
    store: Store, query: Query, selection: Selection, similarities: Similarities | None = None
) -> list[Hit]:
    """Return the memories that best match a query, best first, each with a snippet.

    A superseded memory that matches gives way to the memories that replace it, unless `selection`
    asks for superseded ones. With `similarities`, closeness in meaning counts as well as keywords.
    """
    chosen = _best_matches(store, query, selection, similarities)
    expression = " OR ".join(islice(query.terms, _MAX_HIGHLIGHTED_TERMS))
    # FTS5 takes time quadratic in the matches to mark them, so long bodies are left to Python.
    short = [found.memory.id for found in chosen if len(found.memory.body) < _LONGEST_HIGHLIGHTED]
    pieces = store.index.split_bodies(expression, short) if expression else {}
    hits = []
    for score, memory, matched_id in chosen:
        passage, words = snippets.snippet(memory.body, pieces.get(memory.id, []), query.words)
        # A record's title and metadata say nothing of the decision, so the gist is shown instead.
        if passage.startswith("# ") and memory.gist:
            passage = ""
        replaces = matched_id if matched_id != memory.id else None
        if replaces:
            memory.labels |= store.labels([replaces])
            memory.titles |= store.titles([replaces])
        hits.append(Hit.of(memory, score, replaces, (passage or memory.gist, words)))
    return hits


class _Found(Row):
    """A memory to show, with its score and the id that matched: its own, or one it replaces."""

    score: float
    memory: Memory
    matched_id: int


def _best_matches(
    store: Store, query: Query, selection: Selection, similarities: Similarities | None
) -> list[_Found]:
    """Return the memories that best match a query, best first, with scores and the ids matched.

    `selection` gives the limit, any topic to filter by, and whether superseded memories count.
    """
    # Ranking only the top few is quicker. Superseded hits may merge into one successor, so the top
    # is taken with room to spare. If that still falls short, a second pass ranks every match.
    allowed = selection.allowed_ids(store)
    first_top = selection.limit + _SPARE_CANDIDATES if allowed is None else None
    for top in (first_top, None):
        scores = rank(store, query, similarities, top)
        # The sort is stable, so among equal scores the newest stays first.
        ranked = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
        shown = _memories_to_show(store, ranked[:top], selection, allowed)
        found = _demote_unaccepted(shown, scores)
        chosen = list(islice(found, selection.limit))
        if top is None or len(ranked) < top:
            break
        if len(chosen) == selection.limit and chosen[-1].score >= scores[ranked[top - 1]]:
            break
    return chosen


def _demote_unaccepted(
    shown: Iterable[tuple[Memory, int]], scores: dict[int, float]
) -> Iterator[_Found]:
    """Yield search matches best first, after lowering the score of each unaccepted memory.

    `shown` must already be in descending order of the original scores.
    """
    lowered: list[_Found] = []
    for memory, matched_id in shown:
        while lowered and lowered[0].score > scores[matched_id]:
            yield lowered.pop(0)
        if memory.status == ACCEPTED:
            yield _Found(scores[matched_id], memory, matched_id)
        else:
            lowered.append(_Found(scores[matched_id] * _NOT_ACCEPTED_FACTOR, memory, matched_id))
    yield from lowered


def _memories_to_show(
    store: Store, ranked: list[int], selection: Selection, allowed: set[int] | None
) -> Iterator[tuple[Memory, int]]:
    """Turn the ranked ids of a search's matches into (memory to show, id that matched) pairs.

    Each memory is yielded once. A superseded match gives way to the current memories that replace
    it, unless `selection` asks for superseded ones. With `allowed`, other memories are skipped.
    """
    seen: set[int] = set()
    for matched_id in ranked:
        pending = [matched_id]
        while pending:
            if (memory_id := pending.pop()) in seen:
                continue
            seen.add(memory_id)
            successors = [] if selection.include_superseded else store.successors(memory_id)
            pending += successors
            is_wanted = not successors and (allowed is None or memory_id in allowed)
            if is_wanted and (memory := store.get(memory_id)):
                yield memory, matched_id
