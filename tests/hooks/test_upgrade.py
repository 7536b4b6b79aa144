"""Beside what another version of engram has left, or is still running."""

import shutil
import sys
from pathlib import Path

import yaml
from support.project import SOURCE, A, B

from engram import __version__

RELEASED = Path(__file__).with_name("released")
BLOCK = """#!/bin/sh
# >>> engram >>>
# engram made this file; `engram hook uninstall` removes it.
(set +e; engram_hooks="${0%/*}/../engram/hooks"; [ ! -f "$engram_hooks/HOOK" ] || \
. "$engram_hooks/HOOK") </dev/null || OTHERWISE
# <<< engram <<<
"""


def install_as_0_2_0_did(project):
    shutil.copytree(RELEASED, project.root / ".git/engram/hooks")
    installed = f"engram_python={sys.executable}\nengram_path={SOURCE / 'src'}\n"
    installed += f"engram_yaml_path={Path(yaml.__file__).parents[1]}\n"
    project.put(".git/engram/hooks/installed.sh", installed)
    for hook, otherwise in {"pre-commit": "[ $? -ne 10 ] || exit 1", "post-commit": ":"}.items():
        project.put(
            f".git/hooks/{hook}", BLOCK.replace("HOOK", hook).replace("OTHERWISE", otherwise), 0o755
        )


def test_the_released_hooks_still_check_and_sync(project):
    install_as_0_2_0_did(project)
    project.write(A)
    twin = project.write(A, slug="twin")
    assert "duplicate id" in project.commit(status=1).stderr
    twin.unlink()
    assert "+1 applied" in project.commit().stderr
    assert (project.root / ".git/hooks/pre-push").exists()


def test_the_next_command_mends_the_released_hooks(project):
    install_as_0_2_0_did(project)
    hooks = project.json("status")["hooks"]
    assert {hook for hook in hooks if hooks[hook]} == {"pre-commit", "post-commit", "pre-push"}


def test_two_versions_share_no_rows_and_stop_rebuilding(project, tmp_path):
    other = shutil.copytree(SOURCE / "src/engram", tmp_path / "other/engram")
    version = other / "__init__.py"
    version.write_text(version.read_text().replace(__version__, "99.0"))
    project.write(A)
    project.write(B)

    def applied(env):
        return project.json("sync", env=env)["applied"]

    turns = [applied(env) for _ in range(4) for env in ({}, {"PYTHONPATH": str(other.parent)})]
    assert turns[:2] == [[A, B]] * 2 and turns[4:] == [[]] * 4
