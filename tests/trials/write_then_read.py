"""Write, then read at once, under load and across folder swaps and checkouts."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from unittest.mock import patch

from support.project import A, Project, wait_until

from engram import Engram
from engram.cache import sync, worktree
from engram.cache.worktree import WorkingTree

SIZE = 520  # Just enough for a store to keep a fingerprint.


def fill(project, size=SIZE):
    for number in range(size):
        project.write(A + number, "First")
    project.commit()
    project.branch("side", {"id": A, "title": "Side"})


def rounds(project, count, seed=1):
    """The result counts the writes that followed an unscanned read, as only those are at risk."""
    chance, readers = random.Random(seed), [Engram(project.root, watch=True), project.api]
    tally, scan = Counter(), WorkingTree.signatures
    outside, aside = project.root.with_name("outside"), project.root.with_name("aside")

    def counted(tree, names=None):
        tally["scans"] += names is None
        return scan(tree, names)

    def is_read_unscanned(memory_id, title):
        before = tally["scans"]
        assert chance.choice(readers).get(memory_id).title == title, f"stale in round {turn}"
        return tally["scans"] == before

    # A fresh file's stat is not trusted for 20 ms, and until then every read scans. Here each
    # write changes the size, so that it can be trusted at once.
    with patch.object(WorkingTree, "signatures", counted), patch.object(worktree, "_FINE_TICK", -1):
        for turn in range(count):
            memory_id, title, how = A + chance.randrange(5), f"T{turn:07}", chance.random()
            path = project.folder / f"{memory_id}_a.md"
            text = f"---\ntitle: {title}\n---\n" + "x" * (turn % 1000)
            if how < 0.002:
                title, branch = chance.choice([("First", "main"), ("Side", "side")])
                project.git("checkout", "-qf", branch)
                memory_id = A
            elif how < 0.004:
                folder = chance.choice([project.folder, project.folder.parent])
                shutil.copytree(folder.rename(aside), folder)
                shutil.rmtree(aside)
                path.write_text(text)
            elif how < 0.2:
                outside.write_text(text)
                outside.replace(path)
            elif how < 0.4:
                os.link(path, outside)
                outside.write_text(text)
                outside.unlink()
            else:
                path.write_text(text)
            is_read_unscanned(memory_id, title)
            tally["at risk"] += is_read_unscanned(memory_id, title)
    return tally["at risk"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100_000)
    parser.add_argument("--load", type=int, default=1, help="how many processes only spin")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # A small store makes for quick rounds. Once it has a fingerprint, every sync keeps it up.
        sync._WORTH_A_FINGERPRINT = 1
        fill(project := Project.create(f"{scratch}/repo"), 10)
        project.api.sync()
        spin = [sys.executable, "-c", "while True: pass"]
        load = [subprocess.Popen(spin) for _ in range(options.load)]
        watcher = project.start("watch", stdout=subprocess.DEVNULL, stderr=None)
        try:
            wait_until(lambda: "pid" in project.engram("watch", "--status", status=None).stdout)
            at_risk = rounds(project, options.rounds)
            print(f"{options.rounds} rounds, none stale; {at_risk} came after a read with no scan")
        finally:
            for process in (*load, watcher):
                process.kill()
                process.wait()


if __name__ == "__main__":
    main()
