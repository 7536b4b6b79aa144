"""After an import, when the source or the memory changes."""

import pytest
from support.project import FOLDER, A, Project

SOURCE, ID = "docs/adr/0001-cache.md", 20200101000000
RECORD = (
    "# 1. Cache\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n\n## Decision\n\nThe TTL is 300.\n"
)
AS_0_2_0_WROTE_IT = (
    f"---\nid: {ID}\ntitle: Cache\ntopics: []\nsupersedes: []\nsource: {SOURCE}\n---\n\n"
)


@pytest.fixture
def memory(project):
    project.put(SOURCE, RECORD)
    project.engram("import")
    project.commit()
    assert project.codes() == []
    return project.folder / f"{ID}_cache.md"


def test_a_changed_source_is_marked_everywhere_and_then_carried_over(project, memory):
    project.put(SOURCE, RECORD.replace("\n", "\r\n"))
    assert project.codes() == []
    project.put(SOURCE, RECORD.replace("300", "60"))
    for command in (
        "search ttl",
        "recent",
        f"show {ID}",
        "context",
        f"log {ID}",
        "diff HEAD~",
        "check",
    ):
        assert f"{SOURCE} has changed" in project.engram(*command.split()).stdout
    assert project.codes() == ["outdated"]
    assert "1 updated" in project.engram("import").stdout
    assert project.api.get(ID).gist == "The TTL is 60."
    assert project.codes() == []


def test_status_and_supersession_follow(project, memory):
    project.put(SOURCE, RECORD.replace("Accepted", "Superseded by ADR-2"))
    newer = project.put("docs/adr/0002-b.md", "# 2. No cache\n\nDate: 2021-01-01")
    project.engram("import", newer)
    assert (project.api.get(ID).status, project.api.get(ID).successors) == (
        "retired",
        [20210101000000],
    )
    project.put(SOURCE, RECORD)
    project.engram("import", SOURCE)
    assert (project.api.get(ID).status, project.api.get(ID).successors) == ("accepted", [])


@pytest.mark.parametrize(
    ("old", "new"),
    [("is 300.", "is 300, mostly."), ("topics: []", "topics: []\npaths: [src/**]"), ("topics: []", "topics: [] # Mine")],
)  # fmt: skip
def test_an_edited_memory_is_never_overwritten(project, memory, old, new):
    edited = memory.read_text().replace(old, new)
    memory.write_text(edited)
    project.commit()
    assert project.codes() == []
    assert "1 already here" in project.engram("import").stdout
    project.put(SOURCE, RECORD.replace("300", "60"))
    refusal = project.engram("import", status=1).stderr
    assert SOURCE in refusal
    assert memory.name in refusal
    assert memory.read_text() == edited


def test_a_source_that_is_gone_or_has_moved(project, memory):
    project.git("mv", "docs/adr", "adr")
    assert project.api.get(ID).outdated == f"{SOURCE} is gone"
    project.engram("import")
    assert project.api.get(ID).source == "adr/0001-cache.md"
    assert project.codes() == []


def test_a_memory_that_0_2_0_imported_opens_whole_and_is_left_alone(project):
    project.put(SOURCE, RECORD.replace("300", "60"))
    path = project.put(f"{FOLDER}/{ID}_cache.md", AS_0_2_0_WROTE_IT + RECORD)
    memory = project.api.get(ID)
    assert (memory.title, memory.source, memory.body) == ("Cache", SOURCE, RECORD.strip())
    assert "1 already here" in project.engram("import").stdout
    assert path.read_text() == AS_0_2_0_WROTE_IT + RECORD


@pytest.mark.parametrize("source", ["../outside.md", "{outside}", "link/outside.md", ".git/config"])
def test_a_source_never_leads_outside(project, tmp_path, source):
    outside = Project(tmp_path).put("outside.md", "# Private")
    (project.root / "link").symlink_to(tmp_path)
    text = f"---\ntitle: x\nsource: {source.format(outside=outside)}\nimported: 0 0\n---\nText"
    path = project.put(f"{FOLDER}/{A}_a.md", text)
    project.engram("import", status=1)
    assert path.read_text() == text
    assert project.api.get(A).outdated.endswith("is gone")


def test_what_came_from_outside_is_not_called_gone(project):
    project.engram("import", project.put("../elsewhere/0001-cache.md", RECORD).parent)
    assert project.codes() == []
