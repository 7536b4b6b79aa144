"""The entry point of git's hook scripts. It never shows a traceback.

Git waits for every hook, so each function imports only what its own work needs.
"""

import gc
import os
import sys

from engram import __version__
from engram.base.errors import REFUSE
from engram.base.system import to_text, use_plain_streams
from engram.base.text import printable, warn
from engram.git.layout import Repo
from engram.memory.findings import Finding, errors_among, summarize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.enforcement.rulebook import Rulebook

_WAYS_FORWARD = (
    "commit refused. Change the code. Or, if the team agrees that the decision no longer holds,"
    " supersede it (`engram new --supersedes ID`) and stage that too. Agents: ask the user first"
)


def main(scripts_version: str, work: str, argument: str = "") -> None:
    """Run the cache sync or memory check that a git hook asks for, and exit with its status.

    If the installed hook scripts come from another version of engram, update them first.
    """
    gc.disable()
    use_plain_streams()
    status = run(work, argument, mend=scripts_version != __version__)
    os._exit(status)  # Tearing the interpreter down would add a tenth to the time.


def run(work: str, argument: str = "", updates: str | None = None, *, mend: bool = False) -> int:
    """Sync the cache or check the memories for a git hook, and return the hook's exit status.

    The status is `REFUSE` if git should stop, or else 0. `work` is `sync` (all memory files),
    `sync-named` (the files named on stdin), `check` (the staged memories and code), `rules` (only
    the code), `push` (the pushed memories) or `prove` (a self-test). For `rules`, `argument` is the
    key of the saved rules. For a push it is the remote, and `updates` lists the pushed refs, which
    are read from stdin by default. With `mend`, the installed hook scripts are updated first. A
    failure of engram itself only prints a warning.
    """
    try:
        repo = Repo.discover()
        if mend and work != "prove":
            from engram.githooks.scripts_folder import repair_scripts

            repair_scripts(repo)
        if work == "sync":
            return _sync(repo, None)
        if work == "sync-named":
            return _sync(repo, _read_names() or None)
        if work == "push":
            return _check_push(repo, argument, updates)
        if work == "rules":
            return _check_code(repo, argument)
        if work == "prove":
            return _self_test()
        return _check_commit(repo)
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        warn(f"{work} skipped: {error}")
        return 0


def _read_names() -> set[bytes]:
    """Read the NUL-terminated names of changed files from stdin, and return them as a set.

    Each name is included both with and without a trailing slash, because it may be a folder, and
    the cache names folders with that slash.
    """
    names = sys.stdin.buffer.read().split(b"\0")[:-1]
    return {name + suffix for name in names for suffix in (b"", b"/")}


def _sync(repo: Repo, names: set[bytes] | None) -> int:
    """Update the worktree's cache from the memory files in `names`, or from all if that is None.

    Print what changed, and any errors in the files, to stderr. Return the exit status 0.
    """
    from engram.cache.freshness import Cache

    result = Cache.of_worktree(repo).sync(names)
    if result.changed:
        print(result, file=sys.stderr)
    for line in summarize(result.problems):
        warn(line)
    return 0


def _check_push(repo: Repo, url: str, updates: str | None) -> int:
    """Check the memories in the refs being pushed, and return `REFUSE` if they have errors."""
    from engram.jobs.push import check_push

    if updates is None:
        updates = to_text(sys.stdin.buffer.read())
    findings = check_push(repo, url, updates)
    return _refuse_if_errors(repo, findings, "push refused; fix that, and push again")


def _check_commit(repo: Repo) -> int:
    """Check the staged memories and code, and return the exit status `REFUSE` for a fault, or 0.

    A secret, such as an API key, is not an error here if a parent of the commit already holds it.
    """
    from engram.jobs.check import survey_index

    findings, rulebook = survey_index(repo)
    if errors_among(findings):
        from engram.jobs.leaks import without_inherited_secrets

        findings = without_inherited_secrets(repo, findings)
    refusal = "commit refused; fix that, stage it, and commit again"
    return _refuse_if_errors(repo, findings, refusal) or _refuse_if_forbidden(repo, rulebook)


def _check_code(repo: Repo, key: str) -> int:
    """Judge a commit that changes no decision, by the rules that are saved under `key`."""
    from engram.enforcement.commit import load_rules, save_rules

    rulebook = load_rules(repo, key)
    if rulebook is None:
        from engram.jobs.check import survey_index

        _, rulebook = survey_index(repo)
        save_rules(repo, key, rulebook)
    return _refuse_if_forbidden(repo, rulebook)


def _refuse_if_forbidden(repo: Repo, rulebook: "Rulebook") -> int:
    """Print what the staged code adds that a rule forbids, and return `REFUSE` for that, or 0."""
    if not rulebook.rules:
        return 0
    from engram.enforcement.commit import note_stopped_commit, staged_violations

    violations = staged_violations(repo, rulebook)
    if not violations:
        return 0
    from engram.enforcement.report import HOW_TO_WAIVE, describe

    note_stopped_commit(repo)
    warn("this commit adds what a team decision forbids:")
    print(printable("\n".join(describe(violations))), file=sys.stderr)
    warn(_WAYS_FORWARD)
    if any(violation.term for violation in violations):
        warn(HOW_TO_WAIVE)
    return REFUSE


def _self_test() -> int:
    """Test engram's checker on two made-up memory files that share an id.

    Return the exit status `REFUSE` if it finds the duplicate, or else 0. `engram hook status` uses
    this to prove that the hooks reach a working engram.
    """
    from engram.jobs.check import passes_self_test

    return REFUSE if passes_self_test() else 0


def _refuse_if_errors(repo: Repo, findings: list[Finding], refusal: str) -> int:
    """Return a git hook's exit status: `REFUSE` if `findings` include errors, or else 0.

    Any errors are printed to stderr, followed by the message `refusal`.
    """
    if not (errors := errors_among(findings)):
        return 0
    from engram.jobs.check import newcomers_first

    for line in [*summarize(newcomers_first(repo, errors), most=50), refusal]:
        warn(line)
    return REFUSE
