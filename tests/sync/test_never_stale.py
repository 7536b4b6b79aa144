"""Random git commands and edits. After each, reads equal the files, and the cache a new one."""

import os
import tempfile
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support.project import FOLDER, IS_WINDOWS, A, B, C, D, E, Project, needs_posix, remove_tree

from engram import Engram, MemoryFile, ParseError, Store, Sync
from engram.cache import sync
from engram.cache.worktree import WorkingTree
from engram.memory.status import STATUSES

ids = st.sampled_from([A, B, C, D, E])
branches = st.sampled_from(["main", "left", "right"])
picks = st.integers(0, 9)


def dump(store):
    rows = [{**memory.to_json(), "applied_at": None} for memory in store.newest()]
    return (
        rows,
        store.findings(),
        store.tables.links.rows(),
        store.tables.keys.rows(),
        sorted(store.index.matches("title")),
    )


class Worktree(RuleBasedStateMachine):
    def __init__(self, hooks):
        super().__init__()
        self.project = Project.create(tempfile.mkdtemp())
        self.project.branch("left", A, {"id": B, "supersedes": [A]})
        self.project.branch("right", C, A)
        if hooks:
            self.project.engram("hook", "install")
        self.api, self.edits = Engram(self.project.root, watch=True), 0

    def teardown(self):
        remove_tree(self.project.root)

    def git(self, *arguments):
        return self.project.git(*arguments, status=None).returncode

    def files(self):
        return sorted(self.project.folder.glob("*.md"))

    @rule(
        id=ids,
        slug=st.sampled_from(["a", "left"]),
        supersedes=st.lists(ids, max_size=2),
        status=st.sampled_from(STATUSES),
        paths=st.sampled_from([[], ["a"], ["b"]]),
    )
    def write(self, id, slug, **fields):
        self.edits += 1
        self.project.write(id, f"Title {self.edits}", slug=slug, **fields)

    @rule(id=ids)
    def write_a_bad_file(self, id):
        self.project.put(f"{FOLDER}/{id}_a.md", "no frontmatter")

    @rule(pick=picks)
    def edit_keeping_size_and_mtime(self, pick):
        for path in self.files()[pick % 3 :][:1]:
            before = path.stat()
            path.write_bytes(path.read_bytes().replace(b"Because", b"Bec%04d" % pick))
            if not IS_WINDOWS:  # There, git would miss it too.
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(pick=picks)
    def delete(self, pick):
        for path in self.files()[pick % 3 :][:1]:
            path.unlink()

    @rule()
    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "x")

    @rule(branch=branches, force=st.booleans())
    def checkout(self, branch, force):
        self.git("checkout", *["-f"] * force, branch)

    @rule(command=st.sampled_from(["merge", "rebase", "cherry-pick"]), branch=branches)
    def combine(self, command, branch):
        if self.git(command, branch):
            self.never_stale()
            self.git(command, "--abort")

    @rule(
        command=st.sampled_from(
            ["reset --hard", "reset --hard HEAD~", "stash -u", "stash pop", "clean -fd"]
        )
    )
    def with_no_hook(self, command):
        self.git(*command.split())

    @invariant()
    def never_stale(self):
        holders, expected = Counter(path.name[:14] for path in self.files()), {}
        for path in self.files():
            with suppress(ParseError):
                if holders[path.name[:14]] == 1:
                    memory = MemoryFile.read(path)
                    expected[memory.id] = (memory.title, memory.body)
        hits = self.api.recent(include_superseded=True)
        assert {hit.id: (hit.title, hit.snippet) for hit in hits} == expected
        files = WorkingTree(self.project.folder)
        with Store(self.project.db) as kept, Store(":memory:") as afresh:
            Sync(files, afresh).apply(files.signatures())
            assert dump(kept) == dump(afresh)


@pytest.mark.parametrize("hooks", [False, True])
def test_never_stale(hooks, monkeypatch):
    # So that events stand in for the scan, as they do in a large store.
    monkeypatch.setattr(sync, "_WORTH_A_FINGERPRINT", 1)
    if hooks:
        needs_posix("a POSIX shell, to run git's hooks")
    quick = settings(max_examples=5 if IS_WINDOWS else 25, stateful_step_count=30)
    run_state_machine_as_test(lambda: Worktree(hooks), settings=quick)
