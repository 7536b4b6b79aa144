"""Opens a clone's vector index, after checking that the optional packages are installed."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from engram.base.errors import SurroundingsError
from engram.git.layout import Repo
from engram.search.embeddings.settings import load

if TYPE_CHECKING:
    from engram.search.embeddings.index import VectorIndex

_MODULES_BY_EXTRA = {
    "endpoint": ["numpy"],
    "semantic": ["numpy", "onnxruntime", "tokenizers", "huggingface_hub"],
}


def require_extra(name: str) -> None:
    """Raise an error unless the packages of the optional extra `name` are installed."""
    if not all(map(find_spec, _MODULES_BY_EXTRA[name])):
        raise SurroundingsError(
            f"this embedder needs the `{name}` extra; reinstall engram as `git-engram[{name}]`"
        )


def index_for(repo: Repo) -> VectorIndex | None:
    """Return the index for searching a clone's memories by meaning, or None without a model."""
    if not (settings := load(repo)):
        return None
    require_extra("endpoint" if settings.url else "semantic")
    # This needs numpy, so it is imported only once the extra is known to be installed.
    from engram.search.embeddings.index import open_index

    return open_index(repo.state_dir, settings, settings.model_key())
