"""Collecting evidence that a memory is relevant to some files or to a task.

Each piece of evidence is a `Sign` of some kind, with a strength from 0 to about 1. Signs come from
citations, from the commit index, and from shared words. `ranking` then weighs them.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from math import log, log1p, sqrt

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Row
from engram.base.text import counted
from engram.cache.store import Cited, Store
from engram.cache.terms import fold, spaced_words
from engram.git.layout import Repo
from engram.memory.citing import FILE, FOLDER_FILES, ID, citations_in, nearest
from engram.memory.content import read_regular_file, unix_line_ends
from engram.recall.commit_index import Activity, CommitIndex, Mark
from engram.search.query import MAX_CHARACTERS, Query
from engram.search.ranking import Tally, keyword_scores
from engram.search.words import stems, wording

# These are the kinds of sign. `ranking` gives each kind a weight.
NAMED = "named"
"""The task or a file cites the memory so directly that no other evidence is needed."""
CITED_IN_FILE = "cited"
"""One of the files cites the memory."""
FILE_HISTORY = "file"
"""Commits that changed one of the files also cited or changed the memory."""
FOLDER_HISTORY = "folder"
"""Commits that changed something in a file's folder also cited or changed the memory."""
SUBJECT_HISTORY = "subject"
"""Commits whose subject shares a word with the task also cited or changed the memory."""
MENTIONS_PATH = "mention"
"""The memory's body contains the path of one of the files."""


class WordKinds(Row):
    """The three kinds of sign that one keyword search of the memories gives."""

    text: str
    """The memory matches the search well, compared with the other memories."""
    title: str
    """The memory's title shares words with the search."""
    rank: str
    """The memory's search score as a fraction of the best one. This only orders the results."""


TASK_WORDS = WordKinds("words", "title", "rank by words")
PATH_WORDS = WordKinds("path words", "path title", "rank by path words")

_MOST_BYTES_SCANNED = 256 * 1024
"""How much of each file is searched for citations."""
_LONGEST_SUBJECT = 300
"""How many characters of a task's first line are used. `indexing` cuts subjects likewise."""
_MOST_WORDS_IN_A_REASON = 4

# The numbers below were fitted on real histories, as the weights in `ranking` were.

# A citation in code that is being worked on needs no more evidence. But tools rewrite data files,
# and prose cites in passing, so a citation there is only an ordinary sign. So is a citation in one
# of more than a few files.
_FEW_FILES = 3
_NOT_CODE = (".yml", ".yaml", ".json", ".jsonc", ".toml", ".lock", ".md", ".mdx", ".txt", ".rst")
_MOST_KEYWORD_MATCHES = 12
"""How many of a keyword search's best matches get signs."""
_BASELINE_RANK = 5
"""A keyword match is strong to the extent that it outscores the match at this rank."""
_WORDS_FOR_FULL_STRENGTH = 2
"""A sign that rests on fewer shared words than this is weakened."""
_TITLE_WORD_BONUS = 0.5
"""How much of a word is added to the count of shared words for each one in the memory's title."""
_MOST_MEMORIES_NAMING_A_PATH = 20
"""A path that more memories mention is too common to point to any of them."""
_CHANGED_WITHOUT_CITING = 0.7
"""What a commit that only changes a memory or its record counts for. One that cites it counts 1."""
_SMOOTHING_WEIGHT = 0.5
"""This is added to the weight of a place's commits, so that a very short history proves less."""
_RECENCY_HALF_LIFE = 25
"""After this many commits, a reference to a memory counts half as much towards its recency."""

_NO_ACTIVITY = Activity(0, 0)


class Sign(Row):
    """One piece of evidence that a memory is relevant."""

    strength: float
    """How strong the evidence is, from 0 to about 1."""
    reason: str
    """The evidence in words that the user can check, such as "cited in src/pay.py:12"."""


class Evidence:
    """Collects in `signs` the evidence for each memory, through its `gather_` methods."""

    def __init__(self, repo: Repo, store: Store, commits: CommitIndex) -> None:
        self._repo, self._store, self._commits = repo, store, commits
        self._candidates: dict[str, list[Cited]] = {}
        """The memories that each citation key seen so far may mean."""
        self._origin = ""
        """The file being worked on. Of several records with one number, its nearest is meant."""
        self.signs: dict[int, dict[str, Sign]] = {}
        """The strongest sign of each kind, by memory id and then by kind."""
        self.automated_share = 0.0
        """The share of the files' history, from 0 to 1, that is in commits that look automated."""
        self.is_automated_task = False
        """Whether the task begins like the subjects of several commits, as a version bump does."""

    def gather_for_files(self, paths: list[str]) -> None:
        """Record evidence of which memories are relevant to the given files.

        It comes from the citations of memories in each file, from the file's commits, and from the
        memories that mention its path.
        """
        for path in paths:
            self._origin = path
            self._gather_citations(path, len(paths))
            self._gather_mentions(path, len(paths))
            self._gather_history(path, len(paths))

    def gather_for_task(self, task: str) -> None:
        """Record evidence of which memories are relevant to a task, given the task's description.

        It comes from the memories that the task cites, from those that share its words, and from
        those cited or changed by commits whose subjects share a word with its first line.
        """
        subject = task.strip().partition("\n")[0][:_LONGEST_SUBJECT]
        self.is_automated_task = self._commits.is_repetitive(wording(subject))
        for memory_id in self._resolve(key for key, _ in citations_in(task)).values():
            self._add_sign(memory_id, NAMED, 1, "named in the task")

        subject_stems = stems(subject)
        by_history: dict[int, list[Sign]] = {}
        # In the commit index, a word's place is its stem with a leading space.
        for place, activity in self._commits.activity(f" {stem}" for stem in subject_stems).items():
            total_weight = activity.weight + _SMOOTHING_WEIGHT
            for memory_id, share, commits in self._shares([place], total_weight):
                reason = f"{commits} that spoke of '{place[1:]}…'"
                by_history.setdefault(memory_id, []).append(Sign(share, reason))
        word_counts = self._gather_keywords(task, subject_stems, TASK_WORDS, "the task")
        for memory_id, signs in by_history.items():
            strength, reason = max(signs)
            discount = _discount_for_few_words(len(signs) + word_counts[memory_id])
            self._add_sign(memory_id, SUBJECT_HISTORY, strength * discount, reason)

    def gather_for_path_words(self, paths: list[str]) -> None:
        """Search the memories for the words in file paths, and record good matches as relevant."""
        words = (word for path in paths for word in spaced_words(os.path.splitext(path)[0]))
        text = " ".join(dict.fromkeys(words))
        self._gather_keywords(text, stems(text), PATH_WORDS, "the path")

    def recency(self) -> Counter[int]:
        """Return, by memory id, a score for how much recent commits cited or changed the memory.

        A commit's credit falls with its age, and is split among the memories that it refers to.
        """
        recency = Counter[int]()
        for marks in self._group_by_commit(self._commits.recent_marks()):
            for memory_id, mark in marks.items():
                recency[memory_id] += 0.5 ** (mark.age / _RECENCY_HALF_LIFE) / len(marks)
        return recency

    def _add_sign(self, memory_id: int, kind: str, strength: float, reason: str) -> None:
        """Record evidence that a memory is relevant, keeping only the strongest of each kind."""
        signs = self.signs.setdefault(memory_id, {})
        if kind not in signs or strength > signs[kind].strength:
            signs[kind] = Sign(strength, reason)

    def _gather_citations(self, path: str, file_count: int) -> None:
        """Record each memory that a file cites as relevant, more strongly the more it is cited.

        `file_count` is the number of files for which memories are being sought.
        """
        text = ""
        with suppress(OSError, EngramError):
            file = refuse_symlinks(self._repo.root, path)
            content = read_regular_file(file, os.lstat(file))
            text = content[:_MOST_BYTES_SCANNED].decode(errors="replace")
        if "\0" in text:  # The file is binary.
            return
        found = list(citations_in(text))
        ids = self._resolve(key for key, _ in found)
        cited = [(ids[key], key, offset) for key, offset in found if key in ids]
        counts = Counter(memory_id for memory_id, _, _ in cited)
        first_citations = {memory_id: offset for memory_id, _, offset in reversed(cited)}
        cited_by_id = {memory_id for memory_id, key, _ in cited if key.startswith(ID)}
        is_code_being_worked_on = file_count <= _FEW_FILES and not path.lower().endswith(_NOT_CODE)
        for memory_id, offset in first_citations.items():
            line = unix_line_ends(text[:offset]).count("\n") + 1
            reason = f"cited in {path}:{line}"
            share = counts[memory_id] / (len(cited) + 1)
            self._add_sign(memory_id, CITED_IN_FILE, sqrt(share), reason)
            if memory_id in cited_by_id or is_code_being_worked_on:
                self._add_sign(memory_id, NAMED, 1, reason)

    def _gather_mentions(self, path: str, file_count: int) -> None:
        """Record evidence of relevance for each memory whose body contains a file's path.

        The evidence is weaker the more memories mention the path, and the more files were asked
        about.
        """
        words = spaced_words(path.lower())
        if len(words) < 2:  # A path of one word can't be told from that word in ordinary prose.
            return
        phrase = " ".join(words)
        query = f'body : "{phrase}"'
        if not 0 < self._store.index.count(query) <= _MOST_MEMORIES_NAMING_A_PATH:
            return
        matches = self._store.index.matches(query)
        for memory_id, _ in matches:
            strength = sqrt(1 / len(matches) / file_count)
            self._add_sign(memory_id, MENTIONS_PATH, strength, f"it names {path}")

    def _gather_history(self, path: str, file_count: int) -> None:
        """Add evidence for each memory that past commits to `path` or its folder cited or changed.

        Also add this file's part of `automated_share`, which measures how many of those commits
        repeat another's subject, as a bot's do. `file_count` is how many files were asked about.
        """
        names = {path, *self._commits.previous_paths(path)}
        # The folder is empty, and so is ignored, where it tells nothing: at the root, and for a
        # record, since every record was written in the same folder.
        folder = "" if self._store.records_in(path) else path[: path.rfind("/") + 1]
        activity = self._commits.activity({*names, folder})
        histories = [(FILE_HISTORY, names, path)]
        if folder:
            histories.append((FOLDER_HISTORY, {folder}, folder))
        for kind, places, label in histories:
            sums = [activity.get(place, _NO_ACTIVITY) for place in places]
            total_weight = sum(place.weight for place in sums) + _SMOOTHING_WEIGHT
            automated_weight = sum(place.repetitive for place in sums)
            self.automated_share += automated_weight / total_weight / file_count / len(histories)
            for memory_id, share, commits in self._shares(places & activity.keys(), total_weight):
                # Among many files, one is likely to share some commits with a memory by chance.
                diluted = share / file_count if kind == FILE_HISTORY else share
                self._add_sign(memory_id, kind, sqrt(diluted), f"{commits} that changed {label}")

    def _gather_keywords(
        self, text: str, key_stems: set[str], kinds: WordKinds, label: str
    ) -> Counter[int]:
        """Search the memories for the words of `text`, and record the best matches as relevant.

        A match counts for more if its title has some of the word stems in `key_stems`. `label`
        names the text, such as "the task", in the reason shown to the user. Return, by memory id,
        how many of the words each of those matches contains.
        """
        query, tally = Query(text[:MAX_CHARACTERS]), Tally()
        scores = keyword_scores(self._store, query, _MOST_KEYWORD_MATCHES, tally)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_KEYWORD_MATCHES]
        baseline = scores[best[_BASELINE_RANK - 1]] if len(best) >= _BASELINE_RANK else 0
        # A rare word's score grows with the logarithm of the store's size, so that is divided out.
        scale = log(self._store.size() + 2)
        word_counts, as_typed = Counter[int](), set(spaced_words(fold(query.text)))
        for memory_id, title in self._store.titles(best).items():
            words = [term.strip('"') for term, ids in tally.matched.items() if memory_id in ids]
            word_counts[memory_id] = len(words)
            typed = [word for word in words or query.words if word in as_typed] or query.words
            reason = f"{label} shares its words: {', '.join(typed[:_MOST_WORDS_IN_A_REASON])}"

            title_stems = stems(title)
            shared = title_stems & key_stems
            title_share = len(shared) / (len(title_stems) + 1)
            discount = _discount_for_few_words(len(words) + len(shared) * _TITLE_WORD_BONUS)
            # A match is strong if it is well ahead of the others, and covers much of the query.
            score = scores[memory_id]
            lead = log1p(max(0, score - baseline) / scale)
            coverage = min(1, score / tally.weight)
            self._add_sign(memory_id, kinds.text, lead * coverage * discount, reason)
            self._add_sign(memory_id, kinds.title, title_share * discount, reason)
            self._add_sign(memory_id, kinds.rank, score / scores[best[0]], reason)
        return word_counts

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
        ids = self._resolve(mark.key for mark in marks)
        resolved = (mark for mark in marks if mark.key in ids)
        commits: dict[int, dict[int, Mark]] = {}
        for mark in sorted(resolved, key=lambda mark: mark.is_cited):
            commits.setdefault(mark.commit, {})[ids[mark.key]] = mark
        return list(commits.values())

    def _resolve(self, keys: Iterable[str]) -> dict[str, int]:
        """Return a dictionary from each citation's key, such as an id or a path, to a memory's id.

        A key that matches no memory, or several that are equally near, is left out.
        """
        asked = set(keys)
        new = asked - self._candidates.keys()
        stored_keys = {key: _stored_key(key) for key in new}
        records = self._store.cited_as(set(stored_keys.values()))
        cited_ids = {key: int(key.removeprefix(ID)) for key in new if key.startswith(ID)}
        existing = self._store.titles(cited_ids.values())
        for key in new:
            if cited_ids.get(key) in existing:
                self._candidates[key] = [Cited(cited_ids[key], "")]
            else:
                found = records.get(stored_keys[key], [])
                self._candidates[key] = [each for each in found if _may_cite(key, each.path)]
        resolved = {}
        for key in asked:
            candidates = self._candidates[key]
            if len(candidates) > 1:
                near = nearest([each.path for each in candidates], self._origin)
                candidates = [each for each in candidates if each.path in near]
            if len(candidates) == 1:
                resolved[key] = candidates[0].id
        return resolved


def _stored_key(key: str) -> str:
    """Return a citation's lookup key as the cache stores it, with any path cut to a file name."""
    if key.startswith(FILE):
        return FILE + key.removeprefix(FILE).rpartition("/")[2]
    return key


def _may_cite(key: str, source: str) -> bool:
    """Tell whether a citation can refer to the document at `source`, such as an ADR.

    `key` is the citation's lookup key. If it is a path, it must be the end of `source`, and must
    not be a bare README or index, which could be that of any folder. Any other key gives True.
    """
    if not key.startswith(FILE):
        return True
    cited_path = key.removeprefix(FILE)
    is_ambiguous = cited_path.partition(".")[0] in FOLDER_FILES
    return f"/{source.lower()}".endswith(f"/{cited_path}") and not is_ambiguous


def _discount_for_few_words(shared_words: float) -> float:
    """Return a factor from 0 to 1 that weakens a match with a memory if they share too few words.

    A single shared word may be chance.
    """
    return min(1, shared_words / _WORDS_FOR_FULL_STRENGTH) ** 2
