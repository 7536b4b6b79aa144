"""nDCG@10 and recall@10 of engram's own search, on sets with relevance labels.

A set is a folder with docs.jsonl (id, title, body), queries.jsonl (id, text) and qrels.tsv
(query, document, grade). Where rows have a `group`, each query is searched within its own.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from math import log2
from pathlib import Path
from statistics import mean

from benchmarks.corpus import FOLDER, git, id_of, read_lines

from engram import Engram, EngramError, MemoryFile


def write_memories(root, documents):
    """The document's id for each memory's. One that engram refuses can't be found."""
    (root / FOLDER).mkdir(parents=True)
    git(root, "init", "-q")
    ids = {}
    for number, document in enumerate(documents):
        title = "".join(c if c.isprintable() else " " for c in document["title"])[:500].strip()
        memory = MemoryFile(int(id_of(number)), title or "Untitled", document["body"])
        try:
            (root / memory.file_path).write_bytes(memory.serialize().encode())
        except EngramError as error:
            print(f"{document['id']}: {error}", file=sys.stderr)
        ids[memory.id] = document["id"]
    return ids


def score(found, grades):
    def gain(ranked_grades):
        return sum(grade / log2(rank + 2) for rank, grade in enumerate(ranked_grades[:10]))

    ndcg = gain([grades.get(each, 0) for each in found]) / gain(sorted(grades.values())[::-1])
    return ndcg, len(grades.keys() & set(found)) / len(grades)


def evaluate(folder, embed):
    grades = defaultdict(dict)
    for line in (folder / "qrels.tsv").read_text().splitlines():
        query, document, grade = line.split("\t")
        if grade.isdigit() and int(grade):
            grades[query][document] = int(grade)
    groups = defaultdict(list)
    for document in read_lines(folder / "docs.jsonl"):
        groups[document.get("group")].append(document)
    queries, scores = read_lines(folder / "queries.jsonl"), []
    for group, documents in groups.items():
        with tempfile.TemporaryDirectory() as scratch:
            ids = write_memories(Path(scratch), documents)
            if embed:
                command = [sys.executable, "-m", "engram", "-C", scratch, "embed", *embed]
                subprocess.run(command, check=True, stdout=sys.stderr)
            engram = Engram(scratch)
            for query in queries:
                if query.get("group") == group and grades[query["id"]]:
                    found = [ids[hit.id] for hit in engram.search(query["text"][:10_000])]
                    assert not engram.notice, engram.notice
                    scores.append(score(found, grades[query["id"]]))
    return [mean(column) for column in zip(*scores, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a set, or a folder of sets")
    parser.add_argument("--local", action="store_true", help="also try it with the local model")
    parser.add_argument("--model", help="another local model")
    options = parser.parse_args()
    modes = {"keyword": None}
    if options.local or options.model:
        modes["with the model"] = ["local", *(["--model", options.model] if options.model else [])]
    print("| Set | Search | nDCG@10 | Recall@10 |\n|---|---|---|---|")
    for labels in sorted(options.data.glob("**/qrels.tsv")):
        for mode, embed in modes.items():
            ndcg, recall = evaluate(labels.parent, embed)
            print(f"| {labels.parent.name} | {mode} | {ndcg:.3f} | {recall:.3f} |", flush=True)


if __name__ == "__main__":
    main()
