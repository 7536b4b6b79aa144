"""The way to a clone's vectors, which needs an extra that may not be installed."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from engram.base.errors import SurroundingsError
from engram.git.layout import Repo
from engram.search.embeddings.settings import load

if TYPE_CHECKING:
    from engram.search.embeddings.index import VectorIndex

_EXTRAS = {
    "endpoint": ["numpy"],
    "semantic": ["numpy", "onnxruntime", "tokenizers", "huggingface_hub"],
}


def require_extra(name: str) -> None:
    if not all(map(find_spec, _EXTRAS[name])):
        raise SurroundingsError(
            f"this embedder needs the `{name}` extra; reinstall engram as `git-engram[{name}]`"
        )


def index_for(repo: Repo) -> VectorIndex | None:
    if not (settings := load(repo)):
        return None
    require_extra("endpoint" if settings.url else "semantic")
    from engram.search.embeddings.index import open_index

    return open_index(repo.state_dir, settings, settings.model_key())
