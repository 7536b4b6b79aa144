"""List what an agent's hook volunteers for ordinary work, so that its relevance can be labelled.

usage: volunteered WORKTREE SEED COUNT

The reads are of files that recent commits changed, and the prompts are those commits' subjects,
unless they cite a record. Each is the first event of a new conversation that has had no index.
"""

import json
import random
import sys
import time
from pathlib import Path

from benchmarks import replay

from engram import Engram
from engram.cache.freshness import Cache
from engram.recall.commit_index import with_commit_index
from engram.recall.run import inferred
from engram.recall.work import Work


def ordinary_work(root, records):
    log = replay.run(root, "git", "log", "-600", "--no-merges", "--name-only", "--format=%x00%s")
    for commit in log.split("\0")[1:]:
        subject, *files = filter(None, commit.split("\n"))
        if not replay.CITATION.search(subject):
            yield Work([], " ".join(replay.GIVEAWAY.sub(" ", subject).split()), "")
        files = [path for path in files if path not in records and Path(root, path).is_file()]
        yield from (Work([path], "", "") for path in random.sample(files, min(2, len(files))))


def main(root, seed, count):
    random.seed(seed)
    repo, asked, given = Engram(root).repo, 0, 0

    def answers(store, commits):
        nonlocal asked, given
        records = {memory.file_path for memory in store.newest()}
        works = {repr(work): work for work in ordinary_work(root, records)}
        for work in random.sample(list(works.values()), len(works)):
            asked += 1
            for match in list(inferred(repo, store, commits, work))[:3]:
                if match.is_sure and given < int(count):
                    given += 1
                    about = {"read": work.paths[0]} if work.paths else {"prompt": work.task}
                    record = {"record": match.memory.file_path, "title": match.memory.title}
                    print(json.dumps(about | record | {"reason": match.reason}))
            if given == int(count):
                break

    def with_history(store):
        with_commit_index(
            repo, lambda commits: answers(store, commits), lambda: time.monotonic() + 600
        )

    Cache.of_worktree(repo).read(with_history)
    print(f"{given} answers to {asked} reads and prompts", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
