"""A command that is killed at any step ends in the right state when it is run again."""

import shutil
import sys
from itertools import count

import pytest
from support.project import FOLDER, A, B, Project, snapshot

pytestmark = pytest.mark.posix("a kill signal")

DYING_ENGRAM = """
import os, runpy, sys
steps_left = int(sys.argv.pop(1))
def count(event, _):
    global steps_left
    if event in ("os.rename", "os.remove", "os.link"):
        steps_left -= 1
        if not steps_left:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
runpy.run_module("engram", run_name="__main__")
"""


def killed_at_each_step(project, *arguments):
    """Yield a copy of the project for each rename or delete before which engram can be killed."""
    for step in count(1):
        copy = Project(project.root.with_name(f"copy{step}"))
        shutil.copytree(project.root, copy.root, symlinks=True)
        if not copy.run(
            sys.executable, "-c", DYING_ENGRAM, step, *arguments, status=None
        ).returncode:
            assert step > 3
            return
        yield copy


def test_hook_install(project, unmeasured):
    project.put(".git/hooks/pre-commit", f"#!{sys.executable}\nprint('mine')\n", 0o755)
    before = snapshot(project.root / ".git/hooks")
    for copy in killed_at_each_step(project, "hook", "install"):
        assert copy.commit().stderr == "mine\n"
        assert "Hooks installed" in copy.engram("hook", "install").stdout
        copy.engram("hook", "uninstall")
        assert snapshot(copy.root / ".git/hooks") == before
        assert not (copy.root / ".git/hooks.engram").exists()


@pytest.fixture
def twins(project):
    project.write(A, "Mine")
    project.write(B + 5, supersedes=[A])
    project.commit()
    project.write(A, "Theirs", slug="twin")
    project.commit()
    return project


def test_renumber(twins, unmeasured):
    for copy in killed_at_each_step(twins, "renumber", f"{A}_a.md"):
        if (copy.root / ".git/engram-renumbering").exists() or (copy.folder / f"{A}_a.md").exists():
            copy.engram("renumber", f"{FOLDER}/{A}_a.md")
        assert copy.git("status", "--porcelain", "--no-renames").stdout.splitlines() == [
            f"D  {FOLDER}/{A}_a.md",
            f"A  {FOLDER}/{B}_a.md",
            f"M  {FOLDER}/{B + 5}_a.md",
        ]
        assert copy.api.get(B).superseded_by == B + 5


def test_an_edit_between_the_two_runs_of_renumber_is_not_lost(twins, unmeasured):
    copies = killed_at_each_step(twins, "renumber", f"{A}_a.md")
    copy = next(each for each in copies if (each.folder / f"{B}_a.md").exists())
    copy.write(A, "Mine, edited")
    assert "delete the one" in copy.engram("renumber", f"{A}_a.md", status=1).stderr
    (copy.folder / f"{B}_a.md").unlink()
    copy.engram("renumber", f"{A}_a.md")
    assert copy.api.get(B).title == "Mine, edited"
