"""What teams already have: where it is, and the forms that it takes."""

import pytest
from support.project import FOLDER, A, snapshot


def imported(project, files, *arguments, status=0):
    for name, text in files.items():
        project.put(name, text)
    done = project.engram("import", *arguments, status=status)
    before = snapshot(project.folder)
    project.engram("import", *arguments, status=None)
    assert snapshot(project.folder) == before
    hits = project.api.recent(include_superseded=True, limit=100)
    return {hit.title: project.api.get(hit.id) for hit in hits}, done.stdout + done.stderr


def test_the_usual_places_are_found(project):
    files = {
        ".adr-dir": "notes/why\n",
        "notes/why/0001-a.md": "# 1. A",
        "services/pay/docs/decisions/0001-b.md": "# 1. B",
        "web/DECISIONS.md": "# Decisions\n\n## C\n\nText.\n\n## D\n\nText.",
        "node_modules/x/adr/0001-e.md": "# 1. E",
        "src/decisions/engine.py": "",
        "yard/architecture/adr-001-g.md": "# ADR 1: G",
        "yard/adr-002-a-draft.md": "# ADR 2: H",
        "yard/README.md": "# I",
        ".cursor/rules/f.mdc": "# F",
    }
    assert imported(project, files)[0].keys() == {"A", "B", "C", "D", "G"}
    said = project.engram("init").stdout
    assert "notes/why, services/pay/docs/decisions, web/DECISIONS.md" in said
    assert "engram import .cursor/rules\n" in said


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("---\nstatus: Draft\n---\n# T", "proposed"),
        ("# T\n\n## Status\n\nRejected (too slow)", "rejected"),
        ("# T\n\n* **Statut** : Déprécié", "retired"),
        ("# T\n\n- ステータス: 提案中", "proposed"),
        ("# T\n\n| Status | Date |\n|-|-|\n| In review | 2020-01-01 |", "proposed"),
        ("# T\n\n## Status\n\n- Proposed 2020-01-01\n- Accepted 2020-02-01", "accepted"),
        ("# T\n\n## Status\n\n~~Accepted~~ Deprecated", "retired"),
        ("# T\n\n## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", "accepted"),
        ("# T\n\n## Status\n\nAccepted\n\n## Options\n\n**Status**: Rejected", "accepted"),
        ("# T\n\n## Plan\n\nStatus: deprecated", "accepted"),
        ("---\nstatus: superseded-in-part by 7\n---\n# T", "accepted"),
    ],
)
def test_status_comes_across(project, text, status):
    assert imported(project, {"adr/0001-t.md": text})[0]["T"].status == status


def test_an_accepted_record_is_hidden_by_no_other_and_the_doubt_is_named(project):
    files = {"adr/1-a.md": "# A\n\nStatus: Accepted", "adr/2-b.md": "# B\n\nSupersedes: ADR-1"}
    memories, report = imported(project, files)
    assert memories["A"].superseded_by is None
    assert "adr/1-a.md: it stays in force" in report


def test_joint_successors_are_no_rivals_but_a_third_is(project):
    files = {
        "adr/2024-03-01_001-a.md": "# A\n\nStatus: Superseded (never built) by [ADR 2](/adr/2) and 3",
        "adr/2024-03-02_002-b.md": "# B",
        "adr/2024-03-03_003-c.md": "# C",
    }
    old = imported(project, files)[0]["A"]
    assert len(old.successors) == 2
    assert project.codes() == []
    project.write(A, supersedes=[old.id])
    assert project.codes() == ["contested"] * 3


def test_a_sidecar(project):
    files = {
        "adr/0001-a/README.md": "# A",
        "adr/0001-a/kep.yaml": "status: replaced\ncreation-date: 2020-02-03",
    }
    memory = imported(project, files)[0]["A"]
    assert (memory.id, memory.status, memory.outdated) == (20200203000000, "retired", None)
    project.put("adr/0001-a/kep.yaml", "status: implemented")
    assert project.api.get(memory.id).outdated


@pytest.mark.parametrize(
    ("name", "text", "title", "paths"),
    [
        (".cursor/rules/a.mdc", "---\ndescription: Use cents\nglobs: *.ts,src/*.{a,b}\nalwaysApply: false\n---\nText.", "Use cents", ["*.ts", "src/*.{a,b}"]),
        (".cursor/rules/be-kind.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nText.", "be kind", ["**"]),
        (".claude/rules/a.md", '---\npaths:\n  - "src/**"\n---\n# T', "T", ["src/**"]),
        (".claude/rules/a.md", "# T", "T", ["**"]),
        (".github/instructions/css.instructions.md", '---\napplyTo: "**/*.css,**/*.scss"\n---\nText.', "css", ["**/*.css", "**/*.scss"]),
        (".kiro/steering/a.md", '---\ninclusion: fileMatch\nfileMatchPattern: "db/**"\n---\n# T', "T", ["db/**"]),
        (".kiro/steering/a.md", "---\ninclusion: manual\n---\n# T", "T", []),
        (".serena/memories/code_style.md", "## Overview\n\nText.", "code style", []),
        ("memory/a.md", "---\nname: a\ndescription: Move them\n---\n## Problem\n\n- Folders 20050101-20240101", "Move them", []),
        ("text/0003-a.md", "- Feature Name: `refunds`\n\n# Summary\n\nText.\n\n# Design", "refunds", []),
        ("text/0004-gift-cards.md", "- Feature Name: N/A\n\n## Summary\n\nText.", "gift cards", []),
        ("adr/0004-a.md", "#4. Number them", "Number them", []),
    ],
)  # fmt: skip
def test_titles_and_scopes(project, name, text, title, paths):
    memory = imported(project, {name: text}, name)[0][title]
    assert memory.paths == paths
    assert memory.id > 20200000000000


@pytest.mark.parametrize(
    "log",
    [
        "# Log\n\n## 2024-03-01 - Use cents\n\nFloats drift.\n\n## Queue the mail (2024-04-01)\n\nSlow.",
        "# Log\n\n## Spring\n\n### 2024-03-01: Use cents\n\nDrift.\n\n## Later\n\n### [2024-04-01] Queue the mail\n\nSlow.",
        "# Log\n\n- 2024-03-01: Use cents\n- 2024-04-01: Queue the mail\n",
        "## Use cents\n\nDate: 2024-03-01\n\nDrift.\n\n## Queue the mail\n\nDate: 2024-04-01\n\nSlow.",
    ],
)
def test_a_log_becomes_one_memory_each(project, log):
    memories, _ = imported(project, {"DECISIONS.md": log})
    dated = {title: memory.id // 10**6 for title, memory in memories.items()}
    assert dated == {"Use cents": 20240301, "Queue the mail": 20240401}
    assert project.codes() == []


def test_split_keeps_all_the_text_and_follows_each_part(project):
    text = "# Agents\n\nBe brief.\n\n## Testing\n\nRun make.\n\n```\n## Not one\n```\n\n## Style\n\nUse tabs.\n"
    memories, _ = imported(project, {"AGENTS.md": text}, "--split", "AGENTS.md")
    assert memories.keys() == {"Agents", "Testing", "Style"}
    project.put("AGENTS.md", text.replace("tabs", "spaces") + "\n## Git\n\nRebase.")
    assert [hit.title for hit in project.api.recent() if hit.outdated] == ["Style"]
    later, _ = imported(project, {})
    assert later["Style"].id == memories["Style"].id
    assert "spaces" in later["Style"].body
    assert "Git" in later


def test_misnamed_notes_are_adopted(project):
    whole = f"---\nid: {A}\ntitle: Kept\nowner: me\n---\nText.\n"
    memories, _ = imported(
        project, {f"{FOLDER}/a.md": whole, f"{FOLDER}/old/use-redis.md": "We do."}, FOLDER
    )
    assert (project.root / memories["Kept"].file_path).read_text() == whole
    assert memories["use redis"].body == "We do."
    assert project.codes() == []


def test_nothing_is_passed_over_in_silence(project):
    assert "no records were found" in project.engram("import", status=1).stderr
    templates = ["adr-template", "TEMPLATE_v2", "0000-adr-template", "NNNN-title", "_templates/x"]
    files = {f"adr/{name}.md": "# Title" for name in templates}
    files |= {f"adr/{name}": "# Text" for name in ("a.rst", "b.rst", "c.jsonl", ".old/d.md")}
    memories, report = imported(project, files, "adr", status=1)
    assert memories == {}
    assert report.count("skipped, as") == 5
    assert all(kind in report for kind in ("2 .rst files", "1 .jsonl file", "1 hidden folder"))
