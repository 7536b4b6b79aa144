"""From an empty store to a useful one: `suggest`, the skill, `related` and `status`."""

import json

import pytest
import yaml
from support.agent import Agent
from support.project import FOLDER, A, B, C, snapshot
from support.rules import NEW, add_rule

from engram.agents.configs import AGENTS

DESIGN = """# Design

## Parsing

The parser reads the input.

## Storage

We chose SQLite instead of flat files, because `src/store.py` needs transactions.
"""


def commit(project, message, files):
    for path, text in files.items():
        project.put(path, text)
    project.git("add", "-A")
    project.git("commit", "-qm", message)
    return project.git("rev-parse", "HEAD").stdout[:12]


def record(project, number, text="Text."):
    project.put(f"{FOLDER}/sources.txt", "docs/adr\n")
    project.put(f"docs/adr/000{number}-a.md", f"# {number}. Record {number}\n\n{text}\n")


def test_scopes_come_from_citations_commits_paths_and_identifiers(project):
    record(project, 1)
    record(project, 2)
    record(project, 3, "All of `src/auth/` and `setup.cfg`, but not `src/` or `gone.py`.")
    record(project, 4, "`RetryQueue` calls `drain_all`.")
    record(project, 5, "We meet on Mondays.")
    record(project, 6, "Status: rejected\n\nSee `setup.cfg`.")
    project.write(A)
    project.write(B, body="See `setup.cfg`.", paths=["x"])
    files = {f"src/other{number}.py": "" for number in range(70)}
    files |= {f"src/api/{name}.py": "# See ADR-0001.\n" for name in "abc"}
    files |= {"src/auth/a.py": "", "setup.cfg": "", "README.md": "ADR-1 ADR-5"}
    files |= {"src/queue.py": "RetryQueue().drain_all()", "src/a,b.py": f"# {A}"}
    commit(project, "Start", files)
    commit(project, "Cache it (ADR 2)", {"src/cache.py": "x"})
    before = snapshot(project.root / "docs"), project.git("status", "--short").stdout
    scopes = {each["title"]: each for each in project.json("suggest")["scopes"]}
    assert {title: sorted(each["paths"]) for title, each in scopes.items()} == {
        "Record 1": ["src/api/**"],
        "Record 2": ["src/cache.py"],
        "Record 3": ["/setup.cfg", "src/auth/**"],
        "Record 4": ["src/queue.py"],
        "A decision": ["src/a?b.py"],
    }
    assert scopes["Record 1"]["reason"] == "cited in src/api/a.py and 2 others"
    assert before == (snapshot(project.root / "docs"), project.git("status", "--short").stdout)
    assert "engram edit ADR-1 --paths 'src/api/**'" in project.engram("suggest").stdout
    assert len(project.json("suggest", "--limit", 2)["scopes"]) == 2


@pytest.fixture
def leads(project):
    """Gives a project one lead of each kind among things that are none, and returns their places."""
    rules = (
        "- Run the tests before you commit, always.\n- Never import `lodash`; use the helpers.\n"
    )
    manifest = '{\n  "version": "1.0.%d",\n  "dependencies": {\n    "%s": "^1.0.0"\n  }\n}\n'
    files = {"docs/design.md": DESIGN, "AGENTS.md": rules, "src/store.py": ""}
    commit(project, "Start", files | {"package.json": manifest % (0, "moment")})
    commit(project, "Fix a typo", {"code.py": "1"})
    revert = (
        'Revert "Pool sockets"\n\nThis reverts commit 1234.\n\nPooling leaks, because peers vanish.'
    )
    choice = "Poll for jobs\n\nWe poll rather than listen, because proxies drop idle connections."
    return {
        "document": "docs/design.md:9",
        "instruction": "AGENTS.md:2",
        "dependency": commit(project, "Switch to luxon", {"package.json": manifest % (1, "luxon")}),
        "revert": commit(project, revert, {"code.py": "2"}),
        "commit": commit(project, choice, {"src/jobs.py": "3"}),
    }


def test_each_kind_of_lead_is_found(project, leads):
    found = {each["kind"]: each for each in project.json("suggest")["decisions"]}
    assert {kind: each["where"] for kind, each in found.items()} == leads
    assert found["document"]["paths"] == ["src/store.py"]
    assert found["commit"]["paths"] == ["src/jobs.py"]
    assert "replaced moment with luxon" in found["dependency"]["excerpt"]


def test_what_a_memory_cites_or_restates_is_left_out(project, leads):
    project.write(
        A, body=f"Source: {leads['revert'][:7]}, {leads['instruction']}, docs/design.md:95"
    )
    project.write(B, "Poll for jobs", "We don't listen, since proxies drop idle connections.")
    assert {each.kind for each in project.api.suggest().decisions} == {"document", "dependency"}


def test_a_branch_with_no_commit_has_no_leads(project):
    project.git("checkout", "-q", "--orphan", "empty")
    assert project.json("suggest") == {"scopes": [], "decisions": []}


@pytest.mark.parametrize("agent", AGENTS)
def test_setup_installs_the_skill_and_remove_takes_it_away(project, agent):
    project.engram("setup", agent)
    [file] = project.root.glob(".*/skills/engram/SKILL.md")
    assert file.parts[-4] == (".claude" if agent == "claude" else ".agents")
    head = yaml.safe_load(file.read_text().split("---")[1])
    assert head["name"] == "engram"
    assert len(head["description"]) <= 1024
    project.engram("setup", agent, "--remove")
    assert not list(project.root.glob(".*/skills"))


def test_the_skill_stays_if_edited_or_still_needed(project):
    file = project.root / ".agents/skills/engram/SKILL.md"
    for agent in ("codex", "gemini"):
        project.engram("setup", agent)
    project.engram("setup", "codex", "--remove")
    edited = file.read_text().replace("Ten good", "Five good")
    file.write_text(edited)
    project.engram("setup", "gemini")
    project.engram("setup", "gemini", "--remove")
    assert file.read_text() == edited


def test_a_linked_folder_of_skills_is_followed_only_inside_the_worktree(project, tmp_path):
    for folder in (tmp_path / "skills", project.root / ".agents/skills", project.root / ".claude"):
        folder.mkdir(parents=True)
    link = project.root / ".claude/skills"
    link.symlink_to(tmp_path / "skills")
    project.engram("setup", "claude")
    assert not list((tmp_path / "skills").iterdir())
    link.unlink()
    link.symlink_to("../.agents/skills")
    project.engram("setup", "claude")
    assert (project.root / ".agents/skills/engram/SKILL.md").exists()


def test_an_empty_store_says_how_to_fill_it_and_not_how_to_search_it(project):
    assert "engram suggest" in project.engram("init", "--no-hooks").stdout
    context = project.engram("context").stdout
    assert "`proposed`" in context
    assert "search_memories" not in context
    project.write(A)
    assert "engram suggest" not in project.engram("init", "--no-hooks").stdout


def test_recording_shows_what_it_may_contradict(project):
    record(project, 1, "## Decision\n\nOrders are stored in PostgreSQL.")
    project.put(
        "docs/adr/0002-b.md", "# 2. Use PostgreSQL for persistence\n\nIt has transactions.\n"
    )
    project.write(C, "Keep scripts short", paths=["*.py"])

    def related(*arguments, **keys):
        saved = project.api.remember(*arguments, **keys)
        (project.root / saved.file_path).unlink()
        return [hit.shown_id for hit in saved.related]

    assert "ADR-1" in related(
        "Move to MongoDB", "Orders are stored in MongoDB, and not PostgreSQL."
    )
    assert related("Use MySQL for persistence", "It is cheaper.") == ["ADR-2"]
    assert related("Use MySQL for persistence", "It is cheaper.", supersedes="ADR-2") == []
    assert related("Indent with tabs", "They are narrower.", paths=["code.py"]) == [str(C)]
    assert related("Indent with tabs", "They are narrower.") == []
    warning = project.engram("new", "Use MySQL for persistence", "--body", "Cheaper.").stderr
    assert "ADR-2  Use PostgreSQL for persistence" in warning
    assert "`supersedes`" in warning


def test_status_counts_what_was_delivered_and_stopped(hooked):
    add_rule(hooked)
    agent = Agent(hooked)
    agent("prompt", session_id="idle", prompt="A private matter.")
    for session in ("one", "two"):
        agent("edit", session_id=session, file="src/app.ts")
    agent("edit", tool_name="Write", tool_input={"file_path": "src/a.ts", "content": NEW})
    agent("compact")
    hooked.put("src/a.ts", NEW)
    hooked.commit(status=1)
    assert hooked.json("status")["activity"] == {
        "conversations": 3,
        "conversations_with_a_decision": 2,
        "most_delivered": [{"id": A, "title": "Read settings through env.ts", "conversations": 2}],
        "edits_held": 2,
        "edits_stopped": 1,
        "commits_stopped": 1,
    }
    assert "2 of 3 conversations got a decision" in hooked.engram("status").stdout
    assert "private" not in json.dumps(
        [*map(str, snapshot(hooked.root / ".git/engram/conversations").values())]
    )


def test_a_document_that_says_it_no_longer_holds_gives_no_lead(project):
    text = "## Rationale\n\nWe decided to manage pods directly instead of using sets, because sets restart in order.\n"
    project.put("docs/design/kept.md", f"# Pods\n\n{text}")
    project.put(
        "docs/design/old.md",
        f"# Pods\n\n* Status: **rejected**\n\n{text.replace('pods', 'volumes')}",
    )
    project.put("docs/design/archive/older.md", f"# Pods\n\n{text.replace('pods', 'secrets')}")
    project.commit()
    assert [lead["where"] for lead in project.json("suggest")["decisions"]] == [
        "docs/design/kept.md:5"
    ]
