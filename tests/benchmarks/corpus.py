"""Text and repositories to time engram on."""

import itertools
import json
import random
import subprocess
from datetime import UTC, datetime
from pathlib import Path

FOLDER = ".agents/memories"
COMMON = "the of to and a in is that we for it with as on be this are not by or from".split()  # noqa: SIM905
SYLLABLES = [c + v for c in "bcdfghklmnprstv" for v in "aeiou"]


class MadeUpText:
    """150 words a memory, drawn by Zipf's law, with identifiers and punctuation mixed in."""

    def __init__(self):
        self.random = random.Random(1)
        invented = {"".join(self.random.choices(SYLLABLES, k=n % 3 + 2)) for n in range(20_000)}
        self.words = COMMON + self.random.sample(sorted(invented), len(invented))
        self.weights = list(itertools.accumulate(1 / (n + 2) for n in range(len(self.words))))

    def draw(self, count):
        return self.random.choices(self.words, cum_weights=self.weights, k=count)

    def memory(self):
        first, second = self.random.choices(self.words, k=2)
        parts = (
            f"**Decision:** {' '.join(self.draw(50))}, through `{first}{second.title()}()`.",
            f"**Why:** {' '.join(self.draw(60))}.",
            f"**Rejected:** {' '.join(self.draw(35))}.",
        )
        return " ".join(self.draw(6)).capitalize(), "\n\n".join(parts)

    def query(self):
        return "why do we " + " ".join(self.draw(6))


class RealText:
    """The documents and queries of a retrieval set, repeated as often as needed."""

    def __init__(self, folder):
        self.documents = itertools.cycle(read_lines(Path(folder, "docs.jsonl")))
        self.queries = itertools.cycle(read_lines(Path(folder, "queries.jsonl")))

    def memory(self):
        document = next(self.documents)
        return document["title"][:400], document["body"].replace("<<<<<<<", "").replace(
            ">>>>>>>", ""
        )

    def query(self):
        return next(self.queries)["text"]


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def id_of(number):
    return datetime.fromtimestamp(1_600_000_000 + number * 60, UTC).strftime("%Y%m%d%H%M%S")


def memory_file(text, number, paths=""):
    """The path and content of a memory. One in ten supersedes another."""
    title, body = text.memory()
    head = [
        f"id: {id_of(number)}",
        f"title: {json.dumps(title, ensure_ascii=False)}",
        f"topics: [area{number % 20}, team{number % 7}]",
        f"supersedes: [{id_of(number - 5) if number % 10 == 9 else ''}]",
        *([f"paths: [{paths}]"] if paths else []),
        "author: Ada Example",
    ]
    content = "---\n" + "\n".join(head) + f"\n---\n\n{body}\n"
    return f"{FOLDER}/{id_of(number)}_a-decision-about-something-{number}.md", content


def record_file(text, number):
    """The path and content of a record. One in ten is superseded."""
    title, body = text.memory()
    status = f"Superseded by ADR-{number + 1}" if number % 10 == 0 else "Accepted"
    head = f"# {number}. {title}\n\nDate: 2019-03-{number % 28 + 1:02}\n\n## Status\n\n{status}"
    return f"docs/adr/{number:05}-a-decision.md", f"{head}\n\n## Context\n\n{body}\n"


def git(root, *arguments, **options):
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, **options)


def make_repository(root, commits):
    """`commits` are a branch, the branch that it starts from (or None), and files by path."""
    stream = []
    for at, (branch, start, files) in enumerate(commits):
        when = 1_600_000_000 + at * 600
        stream.append(
            f"commit refs/heads/{branch}\ncommitter A <a@example.com> {when} +0000\n".encode()
        )
        stream.append(b"data 1\nx\n" + (f"from refs/heads/{start}\n".encode() if start else b""))
        for path, content in files.items():
            data = content.encode(errors="replace")
            stream.append(f"M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n")
    root.mkdir(parents=True)
    git(root, "init", "-q", "-b", "main")
    for key, value in (("user.name", "A"), ("user.email", "a@example.com"), ("gc.auto", "0")):
        git(root, "config", key, value)
    git(root, "fast-import", "--quiet", input=b"".join(stream))
    git(root, "repack", "-adfq")  # As a clone would have it.
    git(root, "checkout", "-qf", "main")
    return root


def plain_repository(root, text, size, *, as_records=False):
    """`size` decisions on main, a branch that changes only code, and one that adds ten memories."""
    memories = dict((record_file if as_records else memory_file)(text, n) for n in range(size))
    if as_records:
        memories[f"{FOLDER}/sources.txt"] = "docs/adr\n"
    ten_more = dict(memory_file(text, size + number) for number in range(10))
    commits = [
        ("main", None, {"code.py": "one\n", **memories}),
        ("code", "main", {"code.py": "two\n"}),
        ("ten", "main", ten_more),
    ]
    return make_repository(root, commits)


def repository_with_history(root, text, commits=5000, memories=1000):
    """500 source files, each commit editing one, and some adding a memory with paths."""
    chance = random.Random(2)
    code = {
        f"src/part{n % 50}/file{n}.py": [f"line {n} {at}" for at in range(60)] for n in range(500)
    }
    history = [("main", None, {path: "\n".join(lines) for path, lines in code.items()})]
    for at in range(commits):
        path = chance.choice(list(code))
        for _ in range(30 if at % 50 == 0 else 3):
            code[path][chance.randrange(60)] = f"edit {at} {chance.random()}"
        files = {path: "\n".join(code[path])}
        if at % (commits // memories) == 0:
            number = at // (commits // memories)
            folder = path.rpartition("/")[0]
            files.update(
                [
                    memory_file(
                        text, number, [path, f"{folder}/**", path, f"{folder}/*.py"][number % 4]
                    )
                ]
            )
        history.append(("main", None, files))
    added = dict(memory_file(text, memories + number) for number in range(10))
    return make_repository(root, [*history, ("feature", "main", {**added, path: "rewritten"})])
