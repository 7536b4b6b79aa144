"""What the hook scripts start. It imports as little as it can, and never shows a traceback."""

import gc
import os
import sys

from engram.base.text import warn
from engram.memory.findings import errors_among, summarize

REFUSE = 10
"""The one status that fails a commit. Python exits with 1 when it breaks, and that must not."""


def main() -> None:
    gc.disable()
    os._exit(run(sys.argv[1]))  # Tearing the interpreter down would add a tenth to the time.


def run(work: str) -> int:
    try:
        return _check() if work == "check" else _sync()
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        warn(f"{work} skipped: {error}")
        return 0


def _sync() -> int:
    from engram.cache.freshness import Cache
    from engram.git.layout import Repo

    result = Cache.of_worktree(Repo.discover()).sync()
    if result.changed:
        print(result, file=sys.stderr)
    for line in summarize(result.problems):
        warn(line)
    return 0


def _check() -> int:
    from engram.git.layout import Repo
    from engram.jobs.check import check

    errors = errors_among(check(Repo.discover(), staged=True, offline=True))
    for line in summarize(errors, most=50):
        warn(line)
    if errors:
        warn("commit refused; fix that, stage it, and commit again")
    return REFUSE if errors else 0
