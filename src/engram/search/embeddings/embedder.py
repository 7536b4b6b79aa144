"""What the local model and the endpoint have in common."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engram.base.errors import SurroundingsError

Vectors = NDArray[np.float32]


class EmbedderError(SurroundingsError):
    """Its message never holds a key, or anything that a server sent."""


class RejectedError(EmbedderError):
    """The embedder works, but not on one of these texts."""


class Embedder(Protocol):
    def embed(self, texts: list[str], *, is_urgent: bool) -> Vectors:
        """One unit vector for each text, in order. Someone waits for an urgent one."""


def embed_what_it_takes(
    embedder: Embedder, texts: list[str], *, is_urgent: bool = False
) -> Iterator[tuple[Vectors | None, bool]]:
    """For each text: its vector if one can be had, and whether that is of the whole text."""
    try:
        yield from ((row, True) for row in embedder.embed(texts, is_urgent=is_urgent))
    except RejectedError:
        if len(texts) == 1:
            yield _embed_shortened(embedder, texts[0], is_urgent)
            return
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            yield from embed_what_it_takes(embedder, half, is_urgent=is_urgent)


def _embed_shortened(embedder: Embedder, text: str, is_urgent: bool) -> tuple[Vectors | None, bool]:
    for share in (1, 2, 4, 8):  # Whole once more: the failure may have been a passing one.
        with suppress(RejectedError):
            start = text[: len(text) // share + 1]
            return embedder.embed([start], is_urgent=is_urgent)[0], share == 1
    return None, False


def unit_vectors(rows: ArrayLike) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float64)
    if vectors.ndim != 2 or not vectors.shape[1] or not (np.abs(vectors) < 1e100).all():
        raise ValueError("not a table of numbers")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
