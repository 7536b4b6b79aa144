"""Search by meaning, with an embedding model that a clone opts into.

Every search asks whether the clone has opted in. That test is here so that it loads none of the
package's other modules.
"""

import os

from engram.git.layout import Repo

COMMITTED_EMBEDDER = ".agents/engram.yml"
"""The committed file in which a team may suggest an endpoint. Each clone must approve it."""


def settings_path(repo: Repo) -> str:
    """Return the path of the file that says which embedding model this clone uses for search."""
    return os.path.join(repo.state_dir, "embedder.json")


def has_embedder(repo: Repo) -> bool:
    """Tell whether this clone has chosen an embedding model for search, and is trusted to do so."""
    return os.path.exists(settings_path(repo)) and repo.is_trusted()
