"""These read the cache directly: a search would refresh it, and hide a fault."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import pytest
from support.project import FOLDER, IS_WINDOWS, A, B, C, in_namespace, remove_tree, wait_until

from engram.watch import events


@pytest.fixture
def watch(project):
    """Starts a watcher in the foreground, and returns once it is watching."""
    started = []

    def start(*options, process=None):
        started.append(process or project.start("watch", *options))
        wait_until(lambda: project.engram("watch", "--status", status=None).stdout.count("pid"))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(*process.communicate())  # Shown if the test has failed.


@pytest.fixture
def daemon(project):
    yield lambda: project.json("watch", "--daemon")["pid"]
    project.engram("watch", "--stop")


def expect(project, *ids):
    wait_until(lambda: project.cached_ids() == list(ids))


@pytest.mark.parametrize("options", [[], ["--poll"]])
def test_edits_from_before_the_folder_exists(project, watch, options):
    watch(*options)
    path = project.write(A)
    expect(project, A)
    project.write(A, "Edited")
    wait_until(lambda: project.cached() == {A: "Edited"})
    project.put(f"{FOLDER}/.draft", "---\ntitle: Saved by rename\n---\n").replace(path)
    wait_until(lambda: project.cached() == {A: "Saved by rename"})
    project.commit()
    project.write(B)
    expect(project, A, B)
    project.git("stash", "-u")
    expect(project, A)
    project.git("reset", "--hard", "HEAD~")
    expect(project)
    project.git("stash", "pop")
    expect(project, B)


def test_two_hundred_switches_that_remove_the_folder(project, watch):
    project.branch("left", A)
    project.branch("right", B)
    # Nobody reads its lines here, and they would fill a pipe on Windows.
    watch(process=project.start("watch", stdout=subprocess.DEVNULL))
    for turn in range(200):
        project.git("checkout", "-q", ["main", "left", "right"][turn % 3])
    expect(project, A)
    project.write(C)
    expect(project, A, C)


@pytest.mark.parametrize("folder", [FOLDER, ".agents"])
def test_the_folder_renamed_away_and_back(project, watch, folder):
    project.write(A)
    watch()
    (project.root / folder).rename(project.root / "aside")
    expect(project)
    (project.root / "aside").rename(project.root / folder)
    project.write(B)
    expect(project, A, B)


def test_worktrees_come_and_go(project, watch):
    project.branch("side", A)
    watch()
    second = project.worktree("second", "side")
    expect(second, A)
    second.write(B)
    expect(second, A, B)
    project.git("worktree", "remove", "--force", second.root)
    wait_until(lambda: project.json("watch", "--status")["worktrees"] == 1)
    assert not second.root.exists()
    assert not (project.root / ".git/worktrees").exists()
    assert project.cached_ids() == []


def test_a_locked_cache_does_not_deafen_it_to_other_worktrees(project, watch):
    second = project.worktree("second")
    watch()
    with closing(sqlite3.connect(project.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        project.write(A)
        second.write(B)
        expect(second, B)
    expect(project, A)


def test_deleting_the_repository_ends_it(project, watch):
    project.write(A)
    process = watch()
    remove_tree(project.root)
    assert process.wait(20) == 0
    assert not project.root.exists()


def test_bad_files_duplicates_and_a_damaged_cache(project, watch):
    project.write(A)
    process = watch("--json")
    twin, _ = project.write(A, slug="twin"), project.put(f"{FOLDER}/{C}_bad.md", "")
    expect(project)
    twin.unlink()
    expect(project, A)
    project.db.write_bytes(b"junk" * 999)
    expect(project, A)
    project.db.unlink()
    project.write(B)
    expect(project, A, B)
    process.terminate()
    lines = [json.loads(line) for line in process.communicate()[0].splitlines()]
    assert {problem["code"] for line in lines for problem in line.get("problems", [])} == {
        "duplicate-id",
        "invalid",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_a_real_overflow_of_the_event_queue(project, watch):
    project.write(A)
    process = watch()
    process.send_signal(signal.SIGSTOP)
    noise = [project.put(f"{FOLDER}/.noise{n}", "") for n in range(2)]
    for turn in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
        os.utime(noise[turn % 2])
    project.write(A, "Its event was lost")
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: project.cached() == {A: "Its event was lost"})


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_out_of_watches_it_says_so_and_polls(project, watch):
    # A user namespace has its own limit, so the machine's is left alone.
    limited = in_namespace(project, "-Ur", "echo 0 >/proc/sys/user/max_inotify_watches")
    command = [*limited, "engram", "watch"]
    process = watch(
        process=subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True)
    )
    assert "polling instead" in process.stdout.readline()
    project.write(A)
    expect(project, A)


@pytest.mark.posix("a pty's signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_it_cleanly(project, watch, ending):
    process = watch()
    assert "already" in project.engram("watch", status=1).stderr
    process.send_signal(ending)
    assert (process.communicate()[1], process.returncode) == ("", 0)
    project.engram("watch", "--status", status=1)


def test_ten_starts_leave_one_daemon_that_holds_no_pipes(project, daemon):
    extra, held = os.pipe()
    passed = [] if IS_WINDOWS else [held]
    starts = [project.start("watch", "--daemon", "--json", pass_fds=passed) for _ in range(10)]
    os.close(held)
    [pid] = {json.loads(start.communicate(timeout=60)[0])["pid"] for start in starts}
    with open(extra) as pipe:
        assert pipe.read() == ""
    assert daemon() == project.json("status")["watcher"]["pid"] == pid
    assert f"pid {pid}" in project.engram("doctor").stdout
    project.write(A)
    expect(project, A)


def test_after_kill_9_it_starts_at_once_and_stop_spares_a_stranger(project, daemon):
    first = daemon()
    os.kill(first, 9)
    wait_until(lambda: project.engram("watch", "--status", status=None).returncode)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        project.put(".git/engram/watcher", json.dumps({"pid": stranger.pid}))
        project.engram("watch", "--stop")
        assert stranger.poll() is None
        stranger.communicate(b"\n")
    assert daemon() != first
    project.engram("watch", "--stop")
    project.engram("watch", "--status", status=1)


@pytest.mark.skipif(not os.path.exists("/proc/self/cmdline"), reason="needs /proc")
def test_the_command_line_names_the_repository(project, daemon):
    with open(f"/proc/{daemon()}/cmdline") as command_line:
        assert str(project.root) in command_line.read().split("\0")


def test_the_log_is_bounded(project, daemon):
    for number in range(10):
        project.put(f"{FOLDER}/{C + number}_{'x' * 200}.md", "")
    daemon()
    for turn in range(200):
        project.write(A, f"Turn {turn}")
        wait_until(lambda turn=turn: project.cached() == {A: f"Turn {turn}"})
    project.engram("watch", "--stop")  # Or it might be caught in the middle of a rotation.
    logs = list(project.root.glob(".git/engram/watch.log*"))
    assert len(logs) == 2
    assert all(log.stat().st_size <= 256 * 1024 for log in logs)


def test_a_batch_gathers_a_burst():
    changes = SimpleQueue()
    for change in [("a", b"x"), ("a", b"y"), ("a", b"x"), ("b", b"x"), ("b", None), ("b", b"y")]:
        changes.put(change)
    assert events.next_batch(changes, 1) == {"a": {b"x", b"y"}, "b": None}
    assert events.next_batch(changes, 0) == {}


def test_an_endless_stream_cannot_starve_a_batch():
    class Endless:
        def get(self, timeout):
            return "a", b"x"

    assert events.next_batch(Endless(), 1) == {"a": {b"x"}}
