"""Other people's files, other users' repositories, and old or partial tools."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from benchmarks import corpus
from support.project import IS_WINDOWS, A, B, Project, snapshot

from engram import Engram, EngramError, MemoryFile, Store
from engram.base.errors import CacheDamagedError
from engram.cache import database

as_root = pytest.mark.skipif(
    IS_WINDOWS or os.geteuid() != 0, reason="needs root, to give files away"
)
STRANGER = 12345


@pytest.mark.parametrize("kind", ["text", "database"])
def test_only_a_cache_is_ever_reset(tmp_path, kind):
    path = tmp_path / "engram.db"
    if kind == "text":
        path.write_text("My notes\n" * 50)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE memories (mine)")
    before = path.read_bytes()
    with pytest.raises(EngramError, match="not a cache"):
        Store(path)
    assert path.read_bytes() == before


def test_a_marked_cache_is_reset_wherever_it_is(tmp_path):
    with Store(path := tmp_path / "own.db") as store:
        store.insert_memory(MemoryFile(A, "x"))
    os.truncate(path, 5000)
    with Store(path) as store:
        assert store.all_ids() == []


def test_a_mistake_in_our_sql_is_not_damage(project):
    project.write(A)
    project.settle()
    with pytest.raises(EngramError) as raised, Store(project.db) as store:
        store.database.rows("SELECT nonsense FROM memories")
    assert not isinstance(raised.value, CacheDamagedError)
    project.sql("DROP TABLE links")
    assert project.found("decision") == [A]


def test_every_error_is_an_engram_error(project, tmp_path):
    store = Store(":memory:")
    store.close()
    project.put(".agents", "a file in the folder's way")
    for call in (
        store.all_ids,
        store.transaction().__enter__,
        lambda: Store(":memory:").get(10**30),
        lambda: Store(tmp_path / "missing/a.db"),
        lambda: MemoryFile.read(tmp_path / f"{A}_missing.md"),
        lambda: project.api.remember("x", "y"),
        lambda: project.api.diff("\udcff\ud800"),
        lambda: Engram("a\0b"),
    ):
        with pytest.raises(EngramError):
            call()


@as_root
def test_a_strangers_git_directory_is_not_obeyed_until_git_would(project, server):
    project.write(A, "Lease each car")
    project.engram("embed", "endpoint", server.url, "--model", "m")
    project.write(B)
    project.run("chown", "-R", STRANGER, ".")
    before = snapshot(project.root)
    server.paths.clear()
    done = project.engram("search", "car")
    assert str(A) in done.stdout
    assert "safe.directory" in done.stderr
    for command in ("sync", "new x", "init", "hook install", "embed off", "watch"):
        assert "safe.directory" in project.engram(*command.split(), status=2).stderr
    assert server.paths == []
    assert snapshot(project.root) == before
    project.git("config", "--global", "safe.directory", project.root, cwd="/")
    assert project.found("automobile") == [A]


@as_root
def test_what_root_makes_belongs_to_the_owner(project, server):
    project.write(A)
    project.commit()
    project.run("chown", "-R", STRANGER, ".")
    for command in ("recent", "check --staged", f"embed endpoint {server.url} --model m"):
        project.engram(*command.split(), env={"SUDO_UID": str(STRANGER)})
    assert project.db.exists()
    assert {path.stat().st_uid for path in project.root.rglob("*")} == {STRANGER}


@pytest.mark.parametrize(("setting", "mode"), [("group", 0o664), ("0640", 0o640), ("umask", 0o644)])
def test_shared_repository_applies_to_our_files(project, setting, mode):
    project.git("config", "core.sharedRepository", setting)
    project.write(A)
    project.run("sh", "-c", "umask 022; engram init && engram new x && engram check --staged")
    ours = [*project.root.glob(".git/engram*.db*"), project.root / ".git/engram/claimed"]
    assert {path.stat().st_mode & 0o777 for path in ours if path.exists()} == {mode}
    assert (project.root / ".git/engram").stat().st_mode & 0o020 == mode & 0o020


@pytest.mark.parametrize("name", [".bare", ".git"])
def test_beside_a_bare_repository_nothing_is_written(project, tmp_path, name):
    parent = Project(tmp_path / "parent")
    project.git("clone", "-q", "--bare", ".", parent.root / name)
    if name == ".bare":
        parent.put(".git", "gitdir: ./.bare\n")
    parent.git("worktree", "add", "-q", "main", "main")
    assert "bare" in parent.engram("new", "x", status=2).stderr
    assert not parent.folder.parent.exists()
    assert Engram(parent.root / "main").remember("x", "y").created


def test_pyyaml_without_its_c_loader(project):
    project.put(f".agents/memories/{A}_a.md", "---\ntitle: 'It''s'\nk: [[[[[[1]]]]]]:-:-:-\n---\n")
    script = (
        "import sys; sys.modules['yaml._yaml'] = None; import engram, yaml\n"
        f"print(yaml.__with_libyaml__, engram.Engram().get({A}).title)"
    )
    assert project.run(sys.executable, "-c", script).stdout == "False It's\n"


def test_an_old_sqlite_is_named_and_its_limit_is_kept(project, monkeypatch):
    with Store(":memory:") as store:
        store.database._db.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        store.insert_all([store.values_of(MemoryFile(A + n, "x"), 0) for n in range(200)])
        assert store.size() == 200
    monkeypatch.setattr(database.sqlite3, "sqlite_version", "3.22.0")
    with pytest.raises(EngramError, match=r"3\.22\.0 is too old"):
        project.found("x")


def test_an_old_git_is_named(project, tmp_path):
    old = 'case "$*" in version) echo git version 2.20.1; exit;; *--show-scope*) exit 129;; esac'
    project.put("../bin/git", f'#!/bin/sh\n{old}\nexec {shutil.which("git")} "$@"\n', 0o755)
    for command in (["hook", "install"], ["doctor"]):
        done = project.engram(*command, env={"PATH": str(tmp_path / "bin")}, status=2)
        assert "2.20.1 is too old" in done.stdout + done.stderr


def test_another_repositorys_git_dir_is_not_obeyed(project, tmp_path):
    other = Project.create(tmp_path / "other")
    project.write(A, paths=["code.py"])
    project.commit()
    project.put("code.py", "rewritten")
    project.commit()
    env = {"GIT_DIR": str(other.root / ".git")}
    assert project.json("show", A, "--ref", "HEAD", env=env)["id"] == A
    assert [stale["id"] for stale in project.json("stale", env=env)] == [A]


def test_the_caches_together_stay_within_eight_times_the_memories(project):
    text = corpus.MadeUpText()
    size = sum(
        project.put(*corpus.memory_file(text, number)).stat().st_size for number in range(1000)
    )
    project.commit()
    api = project.api
    for use in (api.sync, api.check, api.diff):
        use()
    api.check(staged=True, against="main")
    api.search("x", ref="main")
    api.recall(["code.py"])
    caches = list(project.root.glob(".git/engram*.db"))
    assert len(caches) == 6
    assert sum(path.stat().st_size for path in caches) <= 8 * size
