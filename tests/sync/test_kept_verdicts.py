"""A clone parses each version of a file once, and answers as if it had parsed it every time."""

import sqlite3
from contextlib import closing

import pytest
from support.project import FOLDER, A, B, C, D, E, Project

from engram.cache import kept_verdicts
from engram.cache.guard import WriteGuard
from engram.jobs.push import check_push

TOKEN = "ghp_" + "a1B2" * 9


def kept_in(project):
    return project.root / ".git/engram-verdicts.db"


def forget_the_trees(project):
    for name in ("staged", "checked", "base", "ref"):
        for path in project.root.glob(f".git/engram-{name}.db*"):
            path.unlink()


def every_use(project):
    api = project.api
    return [
        api.check(staged=True),
        api.check(),
        api.check(against="other"),
        api.check(ref="other"),
        api.diff("main", "other").to_json(),
        api.diff("other").groups(),
        [(hit.id, hit.title) for ref in ("other", "main") for hit in api.search("", ref=ref)],
        check_push(api.repo, "origin", f"other refs/heads/other {'0' * 40}"),
    ]


def fill(project):
    project.write(A, paths=["code.py"], topics=["x"], author="Ada")
    project.write(B, body="", supersedes=[A])
    project.put(f"{FOLDER}/{C}_broken.md", f"supersedes: [{B}]\n{TOKEN}")
    project.commit()
    project.branch("other", {"id": D, "body": TOKEN}, {"id": E})
    project.write(E)
    return project


@pytest.mark.parametrize("setup", ["sha1", "sha256", "a filter on other files"])
def test_each_version_is_parsed_once_for_a_clone(tmp_path, parsed, setup):
    project = Project.create(tmp_path / "repo", *["--object-format=sha256"] * (setup == "sha256"))
    if "filter" in setup:
        project.put(".gitattributes", "*.bin filter=lfs\n")
    linked = fill(project).worktree("linked", "-b", "linked")
    linked.write(A, "Edited")
    parsed.clear()
    answers = every_use(project)
    assert sorted(parsed) == [A, B, C, D, E]
    forget_the_trees(project)
    parsed.clear()
    assert every_use(project) == answers and not parsed
    every_use(linked)
    assert parsed == [A]
    assert TOKEN.encode() not in kept_in(project).read_bytes()


def test_the_same_text_under_another_name_is_another_file(project):
    path = project.write(A)
    assert project.codes() == []
    path.rename(project.folder / f"{B}_a.md")
    assert project.codes() == ["invalid"]


@pytest.mark.posix("a POSIX shell, to run a filter")
def test_a_file_that_was_judged_encrypted_is_judged_again_through_its_filter(project):
    swap = "tr a-z n-za-m"
    project.put(f"{FOLDER}/{A}_a.md", "---\ngvgyr: x\n---\ntext")
    project.commit()
    assert project.codes() == project.codes(staged=True) == ["invalid"]
    project.put(".gitattributes", "*.md filter=c\n")
    assert project.codes(staged=True) == ["unread"]
    project.git("config", "filter.c.clean", swap)
    project.git("config", "filter.c.smudge", swap)
    assert project.codes(staged=True) == []


def overwrite(path):
    path.write_bytes(path.read_bytes().replace(b"A decision", b"Not what i"))


def spoil_a_late_row(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE verdicts SET packed = x'ff' WHERE rowid = 2")


def drop_the_table(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE verdicts")


@pytest.mark.parametrize(
    "damage", [overwrite, spoil_a_late_row, drop_the_table, lambda path: path.write_text("junk")]
)
def test_damage_changes_no_answer_and_is_mended(project, parsed, damage):
    answers = every_use(fill(project))
    damage(kept_in(project))
    for _ in range(3):
        forget_the_trees(project)
        parsed.clear()
        assert every_use(project) == answers
    assert not parsed


def test_a_rebuild_discards_what_was_kept(project, parsed):
    every_use(fill(project))
    project.api.sync(rebuild=True)
    parsed.clear()
    every_use(project)
    assert sorted(parsed) == [A, B, C, D, E]


def test_a_secret_in_a_name_is_not_kept(project):
    project.write(A, slug=TOKEN)
    assert project.codes() == ["invalid"] and TOKEN.encode() not in kept_in(project).read_bytes()


def test_a_busy_or_unwritable_file_is_done_without(project):
    answers = every_use(fill(project))
    forget_the_trees(project)
    with WriteGuard(str(kept_in(project))):
        assert every_use(project) == answers
    forget_the_trees(project)
    kept_in(project).unlink()
    kept_in(project).mkdir()
    assert every_use(project) == answers


def test_it_is_bounded(project, monkeypatch):
    monkeypatch.setattr(kept_verdicts, "MOST_BYTES", 100_000)
    sizes = []
    for version in range(4):
        for number in range(20):
            project.write(A + number, body=f"{version} " * 10_000)
        assert project.codes() == []
        sizes.append(kept_in(project).stat().st_size)
    assert 100_000 <= min(sizes) <= max(sizes) < 150_000
