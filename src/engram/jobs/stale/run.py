"""Finding the stale memories, and fixing the globs of those whose files have only moved."""

from __future__ import annotations

from engram.base.errors import EngramError
from engram.base.record import Record, Row
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.jobs.stale.churn import Churn
from engram.jobs.stale.code import Code
from engram.jobs.stale.timeline import Culprit
from engram.memory.findings import Results
from engram.memory.status import REJECTED
from engram.memory.stored import Memory
from engram.recall.moves import Followed

_FEWEST_NEW_LINES = 20
"""Files count as mostly new only if they have more new lines than this."""
_SHALLOW = "this clone is shallow, so rewrites can go unseen; run `git fetch --unshallow`"


class Stale(Record):
    """A memory that may no longer fit the code it governs, and the reason to think so."""

    id: int
    label: str | None
    title: str
    file_path: str
    reason: str
    lines_changed: int
    commits: list[Culprit]
    """The commits that changed the most lines in the memory's files."""
    fixed: bool
    """Whether the memory's globs have just been rewritten, and nothing else is wrong with it."""


class _Outcome(Row):
    """One reason why a memory is stale, and whether that has just been fixed."""

    reason: str
    is_fixed: bool


def stale(repo: Repo, memories: Cache, *, fix: bool) -> Results[Stale]:
    """Return the memories whose files are gone or mostly changed, the most changed first.

    With `fix`, a glob whose files have all moved to one place is rewritten in the memory's file.
    """
    with_paths = memories.read(Store.with_paths)
    scoped = {memory.id: memory for memory in with_paths if memory.status != REJECTED}
    if not scoped:
        return Results()
    path_owners = memories.read(
        lambda store: {memory.id: _path_owners(store, memory) for memory in scoped.values()}
    )
    code = Code(Git(repo), path_owners)
    lost = code.lost_globs(list(scoped.values()))
    churns = {churn.id: churn for churn in code.churn(list(scoped.values()))}

    outcomes: dict[int, list[_Outcome]] = {}
    for memory_id, globs in lost.items():
        for glob, followed in globs.items():
            outcome = _outcome(code, path_owners[memory_id], glob, followed, memories, fix=fix)
            if outcome.reason:
                outcomes.setdefault(memory_id, []).append(outcome)
    rewrites = {
        memory_id: reason
        for memory_id in churns.keys() - outcomes
        if (reason := _describe_churn(churns[memory_id]))
    }
    away = code.moved_away([(scoped[memory_id], churns[memory_id].files) for memory_id in rewrites])
    for memory_id, reason in rewrites.items():
        outcomes[memory_id] = [_Outcome(reason + _example_move(away[memory_id]), is_fixed=False)]

    reported = [memory for memory in scoped.values() if memory.id in outcomes]
    culprits = code.timeline.culprits(
        {
            memory.id: (code.since[memory.id], churns[memory.id].files)
            for memory in reported
            if memory.id in churns
        }
    )
    found = Results(
        _report(memory, outcomes[memory.id], churns.get(memory.id), culprits.get(memory.id, []))
        for memory in reported
    )
    found.sort(key=lambda report: -report.lines_changed)
    found.notice = _SHALLOW if code.git.is_shallow() else code.notice
    return found


def _report(
    memory: Memory, outcomes: list[_Outcome], churn: Churn | None, commits: list[Culprit]
) -> Stale:
    """Combine all that was found about one stale memory into its entry in the results."""
    return Stale(
        id=memory.id,
        label=memory.label,
        title=memory.title,
        file_path=memory.file_path,
        reason="; ".join(outcome.reason for outcome in outcomes),
        lines_changed=churn.gone + churn.new if churn else 0,
        commits=commits,
        fixed=all(outcome.is_fixed for outcome in outcomes),
    )


def _outcome(
    code: Code,
    path_owners: list[Memory],
    glob: str,
    followed: Followed,
    memories: Cache,
    *,
    fix: bool,
) -> _Outcome:
    """Describe a glob that matches no file, and rewrite it if `fix`.

    A `!` glob is reported only when it is rewritten.
    """
    moves, new = followed
    # The new glob must match every moved file, or one that moved again would drop out of scope.
    if fix and new and moves and code.tracked.matching(new) >= set(moves.values()):
        new = f"!{new}" if glob.startswith("!") else new
        try:
            edited = [
                owner
                for owner in path_owners
                if _rewrite(code.git.repo, memories, owner.id, glob, new)
            ]
        except EngramError as error:
            return _Outcome(f"{glob} has moved; {error}", is_fixed=False)
        if edited:
            others = ", ".join(owner.file_path for owner in edited if owner.id != path_owners[0].id)
            where = f", in {others}" if others else ""
            return _Outcome(f"{glob} is now {new}{where}", is_fixed=True)
        advice = f"; write {new} in its place"
    elif fix and moves:
        advice = "; no one glob fits where its files went, so edit `paths`"
    else:
        advice = ""
    reason = f"{glob} matches no tracked file{_example_move(moves)}{advice}"
    return _Outcome("" if glob.startswith("!") else reason, is_fixed=False)


def _example_move(moves: dict[str, str]) -> str:
    """Return a note in parentheses that names one renamed file, or "" if there are no moves."""
    return f" ({min(moves)} was renamed to {moves[min(moves)]})" if moves else ""


def _describe_churn(change: Churn) -> str:
    """Return a reason if a memory's files are mostly rewritten or mostly new, and otherwise ""."""
    if change.gone > change.then / 2:
        share = f"{change.gone / change.then:.0%} of their lines are gone"
        return f"its files were mostly rewritten since its last commit ({share})"
    if change.new > max(change.now / 2, _FEWEST_NEW_LINES):
        share = f"{change.new / change.now:.0%} of their lines are new"
        return f"its files were mostly written after its last commit ({share})"
    return ""


def _path_owners(store: Store, memory: Memory) -> list[Memory]:
    """Return a memory, followed by all the superseded memories that it inherits its paths from."""
    path_owners = [memory]
    for owner in path_owners:
        if "paths" in owner.inherited:
            known = {each.id for each in path_owners}
            path_owners += filter(None, map(store.get, set(owner.supersedes) - known))
    return path_owners


def _rewrite(repo: Repo, memories: Cache, memory_id: int, old: str, new: str) -> bool:
    """Replace the glob `old` with `new` in a decision's file, and tell whether it now has `new`."""
    from engram.jobs.edit import set_keys  # It loads the markdown parser, which only a fix needs.

    # It may have been rewritten already, for another glob or for another memory that inherits it.
    memory = memories.read(lambda store: store.get(memory_id))
    if not memory or "paths" in memory.inherited:
        return False
    if old in memory.paths:
        set_keys(repo, memory, {"paths": [new if glob == old else glob for glob in memory.paths]})
    return old in memory.paths or new in memory.paths
