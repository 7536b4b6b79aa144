"""Collecting evidence that a memory is relevant to some files, a change or a task.

Each piece of evidence is a `Sign` of some kind, with a strength from 0 to about 1. Signs come from
citations, from the commit index, and from shared names and words. `ranking` then weighs them.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from math import log, log1p, sqrt

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Row
from engram.base.text import counted
from engram.cache.store import Store
from engram.cache.terms import fold, spaced_words
from engram.git.layout import Repo
from engram.memory.citing import ID, citations_in
from engram.memory.content import read_regular_file, unix_line_ends
from engram.recall.citations import Citations
from engram.recall.code_words import names_in, words_in
from engram.recall.commit_index import Activity, CommitIndex, Mark
from engram.recall.work import Work
from engram.search.query import MAX_CHARACTERS, Query
from engram.search.ranking import Tally, keyword_scores
from engram.search.words import stems, wording

# These are the kinds of sign. `ranking` gives each kind a weight.
DIRECT = "direct"
"""The work cites the memory, or has a telling name from it, so no other evidence is needed."""
CITED_IN_FILE = "cited in a file"
CITED_IN_CODE = "cited in code"
"""A file of code cites the memory. This has no weight of its own, and is for `diff`."""
FOLDER_HISTORY = "folder history"
"""Commits that changed something in a file's folder also cited or changed the memory."""
SUBJECT_HISTORY = "subject history"
"""Commits whose subject shares a word with the task also cited or changed the memory."""
RECENTLY_CITED = "recently cited"
"""Recent commits, whatever they changed, cited or changed the memory."""
# For these, the memory has a compound name, such as `CalendarRange`, that the work has too.
NAMES_IN_CHANGE, NAMES_IN_FILES, NAMES_IN_TASK = "change names", "file names", "task names"
# For these, the memory stands out in a search for the work's words.
CHANGE_WORDS, PATH_WORDS, TASK_WORDS = "change words", "path words", "task words"
# For these, the memory's title has some of those words.
PATH_TITLE, TASK_TITLE = "path title", "task title"
TASK_RANK = "task rank"
"""The memory's score in a search for the task, as a fraction of the best one."""

_MOST_BYTES_SCANNED = 256 * 1024
"""How much of each file is searched for citations."""
_LONGEST_SUBJECT = 300
"""How many characters of a task's first line are used. `indexing` cuts subjects likewise."""
_MOST_WORDS_IN_A_REASON = 4
_REASON_FOR_A_NAME = "{} uses `{}`, which this decision names"

# The numbers below were fitted on real histories, as the weights in `ranking` were.

# A citation in code that is being worked on needs no more evidence. But tools rewrite data files,
# and prose cites in passing, so a citation there is only an ordinary sign. So is a citation in one
# of more than a few files.
_FEW_FILES = 3
_NOT_CODE = (
    ".yml",
    ".yaml",
    ".json",
    ".jsonc",
    ".toml",
    ".lock",
    ".mod",
    ".sum",
    ".md",
    ".mdx",
    ".txt",
    ".rst",
)
_MOST_KEYWORD_MATCHES = 12
"""How many of a keyword search's best matches get signs."""
_BASELINE_RANK = 5
"""A keyword match is strong to the extent that it outscores the match at this rank."""
_FEWEST_SHARED_WORDS = 2
"""One ordinary word may be chance, so a sign that rests on fewer than this is none."""
_MOST_NAMES, _MOST_WORDS = 200, 20
"""How many of the names, and of the words, in some code are looked for."""
_MOST_MEMORIES_WITH_A_NAME = 10
"""A name or a path that more memories have is too common to point to any of them."""
_MOST_MEMORIES_WITH_A_WORD = 500
"""A word of code that more memories have says little, and is slow to score."""
_TELLING_NAME = 0.7
"""A name of this weight, which is a rare one in a short memory, counts as a citation in code."""
_FEW_NAMES, _TELLING_IN_A_SMALL_CHANGE = 20, 0.45
"""In a change with so few names, a sign of this strength from them is unlikely to be chance."""
_USUAL_LENGTH, _LENGTH_POWER = 500, 0.5
"""A long memory has more names by chance, so each counts for less, by this power of its length."""
_CHANGED_WITHOUT_CITING = 0.7
"""What a commit that only changes a memory or its record counts for. One that cites it counts 1."""
_SMOOTHING_WEIGHT = 0.5
"""This is added to the weight of a place's commits, so that a very short history proves less."""
_RECENCY_HALF_LIFE = 25
"""After this many commits, a reference to a memory counts half as much towards its recency."""


class Sign(Row):
    """One piece of evidence that a memory is relevant."""

    strength: float
    """How strong the evidence is, from 0 to about 1."""
    reason: str
    """The evidence in words that the user can check, such as "cited in src/pay.py:12"."""


class _KeywordMatch(Row):
    """A memory that a search for the work's words found, with measures of how well it matches."""

    id: int
    word_count: int
    lead: float
    """This is high if the memory is well ahead of the others, and covers much of the query."""
    title_share: float
    relative_score: float
    reason: str


class Evidence:
    """Collects in `signs` the evidence for each memory, when `gather` is called."""

    def __init__(
        self, store: Store, commits: CommitIndex, read_file: Callable[[str], bytes]
    ) -> None:
        self._store, self._commits, self._read_file = store, commits, read_file
        self._citations = Citations(store)
        # What an edit adds is in its file too, so most of its names are looked up twice.
        self._memories_naming = cache(store.index.naming)
        self.signs: dict[int, dict[str, Sign]] = {}
        """The strongest sign of each kind, by memory id and then by kind."""
        self.automated_share = 0.0
        """The share of the files' history, from 0 to 1, that is in commits that look automated."""
        self.is_automated_task = False
        """Whether the task begins like the subjects of several commits, as a version bump does."""

    def gather(self, work: Work) -> None:
        """Record all the evidence about which memories are relevant to some work."""
        if work.paths:
            self._gather_for_files(work.paths)
        if work.added:
            self._gather_for_change(work.added, work.paths)
        if work.task:
            self._gather_for_task(work.task)

    def _gather_for_files(self, paths: list[str]) -> None:
        """Record evidence from the files' citations, names, paths and history."""
        texts = []
        for path in paths:
            self._citations.origin = path
            texts.append(self._text_of(path))
            self._gather_citations(path, texts[-1], len(paths))
            self._gather_history(path, len(paths))
        reasons = {}
        for name in names_in("\n".join(texts), _MOST_NAMES):
            holders = (path for path, text in zip(paths, texts, strict=True) if name in text)
            reasons[name] = _REASON_FOR_A_NAME.format(next(holders, paths[0]), name)
        # A file at the root, such as package.json, is named in passing by decisions of all kinds.
        reasons |= {path: f"it names {path}" for path in paths if "/" in path.rstrip("/")}
        best_names = self._gather_names(reasons, NAMES_IN_FILES)
        if _is_code_being_worked_on(paths):
            for memory_id, (weight, reason) in best_names.items():
                if weight >= _TELLING_NAME:
                    self._add_sign(memory_id, DIRECT, weight, reason)

        words = (word for path in paths for word in spaced_words(os.path.splitext(path)[0]))
        text = " ".join(dict.fromkeys(words))
        for match in self._keyword_matches(text, stems(text), "the path"):
            self._add_sign(match.id, PATH_WORDS, match.lead, match.reason)
            self._add_sign(match.id, PATH_TITLE, match.title_share, match.reason)

    def _gather_for_change(self, added: str, paths: list[str]) -> None:
        """Record evidence from the citations, names and words in the lines that a change adds."""
        cited = self._citations.resolve(key for key, _ in citations_in(added[:_MOST_BYTES_SCANNED]))
        for memory_id in cited.values():
            self._add_sign(memory_id, DIRECT, 1, "cited in the change")
        reasons = _reasons_for_names(added, "the change")
        named = self._gather_names(reasons, NAMES_IN_CHANGE)
        if len(reasons) <= _FEW_NAMES and _is_code_being_worked_on(paths):
            for memory_id in named:
                strength, reason = self.signs[memory_id][NAMES_IN_CHANGE]
                if strength >= _TELLING_IN_A_SMALL_CHANGE:
                    self._add_sign(memory_id, DIRECT, 1, reason)
        index, words = self._store.index, words_in(added, _MOST_WORDS)
        rare = (word for word in words if not index.has_more_than(_MOST_MEMORIES_WITH_A_WORD, word))
        for match in self._keyword_matches(" ".join(rare), set(), "the change"):
            self._add_sign(match.id, CHANGE_WORDS, match.lead, match.reason)

    def _gather_for_task(self, task: str) -> None:
        """Record evidence from a task's citations, names and words.

        The commits whose subjects share words with its first line count too.
        """
        subject = task.strip().partition("\n")[0][:_LONGEST_SUBJECT]
        self.is_automated_task = self._commits.is_repetitive(wording(subject))
        for memory_id in self._citations.resolve(key for key, _ in citations_in(task)).values():
            self._add_sign(memory_id, DIRECT, 1, "named in the task")
        self._gather_names(_reasons_for_names(task, "the task"), NAMES_IN_TASK)

        subject_stems, word_counts = stems(subject), Counter[int]()
        for match in self._keyword_matches(task, subject_stems, "the task"):
            word_counts[match.id] = match.word_count
            self._add_sign(match.id, TASK_WORDS, match.lead, match.reason)
            self._add_sign(match.id, TASK_TITLE, match.title_share, match.reason)
            self._add_sign(match.id, TASK_RANK, match.relative_score, match.reason)

        words = {stem: word for word in spaced_words(subject) for stem in stems(word)}
        by_history: dict[int, list[Sign]] = {}
        # In the commit index, a word's place is its stem with a leading space.
        for place, activity in self._commits.activity(f" {stem}" for stem in subject_stems).items():
            total_weight = activity.weight + _SMOOTHING_WEIGHT
            for memory_id, share, commits in self._shares([place], total_weight):
                reason = f"{commits} that spoke of '{words.get(place[1:], place[1:])}'"
                by_history.setdefault(memory_id, []).append(Sign(share, reason))
        for memory_id, signs in by_history.items():
            if len(signs) + word_counts[memory_id] >= _FEWEST_SHARED_WORDS:
                self._add_sign(memory_id, SUBJECT_HISTORY, *max(signs))

    def recency(self) -> Counter[int]:
        """Return, by memory id, a score for how much recent commits cited or changed the memory.

        A commit's credit falls with its age, and is split among the memories that it refers to.
        """
        scores = Counter[int]()
        for marks in self._group_by_commit(self._commits.recent_marks()):
            for memory_id, mark in marks.items():
                scores[memory_id] += 0.5 ** (mark.age / _RECENCY_HALF_LIFE) / len(marks)
        return scores

    def _add_sign(self, memory_id: int, kind: str, strength: float, reason: str) -> None:
        """Record evidence that a memory is relevant, keeping only the strongest of each kind."""
        signs = self.signs.setdefault(memory_id, {})
        if kind not in signs or strength > signs[kind].strength:
            signs[kind] = Sign(strength, reason)

    def _text_of(self, path: str) -> str:
        """Return the start of a file's text, or "" if it is binary or can't be read."""
        content = self._read_file(path)[:_MOST_BYTES_SCANNED]
        return "" if b"\0" in content else content.decode(errors="replace")

    def _gather_citations(self, path: str, text: str, file_count: int) -> None:
        """Record each memory that a file cites as relevant, more strongly the more it is cited.

        `file_count` is the number of files for which memories are being sought.
        """
        found = list(citations_in(text))
        ids = self._citations.resolve(key for key, _ in found)
        cited = [(ids[key], key, offset) for key, offset in found if key in ids]
        counts = Counter(memory_id for memory_id, _, _ in cited)
        first_citations = {memory_id: offset for memory_id, _, offset in reversed(cited)}
        cited_by_id = {memory_id for memory_id, key, _ in cited if key.startswith(ID)}
        is_code = not path.lower().endswith(_NOT_CODE)
        for memory_id, offset in first_citations.items():
            line = unix_line_ends(text[:offset]).count("\n") + 1
            reason = f"cited in {path}:{line}"
            share = counts[memory_id] / (len(cited) + 1)
            self._add_sign(memory_id, CITED_IN_FILE, sqrt(share), reason)
            if is_code:
                self._add_sign(memory_id, CITED_IN_CODE, 1, reason)
            if memory_id in cited_by_id or (is_code and file_count <= _FEW_FILES):
                self._add_sign(memory_id, DIRECT, 1, reason)

    def _gather_names(self, reasons: dict[str, str], kind: str) -> dict[int, Sign]:
        """Record each memory that has some of the names that are the keys of `reasons`.

        A name weighs more the fewer memories have it. Return each memory's weightiest name, which
        also gives the sign its reason.
        """
        size = self._store.size()
        found: dict[int, list[Sign]] = {}
        for name, reason in reasons.items():
            lengths = self._memories_naming(name, _MOST_MEMORIES_WITH_A_NAME)
            for memory_id, length in lengths.items():
                rarity = log((size + 1) / len(lengths)) / log(size + 1)
                weight = rarity / (1 + length / _USUAL_LENGTH) ** _LENGTH_POWER
                found.setdefault(memory_id, []).append(Sign(weight, reason))
        for memory_id, signs in found.items():
            self._add_sign(
                memory_id, kind, log1p(sum(s.strength for s in signs)), max(signs).reason
            )
        return {memory_id: max(signs) for memory_id, signs in found.items()}

    def _gather_history(self, path: str, file_count: int) -> None:
        """Add evidence for each memory that past commits to a file's folder cited or changed.

        Also add this file's part of `automated_share`, which measures how many of the commits to it
        and its folder repeat another's subject, as a bot's do. `file_count` is how many files were
        asked about.
        """
        names = {path, *self._commits.previous_paths(path)}
        # The folder tells nothing at the root, nor for a record, since all were written in one.
        has_folder = "/" in path and not self._store.records_in(path)
        places = {name[: name.rfind("/") + 1] or name for name in names} if has_folder else names
        activity = self._commits.activity(names | places)

        def total(of: set[str]) -> Activity:
            sums = [activity[place] for place in of if place in activity]
            weight = sum(each.weight for each in sums) + _SMOOTHING_WEIGHT
            return Activity(weight, sum(each.repetitive for each in sums))

        for weight, repetitive in (total(names), total(places)):
            self.automated_share += repetitive / weight / file_count / 2
        if not has_folder and path.lower().endswith(_NOT_CODE):
            return  # Work of every kind changes a file such as package.json.
        label = path[: path.rfind("/") + 1] if has_folder else path
        for memory_id, share, commits in self._shares(
            places & activity.keys(), total(places).weight
        ):
            # Among many files, one is likely to share some commits with a memory by chance.
            diluted = share if has_folder else share / file_count
            self._add_sign(
                memory_id, FOLDER_HISTORY, sqrt(diluted), f"{commits} that changed {label}"
            )

    def _keyword_matches(self, text: str, title_stems: set[str], label: str) -> list[_KeywordMatch]:
        """Search for the words of `text`, and return the best memories that have several.

        `title_stems` are the word stems to look for in titles. `label` names the text, such as "the
        task", in the reason shown to the user.
        """
        query, tally = Query(text[:MAX_CHARACTERS]), Tally()
        scores = keyword_scores(self._store, query, _MOST_KEYWORD_MATCHES, tally)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_KEYWORD_MATCHES]
        baseline = scores[best[_BASELINE_RANK - 1]] if len(best) >= _BASELINE_RANK else 0
        # A rare word's score grows with the logarithm of the store's size, so that is divided out.
        scale = log(self._store.size() + 2)
        matches, as_typed = [], set(spaced_words(fold(query.text)))
        for memory_id, title in self._store.titles(best).items():
            words = [term.strip('"') for term, ids in tally.matched.items() if memory_id in ids]
            if len(words) < _FEWEST_SHARED_WORDS:
                continue
            typed = [word for word in words if word in as_typed] or words
            shown = ", ".join(typed[:_MOST_WORDS_IN_A_REASON])
            score, in_title = scores[memory_id], stems(title)
            matches.append(
                _KeywordMatch(
                    id=memory_id,
                    word_count=len(words),
                    lead=log1p(max(0, score - baseline) / scale) * min(1, score / tally.weight),
                    title_share=len(in_title & title_stems) / (len(in_title) + 1),
                    relative_score=score / scores[best[0]],
                    reason=f"{label} shares its words: {shown}",
                )
            )
        return matches

    def _shares(self, places: Iterable[str], total_weight: float) -> list[tuple[int, float, str]]:
        """Return, for each memory, the share of certain commits that cited or changed it.

        The commits are those indexed under `places`, each of which is a file, a folder, or a word
        of a commit's subject. Each result is a tuple of a memory's id, its commits' weight as a
        share of `total_weight`, and a phrase such as "cited by 2 commits". A commit that refers to
        several memories counts for less towards each.
        """
        shares, citing, changing = dict[int, float](), Counter[int](), Counter[int]()
        all_marks = [mark for place in places for mark in self._commits.marks_at(place)]
        for marks in self._group_by_commit(all_marks):
            for memory_id, mark in marks.items():
                if mark.is_cited:
                    weight = mark.weight
                    citing[memory_id] += 1
                else:
                    weight = mark.weight * _CHANGED_WITHOUT_CITING
                    changing[memory_id] += 1
                share = weight / sqrt(len(marks)) / total_weight
                shares[memory_id] = shares.get(memory_id, 0) + share

        def describe_commits(memory_id: int) -> str:
            if citing[memory_id]:
                return f"cited by {counted(citing[memory_id], 'commit')}"
            return f"written or edited in {counted(changing[memory_id], 'commit')}"

        return [
            (memory_id, share, describe_commits(memory_id)) for memory_id, share in shares.items()
        ]

    def _group_by_commit(self, marks: list[Mark]) -> list[dict[int, Mark]]:
        """Group commits' references to memories, and return a dictionary by memory id per commit.

        Each `Mark` is one such reference: a commit cited or changed a memory. One that matches no
        memory, or several, is dropped. If a commit both cites and changes a memory, the citation is
        kept.
        """
        ids = self._citations.resolve(mark.key for mark in marks)
        resolved = (mark for mark in marks if mark.key in ids)
        commits: dict[int, dict[int, Mark]] = {}
        for mark in sorted(resolved, key=lambda mark: mark.is_cited):
            commits.setdefault(mark.commit, {})[ids[mark.key]] = mark
        return list(commits.values())


def _is_code_being_worked_on(paths: list[str]) -> bool:
    """Tell whether some files are few, and all code. Evidence in such files can stand alone."""
    return len(paths) <= _FEW_FILES and not any(path.lower().endswith(_NOT_CODE) for path in paths)


def read_from_disk(repo: Repo, path: str) -> bytes:
    """Return the bytes of a file in the worktree, or empty bytes if it can't be read."""
    with suppress(OSError, EngramError):
        file = refuse_symlinks(repo.root, path)
        return read_regular_file(file, os.lstat(file))
    return b""


def _reasons_for_names(text: str, label: str) -> dict[str, str]:
    """Return the compound names in a text, each with the reason to give if a memory has it."""
    names = names_in(text, _MOST_NAMES)
    return {name: _REASON_FOR_A_NAME.format(label, name) for name in names}
