"""What a colleague finds in a new clone, and `engram uninstall`."""

import json
from types import SimpleNamespace

import pytest
from support.agent import Agent
from support.project import A, Project, snapshot
from support.records import adr

from engram.agents.configs import AGENTS
from engram.jobs import welcome


def names_in_git_dir(project):
    return sorted(path.name for path in (project.root / ".git").rglob("*engram*"))


def test_a_colleague_finds_a_readme_that_is_no_decision(project):
    assert "README.md" in project.engram("init").stdout
    project.engram("setup", "claude")
    project.commit()
    project.git("clone", "-q", ".", "../colleague")
    colleague = Project(project.root.with_name("colleague"))
    assert "engram init" in (colleague.folder / "README.md").read_text()
    assert "engram setup" not in colleague.engram("init").stdout
    assert colleague.git("status", "--porcelain").stdout == ""
    assert (colleague.json("recent"), colleague.codes()) == ([], [])


def test_the_teams_own_readme_is_kept(project):
    project.put(".agents/memories/Readme.md", "Ours")
    project.engram("init")
    assert [(file.name, file.read_text()) for file in project.folder.iterdir()] == [
        ("Readme.md", "Ours")
    ]


def test_a_readme_that_a_sparse_checkout_omits_is_kept(project):
    project.put(".agents/memories/README.md", "Ours")
    project.commit()
    thin = project.thin_clone()
    thin.engram("init")
    assert thin.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (None, "git-engram"),
        ({"url": "https://example.com/e.git", "vcs_info": {}}, "git+https://example.com/e.git"),
        ({"url": "file:///home/ada/engram", "vcs_info": {}}, "PATH-TO-A-CLONE-OF-ENGRAM"),
        ({"url": "file:///home/ada/engram", "dir_info": {}}, "PATH-TO-A-CLONE-OF-ENGRAM"),
    ],
)
def test_the_readme_names_where_engram_came_from(project, monkeypatch, origin, source):
    installed = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr(welcome, "distribution", lambda _: installed)
    welcome.create_memories_folder(project.api.repo)
    assert f"pipx install {source}\n" in (project.folder / "README.md").read_text()


@pytest.mark.parametrize("imported", [["docs/adr"], ["docs/adr/api"], ["--copy", "docs/adr"]])
def test_init_does_not_advise_importing_what_is_read_already(project, imported):
    project.put("docs/adr/api/0001-a.md", adr("1. Use REST"))
    project.commit()
    assert "engram import" in project.engram("init").stdout
    project.engram("import", *imported)
    assert "engram import" not in project.engram("init").stdout


@pytest.mark.posix("a POSIX shell, to run git's hooks")
def test_uninstall_leaves_only_the_decisions(project):
    project.put(".git/hooks/pre-commit", "#!/bin/sh\necho mine\n", 0o755)
    project.put(".claude/settings.json", '{\n  "model": "ours"\n}\n')
    project.commit()
    before = snapshot(project.root / ".git/hooks"), (project.root / ".git/config").read_text()
    project.engram("init")
    project.write(A, paths=["*.py"], forbid=["eval("])
    project.commit()
    other = project.worktree("other")
    for agent in AGENTS:
        project.engram("setup", agent)
    for each in (project, other):
        each.engram("recall", "code.py")
    project.engram("search", "decision", "--ref", "HEAD")
    Agent(project)("start")
    project.engram("watch", "--daemon")
    decisions = snapshot(project.folder)

    assert "Stopped the watcher" in project.engram("uninstall").stdout
    assert names_in_git_dir(project) == []
    after = snapshot(project.root / ".git/hooks"), (project.root / ".git/config").read_text()
    assert after == before
    assert snapshot(project.folder) == decisions
    assert project.git("status", "--porcelain").stdout == ""
    project.engram("uninstall")
    project.put("code.py", "eval(text)\n")
    assert "mine" in project.commit().stderr
    assert names_in_git_dir(project) == []


def test_one_person_can_leave_without_changing_the_teams_files(project):
    project.put(".githooks/pre-commit", "#!/bin/sh\n", 0o755)
    project.git("config", "core.hooksPath", ".githooks")
    project.engram("init")
    project.engram("setup", "claude")
    project.commit()
    project.engram("uninstall", "--keep-committed")
    assert project.git("status", "--porcelain").stdout == ""
    assert names_in_git_dir(project) == []


def test_a_config_that_cannot_be_edited_does_not_stop_the_rest(project):
    project.engram("init")
    for agent in ("cursor", "gemini", "codex"):
        project.engram("setup", agent)
    for settings in (project.root / ".gemini/settings.json", project.root / ".cursor/hooks.json"):
        settings.write_text("// ours\n" + settings.read_text())
    (project.root / ".cursor/mcp.json").unlink()
    project.put(".git/engram-notes.txt", "mine")
    project.put(".claude/settings.json", "// It never had engram.\n{}")
    error = project.engram("uninstall", status=1).stderr
    assert ".gemini/settings.json has comments" in error
    assert ".claude" not in error
    assert ".cursor/hooks.json has comments" in error
    assert not (project.root / ".codex").exists()
    assert names_in_git_dir(project) == ["engram-notes.txt"]
