"""A worktree's memories as vectors: filling them in, and comparing a query with them."""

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
from engram.search.embeddings.embedder import Embedder, EmbedderError, Vectors, embed_what_it_takes
from engram.search.embeddings.settings import Settings
from engram.search.embeddings.vectors import VectorStore

if TYPE_CHECKING:
    from engram.base.progress import Track
    from engram.cache.freshness import Cache
    from engram.cache.store import Store

_QUERY_CHARACTERS = 2000
_BATCH = 32
_NOT_WHOLE = b"cut "
"""Before a digest, the key of an empty row which says that its text was shortened or skipped."""
_ENOUGH_FOR_A_MEDIAN = 10


@dataclass
class Similarities:
    closeness: dict[int, float]
    """From 0 to 1, for each memory that has its vectors."""
    near: list[int]
    """Those close enough to be hits even if they share no word with the query."""
    missing: int

    def notice(self, ref: str | None) -> str | None:
        waiting = counted(self.missing, "memory has", "memories have")
        remedy = "run `engram sync`" + (f" where {ref} is checked out" if ref else "")
        return f"{waiting} no vectors, so keyword only; {remedy}" if self.missing else None


class _Chunked(NamedTuple):
    file: AppliedFile
    digests: list[bytes]


@lru_cache(maxsize=2)
def open_index(state_dir: str, settings: Settings, model_key: str) -> VectorIndex:
    """Kept for the life of the process, so that the model and the vectors are loaded once."""
    return VectorIndex(os.path.join(state_dir, "vectors.db"), settings, model_key)


class VectorIndex:
    def __init__(self, path: str, settings: Settings, model_key: str) -> None:
        self._path, self._settings, self._model_key = path, settings, model_key
        self._lock = threading.Lock()
        self._loaded: object = None
        self._digests: dict[int, _Chunked] = {}
        self._vectors: dict[bytes, bytes] = {}
        # One row for each chunk, and where the rows of each of these memories start.
        self._matrix: Vectors = np.empty((0, 0), np.float32)
        self._ids: list[int] = []
        self._starts = np.empty(0, np.int64)
        self._has_vector: list[bool] = []

    @cached_property
    def embedder(self) -> Embedder:
        if self._settings.url:
            from engram.search.embeddings.endpoint import Endpoint

            return Endpoint(self._settings)
        from engram.search.embeddings.local import LocalModel

        return LocalModel(self._settings)

    def pending(self, store: Store) -> dict[bytes, str]:
        """The texts that have no vector, by digest."""
        with self._lock:
            owners = {d: owner for owner, digests in self._digests_in(store) for d in digests}
        unknown = owners.keys() - self._known(owners)
        memories = filter(None, map(store.get, sorted({owners[digest] for digest in unknown})))
        return {
            d: text
            for memory in memories
            for d, text in self._chunks(memory).items()
            if d in unknown
        }

    def fill(self, cache: Cache, track: Track = untracked) -> None:
        """Embed what is pending. Each batch is kept, so an interrupted run loses nothing."""

        def embed_pending(vectors: VectorStore) -> None:
            for _ in range(2):  # A new dimension makes every older vector pending.
                before = vectors.dimension()
                pending = list(cache.read(self.pending).items())
                starts = range(0, len(pending), _BATCH)
                for start in track(starts, len(starts), "Embedding"):
                    digests, texts = zip(*pending[start : start + _BATCH], strict=True)
                    self._embed_batch(vectors, digests, list(texts))
                if before in (None, vectors.dimension()):
                    break

        make_folder(os.path.dirname(self._path))
        # Vectors cost time or money, so a file that was only copied is kept.
        write_and_seal(self._path, self._open, embed_pending, keep_if_intact=True)

    def describe_rejected(self, store: Store) -> str | None:
        with self._lock:
            owners = {_NOT_WHOLE + d: owner for owner, own in self._digests_in(store) for d in own}
        ids = sorted({owners[key] for key in self._known(owners)})
        files = [memory.file_path for memory in filter(None, map(store.get, ids[:5]))]
        more = f" and {len(ids) - len(files)} more" * (len(ids) > len(files))
        return (
            f"the embedder rejected text in {', '.join(files)}{more}, which was shortened or"
            " skipped; keywords still find it"
            if files
            else None
        )

    def comparer(self, text: str) -> Callable[[Store], Similarities] | None:
        """None if the model does not know the query's script, where it would only add noise."""
        letters = [character for character in text if character.isalpha()]
        latin = sum(letter < "\u0250" for letter in letters)
        if not letters or (self._settings.english_only and latin < len(letters) / 2):
            return None
        asked = self._settings.query_prefix + mask_secrets(text)[0][:_QUERY_CHARACTERS]
        [(vector, _)] = embed_what_it_takes(self.embedder, [asked], is_urgent=True)
        if vector is None:
            raise EmbedderError("the embedder rejects this query; put it another way")
        return lambda store: self._compare(store, vector)

    def _compare(self, store: Store, query: Vectors) -> Similarities:
        with self._lock:
            self._load(store, len(query))
            ids, starts, matrix = self._ids, self._starts, self._matrix
        missing = store.size() - len(ids)
        if not ids:
            return Similarities({}, [], missing)
        cosines = np.maximum.reduceat(matrix @ query, starts)  # A memory's best chunk.
        # Some models put even unrelated texts close together; the median shows how close.
        usual = max(0.0, float(np.median(cosines))) if len(ids) >= _ENOUGH_FOR_A_MEDIAN else 0.0
        floor = max(self._settings.floor, usual + (1 - usual) / 4)
        closeness = np.maximum(0, cosines - usual) / (max(floor, cosines.max()) - usual or 1)
        near = [ids[index] for index in np.flatnonzero(cosines >= floor)]
        # A memory whose every text was skipped is left to its keywords.
        known = compress(zip(ids, closeness.tolist(), strict=True), self._has_vector)
        return Similarities(dict(known), near, missing)

    def _embed_batch(
        self, vectors: VectorStore, digests: Iterable[bytes], texts: list[str]
    ) -> None:
        outcomes = list(embed_what_it_takes(self.embedder, texts))
        sample = next((row for row, _ in outcomes if row is not None), None)
        if sample is None:
            sample = self.embedder.embed(["probe"], is_urgent=False)[0]
        vectors.set_dimension(len(sample))
        rows = []
        for digest, (row, is_whole) in zip(digests, outcomes, strict=True):
            rows.append((digest, bytes(np.zeros_like(sample) if row is None else row)))
            rows += [] if is_whole else [(_NOT_WHOLE + digest, b"")]
        vectors.put(rows)

    def _chunks(self, memory: MemoryFile) -> dict[bytes, str]:
        return chunks(memory, self._settings.document_prefix)

    def _known(self, digests: Iterable[bytes]) -> set[bytes]:
        try:
            with self._open(read_only=True) as vectors:
                return vectors.known(digests)
        except SurroundingsError:
            return set()

    def _open(self, *, read_only: bool = False) -> VectorStore:
        return VectorStore(self._path, self._model_key, read_only=read_only)

    def _digests_in(self, store: Store) -> list[tuple[int, list[bytes]]]:
        """The chunks of each memory. Only those whose file changed are read again."""
        before, self._digests = self._digests, {}
        for memory_id, file in store.tables.applied_files(store.all_ids()).items():
            known = before.get(memory_id)
            if (not known or known.file != file or not file.signature) and (
                memory := store.get(memory_id)
            ):
                known = _Chunked(file, list(self._chunks(memory)))
            if known:
                self._digests[memory_id] = known
        return [(memory_id, digests) for memory_id, (_, digests) in self._digests.items()]

    def _load(self, store: Store, dimension: int) -> None:
        state = (store.generation(), dimension)
        if state == self._loaded:
            return
        owned = self._digests_in(store)
        size = dimension * np.dtype(np.float32).itemsize
        wanted = {digest for _, digests in owned for digest in digests}
        kept = {d: v for d, v in self._vectors.items() if d in wanted and len(v) == size}
        fetched = self._fetch(wanted - kept.keys(), dimension)
        self._vectors = kept | {d: v for d, v in fetched.items() if len(v) == size}
        ready = [(owner, digests) for owner, digests in owned if self._vectors.keys() >= {*digests}]
        rows = b"".join(self._vectors[digest] for _, digests in ready for digest in digests)
        self._matrix = np.nan_to_num(np.frombuffer(rows, np.float32).reshape(-1, dimension))
        self._ids = [owner for owner, _ in ready]
        self._starts = np.cumsum([0, *(len(digests) for _, digests in ready[:-1])])
        filled = self._matrix.any(axis=1)
        self._has_vector = np.logical_or.reduceat(filled, self._starts).tolist() if ready else []
        self._loaded = state if len(ready) == len(owned) else None

    def _fetch(self, digests: set[bytes], dimension: int) -> dict[bytes, bytes]:
        try:
            with self._open(read_only=True) as vectors:
                if vectors.dimension() == dimension:
                    return vectors.get(digests)
            with self._open() as vectors:  # Noted, so that the next fill embeds everything anew.
                vectors.set_dimension(dimension)
                return vectors.get(digests)
        except SurroundingsError:
            return {}


# Bytes track tokens across scripts better than characters do. This is about 256 tokens.
_BYTES = 1100
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")


def chunks(memory: MemoryFile, prefix: str) -> dict[bytes, str]:
    """Each text by its digest. Every one begins with the title, which says what it is about."""
    body, start = memory.body.encode(), 0
    texts: list[str] = []
    while start < len(body) or not texts:
        end = _end_of_chunk(body, start)
        piece = body[start:end].decode(errors="ignore").strip()
        texts.append(prefix + f"{memory.title}\n{piece}".strip())
        start = end
    return {hashlib.sha256(text.encode()).digest()[:16]: text for text in texts}


def _end_of_chunk(body: bytes, start: int) -> int:
    end = start + _BYTES
    if end < len(body):
        for mark in _BREAKS:
            if (found := body.rfind(mark, start + _BYTES // 2, end)) >= 0:
                return found + len(mark)
    return end
