import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support.project import A, B, Project, wait_until

from engram.base.errors import CacheUnavailableError
from engram.cache import database


def fill(project, count):
    for n in range(count):
        project.write(A + n, f"Title {n}", f"Body number{n} " + "filler words " * 40)


def foreign_schema(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE memories (id, other)")


DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, 9000),
    "garbage": lambda path: path.write_bytes(b"junk" * 5000),
    "foreign": foreign_schema,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_parallel_syncs_rebuild_a_damaged_cache_once(project, damage):
    fill(project, 50)
    project.api.sync()
    DAMAGE[damage](project.db)
    syncs = [project.start("sync") for _ in range(8)]
    outputs = sorted(sync.communicate()[0] for sync in syncs)
    assert [sync.returncode for sync in syncs] == [0] * 8
    assert [output.split()[1] for output in outputs] == ["+0"] * 7 + ["+50"]


def test_damage_at_any_offset_changes_no_answer(project):
    fill(project, 40)
    project.settle()
    api, chance = project.api, random.Random(1)
    expected = api.search("filler", limit=40)
    for _ in range(60):
        written = project.db.stat().st_mtime_ns
        with project.db.open("r+b") as file:
            file.seek(
                chance.choice([chance.randrange(100), chance.randrange(project.db.stat().st_size)])
            )
            file.write(chance.randbytes(chance.choice([1, 16, 2000])))
        os.utime(project.db, ns=(written, written + 1))  # However coarse this machine's clock is.
        assert api.search("filler", limit=40) == expected


def test_damage_that_shows_only_in_a_query_is_repaired(project):
    fill(project, 40)
    project.settle()
    project.sql("UPDATE memories_fts_data SET block = x'ffffffffff' WHERE id > 10")
    assert project.found("number7") == [A + 7]


def test_doctor_finds_rows_that_differ_from_the_files(project):
    project.write(A, "True")
    project.settle()
    project.sql("UPDATE memories SET title = 'False'")
    assert "rebuilt" in project.engram("doctor").stdout
    assert project.cached() == {A: "True"}


def test_a_long_lived_reader_holds_no_lock_and_follows_a_new_file(project):
    fill(project, 20)
    project.settle()
    api = project.api
    for read in (api.recent, api.context, api.status, lambda: api.search("filler", limit=1)):
        read()
        with closing(sqlite3.connect(project.db, timeout=0)) as other:
            other.execute("BEGIN EXCLUSIVE")
    project.db.unlink()
    project.write(A, "Changed")
    project.settle()
    assert api.get(A).title == "Changed"


def test_a_locked_cache_is_kept_and_reads_still_answer(project, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.1)
    project.write(A)
    project.api.sync()
    project.write(B)
    with closing(sqlite3.connect(project.db, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert project.found("") == [B, A]
        for rebuild in (False, True):
            with pytest.raises(CacheUnavailableError, match="locked"):
                project.api.sync(rebuild=rebuild)
    assert project.cached_ids() == [A]


@pytest.mark.parametrize(
    "ending", ["kill", pytest.param("interrupt", marks=pytest.mark.posix("a pty's signals"))]
)
def test_a_sync_ended_midway_loses_nothing(project, ending):
    fill(project, 3000)
    journal = Path(f"{project.db}-journal")
    sync = project.start("sync")
    wait_until(lambda: (journal.exists() and project.db.stat().st_size) or sync.poll() is not None)
    sync.kill() if ending == "kill" else sync.send_signal(signal.SIGINT)
    assert sync.communicate()[1] == ""
    assert project.api.status().active == len(os.listdir(project.folder)) == 3000


def test_a_full_disk(project, unmeasured):
    resource = pytest.importorskip("resource", reason="needs a POSIX shell's ulimit")
    fill(project, 200)

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    def run(*arguments):
        # Python would leave its bytecode cut short, for other tests to trip on.
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        process = project.start(*arguments, preexec_fn=no_room, env=env)
        return (*process.communicate(), process.returncode)

    assert run("search", "number7")[0].startswith(str(A + 7))
    for command in (["sync"], ["new", "No room"]):
        _, complaint, status = run(*command)
        assert status == 2
        assert "free space" in complaint
    assert project.api.sync().active == len(os.listdir(project.folder)) == 200


@pytest.mark.posix("a POSIX shell's chmod")
@pytest.mark.parametrize("cache", ["absent", "stale"])
def test_a_read_only_git_directory(cache, request, unmeasured):
    scratch = Path(tempfile.mkdtemp())  # Unlike tmp_path, it can be opened to another user.
    scratch.chmod(0o755)
    project = Project.create(scratch / "repo")
    request.addfinalizer(lambda: (project.run("chmod", "-R", "u+w", "."), shutil.rmtree(scratch)))
    project.write(A)
    if cache == "stale":
        project.api.sync()
    project.write(B, supersedes=[A])
    project.run("chmod", "-R", "a+rX,a-w", ".git")
    if os.getuid() == 0:
        project.run("chown", "-R", "65534", ".")
    before = cache == "stale" and project.db.read_bytes()
    # Root ignores permissions. Its Python may be closed to others, so all is imported first.
    script = (
        "import os, engram.api, engram.search.hits, engram.search.query\n"
        "if os.getuid() == 0: os.setuid(65534)\n"
        "print(*(hit.id for hit in engram.Engram().search('decision')))"
    )
    assert project.run(sys.executable, "-c", script).stdout == f"{B}\n"
    assert (project.db.exists() and project.db.read_bytes()) == before
