"""Random git commands and edits in three worktrees, with git's and agents' hooks and the watcher.

It fails on a wrong answer, a failed git command, or a watcher that grows. Linux only.
"""

import argparse
import os
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from benchmarks.resources import status_of
from support.agent import Agent
from support.project import A, Project, wait_until
from trials.write_then_read import SIZE

from engram import MemoryFile
from engram.memory.names import record_id


def truth(project):
    memories = map(MemoryFile.read, project.folder.glob("*_a.md"))
    titles = {memory.id: memory.title for memory in memories}
    for path in project.root.glob("adr/*.md"):
        titles[record_id(f"adr/{path.name}")] = path.read_text().rpartition("# ")[2].strip()
    return titles


def act(project, name, chance):
    """One step that has no reason to fail."""
    branch, files = f"{name}{chance.randrange(3)}", sorted(project.folder.glob("*_a.md"))
    files += sorted(project.root.glob("adr/*.md"))
    in_git = ["commit", "switch", "stash", "merge", "rebase"]
    step = chance.choice(["write", "write", "write a record", "delete", *in_git])
    if step == "write":
        project.write(A + chance.randrange(40), f"Title {chance.random()}", paths=["code.py"])
    elif step == "write a record":
        text = f"---\npaths: [code.py]\ndate: 2030-01-01\n---\n# Title {chance.random()}\n"
        project.put(f"adr/{chance.randrange(10)}-a.md", text)
    elif step == "delete":
        for file in chance.sample(files, min(len(files), chance.choice([1, 1, 40]))):
            file.unlink()
    elif step == "commit":
        project.commit()
    elif step == "stash":  # The stash itself is shared by all worktrees, so its ref is not used.
        stashed = project.git("stash", "create").stdout.strip()
        project.git("reset", "--hard")
        if stashed:
            project.git("stash", "apply", stashed)
    else:
        project.git("reset", "--hard")
        project.git("clean", "-fd")
        if step == "switch":
            project.git("checkout", branch)
        elif step == "merge":
            project.git("merge", "-s", "ours", branch)
        else:
            other = project.git("rev-parse", branch).stdout.strip()
            project.git("checkout", "--detach", "main")
            project.write(A + 100, "Title 1.0", paths=["code.py"])
            project.commit()
            project.git("rebase", "-X", "theirs", other)
            project.git("checkout", branch)
    return step


def told(agent, moment, **fields):
    """The titles that a hook states as holding."""
    return set(re.findall(r"- (Title \S+) \[", agent(moment, **fields)))


def churn(project, name, deadline):
    chance, steps, api, agent = random.Random(name), Counter(), project.api, Agent(project)
    while time.monotonic() < deadline:
        steps[step := act(project, name, chance)] += 1
        expected, how = truth(project), chance.random()
        if how < 0.25:
            wait_until(lambda expected=expected: cached(project) == expected, seconds=10)
        elif how < 0.4:
            fresh = told(agent, "edit", file="code.py", session_id=f"{name}{steps.total()}")
            assert fresh == set(expected.values())
            steps["new conversations"] += 1
        elif how < 0.6:
            moment = chance.choice([*["read", "shell", "prompt", "edit"] * 5, "compact"])
            assert told(agent, moment, file="code.py", session_id=name) <= set(expected.values())
            steps["events of a long conversation"] += 1
        else:
            hits = api.recent(limit=100, ref="HEAD" if step == "commit" else None)
            assert {hit.id: hit.title for hit in hits if hit.id >= A} == expected
    return steps


def cached(project):
    return {key: title for key, title in (project.cached() or {0: ""}).items() if key >= A}


def read(projects, deadline):
    """Readers that race the writers. They may see any moment, and must never fail."""
    reads = Counter()
    while time.monotonic() < deadline:
        for project in projects:
            project.json("search", "title")
            Agent(project)("read", file="code.py", session_id="racing")
            reads["racing reads"] += 1
    return reads


def footprint(pid):
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    return status_of(pid, "VmRSS") / 1024, status_of(pid, "Threads"), descriptors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    deadline = time.monotonic() + parser.parse_args().minutes * 60
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(4) as pool:
        first = Project.create(Path(scratch, "a"))
        first.git("config", "gc.auto", "0")
        first.git("config", "core.editor", "true")
        first.put(".agents/memories/sources.txt", "adr\n")
        first.commit()
        first.engram("hook", "install")
        # One worktree's store is large enough for events to stand in for the scan.
        first.branch("large", *range(A - 10**10, A - 10**10 + SIZE))
        for name, number in product("abc", range(3)):
            first.git("branch", f"{name}{number}", "large" if name == "c" else "main")
        first.git("checkout", "a0")
        projects = {"a": first, "b": first.worktree("b", "b0"), "c": first.worktree("c", "c0")}
        pid, samples = first.json("watch", "--daemon")["pid"], []
        try:
            jobs = [pool.submit(churn, each, name, deadline) for name, each in projects.items()]
            jobs.append(pool.submit(read, projects.values(), deadline))
            while not any(job.done() for job in jobs):
                samples.append(footprint(pid))
                time.sleep(0.5)
            print(dict(sum((job.result() for job in jobs), Counter())))
        finally:
            first.engram("watch", "--stop")
    quarter = len(samples) // 4
    parts = (samples[quarter : 2 * quarter], samples[-quarter:])
    early, late = ([max(column) for column in zip(*part, strict=True)] for part in parts)
    print(f"MB, threads and descriptors: {early} in the second quarter, {late} in the last")
    assert all(after <= before + 2 for before, after in zip(early, late, strict=True))


if __name__ == "__main__":
    main()
