"""Drafting and saving a new memory, including one that retires another."""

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
from engram.jobs.tracking import privacy_warnings, tracking_warnings
from engram.jobs.violations import Reach, reach_of
from engram.memory.file import MAX_TITLE, SCAFFOLD, MemoryFile
from engram.memory.findings import Answer
from engram.memory.gist import gist
from engram.memory.globs import TOO_MANY_ALTERNATIVES, has_too_many_alternatives
from engram.memory.id_allocator import IdAllocator
from engram.memory.lineage import COPY
from engram.memory.names import format_id
from engram.memory.rules import describe_excess, describe_rule_faults
from engram.memory.scope import Files
from engram.memory.secrets import refuse_secrets
from engram.memory.status import REJECTED, RETIRED, STATUSES, read_status
from engram.recall.answer import answer
from engram.search.hits import Hit, Recollection, Selection, search
from engram.search.query import Query
from engram.search.words import STOP_WORDS, stems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.cache.freshness import Cache
    from engram.cache.store import Store
    from engram.git.layout import Repo
    from engram.memory.stored import Memory

ON_SUPERSEDING = (
    "these decisions bear on the same subject or files. If the new one contradicts or replaces one"
    " of them, add that id to `supersedes` in the new file"
)

# An overlap is the share of their words that two texts have in common.
_MODERATE_OVERLAP, _HIGH_OVERLAP = 0.5, 0.7
_STEM_LENGTH = 5
_SEARCHED_CHARACTERS = 100
_MOST_SIMILAR = _MOST_RELATED = 5
_MOST_FILES_RECALLED = 100
_MOST_TITLE_WARNINGS = 3
_COMPARED_CHARACTERS = 2000
_FILLER = STOP_WORDS | {"decision", "rejected"}


class Remembered(Record, Answer):
    """The result of saving a memory: where it is, and what its writer should know."""

    id: int
    file_path: str
    created: bool
    """Whether a file was written. It is False if an identical memory already existed."""
    superseded_by: int | None
    """The id of the memory that supersedes the existing identical one, if there is one."""
    similar: list[Hit]
    """Active memories that resemble this one, and that it may be meant to supersede."""
    related: list[Recollection]
    """The decisions in force that bear on this one's text or paths, and that it may contradict."""
    unknown: list[int]
    """The ids in `supersedes` that no memory here has."""
    reach: Reach | None
    """What the memory's rule covers in the code as it is now, or None if it has no rule."""
    warnings: list[str]
    """Messages about what the writer may have overlooked, each with its remedy."""

    def others(self) -> list[Hit]:
        """Return the similar and the related decisions, each once."""
        return list({hit.id: hit for hit in (*self.similar, *self.related)}.values())


def with_old_copies(store: Store, ids: list[int]) -> list[int]:
    """Return some ids, followed by those of the old copies that the records among them hide.

    A teammate on a version before 0.4 sees only the copies, so those must be superseded too.
    """
    links = store.tables.stated_links.rows(newer=ids)
    return [*ids, *sorted(link.older for link in links if link.kind == COPY)]


def draft(
    repo: Repo,
    title: str,
    body: str,
    *,
    topics: Iterable[str] = (),
    supersedes: Iterable[int] = (),
    paths: Iterable[str] = (),
    forbid: Iterable[str] = (),
    forbid_files: Iterable[str] = (),
    status: str,
) -> MemoryFile:
    """Build a memory that has no id yet, and raise an error if it is not fit to be saved.

    It is refused if, for example, it holds a secret or its status is unknown.
    """
    topics = list(topics)  # They are scanned for secrets as given, before they are lowercased.
    author = os.environ.get("GIT_AUTHOR_NAME") or Git(repo).config("user.name") or ""
    memory = MemoryFile(
        0,
        title,
        body,
        topics=topics,
        supersedes=supersedes,
        status=_known_status(status),
        paths=[_from_root(repo, glob) for glob in paths],
        forbid=forbid,
        forbid_files=[_from_root(repo, glob) for glob in forbid_files],
        author=to_bytes(author).decode(errors="replace"),
    )
    lists = [*topics, *memory.paths, *memory.forbid, *memory.forbid_files]
    refuse_secrets("\n".join([title, *lists, memory.body]))
    if has_too_many_alternatives(memory.paths) or has_too_many_alternatives(memory.forbid_files):
        raise EngramError(f"the memory was not saved: {TOO_MANY_ALTERNATIVES}")
    if excess := describe_excess(memory.forbid):
        raise EngramError(f"the memory was not saved: {excess}")
    memory.serialize()  # This raises an error if the memory can't be written as a valid file.
    return memory


def _known_status(word: str) -> str:
    """Return the status that a word stands for, or raise an error that lists the valid ones."""
    if status := read_status(word):
        return status
    raise EngramError(f"that is not a status; give one of {', '.join(STATUSES)}")


def draft_retirement(repo: Repo, store: Store, given: int | str, why: str) -> MemoryFile:
    """Return the draft of a memory that retires the memory `given`, with `why` as its body.

    A memory that is already retired or superseded is refused, unless this very retirement was saved
    before, so that a retry succeeds.
    """
    if not why.strip():
        raise EngramError("say why it is retired, for whoever searches for it later")
    old = look_up(repo, store, given)
    title = shorten(f"Retired: {old.title}", MAX_TITLE)
    retiring = draft(repo, title, why, supersedes=with_old_copies(store, [old.id]), status=RETIRED)
    if old.status == RETIRED:
        raise EngramError(f"{old.id_and_title} is retired already")
    if old.current and all(each.content != retiring.content for each in store.titled(title)):
        raise EngramError(
            f"{old.id_and_title} is superseded already;"
            f" what stands in its place is {old.name_related(old.current)}"
        )
    return retiring


def save(repo: Repo, cache: Cache, memory: MemoryFile, *, reuse: bool) -> Remembered:
    """Give a drafted memory an id, write its file, and return the result with any warnings.

    With `reuse`, if an existing memory says exactly the same, that one is returned and nothing is
    written.
    """

    def survey(store: Store) -> tuple[list[Memory], list[Hit], list[Memory]]:
        replaced = list(filter(None, map(store.get, memory.supersedes)))
        return store.titled(memory.title), _similar(store, memory), replaced

    related = [] if memory.status == RETIRED else _related(repo, cache, memory)
    with IdAllocator(repo.memories_dir) as allocator:
        # The cache is read under the lock, so that a retry sees what the first call wrote.
        same_titled, similar, replaced = cache.read(survey)
        same = next((old for old in same_titled if reuse and old.content == memory.content), None)
        allocator.taken.update(memory.supersedes)
        saved = same or memory.with_id(allocator.claim())
        if not same:
            allocator.publish(saved.filename, saved.serialize().encode())
    similar = [hit for hit in similar if hit.id != saved.id]
    unknown = [older for older in memory.supersedes if older not in {old.id for old in replaced}]
    return Remembered(
        id=saved.id,
        file_path=saved.file_path,
        created=not same,
        superseded_by=same.superseded_by if same else None,
        similar=similar,
        related=[hit for hit in related if hit.id != saved.id],
        unknown=unknown,
        reach=reach_of(repo, cache, saved.id) if memory.has_rule else None,
        warnings=[
            *(tracking_warnings(repo) or privacy_warnings(repo, saved.file_path, replaced)),
            *(
                f"{old.shown_id} has the same title. To correct it, edit {old.file_path}"
                " and delete this one; to replace it, add its id to this one's `supersedes`"
                for old in same_titled[-_MOST_TITLE_WARNINGS:]
                if not same and not old.superseded_by and old.id not in memory.supersedes
            ),
            *(
                f"it supersedes {format_id(older)}, which is not on this branch; check the id"
                for older in unknown
            ),
            *(
                f"change the status in {old.file_path} too, since people who read that record"
                " will not see that this replaces it"
                for old in replaced
                if old.is_record and old.status != RETIRED and memory.replaces
            ),
            *warnings_about_keys(repo, memory),
        ],
    )


def _from_root(repo: Repo, glob: str) -> str:
    """Make an absolute glob inside the repository relative to its root, and leave others as is.

    An absolute path names one place, so a top-level name gets a leading `/`. Without that it would
    match in any folder.
    """
    negation, path = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if not is_within(path, repo.root):
        return glob
    inside = slashed(path)[len(repo.root) + 1 :] or "**"
    is_anchored = "/" in inside.rstrip("/") or inside == "**"
    return negation + (inside if is_anchored else f"/{inside}")


def warnings_about_keys(repo: Repo, memory: MemoryFile) -> list[str]:
    """Return a warning for each of a draft's globs that matches no file, and each doubtful term."""
    files = Files.of(repo, Git(repo).files() if memory.paths else [])
    unmatched = [glob for glob in memory.paths if glob[0] != "!" and not files.matching(glob)]
    advice = "check it, since `paths` start at the repository's root"
    return [
        *(f"{glob} matches no file; {advice}" for glob in unmatched),
        *(message for _, message in describe_rule_faults(memory)),
    ]


def _related(repo: Repo, cache: Cache, new: MemoryFile) -> list[Recollection]:
    """Return what recall finds for a draft's text, and then for its files, but what it replaces."""
    text = " ".join([new.title, "" if new.body == SCAFFOLD else new.body, *new.forbid])
    files = Files.of(repo, Git(repo).files() if new.paths else []).covered_by(new.paths)
    most = _MOST_RELATED + len(new.supersedes)
    found = answer(repo, cache, [], text, "", most)
    found += cache.read(lambda store: _with_words_in_common(store, new))
    # Wide paths overlap with those of most decisions, which then says nothing about any of them.
    if 0 < len(files) <= _MOST_FILES_RECALLED:
        found += answer(repo, cache, sorted(files), text, "", most)
    distinct: dict[int, Recollection] = {}
    for hit in found:
        if hit.id not in new.supersedes:
            distinct.setdefault(hit.id, hit)
    return list(distinct.values())[:_MOST_RELATED]


def _with_words_in_common(store: Store, new: MemoryFile) -> list[Recollection]:
    """Return the best search hits whose titles and gists have much in common with a draft.

    Recall goes by how rare a word is, and so finds little in a store of a few decisions.
    """
    found, title, text = [], stems(new.title), stems(f"{new.title} {gist(new.body)}")
    for hit in search(store, Query(f"{new.title} {gist(new.body)}"), Selection(None, 3, False)):
        pairs_of_words = ((title, stems(hit.title)), (text, stems(f"{hit.title} {hit.gist}")))
        has_much_in_common = any(
            ours & theirs and 2 * len(ours & theirs) >= min(len(ours), len(theirs))
            for ours, theirs in pairs_of_words
        )
        if has_much_in_common and hit.status not in (REJECTED, RETIRED):
            found.append(Recollection(**vars(hit), reason="it has many of the same words"))
    return found


def _similar(store: Store, new: MemoryFile) -> list[Hit]:
    """Return search hits for active memories that resemble `new`, except those it supersedes."""
    similar = []
    query = Query(f"{new.title} {new.body[:_SEARCHED_CHARACTERS]}")
    selection = Selection(topic=None, limit=_MOST_SIMILAR, include_superseded=False)
    for hit in search(store, query, selection):
        found = store.get(hit.id)
        if found and found.id not in new.supersedes and _resembles(found, new):
            similar.append(hit)
    return similar


def _resembles(one: MemoryFile, other: MemoryFile) -> bool:
    """Tell whether two memories share enough words to be about the same decision."""
    titles = _overlap(one.title, other.title)
    texts = _overlap(f"{one.title} {one.body}", f"{other.title} {other.body}")
    if titles > _HIGH_OVERLAP or texts > _HIGH_OVERLAP:
        return True
    return titles > 0 and texts >= _MODERATE_OVERLAP


def _overlap(one: str, other: str) -> float:
    """Return the share of their distinct words that two texts have in common, from 0 to 1."""
    first, second = _vocabulary(one), _vocabulary(other)
    return len(first & second) / (len(first | second) or 1)


def _vocabulary(text: str) -> set[str]:
    """Return the set of word stems in the opening part of a text, without filler words.

    Writing that has no spaces, such as Chinese, gives pairs of characters instead.
    """
    folded = fold(text[:_COMPARED_CHARACTERS])
    words = {word[:_STEM_LENGTH] for word in spaced_words(folded) if word not in _FILLER}
    return words.union(*map(pairs, unspaced_runs(folded)))
