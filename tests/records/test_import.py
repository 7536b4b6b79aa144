"""`engram import`: finding records, listing them, following moves, and copying."""

import pytest
from support.project import FOLDER, A, Project, needs_posix, snapshot
from support.records import LIST, adr, by_title, imported, in_force


def lines(project):
    return [line for line in (project.root / LIST).read_text().splitlines() if line[0] != "#"]


def test_the_usual_places_are_listed_and_nothing_is_copied(project):
    files = {
        ".adr-dir": "notes/why\n",
        "notes/why/0001-a.md": "# 1. A",
        "services/pay/docs/decisions/0001-b.md": "# 1. B",
        "services/pay/docs/decisions/0001-b.pdf": "",
        "web/DECISIONS.md": "# Decisions\n\n## C\n\nText.\n\n## D\n\nText.",
        "node_modules/x/adr/0001-e.md": "# 1. E",
        "core/integration-tests/docs/adr/0001-e.md": "# 1. E",
        "crates/adrs/Cargo.toml": "",
        "crates/adrs/GUIDE.md": "# Guide",
        "yard/architecture/adr-001-g.md": "# ADR 1: G",
        "yard/adr-002-a-draft.md": "# ADR 2: H",
        "yard/README.md": "# I",
        ".cursor/rules/f.mdc": "# F",
    }
    for name, text in files.items():
        project.put(name, text)
    said = project.engram("init", "--no-hooks").stdout
    assert "notes/why, services/pay/docs/decisions, web/DECISIONS.md" in said
    assert "engram import .cursor/rules\n" in said
    assert "Would write" in project.engram("import", "--dry-run").stdout
    assert in_force(project) == []

    memories, report = imported(project, {})
    assert memories.keys() == {"A", "B", "C", "D", "G"}
    assert "web/DECISIONS.md: 2 records" in report
    assert sorted(path.name for path in project.folder.iterdir()) == ["README.md", "sources.txt"]
    before = snapshot(project.folder)
    assert "5 records read in place" in project.engram("import").stdout
    assert snapshot(project.folder) == before
    assert "Found decision records" not in project.engram("init", "--no-hooks").stdout


def test_the_lists_comments_and_line_ends_are_kept(project):
    project.put(LIST, "# Ours\r\nadr  # the old ones\r\n")
    imported(project, {"adr/1-a.md": "# A", "rfcs/1-b.md": "# B"}, "rfcs")
    assert (project.root / LIST).read_bytes() == b"# Ours\r\nadr  # the old ones\r\nrfcs\r\n"
    assert by_title(project)["B"].label == "RFC-1"


def test_a_log_is_known_by_its_entries_or_by_split(project):
    files = {
        "notes/why.md": "# Why\n\n## 2024-03-01 Use cents\n\nDrift.\n\n## 2024-04-01 Queue\n\nSlow.",
        "AGENTS.md": "# Agents\n\nBe brief.\n\n## Testing\n\nRun make.\n\n## Style\n\nUse tabs.\n",
    }
    imported(project, files, "notes")
    memories, _ = imported(project, {}, "--split", "AGENTS.md")
    assert memories.keys() == {"Use cents", "Queue", "Testing", "Style"}
    assert lines(project) == ["notes", "notes/why.md | log", "AGENTS.md | log"]


def test_nothing_is_passed_over_in_silence(project):
    assert "no records were found" in project.engram("import", status=1).stderr
    assert not project.folder.exists()
    templates = ["adr-template", "TEMPLATE_v2", "0000-adr-template", "NNNN-title", "_templates/x"]
    files = {f"adr/{name}.md": "# Title" for name in templates}
    failing = {"c.jsonl": "{}", "7-d.docx": "", "3-empty.md": "", "4-e.md": "# é".encode("cp1252")}
    files |= {f"adr/{name}": text for name, text in failing.items()}
    memories, report = imported(project, files, "adr", status=1)
    assert memories == {}
    assert report.count("skipped, as") == 5
    assert all(name in report for name in failing)


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_moved_folder_keeps_its_ids(project, is_committed):
    old = imported(project, {"docs/adr/1-a.md": adr("A")})[0]["A"]
    project.commit()
    for before, after in (("docs/adr", "docs/why"), ("docs/why", "choices")):
        project.git("mv", before, after)
        if is_committed:
            project.commit()
        assert f"{before} is not here" in project.api.recent().notice
        moved = imported(project, {})[0]["A"]
        assert (moved.id, moved.file_path) == (old.id, f"{after}/1-a.md")
        assert lines(project) == [f"{after} | was: docs/adr"]
        project.commit()


def test_doctor_names_records_that_are_not_listed(project):
    project.put("docs/adr/1-a.md", adr("A"))
    assert (
        "docs/adr holds records that are not read" in project.engram("doctor", status=None).stdout
    )


def test_a_renamed_record_that_a_memory_supersedes_is_refused_and_then_followed(hooked):
    old = imported(hooked, {"adr/1-a.md": adr("A"), "adr/2-b.md": adr("B")})[0]["A"]
    hooked.write(A, "New", supersedes=[old.id])
    hooked.commit()
    hooked.git("mv", "adr/1-a.md", "adr/1-renamed.md")
    assert "run `engram import`" in hooked.commit(status=1).stderr
    hooked.engram("import")
    assert lines(hooked) == ["adr", "adr/1-renamed.md | was: adr/1-a.md"]
    hooked.commit()
    assert in_force(hooked) == ["B", "New"]
    hooked.put("adr/1-a.md", adr("A stranger at the old path"))
    assert (in_force(hooked), hooked.codes()) == (["A stranger at the old path", "B", "New"], [])


def test_a_branchs_symlink_is_not_followed(project, tmp_path):
    project.put("../outside/adr/1-private.md", "# Private")
    (project.root / "docs").symlink_to(tmp_path / "outside")
    assert "symlink" in project.engram("import", "docs/adr", status=1).stderr


def test_a_copy_is_an_ordinary_memory(project):
    files = {"adr/1-a.md": adr("A", "Superseded by ADR-2", "2020-01-01"), "adr/2-b.md": adr("B")}
    memories, _ = imported(project, files, "--copy")
    assert (memories["A"].id, memories["A"].successors) == (20200101000000, [20240101000000])
    assert not (project.root / LIST).exists()
    assert "0 copied, 2 already here" in project.engram("import", "--copy").stdout
    project.put("adr/2-b.md", adr("Changed"))
    assert (in_force(project), project.codes()) == (["B"], [])
    assert project.api.get("ADR-2").title == "B"


def test_records_outside_the_repository_are_copied_without_their_secrets(project):
    for name in ("Postgres", "Mongo", "Mongo"):
        record = project.put(f"../{name}/adr/0001-database.md", adr("Database", text=name))
        project.engram("import", record.parent)
    assert [project.api.get(hit.id).source for hit in project.api.recent()] == [
        "adr/0001-database.md"
    ] * 2
    secret = project.put("../other/1-key.md", "# Key\n\nghp_" + "a1" * 18)
    assert "secret" in project.engram("import", secret, status=1).stderr
    assert len(project.api.recent()) == 2


def test_misnamed_notes_are_adopted(project):
    whole = f"---\nid: {A}\ntitle: Kept\nowner: me\n---\nText.\n"
    memories, _ = imported(
        project, {f"{FOLDER}/a.md": whole, f"{FOLDER}/old/use-redis.md": "We do."}, FOLDER
    )
    assert (project.root / memories["Kept"].file_path).read_text() == whole
    assert memories["use redis"].body == "We do."
    assert project.codes() == []


@pytest.fixture
def organisation(tmp_path):
    needs_posix("a POSIX shell, for `git subtree` and `git submodule`")
    shared = Project.create(tmp_path / "org")
    record = imported(shared, {"docs/adr/1-a.md": adr("Log in XML")})[0]["Log in XML"]
    shared.write(A, "Log in text", supersedes=[record.id])
    shared.write(A + 1, "Log in JSON", supersedes=[A], paths=["*.py"])
    shared.write(A + 2, "Use UTC", paths=["*.py"])
    shared.commit()
    return shared


def test_sharing_through_git_subtree(project, organisation):
    if project.git("subtree", "-h", status=None).returncode == 1:
        pytest.skip("this git has no `subtree`")
    project.write(A, "Our own")
    project.commit()
    project.git("subtree", "add", "--prefix", "org", organisation.root, "main", "--squash")
    project.engram("import", "org")
    assert lines(project) == ["org/docs/adr", "org/.agents/memories | root: ."]
    assert in_force(project) == ["Log in JSON", "Our own", "Use UTC"]
    assert {hit.title for hit in project.api.for_paths("code.py")} == {"Log in JSON", "Use UTC"}
    project.engram("new", "Use local time", "--supersedes", A + 2, "--body", "Shifts need it.")
    project.commit()
    organisation.write(A + 3, "Pin versions")
    organisation.git("mv", "docs/adr", "docs/why")
    organisation.put("NOTES.md", "## Review all code\n\nAlways.")
    organisation.engram("import", "--split", "NOTES.md")
    organisation.commit()
    project.git(
        "subtree", "pull", "--prefix", "org", organisation.root, "main", "--squash", "-m", "x"
    )
    project.engram("import")
    titles = ["Log in JSON", "Our own", "Pin versions", "Review all code", "Use local time"]
    assert in_force(project) == titles
    assert project.codes() == []


def test_a_submodule_gets_the_way_to_share(project, organisation):
    project.git("-c", "protocol.file.allow=always", "submodule", "add", organisation.root, "org")
    assert "git subtree" in project.engram("import", "org/docs/adr", status=1).stderr
    project.put(LIST, "org/docs/adr")
    assert in_force(project) == []
    assert "git subtree" in project.api.recent().notice


def test_a_packages_own_memories_govern_only_that_package(project):
    text = "---\ntitle: Use hooks\npaths: ['*.ts']\n---\nText."
    imported(project, {f"web/{FOLDER}/{A}_a.md": text, "web/a.ts": "", "api/b.ts": f"// {A}"})
    assert [hit.title for hit in project.api.for_paths("web/a.ts")] == ["Use hooks"]
    assert project.api.for_paths("api/b.ts") == []
    assert project.api.recall("api/b.ts")[0].reason == "cited in api/b.ts:1"
