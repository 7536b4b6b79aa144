"""The `diff` command: what a branch has done to the memories since it left its base."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.base.system import to_bytes
from engram.cache.database import IN_MEMORY
from engram.cache.freshness import Cache
from engram.cache.snapshots import Snapshot
from engram.cache.source import Source
from engram.cache.store import Store
from engram.cache.sync import Sync
from engram.cache.sync_tables import Link
from engram.cache.worktree import Checkout
from engram.enforcement.changes import Changes
from engram.enforcement.judge import Judge, Verdict, Violation
from engram.enforcement.rulebook import Rulebook
from engram.enforcement.weakening import Weakened, weakened_rules
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.related import MOST_FILES, related_decisions
from engram.memory.findings import Answer, Finding
from engram.memory.names import LIST_PATH, id_in_name, is_listed, path_of
from engram.memory.scope import Files
from engram.memory.stored import Memory
from engram.recall.commit_index import SECONDS_FOR_HISTORY, CommitIndex, with_commit_index
from engram.recall.coverage import covering, without_memories
from engram.recall.moves import MovedMatch, Moves
from engram.records.files import SIDECAR_ENDINGS

_GROUPS = ("added", "changed", "removed", "superseded", "revived", "touched", "related")


class Diff(Record, Answer):
    """The memories that a branch affects, grouped by how it affects them."""

    added: list[Memory]
    changed: list[Memory]
    removed: list[Memory]
    superseded: list[Memory]
    revived: list[Memory]
    touched: list[Memory]
    """Active memories whose `paths` cover code that the branch changes."""
    files: dict[int, list[str]]
    """For each touched memory, the changed files that it covers."""
    related: list[Memory]
    """Memories in no other group that the branch's code may bear on, by `recall`'s evidence."""
    reasons: dict[int, str]
    """For each related memory, the evidence in words."""
    lifted: list[Link]
    """The `supersedes` links that pointed at the revived memories before the branch."""
    weakened: list[Weakened]
    """The rules that the branch removes or narrows."""
    violations: list[Violation]
    """The forbidden code that the branch adds."""
    waivers: list[Violation]
    """The lines that the branch adds with a waiver, which would otherwise be violations."""

    def groups(self) -> dict[str, list[Memory]]:
        """Return each list of affected memories by its name, such as "added", in display order."""
        return {kind: getattr(self, kind) for kind in _GROUPS}

    def to_json(self) -> dict[str, object]:
        groups = {
            kind: [memory.summary() for memory in group] for kind, group in self.groups().items()
        }
        for summary, memory in zip(groups["touched"], self.touched, strict=True):
            summary["files"] = self.files[memory.id]
        for summary, memory in zip(groups["related"], self.related, strict=True):
            summary["reason"] = self.reasons[memory.id]
        about_rules = {
            name: [each.to_json() for each in getattr(self, name)]
            for name in ("weakened", "violations", "waivers")
        }
        return {**groups, **about_rules}


def diff(repo: Repo, base: str | None, head: str | None) -> tuple[Diff, list[Finding]]:
    """Return how the memories at `head` differ from the merge base, and the problems at `head`.

    By default `base` is the default branch and `head` is the working tree.
    """
    git = Git(repo)
    base = git.default_branch() if base is None else base
    if base is None:
        raise EngramError("no default branch was found; name the base, as in `engram diff develop`")
    start = git.merge_base(base, "HEAD" if head is None else head)
    old = Snapshot.of_commit(git, start)
    new = Checkout(repo) if head is None else Snapshot.of_commit(git, head)
    paths = git.changed_paths(start, head)
    names = {to_bytes(os.path.basename(p)) for p in paths if os.path.dirname(p) == MEMORIES}
    listed = _listed_files_to_compare(old, new, paths)
    # The diff is what a sync from the merge base's memories to the head's would do.
    with Store(IN_MEMORY, indexed=False) as store:
        Cache.named(repo, "base", old).read(lambda kept: kept.database.copy_into(store.database))
        ids = {found for found in map(id_in_name, names) if found is not None}
        before = _get_all(store, ids | {each.id for each in store.tables.records.rows(name=listed)})
        links_before, rules_before = store.tables.links.rows(), Rulebook.of(store).rules
        result = Sync(new, store).apply(among=names | listed)
        rulebook = Rulebook.of(store)
        violations, waivers = _verdict(git, rulebook, start, head)
        code = Files.of(repo, without_memories(paths))
        files = {memory.id: code.covered_by(memory.paths) for memory in covering(store, code)}
        moved, reasons, notice = _from_history(
            git, store, old, start, head, without_memories(paths)
        )
        for match in moved:
            files.setdefault(match.memory.id, set()).update(match.files)
        if head and store.has_paths() and not git.is_ancestor_of_head(start):
            notice = (
                f"moved files can go unseen, since HEAD lacks the history of {head}; check it out"
            )
        difference = Diff(
            added=_get_all(store, result.applied),
            changed=_get_all(store, result.updated),
            removed=[memory for memory in before if not store.get(memory.id)],
            superseded=_get_all(store, result.superseded),
            revived=_get_all(store, result.revived),
            touched=list(filter(None, map(store.get, files))),
            files={memory_id: sorted(paths) for memory_id, paths in files.items()},
            related=[],
            reasons=reasons,
            lifted=sorted(link for link in links_before if link.older in result.revived),
            weakened=weakened_rules(rules_before, rulebook.rules),
            violations=violations,
            waivers=waivers,
        )
        listed_already = {memory.id for group in difference.groups().values() for memory in group}
        unlisted = (
            store.get(memory_id) for memory_id in reasons if memory_id not in listed_already
        )
        difference.related = list(filter(None, unlisted))
    difference.notice = notice
    return difference, result.problems


def _verdict(git: Git, rulebook: Rulebook, start: str, head: str | None) -> Verdict:
    """Judge the changes from the commit `start` to `head`, or to the disk, by a branch's rules."""
    if not rulebook.rules:
        return Verdict([], [])
    return Judge(git.repo, rulebook).verdict_on(Changes.since(git, start, head))


def _listed_files_to_compare(old: Source, new: Source, changed: list[str]) -> set[bytes]:
    """Return the names of the files of records that may differ between two sources.

    The signatures of a commit and of the working tree can't be compared, so this goes by the paths
    that git says have `changed`.
    """
    before = set(filter(is_listed, old.signatures()))
    if not before and LIST_PATH not in changed:
        return set()
    after = set(filter(is_listed, new.signatures()))
    listed = before | after
    if LIST_PATH in changed:
        return listed
    names = (before ^ after) | listed.intersection(to_bytes(f"/{path}") for path in changed)
    if folders := {os.path.dirname(path) for path in changed if path.endswith(SIDECAR_ENDINGS)}:
        names.update(name for name in listed if os.path.dirname(path_of(name)) in folders)
    return names


def _from_history(
    git: Git, store: Store, old: Snapshot, start: str, head: str | None, changed: list[str]
) -> tuple[list[MovedMatch], dict[int, str], str | None]:
    """Return what the commit index helps to find out about the files that a branch has `changed`.

    That is the memories in `store` that govern some of them because code has moved there, and the
    reason for each of the merge base's memories that may bear on them. The third value is a notice
    for the user if there was no time to index all commits.
    """
    repo = git.repo
    if not changed or not store.size():
        return [], {}, None
    searchable = Cache.named(repo, "ref", old, indexed=True)

    def ask(commits: CommitIndex) -> tuple[list[MovedMatch], dict[int, str], str | None]:
        moved = list(Moves(repo, commits).matches(store, Files.of(repo, changed), excluding=()))
        reasons = searchable.read(
            lambda at_base: related_decisions(git, at_base, commits, start, head, changed)
        )
        if len(changed) > MOST_FILES:
            return moved, reasons, f"`related` covers only the first {MOST_FILES} changed files"
        return moved, reasons, commits.notice

    return with_commit_index(repo, ask, lambda: time.monotonic() + SECONDS_FOR_HISTORY)


def _get_all(store: Store, ids: Iterable[int]) -> list[Memory]:
    """Return the memories that have these ids, sorted by id, skipping ids that the store lacks."""
    return list(filter(None, map(store.get, sorted(ids))))
