"""What the hook scripts start. It imports as little as it can, and never shows a traceback."""

import gc
import os
import sys

from engram.base.finding import summarize
from engram.base.text import warn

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
    from engram.cache import Cache
    from engram.repo.layout import Repo

    result = Cache.of_worktree(Repo.discover()).sync()
    if result.changed:
        print(result, file=sys.stderr)
    for line in summarize(result.problems):
        warn(line)
    return 0


def _check() -> int:
    from engram.operations.check import check
    from engram.repo.layout import Repo

    errors = [
        found
        for found in check(Repo.discover(), staged=True, offline=True)
        if found.level == "error"
    ]
    for line in summarize(errors, most=50):
        warn(line)
    if errors:
        warn("commit refused; fix that, stage it, and commit again")
    return REFUSE if errors else 0
