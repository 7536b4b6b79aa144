"""What FSEvents may send, played to the code that would receive it on macOS."""

from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from support.project import FOLDER
from watchdog import events

from engram.git.layout import Repo
from engram.watch import events as file_events
from engram.watch.events import next_batch


@pytest.fixture
def repo(tmp_path):
    return Repo(str(tmp_path / "Café"), str(tmp_path / "Café/.git"))


def changes_after(repo, *scripted):
    changes = SimpleQueue()
    for event in scripted:
        file_events.Handler(repo, changes).dispatch(event)
    return next_batch(changes, 0).get(repo.root, set())


@pytest.mark.parametrize("folder", [".agents", FOLDER, f"{FOLDER}/sub"])
def test_a_new_folder_brings_a_rescan(repo, folder):
    assert changes_after(repo, events.DirCreatedEvent(f"{repo.root}/{folder}")) is None


def test_a_folder_may_be_spelled_otherwise_and_others_are_passed_over(repo):
    respelled = repo.memories_dir.replace("Café", "CAFE\u0301")
    paths = [f"{respelled}/1.md", f"{respelled}/sub/2.md", f"{repo.root}/.agents-old/3.md"]
    assert changes_after(repo, *map(events.FileModifiedEvent, paths)) == {b"1.md"}


@pytest.mark.parametrize(("is_lost", "expected"), [(True, None), (False, {b"1.md"})])
def test_the_flag_for_lost_events_brings_a_rescan(repo, is_lost, expected):
    queued = []

    class Emitter:
        watch, queue_event = SimpleNamespace(path=repo.root), staticmethod(queued.append)

        def queue_events(self, timeout, native):
            queued.append(events.FileCreatedEvent(f"{repo.memories_dir}/1.md"))

    emitter = file_events.reporting_losses(Emitter)()
    emitter.queue_events(0, [SimpleNamespace(must_scan_subdirs=is_lost)])
    assert changes_after(repo, *queued) == expected
