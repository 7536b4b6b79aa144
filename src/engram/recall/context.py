"""What an agent should know now, within a budget of characters."""

from __future__ import annotations

from collections.abc import Iterator

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.base.text import counted, shorten
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.memory.applied import Memory
from engram.memory.findings import Answer
from engram.memory.names import id_in_path
from engram.memory.scope import Files
from engram.memory.status import RETIRED
from engram.recall.coverage import covering, files_at, without_memories
from engram.search.hits import Hit

_OPENING = "Team decisions recorded on this branch (engram):"
_NONE = "No team decisions are recorded on this branch (engram)."
_NONE_READ = "This branch has files of team decisions, but none could be read (engram)."
_MIN_BUDGET = 200
_EXCERPT = {"paths": 800, "branch": 400}


class Context(Record, Answer):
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
    changed = git.changed_paths(git.branch_point(), None)
    code = files_at(repo, paths) if paths else Files.of(repo, without_memories(changed))
    own = sorted({found for found in map(id_in_path, changed) if found is not None}, reverse=True)

    def compose(store: Store) -> Context:
        active = store.counts()["active"] - store.count_retired()
        troubled = len(cache.findings)
        opening = _OPENING if active else _NONE_READ if troubled else _NONE
        if troubled:
            opening += f" {counted(troubled, 'problem')}: see `engram check`."
        parts, chosen = [opening], []
        room = budget - len(opening) - len(_closing(active)) - 1
        for reason, memory in _candidates(store, code, own):
            hit = Hit.of(memory)
            hit.snippet = (
                shorten(" ".join(memory.body[:4000].split()), _EXCERPT[reason])
                if reason in _EXCERPT
                else hit.gist
            )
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
            if memory.superseded_by is None and memory.status != RETIRED and memory.id not in seen:
                seen.add(memory.id)
                yield reason, memory


def _closing(omitted: int) -> str:
    more = f"{omitted} more: `engram search WORDS`. " if omitted else ""
    return f"\n\n{more}Full text: `engram show ID`."
