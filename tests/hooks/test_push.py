import pytest
from support.project import FOLDER, A, B, C

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def shared(hooked):
    hooked.git("init", "-q", "--bare", "../remote.git")
    hooked.git("remote", "add", "origin", "../remote.git")
    hooked.write(C)
    hooked.commit()
    hooked.git("push", "-q", "origin", "main")
    return hooked


@pytest.mark.parametrize("target", ["main", "main:new", "main:refs/for/main", "--all"])
def test_a_duplicate_from_a_cherry_pick_stays_here(shared, target):
    shared.branch("side", A)
    shared.write(A)
    shared.commit()
    shared.git("cherry-pick", "side")
    refusal = shared.git("push", "origin", target, status=1).stderr
    assert "duplicate id" in refusal and "push refused" in refusal
    shared.engram("renumber", f"{A}_side.md")
    shared.commit()
    shared.git("push", "origin", target)


@pytest.mark.parametrize("target", ["main", "main:new", "v1"])
def test_a_secret_that_a_later_commit_removed(shared, target):
    path = shared.write(A, body=TOKEN)
    shared.commit("--no-verify")
    culprit = shared.git("rev-parse", "HEAD").stdout[:12]
    path.unlink()
    shared.commit()
    shared.git("tag", "-am", "x", "v1")
    refusal = shared.git("push", "origin", target, status=1).stderr
    assert f"in commit {culprit}" in refusal and TOKEN not in refusal
    shared.git("push", "--no-verify", "origin", "main")
    shared.write(B)
    shared.commit()
    shared.git("push", "origin", "main", "main:later")


def test_other_pushes_start_no_python(shared, starts):
    shared.put("code.py", "changed")
    shared.put(".agents/skills/x.md", "No memory.")
    shared.commit()
    shared.git("tag", "-am", "x", "v1")
    shared.git("tag", "blob", "HEAD:code.py")
    starts()
    for target in ("main", "main:new", ":new", "--tags", "main"):
        shared.git("push", "origin", target)
    assert starts() == 0


def test_a_forced_push_over_an_unknown_commit(shared):
    shared.git("clone", "-q", "-b", "main", "../remote.git", "../other")
    shared.git("-C", "../other", "commit", "--allow-empty", "-m", "theirs")
    shared.git("-C", "../other", "push")
    shared.put(f"{FOLDER}/{A}_bad.md", "")
    shared.commit("--no-verify")
    assert "it is empty" in shared.git("push", "-f", "origin", "main", status=1).stderr


def test_an_existing_hook_keeps_its_stdin(shared, tmp_path):
    shared.put(".git/hooks/pre-push", '#!/bin/sh -eu\n{ echo "$1"; cat; } >>../log\n', 0o755)
    shared.engram("hook", "install")
    shared.git("push", "origin", "main")
    shared.write(A)
    shared.commit()
    shared.git("push", "origin", "main:a", "main:$(b)")
    tip = shared.git("rev-parse", "HEAD").stdout.strip()
    lines = [f"refs/heads/main {tip} refs/heads/{name} {'0' * 40}" for name in ("a", "$(b)")]
    assert (tmp_path / "log").read_text().split("\n") == ["origin", "origin", *lines, ""]


def test_a_secret_that_an_unfetched_remote_has_already(shared):
    path = shared.write(A, body=TOKEN)
    shared.commit("--no-verify")
    path.unlink()
    shared.commit()
    shared.git("push", "--no-verify", "origin", "main")
    shared.git("push", "../remote.git", "main:new")


def test_the_newcomer_is_the_one_to_renumber(shared):
    shared.write(C, slug="mine")
    assert f"renumber {FOLDER}/{C}_mine.md" in shared.commit(status=1).stderr


@pytest.mark.managers
def test_git_lfs_taken_up_later_still_uploads(shared, tmp_path):
    shared.git("lfs", "install", "--skip-repo")
    shared.git("remote", "set-url", "origin", f"file://{tmp_path}/remote.git")
    shared.git("lfs", "track", "*.bin")
    shared.put("large.bin", "content")
    shared.commit()
    shared.git("push", "origin", "main")
    shared.git("push", "origin", "main")
    assert list(tmp_path.glob("remote.git/lfs/objects/*/*/*"))
