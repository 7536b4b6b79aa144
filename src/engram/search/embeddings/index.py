"""The vector index: it embeds a worktree's memories in chunks, and compares a query with them."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engram.base.errors import SurroundingsError
from engram.base.progress import untracked
from engram.base.text import counted
from engram.cache.guard import write_and_seal
from engram.cache.sync_tables import AppliedFile
from engram.git.sharing import make_folder
from engram.memory.file import MemoryFile
from engram.memory.secrets import mask_secrets
from engram.search.embeddings.embedder import Embedder, EmbedderError, Vectors, embed_with_fallback
from engram.search.embeddings.settings import Settings
from engram.search.embeddings.vectors import VectorStore

if TYPE_CHECKING:
    from engram.base.progress import Track
    from engram.cache.freshness import Cache
    from engram.cache.store import Store

_QUERY_CHARACTERS = 2000
_BATCH_SIZE = 32
_NOT_WHOLE = b"cut "
"""A key prefix. An empty row under it and a digest records that a text was shortened or skipped."""
_ENOUGH_FOR_A_MEDIAN = 10
_MOST_NAMED = 5
_END_OF_LATIN = "\u0250"
"""The first character after Unicode's main blocks of Latin letters."""


@dataclass
class Similarities:
    """How close in meaning each memory is to one search query."""

    closeness: dict[int, float]
    """A score from 0 to 1 by memory id, for each memory that has its vectors."""
    near: list[int]
    """The ids of the memories close enough to be hits even if they share no word with the query."""
    missing: int
    """How many memories could not be compared, because they lack vectors."""

    def notice(self, ref: str | None) -> str | None:
        """Return a warning of how many memories a search could not compare by meaning, or None.

        Those are the memories that have not been embedded yet.
        """
        if not self.missing:
            return None
        waiting = counted(self.missing, "memory has", "memories have")
        remedy = "run `engram sync`" + (f" where {ref} is checked out" if ref else "")
        return f"{waiting} no vectors yet, and can be found only by keyword; {remedy}"


class _Chunked(NamedTuple):
    """The digests of a memory's chunks, and the version of the file that they were made from."""

    file: AppliedFile
    digests: list[bytes]


@lru_cache(maxsize=2)
def open_index(state_dir: str, settings: Settings, model_key: str) -> VectorIndex:
    """Return the object that embeds a clone's memories with one model and searches their vectors.

    It is cached for the life of the process, so the model and the vectors are loaded once.
    """
    return VectorIndex(os.path.join(state_dir, "vectors.db"), settings, model_key)


class VectorIndex:
    """Embeds memories with one model, stores the vectors, and compares queries with them."""

    def __init__(self, path: str, settings: Settings, model_key: str) -> None:
        self._path, self._settings, self._model_key = path, settings, model_key
        self._lock = threading.Lock()
        self._loaded: object = None
        """The store generation and the dimension that the matrix is complete for, if any."""
        self._digests: dict[int, _Chunked] = {}
        self._vectors: dict[bytes, bytes] = {}
        # The matrix has one row for each chunk. The three fields after it have one item for each
        # memory: its id, its first row, and whether any of its chunks could be embedded.
        self._matrix: Vectors = np.empty((0, 0), np.float32)
        self._ids: list[int] = []
        self._starts = np.empty(0, np.int64)
        self._has_vector: list[bool] = []

    @cached_property
    def embedder(self) -> Embedder:
        """Return the object that embeds texts: an HTTP client or a local model, made once."""
        # Each kind is imported only if it is used, since they need different packages.
        if self._settings.url:
            from engram.search.embeddings.endpoint import Endpoint

            return Endpoint(self._settings)
        from engram.search.embeddings.local import LocalModel

        return LocalModel(self._settings)

    def pending(self, store: Store) -> dict[bytes, str]:
        """Return the pieces of memories' text that are not embedded yet, keyed by their hashes."""
        with self._lock:
            owners = self._memory_ids_by_digest(store)
        unknown = owners.keys() - self._known(owners)
        memories = filter(None, map(store.get, sorted({owners[digest] for digest in unknown})))
        return {
            digest: text
            for memory in memories
            for digest, text in self._chunks(memory).items()
            if digest in unknown
        }

    def fill(self, cache: Cache, track: Track = untracked) -> None:
        """Embed every piece of the memories' text that has no vector yet, and store the vectors.

        Each batch is saved as it finishes, so an interrupted run keeps its progress.
        """

        def embed_pending(vectors: VectorStore) -> None:
            # If the model's dimension turns out to have changed, every older vector becomes
            # pending, which takes a second pass.
            for _ in range(2):
                before = vectors.dimension()
                pending = list(cache.read(self.pending).items())
                starts = range(0, len(pending), _BATCH_SIZE)
                for start in track(starts, len(starts), "Embedding"):
                    digests, texts = zip(*pending[start : start + _BATCH_SIZE], strict=True)
                    self._embed_batch(vectors, digests, list(texts))
                if before in (None, vectors.dimension()):
                    break

        make_folder(os.path.dirname(self._path))
        # Vectors cost time or money, so a file that was only copied is kept.
        write_and_seal(self._path, self._open, embed_pending, keep_if_intact=True)

    def describe_rejected(self, store: Store) -> str | None:
        """Return a message naming the memories whose text the embedder rejected, or None."""
        with self._lock:
            owners = self._memory_ids_by_digest(store)
        owners = {_NOT_WHOLE + digest: memory_id for digest, memory_id in owners.items()}
        ids = sorted({owners[key] for key in self._known(owners)})
        files = [memory.file_path for memory in filter(None, map(store.get, ids[:_MOST_NAMED]))]
        if not files:
            return None
        more = f" and {len(ids) - len(files)} more" if len(ids) > len(files) else ""
        return (
            f"the embedder rejected text in {', '.join(files)}{more}, which was shortened or"
            " skipped; keywords still find it"
        )

    def prepare_query(self, text: str) -> Callable[[Store], Similarities] | None:
        """Embed the query `text`, and return a function that compares it with a store's memories.

        Return None if the query has no letters, or is mostly in a script that the model does not
        know, since the comparison would only add noise.
        """
        letters = [character for character in text if character.isalpha()]
        latin = sum(letter < _END_OF_LATIN for letter in letters)
        if not letters or (self._settings.english_only and latin < len(letters) / 2):
            return None
        query = self._settings.query_prefix + mask_secrets(text)[0][:_QUERY_CHARACTERS]
        [(vector, _)] = embed_with_fallback(self.embedder, [query], is_urgent=True)
        if vector is None:
            raise EmbedderError("the embedder rejects this query; put it another way")
        return lambda store: self._compare(store, vector)

    def _compare(self, store: Store, query: Vectors) -> Similarities:
        """Return how close in meaning each memory in `store` is to the `query` vector.

        A memory is embedded in pieces, and its closest piece counts. The result also lists the
        memories close enough to match by meaning alone, and counts those that lack vectors.
        """
        with self._lock:
            self._load_matrix(store, len(query))
            ids, starts, matrix = self._ids, self._starts, self._matrix
        missing = store.size() - len(ids)
        if not ids:
            return Similarities({}, [], missing)
        # A memory is as close to the query as its best chunk is.
        cosines = np.maximum.reduceat(matrix @ query, starts)
        # Some models put even unrelated texts close together; the median shows how close.
        usual = max(0.0, float(np.median(cosines))) if len(ids) >= _ENOUGH_FOR_A_MEDIAN else 0.0
        # To be a hit by meaning alone, a memory must also be a quarter of the way from there to 1.
        floor = max(self._settings.floor, usual + (1 - usual) / 4)
        # The usual cosine scores 0. The best one scores 1, provided that it reaches the floor.
        span = max(floor, cosines.max()) - usual
        closeness = np.maximum(0, cosines - usual) / (span or 1)
        near = [ids[index] for index in np.flatnonzero(cosines >= floor)]
        # A memory whose every text was skipped is left to its keywords.
        known = compress(zip(ids, closeness.tolist(), strict=True), self._has_vector)
        return Similarities(dict(known), near, missing)

    def _embed_batch(
        self, vectors: VectorStore, digests: Iterable[bytes], texts: list[str]
    ) -> None:
        """Embed `texts`, and store each vector under its text's hash, given in `digests`.

        A text that can't be embedded gets a vector of zeros, so that it is not tried again.
        """
        outcomes = list(embed_with_fallback(self.embedder, texts))
        sample = next((row for row, _ in outcomes if row is not None), None)
        if sample is None:  # Every text was rejected, but the dimension is still needed.
            sample = self.embedder.embed(["probe"], is_urgent=False)[0]
        vectors.set_dimension(len(sample))
        rows = []
        for digest, (row, is_whole) in zip(digests, outcomes, strict=True):
            rows.append((digest, bytes(np.zeros_like(sample) if row is None else row)))
            if not is_whole:
                rows.append((_NOT_WHOLE + digest, b""))
        vectors.put(rows)

    def _chunks(self, memory: MemoryFile) -> dict[bytes, str]:
        """Split a memory into the texts to embed, and return them keyed by their hashes.

        Each begins with the prefix that the model expects on a document.
        """
        return chunks(memory, self._settings.document_prefix)

    def _known(self, digests: Iterable[bytes]) -> set[bytes]:
        """Return those of the text hashes in `digests` that have a vector in the database.

        The set is empty if the database is unreadable.
        """
        try:
            with self._open(read_only=True) as vectors:
                return vectors.known(digests)
        except SurroundingsError:
            return set()

    def _open(self, *, read_only: bool = False) -> VectorStore:
        return VectorStore(self._path, self._model_key, read_only=read_only)

    def _memory_ids_by_digest(self, store: Store) -> dict[bytes, int]:
        """Return, by the hash of each piece of text to embed, the id of a memory that has it."""
        return {
            digest: memory_id
            for memory_id, digests in self._digests_in(store)
            for digest in digests
        }

    def _digests_in(self, store: Store) -> list[tuple[int, list[bytes]]]:
        """Return the id of each memory in `store`, with the hashes of the pieces it is embedded in.

        Only the memories whose file may have changed since the last call are read again.
        """
        before, self._digests = self._digests, {}
        for memory_id, file in store.tables.applied_files(store.all_ids()).items():
            known = before.get(memory_id)
            is_unchanged = known and known.file == file and file.signature
            if not is_unchanged and (memory := store.get(memory_id)):
                known = _Chunked(file, list(self._chunks(memory)))
            if known:
                self._digests[memory_id] = known
        return [(memory_id, digests) for memory_id, (_, digests) in self._digests.items()]

    def _load_matrix(self, store: Store, dimension: int) -> None:
        """Load the vectors of the memories in `store` into `self._matrix`, unless it is up to date.

        Each piece of a memory's text has one row. A memory is left out until all its pieces have
        vectors.
        """
        state = (store.generation(), dimension)
        if state == self._loaded:
            return
        memories = self._digests_in(store)
        self._load_vectors({digest for _, digests in memories for digest in digests}, dimension)
        ready = [
            (memory_id, digests)
            for memory_id, digests in memories
            if self._vectors.keys() >= {*digests}
        ]
        rows = b"".join(self._vectors[digest] for _, digests in ready for digest in digests)
        self._matrix = np.nan_to_num(np.frombuffer(rows, np.float32).reshape(-1, dimension))
        self._ids = [memory_id for memory_id, _ in ready]
        self._starts = np.cumsum([0, *(len(digests) for _, digests in ready[:-1])])
        filled = self._matrix.any(axis=1)
        self._has_vector = np.logical_or.reduceat(filled, self._starts).tolist() if ready else []
        # While any vectors are missing, the next query must look for them again.
        self._loaded = state if len(ready) == len(memories) else None

    def _load_vectors(self, wanted: set[bytes], dimension: int) -> None:
        """Make `self._vectors` hold just the vectors of the texts whose hashes are in `wanted`.

        Those not yet loaded are read from the database.
        """
        size = dimension * np.dtype(np.float32).itemsize
        kept = {
            digest: vector
            for digest, vector in self._vectors.items()
            if digest in wanted and len(vector) == size
        }
        fetched = self._fetch(wanted - kept.keys(), dimension)
        self._vectors = kept | {
            digest: vector for digest, vector in fetched.items() if len(vector) == size
        }

    def _fetch(self, digests: set[bytes], dimension: int) -> dict[bytes, bytes]:
        """Return the stored vectors of length `dimension` for the text hashes in `digests`.

        They are keyed by hash. A `dimension` that differs from the model's last is recorded as its
        new one. The result is empty if the database is unusable.
        """
        try:
            with self._open(read_only=True) as vectors:
                if vectors.dimension() == dimension:
                    return vectors.get(digests)
            # The model has changed. Recording that makes the next fill embed everything anew.
            with self._open() as vectors:
                vectors.set_dimension(dimension)
                return vectors.get(digests)
        except SurroundingsError:
            return {}


# Bytes track tokens across scripts better than characters do. This is about 256 tokens.
_CHUNK_BYTES = 1100
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")
"""The separators that a chunk may end at, in order of preference."""


def chunks(memory: MemoryFile, prefix: str) -> dict[bytes, str]:
    """Split a memory's body into texts short enough to embed, and return them keyed by their hash.

    Each text begins with `prefix` and the memory's title, which says what the text is about.
    """
    body, start = memory.body.encode(), 0
    texts: list[str] = []
    while start < len(body) or not texts:
        end = _end_of_chunk(body, start)
        piece = body[start:end].decode(errors="ignore").strip()
        texts.append(prefix + f"{memory.title}\n{piece}".strip())
        start = end
    return {hashlib.sha256(text.encode()).digest()[:16]: text for text in texts}


def _end_of_chunk(body: bytes, start: int) -> int:
    """Return the offset at which to end the next piece of a memory's body to embed, from `start`.

    Prefer the end of a paragraph, line, sentence or word in the second half of the allowed length.
    """
    end = start + _CHUNK_BYTES
    if end < len(body):
        for separator in _BREAKS:
            if (found := body.rfind(separator, start + _CHUNK_BYTES // 2, end)) >= 0:
                return found + len(separator)
    return end
