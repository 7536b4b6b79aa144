"""Random git commands and edits. After each, reads equal the files, and the cache a new one."""

import os
import re
import tempfile
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support.project import FOLDER, IS_WINDOWS, A, B, C, D, E, Project, needs_posix, remove_tree
from support.records import old_copy

from engram import Engram, MemoryFile, ParseError, Store, Sync
from engram.cache import sync
from engram.cache.worktree import Checkout
from engram.memory.names import record_id
from engram.memory.status import STATUSES

ids = st.sampled_from([A, B, C, D, E])
branches = st.sampled_from(["main", "left", "right"])
numbers = st.integers(1, 3)
record_statuses = st.sampled_from(["Accepted", "Superseded by ADR-{}", "Supersedes ADR-{}", ""])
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
        self.project.put(f"{FOLDER}/sources.txt", "adr\n")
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

    @rule(number=numbers, status=record_statuses, other=numbers)
    def write_a_record(self, number, status, other):
        self.edits += 1
        text = f"# Title {self.edits}\n\n## Status\n\n{status.format(other)}\n"
        self.project.put(f"adr/{number}-a.md", text)

    @rule(first=numbers, second=numbers, status=record_statuses)
    def write_a_log(self, first, second, status):
        entry = "## ADR-{0}: Title of entry {0}\n\nStatus: {1}\n\n"
        text = entry.format(first, status.format(second)) + entry.format(second + 3, "Accepted")
        self.project.put("LOG.md", text)

    @rule(number=numbers, status=st.sampled_from(["rejected", "accepted"]))
    def write_a_sidecar(self, number, status):
        self.project.put(f"adr/{number}-a.yaml", f"status: {status}\n")

    @rule(lines=st.sets(st.sampled_from(["adr", "adr/1-a.md | was: 1.md", "LOG.md | log", "gone"])))
    def write_the_list(self, lines):
        self.project.put(f"{FOLDER}/sources.txt", "\n".join(sorted(lines)))

    @rule(id=ids, number=numbers, older=st.lists(ids, max_size=1), is_edited=st.booleans())
    def write_a_copy(self, id, number, older, is_edited):
        copy = old_copy(id, f"adr/{number}-a.md", "Title", "Because.", supersedes=older)
        self.project.put(
            f"{FOLDER}/{id}_a.md", copy.replace("Title", "Title 0") if is_edited else copy
        )

    @rule(id=ids, number=numbers)
    def supersede_a_record(self, id, number):
        self.project.write(id, "Title", supersedes=[record_id(f"adr/{number}-a.md")])

    @rule(name=st.sampled_from(["adr/1-a.md", "adr/2-a.yaml", "LOG.md", f"{FOLDER}/sources.txt"]))
    def delete_a_listed_file(self, name):
        (self.project.root / name).unlink(missing_ok=True)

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

    def listed_titles(self):
        root, the_list = self.project.root, self.project.folder / "sources.txt"
        lines = the_list.read_text().split("\n") if the_list.exists() else []
        paths = [*root.glob("adr/*.md" if "adr" in lines else "adr/1-a.md")]
        if not any(line.startswith("adr") for line in lines):
            return {}
        return {f"adr/{path.name}": re.search("# (.*)", path.read_text())[1] for path in paths}

    @invariant()
    def never_stale(self):
        holders, expected = Counter(path.name[:14] for path in self.files()), {}
        for path in self.files():
            with suppress(ParseError):
                if holders[path.name[:14]] == 1:
                    memory = MemoryFile.read(path)
                    expected[memory.id] = (memory.title, memory.body)
        hits = self.api.recent(include_superseded=True, limit=99)
        own = [hit for hit in hits if hit.file_path.startswith(FOLDER)]
        assert {hit.id: (hit.title, hit.snippet) for hit in own} == expected
        records = {hit.file_path: hit.title for hit in hits if hit.file_path.startswith("adr/")}
        assert records == self.listed_titles()
        files = Checkout(self.api.repo)
        with Store(self.project.db) as kept, Store(":memory:") as afresh:
            Sync(files, afresh).apply(files.signatures())
            assert dump(kept) == dump(afresh)


@pytest.mark.parametrize("hooks", [False, True])
def test_never_stale(hooks, monkeypatch):
    # So that events stand in for the scan, as they do in a large store.
    monkeypatch.setattr(sync, "_WORTH_A_FINGERPRINT", 1)
    if hooks:
        needs_posix("a POSIX shell, to run git's hooks")
    quick = settings(max_examples=5 if IS_WINDOWS else 25, stateful_step_count=40)
    run_state_machine_as_test(lambda: Worktree(hooks), settings=quick)
