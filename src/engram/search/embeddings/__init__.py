"""Search by meaning, with a model that a clone opts into.

Every search asks whether the clone has done so. So that is here, and imports none of the rest.
"""

import os

from engram.git.layout import Repo

COMMITTED_EMBEDDER = ".agents/engram.yml"


def settings_path(repo: Repo) -> str:
    """Return the path of the file that says which embedder this clone has opted into."""
    return os.path.join(repo.state_dir, "embedder.json")


def has_embedder(repo: Repo) -> bool:
    """Tell whether this clone has opted into an embedder, and is trusted to name one."""
    return os.path.exists(settings_path(repo)) and repo.is_trusted()
