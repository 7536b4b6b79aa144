#!/usr/bin/env python3
"""Does the right decision arrive unasked? Replays a real history in which commits cite decision records.

usage: replay-recall ENGRAM GIT_DIR RECORD_FOLDER [MOST]

For each sampled commit, its parent is checked out with no later history, the records are imported, and
`engram recall` is asked what bears on the work. The records that the commit's message cites are the right
answers; citations are removed from the question. Routine commits (version bumps, typos) should get silence.
The "change" setting gives `recall --patch` the commit's diff, less each line that cites a record.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

RECORD = re.compile(r"(?:^|/)(?:\d{4}-\d\d-\d\d[-_])?(?:adr-?)?(\d{1,4})(?!\d)[^/]*\.md$", re.I)
NOT_A_RECORD = re.compile(r"(^|[-/])(adr-)?template\.md|debate", re.I)
CITATION = re.compile(
    r"(?:(?<![a-z])adrs?|\.decisions)[-_\s/#]{0,2}(?:\d{4}-\d\d-\d\d[-_])?"
    r"(\d{1,4}(?!\d)(?:\s*(?:[/,+&–]|and)\s*0\d{2,3}\b)*)",
    re.I,
)
GIVEAWAY = re.compile(
    r"<!--(?s:.*?)-->|^[\s*>-]*(?:[\w-]+-(?:by|with|session|id)|closes|fixes|refs?|resolves):.*"
    r"|^.*generated with.*|\[[^\]\n]*\]\([^)\s]*(?:adr|decisions)[^)\s]*\)|https?://\S+"
    r"|[^\s(]*(?:\badrs?[-_/]|decisions/|\dadr-)[^\s)]*|\badrs?\d*\b|§\s?\d\w*"
    r"|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b|#?\bv?\d+(?:\.\d+)*\b",
    re.I | re.M,
)
ROUTINE = re.compile(
    r"^(?!fix|feat)(\S+: )?(bump|upgrade|update (dependency|module)) .*\d|^(chore|build)\(deps\S+ (bump|update) "
    r"|\btypos?\b|\bspelling\b|^style[:(]|\bwhitespace$|\b(gofmt|gofumpt|reformat)\b"
    r"|^(\S+: )?(fix|apply|run) (code )?(formatting|formatter|fmt|prettier)\b"
    r"|^(\S+: )?(prepare |bump )?(release|version) (v?\d|main\b)",
    re.I,
)
PROSE = re.compile(r"\.(mdx?|txt|rst|adoc|png|jpe?g|svg|pdf|drawio|jsonl?)$|^docs?/", re.I)
SETTINGS = ("files", "change", "subject", "both")


def run(folder, *argv, check=True, given=""):
    done = subprocess.run([*map(str, argv)], cwd=folder, capture_output=True, input=given.encode())
    if check and done.returncode:
        sys.exit(f"{argv[1]} failed: {done.stderr.decode(errors='replace')[-200:]}")
    return done.stdout.decode(errors="replace")


def questions(git_dir, folder, most):
    """Oldest first. `answers` is empty for a routine commit."""
    log = run(
        git_dir,
        "git",
        "-c",
        "core.quotepath=off",
        "log",
        "--no-merges",
        "--no-renames",
        "--name-only",
        "--format=%x00%H %ct %P%x01%B%x01",
    )
    candidates, subjects = [], set()
    for entry in log.split("\0")[1:]:
        head, rest = entry.split("\x01", 1)
        message, listed = rest.rsplit("\x01", 1)
        commit, date, *parent = head.split()
        changed = listed.strip().splitlines()
        files = [
            path
            for path in changed
            if not path.startswith(folder + "/") and not CITATION.search(path)
        ]
        numbers = {int(n) for found in CITATION.findall(message) for n in re.findall(r"\d+", found)}
        text = GIVEAWAY.sub(" ", CITATION.sub("ADR-", message)).strip()
        subject = " ".join(text.partition("\n")[0].split())
        is_cited = 0 < len(numbers) <= 3 and not all(map(PROSE.search, files))
        is_routine = ROUTINE.search(message.partition("\n")[0]) and not re.search(
            r"\badrs?\b", message, re.I
        )
        if (
            parent
            and 0 < len(files) <= 50
            and subject
            and subject not in subjects
            and (is_cited or (is_routine and not numbers))
        ):
            subjects.add(subject)
            candidates.append(
                {
                    "commit": commit,
                    "date": int(date),
                    "parent": parent[0],
                    "changed": changed,
                    "files": files,
                    "subject": subject,
                    "text": text[:8000],
                    "numbers": numbers,
                }
            )
    chosen = {True: [], False: []}
    for asked in sorted(candidates, key=lambda each: each["commit"]):
        if len(group := chosen[bool(asked["numbers"])]) == most:
            continue
        present = run(
            git_dir, "git", "ls-tree", "-r", "--name-only", asked["parent"], folder
        ).splitlines()
        records = [
            path for path in present if RECORD.search(path) and not NOT_A_RECORD.search(path)
        ]
        meant = [
            [path for path in records if int(RECORD.search(path)[1]) == n] for n in asked["numbers"]
        ]
        if len(records) >= 10 and all(
            len(paths) == 1 and paths[0] not in asked["changed"] for paths in meant
        ):
            group.append(asked | {"answers": {paths[0] for paths in meant}})
    return sorted(chosen[True] + chosen[False], key=lambda each: each["date"])


def visit(git_dir, asked_in_turn):
    """A worktree that shares the objects and has no refs, so that nothing later can be seen."""
    with tempfile.TemporaryDirectory() as root:
        run(root, "git", "init", "-q")
        objects = run(
            git_dir, "git", "rev-parse", "--path-format=absolute", "--git-path", "objects"
        )
        Path(root, ".git/objects/info/alternates").write_text(objects)
        for asked in asked_in_turn:
            # A snapshot may lack its largest files, which fails the checkout of those alone.
            run(root, "git", "checkout", "-qf", "--detach", asked["parent"], check=False)
            assert run(root, "git", "rev-parse", "HEAD").strip() == asked["parent"]
            yield Path(root), asked


def patch_of(root, asked):
    """Lines that cite a record are blanked, so that each hunk keeps its length."""
    commits = (asked["parent"], asked["commit"])
    diff = run(
        root, "git", "diff", "-U0", "--no-renames", *commits, "--", *asked["files"], check=False
    )
    lines = []
    for line in diff.split("\n"):
        cites = CITATION.search(line) or re.search(r"\badr", line, re.I)
        if line.startswith("@@"):
            line = line[: line.index("@@", 2) + 2]
        elif cites and line.startswith(("+", "-")) and not line.startswith(("+++", "---")):
            line = line[0]
        lines.append(line)
    return "\n".join(lines)


def with_records(engram, git_dir, folder, most):
    """Each question, with a worktree at its commit's parent in which the records are listed."""
    for root, asked in visit(git_dir, questions(git_dir, folder, most)):
        run(root, engram, "import", folder, check=False)
        yield root, asked


def ask(engram, root, asked, setting):
    """The paths of the first three answers."""
    options = {
        "files": ["--", *asked["files"]],
        "change": ["--patch", "-"],
        "subject": [f"--task={asked['subject']}"],
        "both": [f"--task={asked['text']}", "--", *asked["files"]],
    }
    patch = patch_of(root, asked) if setting == "change" else ""
    hits = json.loads(run(root, engram, "recall", "--json", *options[setting], given=patch))
    return {hit["file_path"] for hit in hits[:3]}


def replay(engram, git_dir, folder, most=60):
    """By setting: the share of right answers found for each citing commit, and whether each routine one got any."""
    found, spoke = {name: [] for name in SETTINGS}, {name: [] for name in SETTINGS}
    for root, asked in with_records(engram, git_dir, folder, most):
        for setting in SETTINGS:
            given = ask(engram, root, asked, setting)
            if asked["answers"]:
                found[setting].append(len(given & asked["answers"]) / len(asked["answers"]))
            else:
                spoke[setting].append(bool(given))
    return found, spoke


if __name__ == "__main__":
    found, spoke = replay(
        shutil.which(sys.argv[1]), sys.argv[2], sys.argv[3], *map(int, sys.argv[4:])
    )
    for name in SETTINGS:
        print(
            f"{name:8} recall@3 {mean(found[name]):.2f} on {len(found[name])} citing commits;"
            f" spoke on {sum(spoke[name])} of {len(spoke[name])} routine ones"
        )
