"""A new worktree starts from another worktree's cache, and still shows only its own files."""

import sqlite3
from contextlib import closing

import pytest
from support.project import A, B, C, D, E
from support.records import LIST, adr, imported

from engram.cache import record_parsing


def settled_worktree(project, *arguments):
    """Add a worktree, and wait until the timestamps of all the files can be trusted."""
    other = project.worktree("other", *arguments)
    other.settle()
    project.settle()
    for file in other.db.parent.glob("engram.db*"):
        file.unlink()
    return other


def everything(project):
    api = project.api
    hits = api.recent(include_superseded=True, limit=100)
    memories = [{**api.get(hit.id).to_json(), "applied_at": None} for hit in hits]
    return memories, api.problems, [hit.id for hit in api.for_paths(["code.py"])]


def assert_as_after_a_rebuild(project):
    first, answers = project.api.sync(), everything(project)
    assert (first, answers) == (project.api.sync(rebuild=True), everything(project))


def test_only_the_files_that_differ_are_parsed(project, parsed):
    for memory_id in (A, B, C):
        project.write(memory_id, "On both", paths=["*.py"])
    project.commit()
    project.branch("topic", {"id": B, "title": "Edited"}, {"id": D, "supersedes": [A]})
    project.write(E, "Only on main: zanzibar", supersedes=[C])
    other = settled_worktree(project, "topic")
    parsed.clear()
    result = other.api.sync()
    assert sorted(parsed) == [B, D]
    assert (result.applied, result.superseded, result.active) == ([A, B, C, D], [A], 3)
    assert str(result) == "engram: +4 applied, -0 rolled back, 0 updated (3 active)"
    assert other.found("zanzibar") == []
    parsed.clear()
    other.api.sync(rebuild=True)
    assert sorted(parsed) == [A, B, C, D]


def test_a_row_that_the_sibling_has_not_refreshed_is_not_taken(project):
    project.write(A, "Old")
    project.commit()
    other = settled_worktree(project)
    for each in (project, other):
        each.write(A, "New")
    assert project.cached() == {A: "Old"}
    assert other.api.get(A).title == "New"


@pytest.mark.parametrize("faulty", ["sibling", "own"])
def test_duplicates_and_broken_files_stay_in_their_worktree(project, faulty):
    project.write(A)
    project.write(B)
    project.commit()
    other = settled_worktree(project)
    each = project if faulty == "sibling" else other
    each.write(A, slug="twin")
    each.write(B).write_text("broken")
    project.settle()
    assert_as_after_a_rebuild(other)
    assert len(other.api.recent()) == (2 if faulty == "sibling" else 0)


@pytest.mark.parametrize(
    ("path", "content", "parsed_again"),
    [
        ("code.py", "", 0),
        ("docs/adr/0001-a.md", adr("1. Old", "Superseded by ADR-2"), 1),
        ("docs/adr/0002-b.yaml", "status: rejected\n", 1),
        (LIST, "docs/adr | root: web\n", 2),
        (LIST, "docs/adr | was: adr\n", 2),
        (LIST, "", 0),
    ],
)
def test_a_record_is_taken_only_with_the_same_options_and_sidecar(
    project, monkeypatch, path, content, parsed_again
):
    scoped = "---\npaths: ['*.py']\n---\n# 2. New\n\nBecause.\n"
    imported(project, {"docs/adr/0001-a.md": adr("1. Old"), "docs/adr/0002-b.md": scoped})
    project.commit()
    project.git("checkout", "-qb", "topic")
    project.put(path, content)
    project.commit()
    project.git("checkout", "-q", "main")
    other = settled_worktree(project, "topic")
    files, parse = [], record_parsing.parse_record_file
    monkeypatch.setattr(record_parsing, "parse_record_file", lambda f: files.append(f) or parse(f))
    first = other.api.sync()
    assert len(files) == parsed_again
    assert (first, everything(other)) == (other.api.sync(rebuild=True), everything(other))


def test_a_damaged_sibling_is_passed_over(project):
    project.write(A, "Sound")
    project.commit()
    other = settled_worktree(project)
    project.db.write_bytes(project.db.read_bytes().replace(b"Sound", b"Wrong") + b"\0")
    assert other.api.get(A).title == "Sound"


def test_a_lock_on_either_cache_does_not_hold_up_a_read(project):
    project.commit()
    other = project.worktree("other")
    other.api.sync()
    for each in (project, other):
        each.write(A)
    project.settle()
    with closing(sqlite3.connect(other.db)) as own, closing(sqlite3.connect(project.db)) as theirs:
        own.execute("BEGIN")
        own.execute("SELECT * FROM memories").fetchall()
        theirs.execute("BEGIN EXCLUSIVE")
        assert [hit["id"] for hit in other.json("recent")] == [A]


def test_a_large_store_gets_a_fingerprint_of_its_own(project):
    for number in range(500):
        project.write(A + number)
    project.commit()
    other = settled_worktree(project)
    other.api.sync()
    query = "SELECT value FROM engram_meta WHERE key = 'listing'"
    assert project.sql(query) != other.sql(query) != []
    assert not other.api.sync().changed


def test_a_sibling_that_git_cannot_read_is_passed_over(project):
    project.write(A)
    project.commit()
    project.git("sparse-checkout", "set", "src")
    other = settled_worktree(project)
    project.put(".git/index", "damaged")
    assert [hit["id"] for hit in other.json("recent")] == [A]


@pytest.mark.parametrize("own", [[], [A]])
def test_a_much_larger_cache_is_not_copied(project, own):
    project.put(".agents/memories/README.md", "")
    project.commit()
    for number in range(150):
        project.write(A + number, "Zanzibar")
    other = settled_worktree(project)
    for memory_id in own:
        other.write(memory_id)
    assert other.api.sync().applied == own
    assert other.db.stat().st_size < project.db.stat().st_size
