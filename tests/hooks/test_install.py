import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import A, snapshot

from engram.githooks import blocks

REPORT = 'echo "${0##*/} $# $(cat "$(dirname "$0")/neighbour") $(cat)" >>../log\n'
FAIL = "test ! -e ../fail"
PYTHON = """import pathlib, sys
me = pathlib.Path(sys.argv[0])
with open("../log", "a") as log:
    print(me.name, len(sys.argv) - 1, (me.parent / "neighbour").read_text(), sys.stdin.read().strip(), file=log)
sys.exit(pathlib.Path("../fail").exists())
"""
EXISTING = {
    "exit": f"#!/bin/sh\n{REPORT}{FAIL}\nexit $?",
    "exec": f"#!/usr/bin/env bash\nset -euo pipefail\n{REPORT}exec {FAIL}\n",
    "errexit": f"#!/bin/sh -eu\n# caf\udce9\n{REPORT}{FAIL}\n",
    "no shebang": f"{REPORT}{FAIL}\n",
    "python": f"#!{sys.executable}\n{PYTHON}",
    "polyglot": f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\n{PYTHON}',
    "symlink": f"#!/bin/sh\n{REPORT}{FAIL}\n",
}


@pytest.mark.parametrize("kind", EXISTING)
def test_an_existing_hook_is_unharmed(project, tmp_path, kind):
    script = EXISTING[kind].encode(errors="surrogateescape")
    project.put("scripts/hook", script, 0o755)
    project.commit()
    for name in ("pre-commit", "post-rewrite"):
        if kind == "symlink":
            (project.root / ".git/hooks" / name).symlink_to("../../scripts/hook")
        else:
            project.put(f".git/hooks/{name}", script, 0o750)
    neighbour = project.put(".git/hooks/neighbour", "beside")
    before = snapshot(neighbour.parent)
    for _ in range(2):
        project.engram("hook", "install")
    assert project.git("status", "--porcelain").stdout == ""

    old = project.git("rev-parse", "HEAD").stdout.strip()
    project.write(A)
    assert project.commit("--amend").stderr.count("+1 applied") == 1
    new = project.git("rev-parse", "HEAD").stdout.strip()
    assert (
        tmp_path / "log"
    ).read_text() == f"pre-commit 0 beside \npost-rewrite 1 beside {old} {new}\n"
    twin = project.write(A, slug="twin")
    assert project.commit(status=1).stderr.count("commit refused") == 1
    twin.unlink()
    (tmp_path / "fail").touch()
    project.commit(status=1)

    project.engram("hook", "uninstall")
    assert snapshot(neighbour.parent) == before
    assert not (project.root / ".git/hooks.engram").exists()


def test_a_disabled_hook_stays_disabled(project):
    hook = project.put(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0o644)
    before = snapshot(hook.parent)
    project.engram("hook", "install")
    project.engram("hook", "status")
    project.commit()
    project.engram("hook", "uninstall")
    assert snapshot(hook.parent) == before


def test_lines_added_to_our_own_hook_survive(hooked):
    hook = hooked.root / ".git/hooks/post-merge"
    hook.write_text(hook.read_text() + "echo mine\n")
    hooked.engram("hook", "install")
    hooked.engram("hook", "uninstall")
    assert hook.read_text() == "#!/bin/sh\necho mine\n"


def test_the_originals_block_is_replaced(project):
    old = f"#!/bin/sh\necho mine\n{blocks.BEGIN}\n/gone/engram sync\n{blocks.END}\n"
    hook = project.put(".git/hooks/post-merge", old, 0o755)
    project.engram("hook", "install")
    assert "/gone" not in hook.read_text()
    assert hook.read_text().endswith(f"{blocks.END}\necho mine\n")


def test_half_a_block_is_left_alone(project):
    text = f"#!/bin/sh\n{blocks.BEGIN}\necho mine\n"
    hook = project.put(".git/hooks/post-merge", text, 0o755)
    assert "only one of the lines" in project.engram("hook", "install").stdout
    assert hook.read_text() == text


@given(
    st.sampled_from(["", "#!/bin/sh\n", "#!/bin/bash -e\n"]),
    st.text().filter(lambda t: t[:2] != "#!"),
)
def test_editing_is_reversible_and_repeatable(shebang, rest):
    edited = blocks.with_block(shebang + rest, ["call"])
    assert blocks.with_block(edited, ["call"]) == edited
    assert blocks.without_block(edited) == shebang + rest


def test_a_tracked_hooks_folder_gets_no_machine_path(project, older_git, tmp_path):
    project.put(".githooks/pre-commit", "#!/bin/sh\ntrue\n", 0o755)
    python_hook = project.put(".githooks/post-merge", f"#!{sys.executable}\n", 0o755)
    project.git("config", "core.hooksPath", ".githooks")
    assert "post-merge        not active" in project.engram("hook", "install").stdout
    assert python_hook.read_text() == f"#!{sys.executable}\n"
    python_hook.unlink()
    assert str(tmp_path) not in str(snapshot(python_hook.parent))
    project.write(A)
    project.commit()
    assert project.cached_ids() == [A]
    project.git("clone", "-q", "-c", "core.hooksPath=.githooks", ".", "../teammate")
    assert project.git("-C", "../teammate", "commit", "--allow-empty", "-m", "x").stderr == ""


def test_a_shared_hooks_folder_is_left_alone_and_the_advice_works(project, older_git, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    project.git("config", "--global", "core.hooksPath", shared)
    advice = project.engram("hook", "install").stdout
    assert not list(shared.iterdir())
    assert "not active" in project.engram("hook", "status", status=1).stdout
    assert "not active" in project.engram("doctor").stdout
    [line] = [line for line in advice.splitlines() if 'hooks/pre-commit"' in line]
    project.put(shared / "pre-commit", f"#!/bin/sh\n{line}\n", 0o755)
    assert {"name": "pre-commit", "active": True}.items() <= project.json(
        "hook", "status", status=1
    )[5].items()
    project.write(A)
    project.write(A, slug="twin")
    project.commit(status=1)


def test_status_sees_a_hook_that_git_would_skip(hooked):
    (hooked.root / ".git/hooks/pre-commit").chmod(0o644)
    assert "pre-commit        not active" in hooked.engram("hook", "status", status=1).stdout
    hooked.engram("hook", "install")
    hooked.engram("hook", "status")


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh\necho "${0##*/}" >>../log\n',
        f"#!{sys.executable}\nimport sys\nprint(sys.argv[0].split('/')[-1], file=open('../log', 'a'))\n",
    ],
    ids=["sh", "python"],
)
def test_hooks_that_are_symlinks_to_one_dispatcher(project, tmp_path, script):
    dispatcher = project.put(".git/hooks/pre-commit", script, 0o755)
    for name in ("commit-msg", "post-checkout"):
        dispatcher.with_name(name).symlink_to("pre-commit")
    before = snapshot(dispatcher.parent)
    project.engram("hook", "install")
    project.engram("hook", "install")
    project.commit()
    project.write(A)
    project.write(A, slug="twin")
    project.git("add", "-A")
    project.git("checkout", "-qb", "side")
    assert (tmp_path / "log").read_text().split() == ["pre-commit", "commit-msg", "post-checkout"]
    project.commit(status=1)
    project.engram("hook", "uninstall")
    assert snapshot(dispatcher.parent) == before
    assert not (project.root / ".git/hooks.engram").exists()


def test_lines_added_to_a_wrapper_are_never_lost(project, older_git):
    hook = project.put(".git/hooks/pre-commit", f"#!{sys.executable}\n", 0o755)
    project.engram("hook", "install")
    edited = hook.read_text().replace("\n", "\necho mine\n", 1)
    hook.write_text(edited)
    project.engram("hook", "install")
    assert hook.read_text() == edited
    project.engram("hook", "uninstall")
    assert [path.read_text() for path in hook.parent.glob("*.replaced-*")] == [edited]


def test_a_branch_cannot_make_uninstall_move_outside_files(project, tmp_path):
    outside = project.put("../outside/pre-commit", "private")
    forged = f"{blocks.BEGIN}\noriginal=pre-commit twin=x\n{blocks.END}\n"
    project.put(".githooks/pre-commit", forged)
    project.put("lefthook-local.yml", forged)
    for twin in (project.root / ".githooks.engram", tmp_path / "repo.engram"):
        twin.symlink_to(outside.parent)
    project.git("config", "core.hooksPath", ".githooks")
    project.engram("hook", "uninstall")
    assert outside.read_text() == "private"


@pytest.mark.parametrize("script", ["installed.sh", "common.sh"])
def test_a_damaged_install_stops_no_commit(hooked, script):
    (hooked.root / ".git/engram/hooks" / script).unlink()
    hooked.commit()
    assert "not active" in hooked.engram("hook", "status", status=1).stdout
