"""The interface, errors and helpers that the local model and the endpoint client share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engram.base.errors import SurroundingsError

Vectors = NDArray[np.float32]


class EmbedderError(SurroundingsError):
    """The embedder failed. The message never holds an API key, or anything that a server sent."""


class RejectedError(EmbedderError):
    """The embedder works, but it rejected at least one text of the batch that it was given."""


class Embedder(Protocol):
    """Something that turns texts into vectors: a local model or a remote endpoint."""

    def embed(self, texts: list[str], *, is_urgent: bool) -> Vectors:
        """Return one unit vector for each text, in order.

        `is_urgent` means that someone is waiting for the result, as for a search query.
        """


def embed_with_fallback(
    embedder: Embedder, texts: list[str], *, is_urgent: bool = False
) -> Iterator[tuple[Vectors | None, bool]]:
    """Embed texts, and yield for each its vector (None on failure) and whether all of it was used.

    If the model rejects a batch, the batch is halved until the rejected texts are found, and those
    are then shortened.
    """
    try:
        yield from ((row, True) for row in embedder.embed(texts, is_urgent=is_urgent))
    except RejectedError:
        if len(texts) == 1:
            yield _embed_shortened(embedder, texts[0], is_urgent)
            return
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            yield from embed_with_fallback(embedder, half, is_urgent=is_urgent)


def _embed_shortened(embedder: Embedder, text: str, is_urgent: bool) -> tuple[Vectors | None, bool]:
    """Embed ever shorter beginnings of a rejected text, until the embedder accepts one.

    Return the vector, or None if all were rejected, and whether the whole text was embedded.
    """
    # The whole text is tried once more first, since the failure may have been temporary.
    for divisor in (1, 2, 4, 8):
        with suppress(RejectedError):
            start = text[: len(text) // divisor + 1]
            return embedder.embed([start], is_urgent=is_urgent)[0], divisor == 1
    return None, False


def unit_vectors(rows: ArrayLike) -> Vectors:
    """Scale each row to length 1, as float32. Raise unless `rows` is a table of finite numbers."""
    vectors = np.asarray(rows, dtype=np.float64)
    # The bound rejects NaN, infinity, and numbers so large that the norm could overflow.
    if vectors.ndim != 2 or not vectors.shape[1] or not (np.abs(vectors) < 1e100).all():
        raise ValueError("not a table of numbers")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    # The lower bound keeps a row of zeros from being divided by zero.
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
