"""Finding the stale memories, and mending those whose files have only moved."""

from __future__ import annotations

import os

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks, replace_file
from engram.base.record import Record, Row
from engram.cache.freshness import Cache
from engram.cache.source import SourceFile
from engram.cache.store import Store
from engram.cache.worktree import WorkingTree
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.stale.churn import Churn
from engram.jobs.stale.code import Code
from engram.jobs.stale.timeline import Culprit
from engram.memory.applied import Memory
from engram.memory.findings import Results
from engram.memory.frontmatter import replace_item
from engram.memory.origin import OUTSIDE, is_as_imported
from engram.memory.status import REJECTED
from engram.memory.values import write_text
from engram.recall.moves import Followed

_FEWEST_NEW_LINES = 20
_SHALLOW = "this clone is shallow, so rewrites can go unseen; run `git fetch --unshallow`"


class Stale(Record):
    id: int
    title: str
    file_path: str
    reason: str
    lines_changed: int
    commits: list[Culprit]
    """Those that changed the most."""
    fixed: bool
    """Whether its globs have just been rewritten, and nothing else is amiss."""


class _Outcome(Row):
    reason: str
    is_fixed: bool


def stale(repo: Repo, memories: Cache, *, fix: bool) -> Results[Stale]:
    scoped = {each.id: each for each in memories.read(Store.with_paths) if each.status != REJECTED}
    if not scoped:
        return Results()
    holders = memories.read(lambda store: {key: _holders(store, scoped[key]) for key in scoped})
    code = Code(Git(repo), holders)
    lost = code.lost_globs(list(scoped.values()))
    churns = {each.id: each for each in code.churn(list(scoped.values()))}
    outcomes: dict[int, list[_Outcome]] = {}
    for key, globs in lost.items():
        for glob, followed in globs.items():
            if (outcome := _outcome(code, holders[key], glob, followed, fix=fix)).reason:
                outcomes.setdefault(key, []).append(outcome)
    rewrites = {key: text for key in churns.keys() - outcomes if (text := _describe(churns[key]))}
    away = code.moved_away([(scoped[key], churns[key].files) for key in rewrites])
    outcomes |= {key: [_Outcome(rewrites[key] + _example(away[key]), False)] for key in rewrites}
    found = Results(
        Stale(
            id=key,
            title=memory.title,
            file_path=memory.file_path,
            reason="; ".join(each.reason for each in outcomes[key]),
            lines_changed=churns[key].gone + churns[key].new if key in churns else 0,
            commits=[],
            fixed=all(each.is_fixed for each in outcomes[key]),
        )
        for key, memory in scoped.items()
        if key in outcomes
    )
    culprits = code.timeline.culprits(
        {
            each.id: (code.since[each.id], churns[each.id].files)
            for each in found
            if each.id in churns
        }
    )
    for each in found:
        each.commits = culprits.get(each.id, [])
    found.sort(key=lambda each: -each.lines_changed)
    found.notice = _SHALLOW if code.git.is_shallow() else None
    return found


def _outcome(
    code: Code, holders: list[Memory], glob: str, followed: Followed, *, fix: bool
) -> _Outcome:
    """Describe a glob that matches no file, and rewrite it if `fix`.

    A `!` glob is reported only when it is rewritten.
    """
    moves, new = followed
    # A file that has strayed from the new place since would be dropped from the memory's scope.
    if fix and new and moves and code.tracked.matching(new) >= set(moves.values()):
        new = f"!{new}" if glob.startswith("!") else new
        try:
            edited = [each for each in holders if rewrite(code.git.repo, each, glob, new)]
        except EngramError as error:
            return _Outcome(f"{glob} has moved; {error}", False)
        if edited:
            others = ", ".join(each.file_path for each in edited if each.id != holders[0].id)
            return _Outcome(f"{glob} is now {new}" + (others and f", in {others}"), True)
        advice = f"; write {new} in its place"
    else:
        advice = "; no one glob fits where its files went, so edit `paths`" * bool(fix and moves)
    reason = f"{glob} matches no tracked file{_example(moves)}{advice}"
    return _Outcome("" if glob.startswith("!") else reason, False)


def _example(moves: dict[str, str]) -> str:
    return f" ({min(moves)} was renamed to {moves[min(moves)]})" if moves else ""


def _describe(change: Churn) -> str:
    if change.gone > change.then / 2:
        share = f"{change.gone / change.then:.0%} of their lines are gone"
        return f"its files were mostly rewritten since its last commit ({share})"
    if change.new > max(change.now / 2, _FEWEST_NEW_LINES):
        share = f"{change.new / change.now:.0%} of their lines are new"
        return f"its files were mostly written after its last commit ({share})"
    return ""


def _holders(store: Store, memory: Memory) -> list[Memory]:
    """It, and those that it has its paths from."""
    holders = [memory]
    for holder in holders:
        if "paths" in holder.inherited:
            known = {each.id for each in holders}
            holders += filter(None, map(store.get, set(holder.supersedes) - known))
    return holders


def rewrite(repo: Repo, memory: Memory, old: str, new: str) -> bool:
    """In that memory's own file, if the result reads back as the same but for the glob."""
    tree = WorkingTree(refuse_symlinks(repo.root, MEMORIES))
    name, signature, content = entry = next(tree.read([memory.filename.encode()]))
    if not (wanted := entry.memory()) or not isinstance(content, bytes):
        return False
    if old not in wanted.paths:  # It may have been rewritten for another heir.
        return new in wanted.paths
    if is_as_imported(wanted) and not str(wanted.imported).startswith(OUTSIDE):
        # An edit here would stop it from following its record.
        raise EngramError(f"make it {new} in {wanted.source}, and run `engram import`")
    wanted.paths = [new if glob == old else glob for glob in wanted.paths]
    for spelling in (new, write_text(new)):
        edited = replace_item(content, wanted.fields["paths"], old, spelling)
        if SourceFile(name, signature, edited).memory() == wanted:
            replace_file(os.path.join(repo.root, memory.file_path), edited)
            return True
    return False
