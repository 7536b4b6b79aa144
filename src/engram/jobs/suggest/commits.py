"""Finding possible decisions in commits: swapped dependencies, reverts and explained choices."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from engram.base.progress import Track
from engram.enforcement.source_files import is_prose
from engram.git.runner import GitError
from engram.jobs.suggest.leads import (
    ALTERNATIVE,
    CHOICE,
    COMMIT,
    DEPENDENCY,
    REASON,
    REVERT,
    Lead,
    cites_a_record,
    excerpt_of,
    is_routine,
    telling_part,
)
from engram.jobs.suggest.survey import Survey, shallowest_first
from engram.recall.evidence import read_from_disk
from engram.recall.work import read_patch

_MOST_CANDIDATES, _MOST_POSSIBLE_SWAPS = 300, 1200
_LONGEST_MESSAGE = 3000
_MOST_GLOBS, _MOST_SWAPPED = 3, 3
_ID_DIGITS = 12
_PENALTY_FOR_AGE = 1.0
"""What the oldest commit loses of its score, since its decision is less likely to hold today."""

_MANIFEST = re.compile(
    r"package\.json|composer\.json|pyproject\.toml|requirements.*\.(?:txt|in)|setup\.py|Cargo\.toml"
    r"|go\.mod|Gemfile|pom\.xml|build\.gradle(?:\.kts)?|libs\.versions\.toml|mix\.exs"
)
_MOST_MANIFESTS = 60
_DEPENDENCY = re.compile(
    r"""(?m)^[ \t]*+(?:gem ["']|<artifactId>|\{:|\w++[ (]["'][\w.-]++:)([\w.-]{2,80})"""
    r"""|^[ \t]*+["']?([@\w][\w./@-]{1,80}+)(?:\[\w*\])?"""
    r"""["']?[ :=<>~^!"'*v]{1,9}+(?:\d|\{|catalog:)"""
)
"""Matches the name of a package in a line of any of the manifests."""
_OTHER_VERSIONED_KEYS = {
    "version", "python", "requires-python", "node", "go", "edition", "rust-version", "toolchain",
}  # fmt: skip
_ABANDONED = re.compile(r"unmaintained|no longer|deprecated|abandoned|smaller|faster|licen[sc]e")
_SWAPPING = re.compile(r"\b(?:replac|switch|migrat|swap|instead|in favou?r|port|move \w+ to|use )")
_POLICY = re.compile(r"\b(?:don't|do not|never|always|stop|switch|adopt|drop|require|only)\b")
_TEMPORARY = re.compile(r"temporar|for now|workaround|accident|reland|by mistake")
_CHARACTERS_FOR_A_POINT = 1500
_BOILERPLATE = re.compile(
    r"(?im)^(?:this reverts commit.*|[\w-]+-(?:by|id):.*|(?:closes|fixes|refs?):? #.*|\* .*)$"
    r"|<!--(?s:.*?)(?:-->|\Z)"
)


def leads_in_commits(survey: Survey, record_paths: set[str], track: Track) -> list[Lead]:
    """Return the best leads among the commits. Skip any that changes or cites a record."""
    messages = survey.messages
    scores: dict[str, tuple[float, str]] = {}
    possible_swaps = []
    for position, (commit_id, message) in enumerate(
        track(messages.items(), len(messages), "Reading the history")
    ):
        lowered = message[:_LONGEST_MESSAGE].lower()
        if _SWAPPING.search(lowered.partition("\n")[0]):
            possible_swaps.append(commit_id)
        score, kind = _score(lowered)
        if score:
            scores[commit_id] = score - _PENALTY_FOR_AGE * position / len(messages), kind
    swaps = dict(_swaps(survey, possible_swaps[:_MOST_POSSIBLE_SWAPS]))
    for commit_id in swaps:
        text = _own_words(messages[commit_id]).lower()
        has_reason = bool(REASON.search(text) or _ABANDONED.search(text))
        scores[commit_id] = 3 + 2 * has_reason, DEPENDENCY
    leads = []
    for commit in survey.commits(
        sorted(scores, key=lambda each: -scores[each][0])[:_MOST_CANDIDATES]
    ):
        changed = {change.path for change in commit.changes}
        code = {path: 1.0 for path in changed if path in survey.files and not is_prose(path)}
        # A choice about code that is gone no longer binds anyone.
        if code and changed.isdisjoint(record_paths) and not cites_a_record(commit.message):
            score, kind = scores[commit.id]
            subject, _, body = _own_words(commit.message).partition("\n")
            leads.append(
                Lead(
                    kind=kind,
                    where=commit.id[:_ID_DIGITS],
                    excerpt=excerpt_of(
                        f"{subject}. {swaps.get(commit.id, '')} {telling_part(body)}"
                    ),
                    paths=survey.globs_for(code, _MOST_GLOBS),
                    score=score,
                )
            )
    return leads


def _score(lowered: str) -> tuple[float, str]:
    """Return how much a commit's message reads like a lasting decision, or 0, and its kind."""
    is_revert = "this reverts commit" in lowered or bool(re.match(r"(?:\S+: )?revert[ s]", lowered))
    if not (is_revert or ALTERNATIVE.search(lowered)):
        return 0, COMMIT
    text = _own_words(lowered)
    subject = text.partition("\n")[0]
    if not REASON.search(text) or _TEMPORARY.search(text):
        return 0, COMMIT
    score = 3.5 + 1.5 * bool(CHOICE.search(text)) - 2 * is_routine(subject)
    score -= len(text) / _CHARACTERS_FOR_A_POINT
    if is_revert:
        return max(0, score), REVERT
    return max(0, score + bool(_POLICY.search(subject)) - 0.5), COMMIT


def _own_words(message: str) -> str:
    """Return a message without its trailers, its links, and the list that a squash adds."""
    return _BOILERPLATE.sub("", message[:_LONGEST_MESSAGE]).strip()


def _swaps(survey: Survey, ids: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each of the commits that replaced a dependency for good, with a sentence on that."""
    manifests = [path for path in survey.files if _MANIFEST.fullmatch(posixpath.basename(path))]
    manifests = sorted(manifests, key=shallowest_first)[:_MOST_MANIFESTS]
    texts = (read_from_disk(survey.git.repo, path).decode(errors="replace") for path in manifests)
    in_use = _dependencies("\n".join(texts))
    patches = {}
    with suppress(GitError):  # A partial clone lacks the old manifests.
        patches = survey.git.patches(ids, manifests) if ids and manifests else {}
    for commit_id, text in patches.items():
        patch = read_patch(text)
        before, after = _dependencies(patch.removed), _dependencies(patch.added)
        removed, added = sorted(before - after - in_use), sorted((after - before) & in_use)
        message = survey.messages[commit_id].lower()
        is_named = any(posixpath.basename(name).lower() in message for name in (*removed, *added))
        if is_named and 0 < len(removed) <= _MOST_SWAPPED and 0 < len(added) <= _MOST_SWAPPED:
            yield commit_id, f"It replaced {', '.join(removed)} with {', '.join(added)}."


def _dependencies(text: str) -> set[str]:
    """Return the names of the packages in some lines of manifests."""
    return {one or other for one, other in _DEPENDENCY.findall(text)} - _OTHER_VERSIONED_KEYS
