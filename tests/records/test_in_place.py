"""Listed records reach every way in, from the files as they are now."""

import os
import sys

import pytest
from support.agent import Agent, is_refusal
from support.project import FOLDER, A, wait_until
from support.records import LIST, adr, by_title, in_force

from engram import Engram, EngramError
from engram.cache import sync
from engram.cache.source import fingerprint
from engram.cache.worktree import Checkout
from engram.memory.names import record_id

QUEUES = 92199619577688
SECRET = "ghp_" + "a1" * 18


@pytest.fixture
def project(project):
    project.put(LIST, "docs/adr\n")
    project.put("docs/adr/0001-a.md", adr("1. Use queues"))
    project.commit()
    return project


def cached_titles(project):
    return sorted((project.cached() or {}).values())


def test_a_hit_is_the_record_itself_under_an_id_that_never_changes(project):
    [hit] = project.json("search", "queues")
    assert (hit["id"], hit["label"], hit["file_path"]) == (QUEUES, "ADR-1", "docs/adr/0001-a.md")
    assert project.engram("recent").stdout.startswith("ADR-1  Use queues")
    project.put("docs/adr/0001-a.md", adr("Use a queue", date="2025-05-05"))
    for name in (QUEUES, "ADR-1", "adr 001", "1", "docs/adr/0001-a.md"):
        assert project.json("show", name)["title"] == "Use a queue"
    assert "no record here is RFC-1" in project.engram("show", "RFC-1", status=1).stderr


def test_records_and_memories_are_in_one_order_by_date(project):
    project.write(20230101000000, "Older")
    project.write(A, "Newer")
    project.put("docs/adr/0002-b.md", "# Undated")
    assert list(by_title(project)) == ["Newer", "Use queues", "Older", "Undated"]


def test_the_hooks_sync_records_and_start_nothing_for_code(hooked, starts):
    hooked.api.sync()
    hooked.git("checkout", "-qb", "code")
    hooked.put("code.py", "2")
    hooked.commit()
    hooked.git("checkout", "-q", "main")
    assert starts() == 0
    for number in (2, 3):
        hooked.git("checkout", "-qb", f"b{number}", "main")
        hooked.put(f"docs/adr/000{number}-x.md", adr(f"Choice {number}", date="2024-08-21"))
        hooked.commit()
        assert cached_titles(hooked) == [f"Choice {number}", "Use queues"]
    hooked.git("merge", "-q", "--no-edit", "b2")
    assert cached_titles(hooked) == ["Choice 2", "Choice 3", "Use queues"]
    hooked.git("checkout", "-q", "main")
    assert cached_titles(hooked) == ["Use queues"]


def test_a_commit_and_a_diff(project):
    project.git("checkout", "-qb", "work")
    project.put("docs/adr/0001-a.md", adr("1. Use queues", "Superseded by ADR-2"))
    project.put("docs/adr/0002-b.md", "---\npaths: [code.py]\n---\n" + adr("2. Use streams"))
    project.put("code.py", "2")
    for head in ([], ["main", "HEAD"]):
        found = project.json("diff", *head)
        groups = {kind: [each["label"] for each in found[kind]] for kind in found if found[kind]}
        assert groups == {
            "added": ["ADR-2"],
            "changed": ["ADR-1"],
            "superseded": ["ADR-1"],
            "touched": ["ADR-2"],
        }
        project.commit()
    assert in_force(project, ref="main") == ["Use queues"]
    assert in_force(project, ref="work") == ["Use streams"]
    assert [entry["subject"] for entry in project.json("log", "ADR-1")] == ["x", "x"]
    assert "Added or changed" not in project.api.context().text.partition("ADR-2")[0]
    (project.root / LIST).unlink()
    assert [memory.title for memory in project.api.diff().removed] == ["Use queues"]


@pytest.mark.parametrize("cone", [[], [".agents"], ["docs"]])
def test_a_sparse_checkout_reads_what_is_off_the_disk(project, cone):
    project.git("sparse-checkout", "set", "--cone", *cone)
    assert in_force(project) == ["Use queues"]
    project.put("docs/adr/0002-b.md", adr("New"))
    assert (in_force(project), project.codes()) == (["New", "Use queues"], [])


def test_a_records_faults_are_warnings_and_its_secret_is_masked(hooked):
    hooked.write(A, supersedes=[QUEUES])
    hooked.put("docs/adr/0001-a.md", "# Café".encode("cp1252"))
    hooked.put("docs/adr/0002-b.md", adr("Key", text=f"It is {SECRET}"))
    hooked.put("docs/adr/0003-c.md", adr("C", "Superseded by ADR-4"))
    hooked.put("docs/adr/0004-d.md", adr("D", "Superseded by ADR-3"))
    hooked.put("docs/adr/0005-e.md", adr("E", text="<<<<<<< a\nOne.\n=======\nTwo.\n>>>>>>> b"))
    hooked.commit()
    codes = {"bad-record", "masked-secret", "record-cycle", "conflict", "unclear-link"}
    assert set(hooked.codes()) == set(hooked.codes(staged=True)) == codes
    assert in_force(hooked) == ["A decision", "C", "D", "E", "Key"]
    assert SECRET.encode() not in hooked.db.read_bytes()
    assert "docs/adr/0001-a.md: it is not UTF-8" in hooked.api.recent().notice


@pytest.mark.parametrize(
    "line",
    [
        "../out",
        "{out}",
        "link",
        "link/1-a.md",
        ".git",
        "a/../../out",
        ".env",
        "docs | logs",
        FOLDER,
    ],
)
def test_the_list_is_untrusted(project, tmp_path, line):
    project.put("../out/1-a.md", "# Private")
    project.put(".git/1-a.md", "# Private")
    project.put(".env", "# Private")
    (project.root / "link").symlink_to(tmp_path / "out")
    (project.root / "docs/adr/link").symlink_to(tmp_path / "out")
    project.put(LIST, "docs/adr\n" + line.format(out=tmp_path / "out"))
    project.commit()
    for ref in (None, "HEAD"):
        assert in_force(project, ref=ref) == ["Use queues"]
        assert [(each.code, each.line) for each in project.api.check(ref=ref)] == [
            ("bad-source", 2)
        ]


def test_the_list_as_people_type_it(project):
    project.put("my notes/1-b.md", "---\npaths: [src]\n---\n# B")
    project.put(LIST, '\ufeff# Ours\r\n\r\n  ./docs\\adr/  # ADRs\r\n"my notes"|ROOT:web/\r\n')
    assert by_title(project)["B"].paths == ["web/**/src"]
    assert (in_force(project), project.codes()) == (["B", "Use queues"], [])
    project.settle()
    project.put(LIST, "docs/adr\nmy notes")
    assert by_title(project)["B"].paths == ["src"]


def test_a_memory_supersedes_a_record_by_its_label(project):
    said = project.engram("new", "Use streams", "--supersedes", "ADR-1", "--body", "x").stderr
    assert "change the status in docs/adr/0001-a.md too" in said
    project.git("clean", "-fq")
    project.put(f"{FOLDER}/{A}_a.md", "---\ntitle: Typed\nsupersedes: [adr-001]\n---\nText.")
    assert (in_force(project), project.api.get(A).supersedes) == (["Typed"], [QUEUES])
    assert 'supersedes: ADR-1 "Use queues"' in project.engram("show", A).stdout
    (project.root / "docs/adr/0001-a.md").unlink()
    assert [each.code for each in project.api.recent().problems] == ["absent-record"]


def test_a_shared_number_means_the_nearer_record_or_names_both(project):
    project.put(LIST, "docs/adr\nweb/docs/adr\napi/docs/adr")
    project.put("web/docs/adr/0002-ui.md", adr("Use Svelte"))
    project.put("api/docs/adr/0002-db.md", adr("Use Postgres"))
    project.put("web/src/x.ts", "// See ADR-0002, and RFC 1.")
    assert [hit.title for hit in project.api.recall("web/src/x.ts")] == ["Use Svelte"]
    assert project.json("show", "ADR-2", cwd=project.root / "api")["title"] == "Use Postgres"
    with pytest.raises(EngramError, match=r"(?=.*Svelte)(?=.*Postgres)"):
        project.api.get("ADR-2")
    project.put("docs/adr/0003-c.md", adr("C", "Supersedes ADR-2"))
    [finding] = project.api.check()
    assert all(name in finding.message for name in ("0002-ui.md", "0002-db.md"))


def test_a_memory_with_a_records_id_costs_only_that_record(project):
    project.settle()
    memory = project.write(QUEUES, "Squatter")
    assert (in_force(project), project.codes()) == (["Squatter"], ["bad-record"])
    memory.unlink()
    assert (in_force(project), project.codes()) == (["Use queues"], [])


def test_the_parser_is_loaded_only_when_a_record_has_changed(project):
    project.put("docs/adr/template.md", "# Title")
    script = "import sys, engram; engram.Engram().search('x'); print('markdown_it' in sys.modules)"
    assert project.run(sys.executable, "-c", script).stdout == "True\n"
    wait_until(lambda: project.run(sys.executable, "-c", script).stdout == "False\n")
    project.write(A)
    assert project.run(sys.executable, "-c", script).stdout == "False\n"


@pytest.mark.parametrize(("name", "is_refused"), [("claude", False), ("gemini", True)])
def test_an_agent_is_not_given_the_rules_that_it_loads_itself(project, name, is_refused):
    project.put(LIST, ".claude/rules")
    project.put(".claude/rules/pay.md", "---\npaths: [src/**]\n---\n# Cap retries\n\nThree.")
    assert is_refusal(Agent(project, name)("edit")) == is_refused
    assert ("Cap retries" in Agent(project, name)("start", session_id="two")) == is_refused


def test_the_watcher_follows_records_and_the_list(project):
    project.engram("watch", "--daemon")
    try:
        wait_until(lambda: cached_titles(project) == ["Use queues"])
        project.put("docs/adr/old/0002-b.md", adr("Nested"))
        wait_until(lambda: cached_titles(project) == ["Nested", "Use queues"])
        project.put(LIST, "later/LOG.md | log")
        wait_until(lambda: project.cached() == {})
        project.put("later/LOG.md", "## One\n\nText.")
        wait_until(lambda: cached_titles(project) == ["One"])
        project.put("later/LOG.md", "## Two\n\nText.")
        wait_until(lambda: cached_titles(project) == ["Two"])
    finally:
        project.engram("watch", "--stop")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has inotify")
def test_events_give_the_fingerprint_that_a_scan_would(project, tmp_path, monkeypatch):
    from engram.watch.journal import Journal

    monkeypatch.setattr(sync, "_WORTH_A_FINGERPRINT", 1)
    root, api = project.root, Engram(project.root, watch=True)
    journal = Journal(api.repo)
    if journal.fingerprint() is None:
        pytest.skip("events are not relied on in this file system")
    os.link(root / "docs/adr/0001-a.md", tmp_path / "hard-link")
    for change in (
        lambda: (tmp_path / "hard-link").write_text("# Through a link"),
        lambda: project.put("docs/adr/deep/er/0002-b.md", "# B"),
        lambda: project.put("docs/adr/deep/er/0002-b.yaml", "status: rejected"),
        lambda: (root / "docs").rename(root / "moved"),
        lambda: (root / "moved").rename(root / "docs"),
        lambda: project.put(LIST, "docs/adr\nLOG.md"),
        lambda: project.put("LOG.md", "# C"),
    ):
        before = journal.fingerprint()
        change()
        assert before != journal.fingerprint() == fingerprint(Checkout(api.repo).signatures())
        assert sorted(hit.title for hit in api.recent()) == in_force(project)
    assert record_id("LOG.md") in project.cached()


@pytest.mark.parametrize(
    ("files", "codes"),
    [
        ({"2-b.md": "Text.", "2-b.json": '{"title": "Ship it \\ud83d"}'}, []),
        ({"2-b.md": "# B", "2-b.yaml": "status: rejected\nand so on"}, ["bad-record"]),
        ({"2-b.md": f"+++\ntitle = {'9' * 5000}\n+++\n"}, ["bad-record"]),
        ({"2-b.md": f"+++\ntitle = 0x{'f' * 5000}\n+++\n"}, ["bad-record"]),
        ({"2-b.md": "x\n" * 30_000}, ["bad-record"]),
        ({"2-b.md": ("![" * 999 + "\n\n") * 500}, []),
        ({"2-b.adoc": "a::" + "[" * 300_000}, []),
        ({"2-b.md": "# Token " + SECRET.replace("_", "\\_")}, ["masked-secret"]),
        ({"2-b.md": "# Token &#103;" + SECRET[1:]}, []),
    ],
)
def test_a_strange_record_costs_only_itself(project, files, codes):
    for name, text in files.items():
        project.put(f"docs/adr/{name}", text)
    assert "Use queues" in in_force(project)
    assert project.codes() == codes
    assert SECRET not in str(in_force(project))


def test_the_hooks_get_few_paths_however_long_the_list_is(project):
    project.put(LIST, "".join(f"packages/p{n}/README.md\n" for n in range(999)))
    project.api.sync()
    assert (project.root / ".git/engram-sources").read_text() == "packages\n"
