"""Beside the real hook managers."""

import pytest
from support.project import BIN, A

from engram.git.plumbing import Git

FRAMEWORK_CONFIG = """default_install_hook_types: [pre-commit, post-checkout, pre-push]
repos:
- repo: local
  hooks:
  - {id: mine, name: mine, entry: touch ../theirs-ran, language: system, always_run: true, pass_filenames: false}
"""
LEFTHOOK_CONFIG = "".join(
    f"{hook}:\n  commands:\n    mine:\n      run: touch ../theirs-ran\n"
    for hook in ("pre-commit", "post-checkout", "pre-push")
)
MANAGERS = {
    "pre-commit": (".pre-commit-config.yaml", FRAMEWORK_CONFIG, ["pre-commit", "install"]),
    "prek": (".pre-commit-config.yaml", FRAMEWORK_CONFIG, ["prek", "install"]),
    "lefthook": ("lefthook.yml", LEFTHOOK_CONFIG, ["lefthook", "install"]),
    "husky": (
        ".husky/pre-commit",
        "touch ../theirs-ran\n",
        [BIN.parent / "node_modules/.bin/husky"],
    ),
    "git-lfs": (
        ".gitattributes",
        "*.bin filter=lfs\n",
        ["git", "lfs", "install", "--local", "--force"],
    ),
}


def assert_engram_works(project):
    project.branch("side", A)
    project.git("checkout", "-q", "side")
    assert project.cached_ids() == [A]
    project.git("checkout", "-q", "main")
    assert project.cached_ids() == []
    project.write(A)
    project.write(A, slug="twin")
    refused = project.commit(status=1)
    assert (refused.stdout + refused.stderr).count("commit refused") == 1
    project.commit("--no-verify")
    project.git("init", "-q", "--bare", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git")
    project.git("push", "-q", "origin", "side")
    project.git("checkout", "-q", "side")  # lefthook skips commands if HEAD has nothing to push.
    project.git("branch", "-qu", "origin/side")
    refused = project.git("push", "origin", "main", status=1)
    project.git("checkout", "-q", "main")
    assert (refused.stdout + refused.stderr).count("push refused") == 1


@pytest.mark.parametrize("order", ["them us", "us them", "them us them", "us them us them"])
@pytest.mark.parametrize(
    "manager",
    [
        pytest.param(name, marks=[] if name == "pre-commit" else pytest.mark.managers)
        for name in MANAGERS
    ],
)
@pytest.mark.posix("a POSIX shell")
def test_installed_in_any_order(project, tmp_path, manager, order):
    config, content, install = MANAGERS[manager]
    project.put(config, content)
    project.commit()
    for turn in order.split():
        project.run(*install) if turn == "them" else project.engram("init")
    if project.engram("hook", "status", status=None).returncode:
        # These can only be followed: they push other hooks aside, and status must say so.
        assert manager in ("lefthook", "husky", "git-lfs")
        assert order.endswith("them")
        assert Git(project.api.repo).runner.version() < (2, 54)
        assert "not active" in project.engram("doctor").stdout
        project.engram("hook", "install")
        project.engram("hook", "status")
    project.commit()
    assert_engram_works(project)
    assert (tmp_path / "theirs-ran").exists() or manager == "git-lfs"
    project.engram("hook", "uninstall")
    project.commit()
    assert (project.root / config).read_text() == content


@pytest.mark.registry
@pytest.mark.parametrize(
    "manager", ["pre-commit", pytest.param("prek", marks=pytest.mark.managers)]
)
def test_as_a_hook_repository_for_pre_commit(project, source_repository, manager):
    revision = source_repository.git("rev-parse", "HEAD").stdout.strip()
    project.put(
        ".pre-commit-config.yaml",
        "default_install_hook_types: [pre-commit, pre-merge-commit, pre-push, post-checkout]\n"
        f"repos:\n- repo: {source_repository.root}\n  rev: {revision}\n"
        "  hooks: [{id: engram-check}, {id: engram-sync}]\n",
    )
    project.commit()
    project.run(manager, "install")
    assert_engram_works(project)
    assert project.json("status")["hooks"]["pre-commit"]
    assert "duplicate id" in project.run(manager, "run", "--all-files", status=1).stdout


@pytest.mark.managers
def test_lefthooks_skip_is_reported(project, older_git):
    project.put("lefthook.yml", LEFTHOOK_CONFIG.replace("\n", "\n  skip: [merge]\n", 1))
    project.run("lefthook", "install")
    assert "`skip` under pre-commit" in project.engram("hook", "install").stdout
