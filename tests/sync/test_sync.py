import os
import random
import sqlite3
from threading import Thread

import pytest
from support.project import FOLDER, IS_WINDOWS, A, B, C, D, E

from engram import DuplicateIdError, MemoryFile, MemoryNotFoundError, ParseError, Store, Sync
from engram.cache import sync, worktree
from engram.cache.freshness import Cache
from engram.cache.guard import WriteGuard
from engram.cache.source import UNTRUSTED, fingerprint
from engram.cache.sync_tables import SyncTables


def changes(project):
    result = project.api.sync()
    return result.applied, result.rolled_back, result.updated


def test_apply_roll_back_and_update(project):
    first, second, _ = project.write(A), project.write(B), project.write(C)
    assert changes(project) == ([A, B, C], [], [])
    first.unlink()
    second.rename(second.with_name(f"{B}_renamed.md"))
    project.write(C, "Changed")
    project.write(D)
    assert (
        project.engram("sync").stdout
        == "engram: +1 applied, -1 rolled back, 2 updated (3 active)\n"
    )
    assert project.found("changed") == [C]


def test_no_change_means_no_read_and_no_write(project, monkeypatch):
    path = project.write(A)
    project.settle()
    before = project.db.read_bytes()
    project.put(f"{FOLDER}/.x.swp", "")
    with monkeypatch.context() as patch:
        patch.delattr(worktree, "read_regular_file")
        assert changes(project) == ([], [], [])
    assert project.db.read_bytes() == before
    path.touch()
    assert changes(project) == ([], [], [])


def test_a_same_size_edit_with_its_mtime_restored_is_seen(project):
    path = project.write(A, "Aaaa")
    os.utime(path, (10**9, 10**9))  # Git reads a file again if it is as young as the index.
    project.commit()
    project.settle()
    before = path.stat()
    project.write(A, "Bbbb")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if IS_WINDOWS and not project.git("status", "--porcelain").stdout:
        project.api.sync(rebuild=True)  # With no change time there, only what git sees is promised.
    assert project.found("bbbb") == [A]


def test_a_file_written_within_the_clocks_tick_is_read_again(project, monkeypatch):
    monkeypatch.setattr(worktree, "_FINE_TICK", 10**12)
    monkeypatch.setattr(worktree, "_STAMP", lambda status: "a clock that stands still")
    project.write(A, "Aaaa")
    assert project.found("aaaa") == [A]
    project.write(A, "Bbbb")
    assert project.found("bbbb") == [A]


def test_a_large_store_stays_fresh_through_its_fingerprint(project):
    paths = [project.write(A + n * 100, f"Title {n}") for n in range(600)]
    project.settle()
    assert project.sql("SELECT value FROM engram_meta WHERE key = 'listing'") != []
    api = project.api
    project.sql(f"DELETE FROM memories WHERE id = {A}")
    assert api.get(A).title == "Title 0"
    bad = project.put(f"{FOLDER}/{B}_bad.md", "")
    assert api.recent()
    assert len(api.problems) == 1
    bad.unlink()
    paths[1].unlink()
    assert (api.status().active, api.problems) == (599, [])


def test_a_hook_syncs_what_git_names_and_keeps_the_fingerprint_true(hooked, monkeypatch):
    for number in range(600):
        hooked.write(C + number)
    hooked.commit()
    hooked.branch("side", A)
    hooked.settle()
    unnamed = hooked.write(B)
    assert "+1 applied" in hooked.git("checkout", "side").stderr
    assert hooked.cached_ids()[:2] == [A, C]
    assert hooked.api.get(B).id == B
    unnamed.unlink()
    hooked.settle()
    monkeypatch.delattr(SyncTables, "signatures")
    assert hooked.api.get(A).id == A


def test_duplicates_are_all_left_out_until_one_goes(project):
    project.write(A, slug="one")
    project.write(B)
    project.api.sync()
    twin = project.write(A, slug="two")
    message = project.engram("sync", status=1).stderr
    assert f"engram renumber {FOLDER}/{A}_one.md" in message
    assert f"{A}_two.md" in message
    assert project.cached_ids() == [B]
    assert "duplicate id" in project.engram("show", A, status=1).stderr
    twin.unlink()
    assert changes(project) == ([A], [], [])


@pytest.mark.parametrize(
    ("name", "error"), [(f"{B}_twin.md", DuplicateIdError), (f"{C}_c.md", ParseError)]
)
def test_run_applies_the_valid_and_then_raises(project, tmp_path, name, error):
    project.write(A)
    project.write(B)
    project.put(f"{FOLDER}/{name}", "")
    with Store(tmp_path / "own.db") as store:
        for _ in range(2):
            with pytest.raises(error, match=name):
                Sync(project.folder, store).run()
        assert A in store.all_ids()


def test_a_superseded_memory_hides_and_returns(project):
    project.write(A)
    successors = [project.write(B, supersedes=[A]), project.write(C, supersedes=[A])]
    old = project.api.get(A)
    assert (old.superseded_by, old.successors) == (C, [B, C])
    assert project.found("") == [C, B]
    assert project.found("", include_superseded=True) == [C, B, A]
    for successor in successors:
        successor.unlink()
    assert project.found("") == [A]


def test_a_contest_lasts_until_one_memory_supersedes_both(project):
    project.write(A)
    project.write(B, supersedes=[A])
    project.write(C, supersedes=[A])
    assert project.codes() == ["contested"] * 2
    assert f'(contested by {B} "A decision")' in project.engram("recent").stdout
    project.write(D, supersedes=[B])
    assert {hit.id: hit.contested_with for hit in project.api.recent()} == {D: [C], C: [D]}
    project.write(E, supersedes=[C, D])
    assert project.codes() == []
    assert project.api.get(C).contested_with == []


def test_cycles_hide_nothing(project):
    project.write(A, supersedes=[B])
    project.write(B, supersedes=[A, D])
    project.write(C, supersedes=[C])
    project.write(D)
    assert project.codes() == ["cycle"] * 3
    assert project.found("") == [C, B, A]


def test_a_very_long_cycle(project):
    for n in range(1500):
        project.write(A + n, supersedes=[A + (n + 1) % 1500])
    assert project.api.sync().active == 1500


def test_the_store_by_itself(tmp_path):
    path = tmp_path / "a+b ?#%41$x 'é.db".replace("?", "?" * (os.name != "nt"))
    with Store(path) as store:
        store.insert_memory(MemoryFile(A, "One"))
        with pytest.raises(DuplicateIdError):
            store.insert_memory(MemoryFile(A, "Again"))
        with pytest.raises(MemoryNotFoundError):
            store.update_memory(MemoryFile(B, "Absent"))
        store.delete_memory(B)
        with pytest.raises(RuntimeError), store.transaction():
            store.delete_memory(A)
            store.set_meta("key", "lost")
            raise RuntimeError
        assert (store.all_ids(), store.get(B), store.meta("key")) == ([A], None, None)
        store.update_memory(MemoryFile(A, "Two"))
        assert (store.index.count("one"), store.index.count("two")) == (0, 1)
        store.set_superseded_by(A, B)
        assert store.counts() == {"active": 0, "superseded": 1}
    db = sqlite3.connect(Store.connection_uri(path) + "?mode=ro", uri=True)
    assert db.execute("SELECT title FROM memories").fetchall() == [("Two",)]
    db.close()


def test_a_fingerprint_vouches_for_no_file_that_was_too_fresh_to_trust(project, monkeypatch):
    monkeypatch.setattr(sync, "_WORTH_A_FINGERPRINT", 0)
    test_a_file_written_within_the_clocks_tick_is_read_again(project, monkeypatch)


def test_a_sync_of_one_name_into_a_new_cache_takes_them_all(project):
    project.write(A)
    named = project.write(B).name.encode()
    assert Cache.of_worktree(project.api.repo).sync([named]).applied == [A, B]


def test_a_writer_that_waited_looks_again(project):
    project.write(A)
    project.settle()
    project.write(B)
    api, results = project.api, []
    with WriteGuard(str(project.db)) as guard:
        waiting = Thread(target=lambda: results.append(api.sync()))
        waiting.start()
        with Store(project.db) as store:
            assert Sync(project.folder, store).run().applied == [B]
        guard.seal()
    waiting.join()
    assert (results[0].applied, results[0].active) == ([], 2)


def test_a_fingerprint_tells_an_exchange_of_contents_and_an_unsettled_file():
    chance = random.Random(1)
    for number in range(200):
        one, other = (b"%d_a.md" % (A + number + step) for step in (0, 1))
        x, y = chance.getrandbits(60), chance.getrandbits(60)
        listings = [{one: x, other: y}, {one: y, other: x}, {one: x, other: UNTRUSTED}, {one: x}]
        assert len(set(map(fingerprint, listings))) == 4


def test_a_sync_of_some_names_drops_an_error_that_was_mended_elsewhere(project):
    for number in range(201):
        project.write(A + number)
    broken, cache = project.put(f"{FOLDER}/{A - 1}_a.md", ""), Cache.of_worktree(project.api.repo)
    assert cache.sync().problems
    broken.unlink()
    assert cache.sync({project.write(A, "Named").name.encode()}).problems == []
    named, _ = project.write(A, "Named again"), project.write(B, "Not named")
    assert cache.sync({named.name.encode()}).updated == [A]


def test_superseding_the_id_zero_costs_no_other_link(project):
    project.write(A)
    project.write(B, supersedes=[0, A])
    project.settle()
    project.write(C)
    assert project.api.get(A).successors == [B]
