"""Suggesting `paths` for the decisions that have none, from what cites them and what they name."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import sqrt

from engram.base.progress import Track
from engram.base.record import Record, Row
from engram.base.text import counted
from engram.cache.store import Store
from engram.enforcement.source_files import is_binary, is_prose
from engram.jobs.suggest.survey import Survey, shallowest_first
from engram.memory.citing import citations_in
from engram.memory.names import format_id
from engram.memory.status import REJECTED, RETIRED
from engram.memory.stored import Memory
from engram.recall.citations import Citations
from engram.recall.evidence import read_from_disk

_MOST_DECISIONS = 2000
"""How many of the newest decisions without paths are looked at."""
_MOST_BYTES_READ = 30 * 1024 * 1024
_MOST_CITING_COMMITS, _MOST_FILES_A_COMMIT = 1500, 25
_MOST_FILES_FOR_A_NAME = 6
"""An identifier that more files use is too common to tell where a decision applies."""
_MOST_GLOBS = 5
_LEAST_WEIGHT, _LEAST_SHARE_OF_THE_BEST = 1.0, 0.4
"""A file needs this weight of evidence, and this share of the weight of the best file."""
_TEST_FACTOR = 0.5
_SHORTEST_NAME = 7

# Each kind of evidence has the words that report it.
_CITING_FILES, _CITING_COMMITS = "cited in {}", "commits that cite it changed {}"
_NAMED_PATHS, _NAMES = "it names {}", "identifiers that it names are in {}"

_IS_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e|spec)/|[._-](?:test|spec)s?\.|(?:^|/)test_")
_CHORE = re.compile(r"\b(?:typos?|spelling|lint\w*|markdownlint|format\w*|links?)\b")
_IS_COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]")
_LABEL_HINTS = [
    re.compile(series + rb"s?[-_ /#]{0,2}\d[\d/,& -]{0,40}")
    for series in (b"adr", b"rfc", b"kep", b"decision")
]
_OTHER_CITATION_HINTS = [re.compile(rb"\.md"), re.compile(rb"\d{14}")]
_DATA_ENDINGS = (".json", ".jsonl", ".csv", ".tsv", ".log")
"""These files are mostly written by programs, so what they mention says little."""
_NOT_WORDLIKE = bytes(byte for byte in range(256) if not re.match(rb"\w", bytes([byte])))
_WORDS_ONLY = bytes.maketrans(_NOT_WORDLIKE, b" " * len(_NOT_WORDLIKE))


class Scope(Record):
    """Suggested paths for one decision, with the evidence for them."""

    id: int
    label: str | None
    title: str
    paths: list[str]
    reason: str

    @property
    def shown_id(self) -> str:
        return self.label or format_id(self.id)


class _Evidence(Row):
    """One piece of evidence that a decision is about a file or a folder."""

    id: int
    path: str
    kind: str
    weight: float


def suggest_scopes(survey: Survey, store: Store, track: Track) -> list[Scope]:
    """Return paths for each decision in force that has none, the best supported first."""
    unscoped: dict[int, Memory] = {}
    for memory in store.newest():
        if not (memory.paths or memory.superseded_by or memory.status in (REJECTED, RETIRED)):
            unscoped[memory.id] = memory
        if len(unscoped) == _MOST_DECISIONS:
            break
    if not unscoped:
        return []
    hints = _LABEL_HINTS
    if not all(memory.label for memory in unscoped.values()):
        hints = hints + _OTHER_CITATION_HINTS
    evidence: dict[int, list[_Evidence]] = defaultdict(list)
    for piece in (
        *_evidence_in_files(survey, store, unscoped, hints, track),
        *_evidence_in_commits(survey, store, hints),
        *_named_paths(survey, unscoped),
    ):
        evidence[piece.id].append(piece)
    found = [_scope(survey, memory, evidence[memory.id]) for memory in unscoped.values()]
    return [scope for _, scope in sorted(found, key=lambda pair: -pair[0]) if scope.paths]


def _scope(survey: Survey, memory: Memory, evidence: list[_Evidence]) -> tuple[float, Scope]:
    """Return how well a decision's best files are supported, and the scope that covers them."""
    by_kind: dict[tuple[str, str], float] = defaultdict(float)
    for _, path, kind, weight in evidence:
        by_kind[path, kind] += weight * (_TEST_FACTOR if _IS_TEST.search(path) else 1)
    # More of one kind of evidence adds less than a second kind does.
    weights: dict[str, float] = defaultdict(float)
    for (path, _), weight in by_kind.items():
        weights[path] += min(weight, sqrt(weight))
    best = max(weights.values(), default=0)
    least = max(_LEAST_WEIGHT, _LEAST_SHARE_OF_THE_BEST * best)
    chosen = {path: weight for path, weight in weights.items() if weight >= least}
    reasons = []
    for kind in (_CITING_FILES, _NAMED_PATHS, _CITING_COMMITS, _NAMES):
        if paths := [path for path in chosen if (path, kind) in by_kind]:
            first = max(sorted(paths), key=chosen.__getitem__)
            more = f" and {counted(len(paths) - 1, 'other')}" if len(paths) > 1 else ""
            reasons.append(kind.format(first + more))
    return best, Scope(
        id=memory.id,
        label=memory.label,
        title=memory.title,
        paths=survey.globs_for(chosen, _MOST_GLOBS),
        reason="; ".join(reasons),
    )


def _evidence_in_files(
    survey: Survey,
    store: Store,
    unscoped: dict[int, Memory],
    hints: list[re.Pattern[bytes]],
    track: Track,
) -> Iterator[_Evidence]:
    """Yield evidence for each file of code that cites a decision, or uses a rare name from one."""
    naming: dict[bytes, list[int]] = defaultdict(list)
    for memory in unscoped.values():
        for name in set(re.findall(r"[A-Za-z_]\w*", memory.body)):
            if len(name) >= _SHORTEST_NAME and _IS_COMPOUND.search(name):
                naming[name.encode()].append(memory.id)
    # The shallowest files come first, in case there is no time for all.
    code = sorted((path for path in survey.files if _is_code(path)), key=shallowest_first)
    users: dict[bytes, list[str]] = defaultdict(list)
    citations, room = Citations(store), _MOST_BYTES_READ
    for path in track(code, len(code), "Reading the code"):
        if room < 0:
            survey.notice = "only the first 30 MB of the code were searched for paths to suggest"
            break
        content = read_from_disk(survey.git.repo, path)
        if is_binary(content):
            continue
        room -= len(content)
        words = set(content.translate(_WORDS_ONLY).split())
        for name in naming.keys() & words:
            users[name].append(path)
        citations.origin = path
        if cited := _cited_in(store, citations, content, hints):
            # A file that cites many decisions is an index of them, or is about none in particular.
            yield from (_Evidence(each, path, _CITING_FILES, 3 / len(cited)) for each in cited)
    for name, paths in users.items():
        if len(paths) <= _MOST_FILES_FOR_A_NAME:
            weight = 0.7 / sqrt(len(paths) * len(naming[name]))
            yield from (
                _Evidence(each, path, _NAMES, weight) for each in naming[name] for path in paths
            )


def _evidence_in_commits(
    survey: Survey, store: Store, hints: list[re.Pattern[bytes]]
) -> Iterator[_Evidence]:
    """Yield evidence for each file of code changed by a small commit that cites a decision."""
    citations, cited = Citations(store), dict[str, set[int]]()
    for commit_id, message in survey.messages.items():
        if len(cited) == _MOST_CITING_COMMITS:
            break
        is_a_chore = _CHORE.search(message.partition("\n")[0].lower())
        if not is_a_chore and (ids := _cited_in(store, citations, message.encode(), hints)):
            cited[commit_id] = ids
    changed = {
        commit.id: [each.path for each in commit.changes if each.path in survey.files]
        for commit in survey.commits(list(cited))
        if len(commit.changes) <= _MOST_FILES_A_COMMIT
    }
    # A file that changes for many decisions, such as a manifest, is about none of them.
    decisions_by_file = Counter(
        path
        for path, _ in {
            (path, each)
            for commit, paths in changed.items()
            for path in paths
            for each in cited[commit]
        }
    )
    for commit_id, paths in changed.items():
        for path in (path for path in paths if _is_code(path)):
            weight = 2 / sqrt(len(paths) * len(cited[commit_id]) * decisions_by_file[path])
            yield from (_Evidence(each, path, _CITING_COMMITS, weight) for each in cited[commit_id])


def _named_paths(survey: Survey, unscoped: dict[int, Memory]) -> Iterator[_Evidence]:
    """Yield evidence for each file or folder that a decision names."""
    named = {each: survey.paths_named_in(memory.body) for each, memory in unscoped.items()}
    namers = Counter(path for paths in named.values() for path in paths)
    for memory_id, paths in named.items():
        for path in paths:
            # A document is more often named as further reading than as what is decided about.
            weight = (2 if _is_code(path) else 0.7) / sqrt(namers[path])
            yield _Evidence(memory_id, path, _NAMED_PATHS, weight)


def _cited_in(
    store: Store, citations: Citations, text: bytes, hints: list[re.Pattern[bytes]]
) -> set[int]:
    """Return the decisions that a text cites, or the successors of those that are superseded.

    The search for citations is slow, so it is given only the passages that `hints` match.
    """
    lowered = text.lower()
    passages = {
        lowered[max(0, found.start() - (100 if found[0] == b".md" else 2)) : found.end() + 1]
        for hint in hints
        for found in hint.finditer(lowered)
    }
    if not passages:
        return set()
    keys = (key for key, _ in citations_in(b"\n".join(passages).decode(errors="replace")))
    cited = set(citations.resolve(keys).values())
    return {each for old in cited for each in store.latest_successors(old) or [old]}


def _is_code(path: str) -> bool:
    return not is_prose(path) and not path.endswith(_DATA_ENDINGS)
