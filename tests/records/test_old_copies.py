"""Upgrading a store whose records were copied. Its files are as version 0.3.1 wrote them."""

import json
from pathlib import Path

import pytest
from support.project import FOLDER, A, snapshot
from support.records import LIST, adr, in_force

FILES = json.loads(Path(__file__).with_name("written-by-0.3.1.json").read_text())
MYSQL, POSTGRES, CACHE = 20200101000000, 20210101000000, 20220101000000
IN_FORCE = ["Cache prices", "Mail invoices", "Queue the mail", "Use Postgres", "Use cents"]


@pytest.fixture
def project(project):
    for path, text in FILES.items():
        project.put(path, text)
    project.commit()
    return project


def files_in_force(project):
    return {hit.title: hit.file_path for hit in project.api.recent()}


def test_until_import_answers_say_that_copies_are_not_followed(project):
    assert in_force(project) == IN_FORCE
    assert project.api.get("ADR-2").id == POSTGRES
    assert "no longer followed" in project.engram("search", "orders").stderr
    assert project.codes() == ["old-copies"]


def test_import_puts_the_records_in_force_and_touches_no_copy(project):
    before = snapshot(project.folder)
    assert "supersede their unedited copies (6)" in project.engram("import").stderr
    after = snapshot(project.folder)
    assert after.pop("sources.txt")
    assert after == before
    assert (in_force(project), project.codes()) == (IN_FORCE, [])
    found = files_in_force(project)
    assert found["Use Postgres"] == "docs/adr/0002-postgres.md"
    assert found["Use cents"] == "docs/notes.md"
    assert [hit.replaces for hit in project.api.search("postgres")] == [None]

    record = project.api.get("ADR-2")
    assert project.api.get(POSTGRES).current == [record.id]
    project.put("code.py", f"# See {POSTGRES}.")
    assert [hit.id for hit in project.api.recall("code.py")] == [record.id]


def test_a_hidden_copy_gives_up_its_links(project):
    project.engram("import")
    project.put("docs/adr/0001-mysql.md", adr("1. Use MySQL"))
    assert files_in_force(project)["Use MySQL"] == "docs/adr/0001-mysql.md"
    assert project.api.get(MYSQL).successors == [project.api.get("ADR-1").id]


def test_what_a_teammate_on_the_old_version_supersedes_is_superseded(project):
    project.engram("import")
    project.write(A, "Cache nothing", supersedes=[CACHE])
    assert project.api.get("ADR-3").successors == [A]
    assert project.codes() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("is 300.", "is 300, mostly."),
        ("topics: []", "topics: []\npaths: [src/**]"),
        ("topics: []", "topics: [] # Mine"),
        ("topics: []", "status: accepted until May\ntopics: []"),
        ("imported:", "as-0.2.0-wrote-it:"),
    ],
)
def test_an_edited_copy_stays_in_force_over_its_record(project, old, new):
    name = f"{FOLDER}/{CACHE}_cache-prices.md"
    copy = project.put(name, edited := FILES[name].replace(old, new))
    assert f"{name} has been edited, so it stays in force" in project.engram("import").stderr
    assert copy.read_text() == edited
    assert (files_in_force(project)["Cache prices"], project.codes()) == (name, [])
    project.put("docs/adr/0003-cache.md", adr("3. Cache prices", "Superseded by ADR-2"))
    assert ("Cache prices" in in_force(project), project.codes()) == (False, ["stray-copy"])


def test_a_new_memory_supersedes_the_copy_too_for_teammates_on_the_old_version(project):
    project.engram("import")
    saved = project.api.remember("Use SQLite", supersedes="ADR-2")
    assert project.api.get(saved.id).supersedes == [project.api.get("ADR-2").id, POSTGRES]


def test_a_record_that_moved_or_went_before_the_upgrade(project):
    project.git("mv", "docs/adr/0002-postgres.md", "docs/adr/0002-pg.md")
    project.git("rm", "-q", "docs/adr/0003-cache.md")
    project.commit()
    assert (
        "cache-prices.md: its record in docs/adr/0003-cache.md is no longer"
        in project.engram("import").stderr
    )
    assert "0002-pg.md | was: docs/adr/0002-postgres.md" in (project.root / LIST).read_text()
    assert in_force(project) == IN_FORCE
    assert files_in_force(project)["Use Postgres"] == "docs/adr/0002-pg.md"
