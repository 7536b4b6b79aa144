import os
import shutil
import sys

import pytest
from support.project import FOLDER, SOURCE, A, B, C, Project


def test_checkout_prints_one_line_and_only_on_a_change(hooked):
    hooked.branch("side", A, B)
    assert hooked.git("checkout", "-q", "side").stderr == (
        "engram: +2 applied, -0 rolled back, 0 updated (2 active)\n"
    )
    assert hooked.git("checkout", "-q", "-b", "same").stderr == ""
    hooked.git("checkout", "-q", "main")
    assert hooked.cached_ids() == []


@pytest.mark.parametrize(
    "command",
    ["merge side", "merge --no-ff side", "merge --squash side", "cherry-pick side", "rebase side",
     "rebase --apply side", "checkout side -- .agents", "pull --no-rebase . side", "am ../side.patch"],
)  # fmt: skip
def test_the_cache_follows(hooked, command):
    hooked.branch("side", A)
    hooked.put("../side.patch", hooked.git("format-patch", "-1", "--stdout", "side").stdout)
    hooked.write(B)
    hooked.commit()
    hooked.git(*command.split())
    assert hooked.cached_ids() == [A, B]


def test_amend_revert_and_a_new_worktree(hooked):
    path = hooked.write(A)
    hooked.commit()
    assert hooked.worktree("second").cached_ids() == [A]
    path.unlink()
    hooked.commit("--amend")
    assert hooked.cached_ids() == []
    hooked.write(B)
    hooked.commit()
    hooked.git("revert", "HEAD")
    assert hooked.cached_ids() == []


def test_code_only_work_starts_no_python(hooked, starts):
    hooked.write(A)
    hooked.commit()
    starts()
    hooked.git("checkout", "-q", "HEAD~0")
    starts()
    hooked.git("checkout", "-qb", "side")
    hooked.put("side.py", "x")
    hooked.commit()
    hooked.commit("--amend")
    hooked.git("checkout", "-q", "main")
    hooked.put("main.py", "x")
    hooked.commit()
    hooked.git("rebase", "main", "side")
    hooked.git("checkout", "-q", "main")
    hooked.git("merge", "--no-ff", "side")
    assert starts() <= 1  # `checkout -b` can't tell, if the cache and the folder share a timestamp.
    assert hooked.cached_ids() == [A]


@pytest.mark.parametrize("how", ["rebase main side", "rebase --apply main side", "am ../patches"])
def test_a_hundred_commits_start_python_at_most_three_times(hooked, starts, how):
    hooked.git("checkout", "-qb", "side")
    for number in range(100):
        hooked.write(C + number)
        hooked.git("add", "-A")
        hooked.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "x")
    hooked.put("../patches", hooked.git("format-patch", "--stdout", "main").stdout)
    hooked.git("checkout", "-q", "main")
    hooked.write(A)
    hooked.commit()
    starts()
    hooked.git(*how.split())
    assert starts() <= 3
    assert len(hooked.cached_ids()) == 101


def test_a_bad_file_is_named_and_fails_no_checkout(hooked):
    hooked.git("checkout", "-qb", "side")
    hooked.write(A)
    hooked.put(f"{FOLDER}/{B}_\x1b[2Jbad.md", "")
    hooked.commit("--no-verify")
    hooked.git("checkout", "-q", "main")
    message = hooked.git("checkout", "-q", "side").stderr
    assert "bad.md" in message
    assert "\x1b" not in message
    assert hooked.cached_ids() == [A]


def test_a_branch_cannot_put_code_on_the_import_path(hooked):
    for name in ("engram/__init__.py", "sqlite3.py", "sitecustomize.py"):
        hooked.put(name, "open('ran', 'w')")
    hooked.write(A)
    hooked.commit(env={"PYTHONPATH": "."})
    assert hooked.cached_ids() == [A]
    assert not (hooked.root / "ran").exists()


def test_a_broken_engram_stops_no_commit(hooked):
    broken = hooked.put("../python", "#!/bin/sh\nexit 1\n", 0o755)
    with (hooked.root / ".git/engram/hooks/installed.sh").open("a") as installed:
        installed.write(f"engram_python={broken}\n")
    hooked.write(A)
    hooked.commit()
    assert hooked.git("status", "--porcelain").stdout == ""


def test_the_sync_hook_imports_nothing_heavy(hooked):
    hooked.write(A, 'Auth: use "JWT" in getUser', "Text — with C++.", topics=["a"], paths=["*.py"])
    script = (
        f"import sys; sys.path.append({str(SOURCE / 'src')!r}); import engram.hook_entry as entry;"
        "entry.run('sync'); print(*sys.modules)"
    )
    loaded = set(hooked.run(sys.executable, "-I", "-S", "-c", script).stdout.split())
    heavy = {"argparse", "subprocess", "rich", "watchdog", "mcp", "yaml", "re", "typing", "json"}
    assert hooked.cached_ids() == [A]
    assert not loaded & heavy


def layout(kind, tmp_path):
    if kind in ("sha256", "reftable"):
        option = {"sha256": "--object-format=sha256", "reftable": "--ref-format=reftable"}[kind]
        if (
            "--ref-format" not in Project(tmp_path).git("init", "-h", status=None).stdout
            and kind == "reftable"
        ):
            pytest.skip("reftable needs git 2.45")
        return Project.create(tmp_path / "repo", option)
    project = Project.create(
        tmp_path / ("a+b ?#%41 $HOME 'é\" `x`" if kind == "odd path" else "repo")
    )
    if kind == "worktree":
        project.git("checkout", "-q", "--detach")
        return project.worktree("linked", "main")
    if kind == "submodule":
        outer = Project.create(tmp_path / "outer")
        outer.git("submodule", "add", "-q", project.root, "inner")
        return Project(outer.root / "inner")
    commands = {
        "sparse": "sparse-checkout set --cone --sparse-index .agents",
        "index v4": "update-index --index-version 4",
        "split index": "update-index --split-index",
    }
    if kind in commands:
        project.put("elsewhere/x", "x")
        project.commit()
        project.git(*commands[kind].split())
    return project


@pytest.mark.parametrize(
    "kind",
    ["worktree", "submodule", "sparse", "index v4", "split index", "sha256", "reftable", "odd path", "bare PATH", "moved"],
)  # fmt: skip
@pytest.mark.posix("a POSIX shell")
def test_in_every_kind_of_repository(tmp_path, monkeypatch, kind):
    project = layout(kind, tmp_path)
    project.engram("hook", "install")
    project.engram("hook", "status")
    if kind == "bare PATH":
        (tmp_path / "bin").mkdir()
        os.symlink(shutil.which("git"), tmp_path / "bin/git")
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if kind == "moved":
        project = Project(project.root.rename(tmp_path / "moved"))
    project.branch("side", {"id": A, "slug": 'é 缓 "$(x)" \'*\n'})
    assert project.cached_ids() == []
    project.git("checkout", "-q", "side")
    assert project.cached_ids() == [A]
    assert project.json("status")["branch"] == "side"
    project.write(A, slug="twin")
    assert "duplicate id" in project.commit(status=1).stderr
    project.engram("check", "--staged", status=1)


def test_a_sparse_checkout_without_the_folder_still_sees_its_ids(hooked):
    hooked.write(A)
    hooked.commit()
    hooked.git("sparse-checkout", "set", "--cone", "--sparse-index", "src")
    hooked.write(A, slug="twin")
    hooked.git("add", "--sparse", "-A")
    assert "duplicate id" in hooked.git("commit", "-m", "x", status=1).stderr


def test_a_sparse_partial_clone_is_checked_without_the_network(project):
    project.write(A)
    project.commit()
    thin = project.thin_clone()
    project.root.rename(project.root.with_name("unreachable"))
    thin.engram("hook", "install")
    thin.write(B, "Fine")
    thin.git("add", "--sparse", "-A")
    assert "skipped" not in thin.git("commit", "-m", "x").stderr
    thin.write(A, "Twin", slug="twin")
    thin.git("add", "--sparse", "-A")
    assert "duplicate id" in thin.git("commit", "-m", "x", status=1).stderr


@pytest.mark.parametrize("command", ["checkout side", "merge side", "pull --no-rebase . side"])
def test_in_a_large_store_a_hook_syncs_only_what_git_names(hooked, command):
    for number in range(201):
        hooked.write(A + 100 + number)
    hooked.commit()
    hooked.branch("side", A)
    hooked.write(B, "Unknown to git")
    hooked.git(*command.split())
    assert {A, B} & set(hooked.cached_ids()) == {A}
