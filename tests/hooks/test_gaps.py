"""Setups in which the check once refused good memories, or let bad ones in."""

import sqlite3
from contextlib import closing

import pytest
from support.project import FOLDER, A, B, C, Project


@pytest.mark.parametrize(
    ("clean", "smudge"), [("base64", "base64 -d"), ("tr a-z n-za-m", "tr a-z n-za-m")]
)
def test_a_file_is_judged_by_its_text_under_a_filter(hooked, clean, smudge):
    hooked.write(C, "From before the filter")
    hooked.commit()
    hooked.git("config", "filter.c.clean", clean)
    hooked.git("config", "filter.c.smudge", smudge)
    hooked.put(".gitattributes", "*.md filter=c\n")
    hooked.write(A, "Use Redis")
    hooked.commit()
    assert hooked.found("redis", ref="HEAD") == [A]
    assert hooked.found("filter", ref="HEAD~") == [C]
    hooked.git("checkout", "-q", "HEAD~")
    for kept in hooked.root.glob(".git/engram-*.db*"):
        kept.unlink()
    assert set(hooked.codes(ref="main")) == {"unread"}
    assert hooked.found("redis", ref="main") == []
    hooked.git("checkout", "-q", "main")
    assert hooked.codes(ref="main") == []
    assert hooked.found("redis", ref="main") == [A]
    hooked.engram("renumber", f"{A}_a.md")
    assert hooked.codes(staged=True) == []
    hooked.write(A, body="ghp_" + "a1B2" * 9)
    assert "[secret]" in hooked.commit(status=1).stderr
    hooked.git("config", "--remove-section", "filter.c")
    assert set(hooked.codes(ref="HEAD")) == {"unread"}


@pytest.mark.parametrize("names_worktree", [True, False])
def test_git_dir_alone(tmp_path, monkeypatch, names_worktree):
    project = Project(tmp_path / "tree")
    project.root.mkdir()
    project.git("init", "-q", "--bare", tmp_path / "g.git")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "g.git"))
    project.git("config", "core.bare", "false")
    if names_worktree:
        project.git("config", "core.worktree", project.root)
    project.engram("init")
    project.write(A)
    project.write(A, slug="twin")
    assert "duplicate id" in project.commit(status=1).stderr


@pytest.mark.parametrize("incoming", [A, B])
def test_a_merge_in_a_sparse_blobless_clone(project, incoming):
    project.branch("side", incoming)
    project.write(A)
    project.commit()
    thin = project.thin_clone()
    thin.engram("hook", "install")
    said = thin.git("merge", "origin/side", status=int(incoming == A)).stderr
    assert "skipped" not in said
    assert ("duplicate id" in said) == (incoming == A)


def test_long_conflict_markers_but_not_a_rule_of_arrows(project):
    head = "---\ntitle: x\n---\n"
    project.put(f"{FOLDER}/{A}_a.md", f"{head}{'<' * 32} a\nx\n{'=' * 32}\ny\n{'>' * 32} b\n")
    project.put(f"{FOLDER}/{B}_b.md", f"{head}{'<' * 32}\nLook!\n{'>' * 32}\n")
    assert [(f.code, f.file_path[-4:]) for f in project.api.check()] == [("invalid", "a.md")]


def test_a_symlinked_agents_folder(project):
    project.engram("hook", "install")
    (project.root / ".agents").symlink_to("elsewhere")
    assert "symlink" in project.commit(status=1).stderr
    project.commit("--no-verify")
    assert project.codes(ref="HEAD") == ["invalid"]
    project.put("code.py", "Other work goes on.")
    project.commit()


def test_against_sees_the_rivals_and_cycles_of_a_merge(project):
    project.write(A)
    project.write(B)
    project.commit()
    project.branch("rival", {"id": C, "supersedes": [A]})
    project.branch("loop", {"id": A, "supersedes": [B]})
    project.write(B, supersedes=[A])
    assert project.codes() == []
    assert project.codes(against="rival") == ["contested"] * 2
    assert project.codes(against="loop") == ["cycle"] * 2


@pytest.mark.parametrize("lock", ["BEGIN", "BEGIN EXCLUSIVE"])
def test_beside_an_open_transaction_a_read_parses_only_what_changed(project, parsed, lock):
    project.write(A)
    project.settle()
    project.write(B)
    parsed.clear()
    with closing(sqlite3.connect(project.db, isolation_level=None)) as other:
        other.execute(lock)
        other.execute("SELECT * FROM memories").fetchall()
        assert project.found("") == [B, A]
        assert parsed == [B]
