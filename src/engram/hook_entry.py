"""What the hook scripts start. It imports as little as it can, and never shows a traceback."""

import gc
import os
import sys

from engram import __version__
from engram.base.errors import REFUSE
from engram.base.system import to_text, use_plain_streams
from engram.base.text import warn
from engram.git.layout import Repo
from engram.memory.findings import Finding, errors_among, summarize


def main(scripts_version: str, work: str, url: str = "") -> None:
    """Do the work that a hook script asks for, and exit with its status."""
    gc.disable()
    use_plain_streams()
    status = run(work, url, mend=scripts_version != __version__)
    os._exit(status)  # Tearing the interpreter down would add a tenth to the time.


def run(work: str, url: str = "", updates: str | None = None, *, mend: bool = False) -> int:
    """A push's `updates` are on stdin by default."""
    try:
        repo = Repo.discover()
        if mend and work != "prove":
            from engram.githooks.scripts_folder import mend_scripts

            mend_scripts(repo)
        if work == "sync":
            return _sync(repo, None)
        if work == "sync-named":
            names = sys.stdin.buffer.read().split(b"\0")[:-1]
            return _sync(repo, {name + end for name in names for end in (b"", b"/")} or None)
        if work == "push":
            from engram.jobs.push import check_push

            updates = to_text(sys.stdin.buffer.read()) if updates is None else updates
            found = check_push(repo, url, updates)
            return _refuse(repo, found, "push refused; fix that, and push again")
        from engram.jobs.check import check, sees_a_duplicate

        if work == "prove":
            return REFUSE if sees_a_duplicate() else 0
        found = check(repo, staged=True, offline=True)
        if errors_among(found):
            from engram.jobs.leaks import without_inherited_secrets

            found = without_inherited_secrets(repo, found)
        return _refuse(repo, found, "commit refused; fix that, stage it, and commit again")
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        warn(f"{work} skipped: {error}")
        return 0


def _sync(repo: Repo, names: set[bytes] | None) -> int:
    from engram.cache.freshness import Cache

    result = Cache.of_worktree(repo).sync(names)
    if result.changed:
        print(result, file=sys.stderr)
    for line in summarize(result.problems):
        warn(line)
    return 0


def _refuse(repo: Repo, findings: list[Finding], refusal: str) -> int:
    if not (errors := errors_among(findings)):
        return 0
    from engram.jobs.check import newcomers_first

    for line in [*summarize(newcomers_first(repo, errors), most=50), refusal]:
        warn(line)
    return REFUSE
