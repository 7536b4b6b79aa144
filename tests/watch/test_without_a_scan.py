"""Events stand in for the scan only where they give the very same answer."""

import os
import signal
import sys

import pytest
from support.project import FOLDER, A, B, wait_until
from trials.write_then_read import SIZE, fill, rounds

from engram import Engram
from engram.cache import watcher_client
from engram.cache.source import fingerprint
from engram.cache.worktree import WorkingTree

if sys.platform != "linux":
    pytest.skip("only Linux has inotify", allow_module_level=True)

from engram.watch import journal


@pytest.fixture
def project(project):
    fill(project)
    project.settle()
    if journal.Journal(project.api.repo).fingerprint() is None:
        pytest.skip("events are not relied on in this file system")
    return project


@pytest.fixture
def watcher(project):
    process = project.start("watch")
    wait_until(lambda: watcher_client.ask_watcher(project.api.repo))
    yield process
    process.kill()
    process.communicate()


@pytest.fixture
def scans(monkeypatch):
    seen, scan = [], WorkingTree.memory_signatures

    def counted(tree, names=None):
        seen.extend([tree] * (names is None))
        return scan(tree, names)

    monkeypatch.setattr(WorkingTree, "memory_signatures", counted)
    return seen


def test_its_own_watch_spares_the_scan_but_sync_always_scans(project, scans):
    api = Engram(project.root, watch=True)
    assert api.counts().active == SIZE
    assert not scans
    assert not api.sync().changed
    assert len(scans) == 1
    assert project.git("status", "--porcelain", "--ignored").stdout == ""


def test_the_watcher_spares_the_scan_even_after_a_change(project, watcher, scans, monkeypatch):
    monkeypatch.setattr(watcher_client, "PATIENCE_SECONDS", 10)
    project.write(A, "Edited")
    wait_until(lambda: project.sql("SELECT 1 FROM memories WHERE title = 'Edited' AND signature"))
    # The watcher seals the cache just after it commits, and a read in between scans.
    wait_until(lambda: scans.clear() or (project.api.get(A).title == "Edited" and not scans))


def test_a_stopped_watcher_or_another_version_is_not_believed(project, watcher, scans, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(watcher_client, "__version__", "9.9")
        assert watcher_client.ask_watcher(project.api.repo) is None
    watcher.send_signal(signal.SIGSTOP)
    project.write(A, "Edited")
    assert project.api.get(A).title == "Edited"
    assert scans


def test_a_write_through_a_hard_link_made_later_is_seen(project, tmp_path):
    api = Engram(project.root, watch=True)
    api.get(A)
    os.link(project.folder / f"{A}_a.md", tmp_path / "elsewhere")
    (tmp_path / "elsewhere").write_text("---\ntitle: Edited\n---\n")
    assert api.get(A).title == "Edited"


def test_lost_events_and_odd_entries_give_what_a_scan_does(project):
    kept = journal.Journal(project.api.repo)
    kept.fingerprint()
    noise = [project.put(f"{FOLDER}/.noise{n}", "") for n in range(2)]
    changes = [
        lambda: [os.utime(noise[turn % 2]) for turn in range(17_000)] and project.write(B, "Lost"),
        lambda: project.put(f"{FOLDER}/sub/x.md", ""),
        lambda: project.put(f"{FOLDER}/sub/y.md", ""),
        lambda: project.put(f"{FOLDER}/README.md", ""),
        lambda: os.link(project.folder / f"{A}_a.md", project.folder / f"{A}_twin.md"),
        lambda: project.write(A, "Both names change"),
        lambda: (project.folder / f"{A}_a.md").unlink(),
    ]
    for change in changes:
        change()
        assert kept.fingerprint() == fingerprint(WorkingTree(project.folder).signatures())


def test_an_unproven_file_system_is_scanned(project, scans, monkeypatch):
    monkeypatch.setattr(journal, "_RELIABLE_FILE_SYSTEMS", ())
    assert Engram(project.root, watch=True).get(A)
    assert scans


def test_write_then_read_at_once(project, watcher, monkeypatch):
    # A reader that gave up on a busy watcher would scan, and its round would not be counted.
    monkeypatch.setattr(watcher_client, "PATIENCE_SECONDS", 10)
    assert rounds(project, 300) > 30


def test_journals_keep_to_their_share_of_the_watches(project, tmp_path, monkeypatch):
    monkeypatch.setattr(
        journal, "_WATCH_LIMIT_FILE", project.put(tmp_path / "limit", str(3 * SIZE))
    )
    repo = project.api.repo
    assert journal.Journal(repo, journal.SHARE_OF_A_READER).fingerprint() is None
    assert journal.Journal(repo).fingerprint(taken=SIZE) is None
    assert (kept := journal.Journal(repo)).fingerprint()
    for path in sorted(project.folder.iterdir())[10:]:
        path.rename(tmp_path / path.name)
    assert kept.fingerprint() == kept.fingerprint()
    assert kept.watches == 10
