"""Random git commands and edits in three worktrees, with hooks, the watcher and readers active.

It fails on a wrong answer, a failed git command, or a watcher that grows. Linux only.
"""

import argparse
import os
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.resources import status_of
from support.project import A, Project, wait_until

from engram import MemoryFile


def truth(project):
    memories = map(MemoryFile.read, project.folder.glob("*.md"))
    return {memory.id: memory.title for memory in memories}


def act(project, name, chance):
    """One step that has no reason to fail."""
    branch, files = f"{name}{chance.randrange(3)}", sorted(project.folder.glob("*.md"))
    step = chance.choice(["write"] * 3 + ["delete", "commit", "switch", "stash", "merge", "rebase"])
    if step == "write":
        project.write(A + chance.randrange(40), f"Title {chance.random()}")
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
            project.write(A + 100, "To be rebased")
            project.commit()
            project.git("rebase", "-X", "theirs", other)
            project.git("checkout", branch)
    return step


def churn(project, name, deadline):
    chance, steps, api = random.Random(name), Counter(), project.api
    while time.monotonic() < deadline:
        steps[act(project, name, chance)] += 1
        expected = truth(project)
        if chance.random() < 0.3:
            wait_until(lambda expected=expected: project.cached() == expected, seconds=10)
        else:
            assert {hit.id: hit.title for hit in api.recent(limit=100)} == expected
    return steps


def read(projects, deadline):
    """Readers that race the writers. They may see any moment, and must never fail."""
    reads = Counter()
    while time.monotonic() < deadline:
        for project in projects:
            project.json("search", "title")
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
        first.engram("hook", "install")
        for branch in (f"{name}{number}" for name in "abc" for number in range(3)):
            first.git("branch", branch)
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
