"""Fit the table in `engram.recall.ranking` to real histories, and show what each signal is worth.

First save each repository's questions, which `replay` chooses, and then fit to some of them:

    fit_recall save ENGRAM GIT_DIR RECORD_FOLDER FOLDER
    fit_recall fit FOLDER... [--check FOLDER...]

The search starts from the current table, and changes one number at a time. It maximises recall@3,
plus half the reciprocal rank of the first right answer, plus some recall without history. Each bar
is as low as it can be while few routine commits get an answer.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from statistics import mean

from benchmarks import replay

from engram.cache.store import Store
from engram.git.layout import Repo
from engram.recall import commit_index, evidence, ranking
from engram.recall.run import weigh
from engram.recall.work import Work, read_patch

MOST_SPOKEN = 0.095
"""The share of routine commits that may get an answer."""
WITHOUT_HISTORY = 0.3
"""What recall counts for when the signs from history are taken away, as in a new repository."""
HISTORY = (evidence.FOLDER_HISTORY, evidence.SUBJECT_HISTORY, evidence.RECENTLY_CITED)
STEPS, PASSES, LEAST_GAIN = (0.5, 0.75, 1.33, 2), 2, 0.003


def save(engram, git_dir, folder, target):
    """Keep each question's files and caches, so that no later run needs a checkout."""
    for number, (root, asked) in enumerate(replay.with_records(engram, git_dir, folder, 60)):
        command = [engram, "recall", "--task=x"]
        while b"history" in subprocess.run(command, cwd=root, capture_output=True).stderr:
            pass
        saved = Path(target, f"{number:03}")
        for path in [*asked["files"], ".git/engram.db", ".git/engram-history.db"]:
            if (root / path).is_file():
                (saved / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(root / path, saved / path)
        question = {key: asked[key] for key in ("files", "subject", "text")}
        question |= {"answers": sorted(asked["answers"]), "patch": replay.patch_of(root, asked)}
        (saved / ".git/question.json").write_text(json.dumps(question))


def cases_in(folders):
    """For each saved question in each setting: the setting, signs, question and right ids."""
    for saved in sorted(each for folder in folders for each in Path(folder).iterdir()):
        asked = json.loads((saved / ".git/question.json").read_text())
        repo, patch = Repo(str(saved), str(saved / ".git")), read_patch(asked["patch"])
        works = {
            ranking.FILES: Work(asked["files"], "", ""),
            ranking.CHANGE: Work(patch.paths, "", patch.added),
            ranking.TASK: Work([], asked["subject"], ""),
            ranking.FILES_AND_TASK: Work(asked["files"], asked["text"], ""),
        }
        history = commit_index.open_index(str(saved / ".git/engram-history.db"), read_only=True)
        with Store(repo.db_path, read_only=True) as store, history:
            commits = commit_index.CommitIndex(history, is_complete=True)
            right = [{each.id for each in store.records_in(path)} for path in asked["answers"]]
            for setting, work in works.items():
                yield setting, *weigh(repo, store, commits, work), right


def with_bars(table, cases):
    """The table with each bar just above the first routine commit that must be silent."""
    bars = {}
    for kind, bar in table.bars.items():
        routine = [(signs, asked) for s, signs, asked, right in cases if s == kind and not right]
        heights = sorted((height(signs, asked, table) for signs, asked in routine), reverse=True)
        bars[kind] = round(bar * heights[int(MOST_SPOKEN * len(heights))] * 1.01 + 0.005, 2)
    return ranking.Table(table.weights, table.tie_breaks, bars, table.penalties)


def height(signs, question, table):
    if any(evidence.DIRECT in each for each in signs.values()):
        return 1e6  # It gets an answer whatever the bar.
    return max((ranking.confidence(each, question, table) for each in signs.values()), default=0)


def recall_at_three(case, table):
    _, signs, question, right = case
    given = list(ranking.rank(signs, question, table))
    first = next((n for n, id in enumerate(given, 1) if any(id in ids for ids in right)), None)
    return mean(not ids.isdisjoint(given[:3]) for ids in right), 1 / first if first else 0


def merit(table, cases):
    table = with_bars(table, cases)
    results = [recall_at_three(case, table) for case in cases if case[-1]]
    unaided = [recall_at_three(without_history(case), table)[0] for case in cases if case[-1]]
    return mean(found + rank / 2 for found, rank in results) + WITHOUT_HISTORY * mean(unaided)


def without_history(case):
    setting, signs, question, right = case
    kept = {id: {k: s for k, s in each.items() if k not in HISTORY} for id, each in signs.items()}
    return setting, kept, ranking.Question(question.kind, 0, False), right


def scaled(table, part, key, factor):
    parts = {name: dict(getattr(table, name)) for name in ranking.Table.__annotations__}
    parts[part][key] = round(parts[part][key] * factor, 2)
    return ranking.Table(**parts)


def numbers_in(table, *parts):
    return [(part, key) for part in parts for key, value in getattr(table, part).items() if value]


def fit(cases):
    table, best = ranking.FITTED, merit(ranking.FITTED, cases)
    for _ in range(PASSES):
        for part, key in numbers_in(table, "weights", "tie_breaks", "penalties"):
            for factor in STEPS:
                tried = scaled(table, part, key, factor)
                if (found := merit(tried, cases)) > best + LEAST_GAIN:
                    table, best = tried, found
    return with_bars(table, cases)


def describe(table, cases):
    for kind in table.bars:
        of_kind = [case for case in cases if case[0] == kind]
        found = mean(recall_at_three(case, table)[0] for case in of_kind if case[-1])
        spoke = mean(bool(ranking.rank(*case[1:3], table)) for case in of_kind if not case[-1])
        print(f"  {kind:<15} recall@3 {found:.2f}, and speaks on {spoke:.0%} of routine commits")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["save", "fit"])
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--check", nargs="+", default=[], metavar="FOLDER", help="not fitted to")
    options = parser.parse_args()
    if options.command == "save":
        save(*options.arguments)
        return
    cases = list(cases_in(options.arguments))
    table = fit(cases)
    for part in ranking.Table.__annotations__:
        print(f"{part}={getattr(table, part)}")
    describe(table, cases)
    for folder in options.check:
        print(folder)
        describe(table, list(cases_in([folder])))
    print("Without each signal, the merit changes by:")
    for part, key in numbers_in(table, "weights", "tie_breaks"):
        print(f"  {key:<18} {merit(scaled(table, part, key, 0), cases) - merit(table, cases):+.3f}")


if __name__ == "__main__":
    main()
