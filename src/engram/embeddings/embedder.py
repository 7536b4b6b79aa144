"""What the local model and the endpoint have in common."""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engram.base.errors import SurroundingsError

Vectors = NDArray[np.float32]


class EmbedderError(SurroundingsError):
    """Its message never holds a key, or anything that a server sent."""


class Embedder(Protocol):
    def embed(self, texts: list[str], seconds: float) -> Vectors:
        """One unit vector for each text, in order, within `seconds` if the network is used."""


def unit_vectors(rows: ArrayLike) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float64)
    if vectors.ndim != 2 or not vectors.shape[1] or not (np.abs(vectors) < 1e100).all():
        raise ValueError("not a table of numbers")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
