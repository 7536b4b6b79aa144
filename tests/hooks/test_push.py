import os

import pytest
from support.project import FOLDER, A, B, C

from engram import __version__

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
    assert "duplicate id" in refusal
    assert "push refused" in refusal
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
    assert f"in commit {culprit}" in refusal
    assert TOKEN not in refusal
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


def leak_on(project, branch):
    """Commit a secret on a new branch, as someone without the hooks would."""
    project.git("checkout", "-qb", branch)
    project.write(A, body=f"{TOKEN}\n\n" + "Unchanged.\n\n" * 5 + "End.")
    project.commit("--no-verify", "-m", "add the note")


def test_a_source_with_spaces_in_its_name(shared):
    leak_on(shared, "f")
    refusal = shared.git("push", "origin", "HEAD^{/add the note}:refs/heads/x", status=1).stderr
    assert "[secret]" in refusal


@pytest.mark.parametrize("change", ["deleted", "rewritten", "another URL"])
def test_a_tracking_branch_does_not_vouch_for_a_secret(shared, change):
    leak_on(shared, "f")
    shared.git("push", "--no-verify", "origin", "f")
    if change == "deleted":
        shared.git("-C", "../remote.git", "branch", "-D", "f")
    elif change == "rewritten":
        shared.git("clone", "-q", "-b", "main", "../remote.git", "../other")
        shared.git("-C", "../other", "commit", "--allow-empty", "-m", "without the secret")
        shared.git("-C", "../other", "push", "-f", "origin", "main:f")
    else:
        shared.git("init", "-q", "--bare", "../public.git")
        shared.git("remote", "set-url", "--push", "origin", "../public.git")
    assert "[secret]" in shared.git("push", "origin", "f:again", status=1).stderr


@pytest.mark.parametrize("refs", [["main:a", "f", "main:z"], ["f", ":old", "main"], ["--all"]])
def test_one_leaking_ref_among_several(shared, refs):
    shared.git("push", "origin", "main:old")
    shared.write(B)
    shared.commit()
    leak_on(shared, "f")
    assert shared.git("push", "origin", *refs, status=1).stderr.count("[secret]") == 1
    shared.git("push", "origin", "main:a", "main", ":old")


@pytest.mark.parametrize("how", [[], ["--no-commit"]], ids=["at once", "in two steps"])
def test_catching_up_with_a_secret_that_the_remote_has(shared, how):
    shared.branch("feature", B)
    shared.git("push", "origin", "feature")
    leak_on(shared, "teammate")
    shared.git("push", "--no-verify", "origin", "teammate:main")
    shared.git("clone", "-q", "-b", "main", "../remote.git", "../other")
    shared.git("-C", "../other", "commit", "--allow-empty", "-m", "not fetched here")
    shared.git("-C", "../other", "push")
    shared.git("checkout", "-q", "feature")
    shared.git("merge", *how, "origin/main")
    leaking = shared.folder / f"{A}_a.md"
    leaking.write_text(leaking.read_text().replace("End.", "Edited."))
    shared.commit()
    refs = shared.git("for-each-ref", "refs/heads", "refs/remotes/origin/main").stdout
    shared.git("push", "origin", "feature", "feature:new")
    assert shared.git("for-each-ref", "refs/heads", "refs/remotes/origin/main").stdout == refs
    leaking.write_text(leaking.read_text() + TOKEN.replace("a1", "z9"))
    assert "[secret]" in shared.commit(status=1).stderr


def test_a_mirror_that_fetches_are_sent_to_does_not_vouch_for_a_secret(shared):
    leak_on(shared, "f")
    shared.git("clone", "-q", "--bare", ".", "../mirror.git")
    shared.git("config", "url.../mirror.git.insteadOf", "../remote.git")
    shared.git("config", "url.../remote.git.pushInsteadOf", "../remote.git")
    assert "[secret]" in shared.git("push", "origin", "f", status=1).stderr


def test_pushing_a_tag_does_not_vouch_for_its_memories(shared):
    shared.write(C, slug="twin")
    shared.commit("--no-verify")
    shared.git("tag", "v1")
    shared.git("push", "--dry-run", "origin", "v1")
    assert "duplicate id" in shared.git("push", "origin", "main:new", status=1).stderr


def test_renaming_a_memory_adds_no_secret(shared):
    leak_on(shared, "f")
    shared.git("push", "--no-verify", "origin", "f")
    shared.move((f"{FOLDER}/{A}_a.md", f"{FOLDER}/{A}_b.md"))
    shared.git("push", "origin", "f")


def test_a_new_branch_is_not_refused_for_an_error_that_the_remote_has(shared):
    shared.write(C, slug="twin")
    shared.commit("--no-verify")
    shared.git("push", "--no-verify", "origin", "main")
    shared.put("code.py", "changed")
    shared.commit()
    shared.git("push", "origin", "main:new")


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_leftovers_of_git_lfs_fail_no_push(shared, is_upgrade):
    if is_upgrade:
        hook, installed = (
            shared.root / f".git/{name}" for name in ("hooks/pre-push", "engram/hooks/installed.sh")
        )
        hook.write_text(hook.read_text().replace("! git lfs version >/dev/null 2>&1 ||\n\t", ""))
        installed.write_text(installed.read_text().replace(__version__, "0.3.1"))
        shared.engram("sync")
    (shared.root / ".git/lfs/objects").mkdir(parents=True)
    missing = shared.put("../bin/git-lfs", "#!/bin/sh\nexit 1\n", 0o755)
    shared.git("push", "origin", "main:new", env={"PATH": f"{missing.parent}:{os.environ['PATH']}"})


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
