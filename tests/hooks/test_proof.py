"""A hook is called active only if a duplicate id really is refused."""

import shutil
import sys

import pytest
from support.project import A, snapshot

HOOK, SCRIPTS = ".git/hooks/pre-commit", ".git/engram/hooks"
DAMAGE = {
    "an exit above": (HOOK, lambda text: text.replace("\n", "\nexit 0\n", 1)),
    "a condition around": (HOOK, lambda text: text.replace("\n", "\nif false; then\n", 1) + "fi\n"),
    "a shell that only parses": (HOOK, lambda text: text.replace("/bin/sh", "/bin/sh -n")),
    "an edited call": (HOOK, lambda text: text.replace("exit 1", "true")),
    "a CRLF hook": (HOOK, lambda text: text.replace("\n", "\r\n")),
    "an empty script": (f"{SCRIPTS}/pre-commit", lambda text: ""),
    "a CRLF script": (f"{SCRIPTS}/common.sh", lambda text: text.replace("\n", "\r\n")),
    "an outdated script": (f"{SCRIPTS}/pre-commit", lambda text: text.replace("check_staged", ":")),
    "a Python that fails": (
        f"{SCRIPTS}/installed.sh",
        lambda text: f"{text}engram_python={shutil.which('false')}\n",
    ),
}


def is_active(project, hook="pre-commit", **options):
    states = project.json("hook", "status", status=None, **options)
    return next(state["active"] for state in states if state["name"] == hook)


def refusals(project):
    project.write(A)
    project.write(A, slug="twin")
    return project.commit(status=None).stderr.count("commit refused")


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_seen(hooked, damage):
    file, change = DAMAGE[damage]
    hooked.put(file, change((hooked.root / file).read_text()))
    assert not is_active(hooked)
    assert "not active" in hooked.engram("doctor").stdout
    if damage != "a shell that only parses":
        hooked.engram("hook", "install")
        assert is_active(hooked)
        assert refusals(hooked) == 1


def test_any_other_command_mends_the_scripts(hooked):
    hooked.put(f"{SCRIPTS}/pre-commit", "")
    hooked.engram("recent")
    assert is_active(hooked)
    assert refusals(hooked) == 1


def test_another_python_is_proven_by_a_trial_and_the_users_hook_is_not_run(hooked, starts):
    with (hooked.root / HOOK).open("a") as hook:
        hook.write(": >ran\n")
    assert is_active(hooked)
    assert starts() == 1
    assert not (hooked.root / "ran").exists()


def test_uninstall_leaves_nothing(project):
    (project.root / ".git/hooks").mkdir(exist_ok=True)  # A git without templates makes none.
    before = snapshot(project.root)
    project.engram("hook", "install")
    project.engram("check", "--staged")
    project.put(".git/engram-warned", "1")
    project.engram("hook", "uninstall")
    assert snapshot(project.root) == before


@pytest.mark.parametrize("last_byte", ["\n", ""])
def test_through_config_nobodys_files_change(project, recent_git, tmp_path, last_byte):
    project.git("config", "--global", "core.hooksPath", tmp_path / "shared")
    project.put(".git/config", (project.root / ".git/config").read_text().rstrip() + last_byte)
    before = snapshot(tmp_path)
    for _ in range(2):
        assert "git's config" in project.engram("hook", "install").stdout
    project.engram("hook", "status")
    project.engram("hook", "uninstall")
    assert snapshot(tmp_path) == before
    project.engram("hook", "install")
    assert refusals(project.worktree("second")) == refusals(project) == 1
    project.git("config", "hook.engram-pre-commit.enabled", "false")
    assert not is_active(project)


def test_from_one_route_to_the_other(hooked, recent_git):
    hook = hooked.put(HOOK, f"#!{sys.executable}\n", 0o755)
    hooked.engram("hook", "install")
    assert hook.read_text() == f"#!{sys.executable}\n"
    assert refusals(hooked) == 1
    hook.unlink()
    hooked.engram("hook", "install")
    assert "engram" not in (hooked.root / ".git/config").read_text()
    assert refusals(hooked) == 1


def test_a_teammates_tracked_block_does_not_run_it_twice(project, recent_git):
    from engram.githooks import blocks

    project.put(".githooks/pre-commit", blocks.call("pre-commit", nearby=False) + "\n", 0o755)
    project.git("config", "core.hooksPath", ".githooks")
    project.engram("hook", "install")
    assert refusals(project) == 1


def test_an_older_git_is_said_not_to_run_config_hooks(hooked, older_git):
    from engram.githooks import blocks

    (hooked.root / HOOK).unlink()
    hooked.git("config", "hook.engram-pre-commit.command", blocks.for_config("pre-commit"))
    assert "only git 2.54" in hooked.engram("hook", "status", status=1).stdout
    hooked.engram("hook", "install")
    assert is_active(hooked)
    assert "engram" not in (hooked.root / ".git/config").read_text()
