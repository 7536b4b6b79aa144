"""The signs that a memory bears on some files or a task. Each has a strength from 0 to about 1."""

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
from engram.cache.store import Store
from engram.cache.terms import fold, spaced_words
from engram.git.layout import Repo
from engram.memory.citing import FILE, FOLDER_FILES, ID, citations_in
from engram.memory.content import read_regular_file, unix_line_ends
from engram.recall.commit_index import CommitIndex, Mark, Traffic
from engram.search.query import MAX_CHARACTERS, Query
from engram.search.ranking import Tally, keyword_scores
from engram.search.words import stems, wording

_MOST_SCANNED = 256 * 1024
# A citation in code that is being worked on needs no more evidence. Tools rewrite data files, and
# prose cites in passing, so there it is only a sign, as it is among many files.
_FEW_FILES = 3
_NO_CODE = (".yml", ".yaml", ".json", ".jsonc", ".toml", ".lock", ".md", ".mdx", ".txt", ".rst")
_MOST_BY_WORDS = 12
_MOST_NAMING_A_PATH = 20
_CHANGED_ALONG = 0.7
"""What a commit that changes a record counts for, beside one that cites it."""
_NOBODY = Traffic(0, 0)


class Sign(Row):
    strength: float
    reason: str


class Evidence:
    def __init__(self, repo: Repo, store: Store, commits: CommitIndex) -> None:
        self._repo, self._store, self._commits = repo, store, commits
        self._meanings: dict[str, int | None] = {}
        self.signs: dict[int, dict[str, Sign]] = {}
        """By memory and kind, the strongest."""
        self.rote_files = 0.0
        """The share of the files' history that only repeats itself, as a tool's updates do."""
        self.is_rote_task = False

    def gather_for_files(self, paths: list[str]) -> None:
        for path in paths:
            self._citations_in_file(path, len(paths))
            self._mentions_of(path, len(paths))
            names = {path, *self._commits.earlier_names(path)}
            folder = path[: path.rfind("/") + 1]  # Empty at the root, which tells nothing.
            if self._store.imported_from(path):  # Every record was written in that folder.
                folder = ""
            traffic = self._commits.traffic({*names, folder})
            for kind, places, where in (("file", names, path), ("folder", {folder}, folder)):
                weight = sum(traffic.get(place, _NOBODY).weight for place in places) + 0.5
                rote = sum(traffic.get(place, _NOBODY).repetitive for place in places)
                self.rote_files += rote / weight / len(paths) / (2 if folder else 1)
                for memory_id, share, commits in self._shares(places & traffic.keys(), weight):
                    # Among many files, some one has a past with some memory.
                    diluted = share / len(paths) if kind == "file" else share
                    self._note(memory_id, kind, sqrt(diluted), f"{commits} {where}")

    def gather_for_task(self, task: str) -> None:
        subject = task.strip().partition("\n")[0][:300]
        self.is_rote_task = self._commits.is_repetitive(wording(subject))
        for memory_id in self._resolve(key for key, _ in citations_in(task)).values():
            self._note(memory_id, "named", 1, "named in the task")
        by_history: dict[int, list[Sign]] = {}
        for place, traffic in self._commits.traffic(f" {stem}" for stem in stems(subject)).items():
            for memory_id, share, commits in self._shares([place], traffic.weight + 0.5):
                reason = f"{commits.replace('changed', 'spoke of')} '{place[1:]}…'"
                by_history.setdefault(memory_id, []).append(Sign(share, reason))
        by_words = self._match_words(task, stems(subject), "words", "title", "the task")
        for memory_id, signs in by_history.items():
            strength, reason = max(signs)
            self._note(
                memory_id,
                "subject",
                strength * _agreement(len(signs) + by_words[memory_id]),
                reason,
            )

    def gather_for_path_words(self, paths: list[str]) -> None:
        names = " ".join(
            dict.fromkeys(
                word for path in paths for word in spaced_words(os.path.splitext(path)[0])
            )
        )
        self._match_words(names, stems(names), "path words", "path title", "the path")

    def lately(self) -> Counter[int]:
        """How much each memory has been cited or changed in the last few dozen commits."""
        recency = Counter[int]()
        for marks in self._by_commit(self._commits.latest_marks()):
            recency.update(
                {each: 0.5 ** (mark.age / 25) / len(marks) for each, mark in marks.items()}
            )
        return recency

    def _note(self, memory_id: int, kind: str, strength: float, reason: str) -> None:
        signs = self.signs.setdefault(memory_id, {})
        if kind not in signs or strength > signs[kind].strength:
            signs[kind] = Sign(strength, reason)

    def _citations_in_file(self, path: str, among: int) -> None:
        text = ""
        with suppress(OSError, EngramError):
            file = refuse_symlinks(self._repo.root, path)
            text = read_regular_file(file, os.lstat(file))[:_MOST_SCANNED].decode(errors="replace")
        found = list(citations_in(text)) if "\0" not in text else []
        meanings = self._resolve(key for key, _ in found)
        cited = [(meanings[key], key, at) for key, at in found if key in meanings]
        counts = Counter(memory_id for memory_id, _, _ in cited)
        for memory_id, (key, at) in {each: (key, at) for each, key, at in reversed(cited)}.items():
            reason = f"cited in {path}:{unix_line_ends(text[:at]).count(chr(10)) + 1}"
            self._note(memory_id, "cited", sqrt(counts[memory_id] / (len(cited) + 1)), reason)
            if key.startswith(ID) or (among <= _FEW_FILES and not path.lower().endswith(_NO_CODE)):
                self._note(memory_id, "named", 1, reason)

    def _mentions_of(self, path: str, among: int) -> None:
        phrase = '"' + " ".join(words := spaced_words(path.lower())) + '"'
        if (
            len(words) > 1
            and 0 < self._store.index.count(f"body : {phrase}") <= _MOST_NAMING_A_PATH
        ):
            matches = self._store.index.matches(f"body : {phrase}")
            for memory_id, _ in matches:
                self._note(memory_id, "mention", sqrt(1 / len(matches) / among), f"it names {path}")

    def _match_words(
        self, text: str, headline: set[str], in_text: str, in_title: str, of: str
    ) -> Counter[int]:
        """The result is how many of the words each memory has."""
        query, tally = Query(text[:MAX_CHARACTERS]), Tally()
        scores = keyword_scores(self._store, query, _MOST_BY_WORDS, tally)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_BY_WORDS]
        # A match is strong if it stands clear of the field, and takes in much of what was asked.
        field, scale = scores[best[4]] if best[4:] else 0, log(self._store.size() + 2)
        counts, as_typed = Counter[int](), set(spaced_words(fold(query.text)))
        for memory_id, title in self._store.titles(best).items():
            words = [term.strip('"') for term, ids in tally.matched.items() if memory_id in ids]
            shared = (own := stems(title)) & headline
            counts[memory_id] = len(words)
            agreement = _agreement(len(words) + len(shared) / 2)
            margin = log1p(max(0, scores[memory_id] - field) / scale)
            coverage = min(1, scores[memory_id] / tally.weight)
            whole = [word for word in words or query.words if word in as_typed] or query.words
            reason = f"{of} shares its words: {', '.join(whole[:4])}"
            self._note(memory_id, in_text, margin * coverage * agreement, reason)
            self._note(memory_id, in_title, len(shared) / (len(own) + 1) * agreement, reason)
            self._note(memory_id, f"rank by {in_text}", scores[memory_id] / scores[best[0]], reason)
        return counts

    def _shares(self, places: Iterable[str], weight: float) -> list[tuple[int, float, str]]:
        """Each memory's share of the commits at these places, and those commits in words."""
        shares, citing, changing = dict[int, float](), Counter[int](), Counter[int]()
        for marks in self._by_commit(
            [mark for each in places for mark in self._commits.marks_at(each)]
        ):
            for memory_id, mark in marks.items():
                share = (
                    mark.weight
                    * (1 if mark.is_cited else _CHANGED_ALONG)
                    / sqrt(len(marks))
                    / weight
                )
                shares[memory_id] = shares.get(memory_id, 0) + share
                (citing if mark.is_cited else changing)[memory_id] += 1
        return [
            (each, share, f"cited by {counted(citing[each], 'commit')} that changed")
            if citing[each]
            else (
                each,
                share,
                f"written or edited in {counted(changing[each], 'commit')} that changed",
            )
            for each, share in shares.items()
        ]

    def _by_commit(self, marks: list[Mark]) -> list[dict[int, Mark]]:
        meanings = self._resolve(mark.key for mark in marks)
        commits: dict[int, dict[int, Mark]] = {}
        for mark in sorted(
            (each for each in marks if each.key in meanings), key=lambda each: each.is_cited
        ):
            commits.setdefault(mark.commit, {})[meanings[mark.key]] = mark
        return list(commits.values())

    def _resolve(self, keys: Iterable[str]) -> dict[str, int]:
        """The memory that each key stands for, where that is just one."""
        asked = set(keys)
        new = asked - self._meanings.keys()
        filed_as = {
            key: FILE + key.rpartition("/")[2] if key.startswith(FILE) and "/" in key[2:] else key
            for key in new
        }
        filed: dict[str, list[tuple[int, str]]] = {}
        for key, memory_id, source in self._store.filed_under(set(filed_as.values())):
            filed.setdefault(key, []).append((memory_id, f"/{source.lower()}"))
        existing = self._store.titles(int(key[2:]) for key in new if key.startswith(ID))
        for key in new:
            ids = [each for each, source in filed.get(filed_as[key], []) if _fits(key, source)]
            ids += [int(key[2:])] if key.startswith(ID) and int(key[2:]) in existing else []
            self._meanings[key] = ids[0] if len(ids) == 1 else None
        return {key: meaning for key in asked if (meaning := self._meanings[key]) is not None}


def _fits(key: str, source: str) -> bool:
    is_any_folders = key[2:].partition(".")[0] in FOLDER_FILES
    return not key.startswith(FILE) or (source.endswith(f"/{key[2:]}") and not is_any_folders)


def _agreement(words: float) -> float:
    """One shared word may be chance."""
    return min(1, words / 2) ** 2
