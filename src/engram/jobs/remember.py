"""Writing a new memory."""

from __future__ import annotations

import os
from collections.abc import Iterable

from engram.base.errors import EngramError
from engram.base.record import Record
from engram.base.system import is_within, slashed, to_bytes
from engram.base.text import shorten
from engram.cache.terms import fold, pairs, spaced_words, unspaced_runs
from engram.git.plumbing import Git
from engram.jobs.lookup import look_up
from engram.jobs.tracking import tracking_warnings
from engram.memory.file import MAX_TITLE, MemoryFile
from engram.memory.findings import Answer
from engram.memory.globs import TOO_MANY, has_too_many_alternatives
from engram.memory.id_allocator import IdAllocator
from engram.memory.names import format_id, format_ids
from engram.memory.scope import Files
from engram.memory.secrets import refuse_secrets
from engram.memory.status import RETIRED, STATUSES, read_status
from engram.search.hits import Hit, Selection, search
from engram.search.query import Query
from engram.search.words import STOP_WORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.freshness import Cache
    from engram.cache.store import Store
    from engram.git.layout import Repo
    from engram.memory.applied import Memory

_SIMILAR_OVERLAP = 0.5
_COMPARED_CHARACTERS = 2000
_FILLER = STOP_WORDS | {"decision", "rejected"}


class Remembered(Record, Answer):
    id: int
    file_path: str
    created: bool
    """False if the same memory was there already."""
    superseded_by: int | None
    similar: list[Hit]
    unknown: list[int]
    """The ids in `supersedes` that no memory here has."""
    warnings: list[str]
    """What may not be as its writer thinks, each with the remedy."""


def draft(
    repo: Repo,
    title: str,
    body: str,
    topics: Iterable[str],
    supersedes: Iterable[int],
    paths: Iterable[str],
    status: str,
) -> MemoryFile:
    """A memory that has no id yet, and is known to be fit for saving."""
    topics = list(topics)  # Scanned for secrets as given, before they are lowercased.
    author = os.environ.get("GIT_AUTHOR_NAME") or Git(repo).config("user.name") or ""
    memory = MemoryFile(
        0,
        title,
        body,
        topics=topics,
        supersedes=supersedes,
        status=_known_status(status),
        paths=[_from_root(repo, glob) for glob in paths],
        author=to_bytes(author).decode(errors="replace"),
    )
    refuse_secrets("\n".join([title, *topics, *memory.paths, memory.body]))
    if has_too_many_alternatives(memory.paths):
        raise EngramError(f"the memory was not saved: {TOO_MANY}")
    memory.serialize()
    return memory


def _known_status(word: str) -> str:
    if status := read_status(word):
        return status
    raise EngramError(f"that is not a status; give one of {', '.join(STATUSES)}")


def retirement(repo: Repo, store: Store, given: int | str, why: str) -> MemoryFile:
    """The draft of a memory that ends another."""
    if not why.strip():
        raise EngramError("say why it is retired, for whoever searches for it later")
    old = look_up(repo, store, given)
    title = shorten(f"Retired: {old.title}", MAX_TITLE)
    ending = draft(repo, title, why, (), [old.id], (), RETIRED)
    if old.status == RETIRED:
        raise EngramError(f"{format_id(old.id)} is retired already")
    if old.current and all(each.content != ending.content for each in store.titled(title)):
        current = format_ids(old.current)
        raise EngramError(f"{format_id(old.id)} is superseded already, in the end by {current}")
    return ending


def save(repo: Repo, cache: Cache, memory: MemoryFile, *, reuse: bool) -> Remembered:
    """With `reuse`, a memory that says exactly the same is returned instead."""

    def survey(store: Store) -> tuple[list[Memory], list[Hit], list[int]]:
        unknown = [older for older in memory.supersedes if not store.get(older)]
        return store.titled(memory.title), _similar(store, memory), unknown

    with IdAllocator(repo.memories_dir) as allocator:
        # Under the lock, so that a retry can't slip past the call that it repeats.
        namesakes, similar, unknown = cache.read(survey)
        same = next((old for old in namesakes if reuse and old.content == memory.content), None)
        allocator.taken.update(memory.supersedes)
        saved = same or memory.with_id(allocator.claim())
        if not same:
            allocator.publish(saved.filename, saved.serialize().encode())
    similar = [hit for hit in similar if hit.id != saved.id]
    return Remembered(
        id=saved.id,
        file_path=saved.file_path,
        created=not same,
        superseded_by=same.superseded_by if same else None,
        similar=similar,
        unknown=unknown,
        warnings=[
            *tracking_warnings(repo),
            *(
                f"{format_id(old.id)} has the same title. To correct it, edit {old.file_path}"
                " and delete this one; to replace it, add its id to this one's `supersedes`"
                for old in namesakes[-3:]
                if not same and not old.superseded_by and old.id not in memory.supersedes
            ),
            *(
                f"it supersedes {format_id(older)}, which is not on this branch; check the id"
                for older in unknown
            ),
            *(
                f"{glob} matches no file; check it, since `paths` start at the repository's root"
                for glob in _unmatched(repo, memory.paths)
            ),
        ],
    )


def _from_root(repo: Repo, glob: str) -> str:
    """An absolute path names one place, so it must not become a name that matches anywhere."""
    negation, path = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if not is_within(path, repo.root):
        return glob
    inside = slashed(path)[len(repo.root) + 1 :] or "**"
    return negation + (inside if "/" in inside.rstrip("/") or inside == "**" else f"/{inside}")


def _unmatched(repo: Repo, globs: list[str]) -> list[str]:
    files = Files.of(repo, Git(repo).files() if globs else [])
    return [glob for glob in globs if not glob.startswith("!") and not files.matching(glob)]


def _similar(store: Store, new: MemoryFile) -> list[Hit]:
    similar = []
    for hit in search(store, Query(f"{new.title} {new.body[:100]}"), Selection(None, 5, False)):
        found = store.get(hit.id)
        if found and found.id not in new.supersedes and _resembles(found, new):
            similar.append(hit)
    return similar


def _resembles(one: MemoryFile, other: MemoryFile) -> bool:
    titles = _overlap(one.title, other.title)
    texts = _overlap(f"{one.title} {one.body}", f"{other.title} {other.body}")
    return titles > 0.7 or (texts >= _SIMILAR_OVERLAP and (titles > 0 or texts > 0.7))


def _overlap(one: str, other: str) -> float:
    first, second = _vocabulary(one), _vocabulary(other)
    return len(first & second) / (len(first | second) or 1)


def _vocabulary(text: str) -> set[str]:
    folded = fold(text[:_COMPARED_CHARACTERS])
    words = {word[:5] for word in spaced_words(folded) if word not in _FILLER}
    return words.union(*map(pairs, unspaced_runs(folded)))
