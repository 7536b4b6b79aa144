"""What an agent should know now, within a budget of characters."""

from __future__ import annotations

from collections.abc import Iterator

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.base.text import counted, shorten
from engram.cache import Cache
from engram.memory.applied import Memory
from engram.memory.names import id_in_path
from engram.repo.git import Git
from engram.repo.layout import Repo
from engram.review.coverage import covering, files_at
from engram.review.diff import changed_paths, without_memories
from engram.review.globs import Files
from engram.search.hits import Hit
from engram.store.memories import Store

_OPENING = "Team decisions recorded on this branch (engram):"
_NONE = "No team decisions are recorded on this branch (engram)."
_NONE_READ = "This branch has files of team decisions, but none could be read (engram)."
_MIN_BUDGET = 200
_EXCERPT = {"paths": 800, "branch": 400, "recent": 200}


class Context(Record):
    text: str
    memories: list[dict[str, object]]
    """Each with the `reason` it was chosen for: "paths", "branch" or "recent"."""
    omitted: int

    def to_json(self) -> dict[str, object]:
        return {"memories": self.memories, "omitted": self.omitted}


def context(repo: Repo, cache: Cache, paths: list[str], budget: int) -> Context:
    if budget < _MIN_BUDGET:
        raise EngramError(f"the budget is too small for any answer; make it {_MIN_BUDGET} or more")
    git = Git(repo)
    base = git.default_branch()
    start = base and git.ask("merge-base", git.commit(base), "HEAD")
    changed = changed_paths(git, start, None)
    code = files_at(repo, paths) if paths else Files.of(repo, without_memories(changed))
    own = sorted({found for found in map(id_in_path, changed) if found is not None}, reverse=True)

    def compose(store: Store) -> Context:
        active = store.counts()["active"]
        troubled = len(cache.problems) + len(cache.unread)
        opening = _OPENING if active else _NONE_READ if troubled else _NONE
        if troubled:
            opening += f" {counted(troubled, 'problem')}: see `engram check`."
        parts, chosen = [opening], []
        room = budget - len(opening) - len(_closing(active)) - 1
        for reason, memory in _candidates(store, code, own):
            hit = Hit.of(memory)
            hit.snippet = shorten(" ".join(memory.body[:4000].split()), _EXCERPT[reason])
            hit.topics = [shorten(topic, 40) for topic in hit.topics[:10]]
            if (excess := len(str(hit)) + 2 - room) > 0:
                if excess > len(hit.snippet) - 20:
                    break
                hit.snippet = shorten(hit.snippet, len(hit.snippet) - excess)
            parts.append(str(hit))
            chosen.append({**hit.to_json(), "reason": reason})
            room -= len(parts[-1]) + 2
        omitted = active - len(chosen)
        text = "\n\n".join(parts) + (_closing(omitted) if active else "")
        return Context(text=text, memories=chosen, omitted=omitted)

    return cache.read(compose)


def _candidates(store: Store, code: Files, own: list[int]) -> Iterator[tuple[str, Memory]]:
    groups = {
        "paths": covering(store, code),
        "branch": filter(None, map(store.get, own)),
        "recent": store.newest(),
    }
    seen = set()
    for reason, memories in groups.items():
        for memory in memories:
            if memory.superseded_by is None and memory.id not in seen:
                seen.add(memory.id)
                yield reason, memory


def _closing(omitted: int) -> str:
    more = f"{omitted} more: `engram search WORDS`. " if omitted else ""
    return f"\n\n{more}Full text: `engram show ID`."
