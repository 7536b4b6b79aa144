import pytest
from support.project import A, B, C, D, E, Project, snapshot

from engram import MemoryFile

F, G, H = E + 1, E + 2, E + 3


def ids(diff):
    return {kind: [memory["id"] for memory in group] for kind, group in diff.items()}


@pytest.fixture
def branched(project):
    project.write(A)
    project.write(B)
    project.write(C)
    successor = project.write(D, supersedes=[C])
    project.write(E, paths=["*.py"])
    project.write(H, paths=["docs/**"])
    project.commit()
    project.git("checkout", "-qb", "feature")
    project.write(F, 'A | <b> `x` [y](z) @all "q"', supersedes=[A])
    project.write(B, body="Changed.")
    successor.unlink()
    project.put("code.py", "changed")
    project.commit()
    project.git("checkout", "-q", "main")
    project.write(G)
    project.put("docs/x", "The base moves on.")
    project.commit()
    return project


EXPECTED = {
    "weakened": [],
    "violations": [],
    "waivers": [],
    "added": [F],
    "changed": [B],
    "removed": [D],
    "superseded": [A],
    "revived": [C],
    "touched": [E],
    "related": [],
}


def test_a_branch_that_is_checked_out_nowhere(branched):
    branched.settle()
    before = snapshot(branched.root)
    assert ids(branched.json("diff", "main", "feature")) == EXPECTED
    assert branched.json("show", B, "--ref", "feature")["body"] == "Changed."
    assert [hit["id"] for hit in branched.json("search", "changed", "--ref", "feature")] == [B]
    assert branched.json("recent", "--ref", "main~2") == []
    after = snapshot(branched.root)
    assert all("engram-" in name for name in after.keys() - before)
    assert after.items() >= before.items()


def test_a_version_of_a_file_is_parsed_once(branched, monkeypatch):
    def ask():
        api = branched.api
        return (
            api.check(),
            api.check(ref="feature"),
            api.recent(ref="feature"),
            api.diff("main", "main"),
        )

    branched.settle()
    first = ask()
    monkeypatch.delattr(MemoryFile, "parse")
    assert ask() == first


def test_by_default_the_working_tree_against_the_default_branch(branched):
    elsewhere = branched.worktree("second", "feature")
    assert ids(elsewhere.json("diff")) == EXPECTED
    elsewhere.put("docs/untracked", "x")
    assert ids(elsewhere.json("diff"))["touched"] == [H, E]
    assert not elsewhere.db.exists()


def test_markdown_that_no_title_can_break(branched):
    markdown = branched.engram("diff", "main", "feature", "--markdown").stdout
    table, graph = markdown.split("```mermaid")
    assert {line.count("|") for line in table.splitlines() if "|" in line} == {5}
    assert not any(markup in markdown for markup in ("<b>", "`x`", "[y]", "@all"))
    assert graph.count('"') == 8
    assert f"m{F}" in graph
    assert f"m{D}" in graph


def test_a_shallow_clone_gets_the_remedy(branched):
    branched.git(
        "clone", "-q", "--depth=1", "--no-single-branch", f"file://{branched.root}", "../shallow"
    )
    shallow = Project(branched.root.with_name("shallow"))
    assert "--unshallow" in shallow.engram("diff", "main", "origin/feature", status=1).stderr


@pytest.mark.parametrize(
    "command", ["diff -- {}", "diff -- main {}", "recent --ref={}", "check --against={}"]
)
def test_a_revision_is_never_an_option(branched, command):
    done = branched.engram(*command.format("--output=owned").split(), status=1)
    assert "unknown revision" in done.stderr
    assert not (branched.root / "owned").exists()


def test_a_touched_memory_comes_with_its_files_its_gist_and_a_link(branched):
    [touched] = branched.json("diff", "main", "feature")["touched"]
    assert (touched["files"], touched["gist"], touched["status"]) == (
        ["code.py"],
        "Because.",
        "accepted",
    )
    assert (
        "Because.\n            Touched by code.py"
        in branched.engram("diff", "main", "feature").stdout
    )
    env = {"CI_PROJECT_URL": "https://example.com/p", "CI_COMMIT_SHA": "1"}
    markdown = branched.engram("diff", "main", "feature", "--markdown", env=env).stdout
    assert f"](https://example.com/p/-/blob/1/{touched['file_path']}) | Because.<br>" in markdown


@pytest.mark.parametrize("head", [[], ["main", "work"]])
def test_decisions_that_the_code_may_bear_on_are_listed_once(project, head):
    project.write(A, "Keep dates in days", "Never build a `CalendarRange` from times.")
    project.write(B, "Cap retries", "The bank bans more.")
    project.write(C, "Render on the server", "Call `render_invoice` there.", paths=["src/**"])
    project.commit()
    project.put("src/pay.py", f"# See {B}.\n")
    project.commit()
    project.git("checkout", "-qb", "work")
    project.write(C, "Render on the server", "Call `render_invoice` only there.", paths=["src/**"])
    project.put("src/pay.py", f"# See {B}.\nrender_invoice()\n")
    for name in "abcd":
        project.put(f"src/{name}.py", "span = CalendarRange(start)\n")
    if head:
        project.commit()
        project.git("checkout", "-q", "main")
    assert {each["id"]: each["reason"] for each in project.json("diff", *head)["related"]} == {
        A: "the change uses `CalendarRange`, which this decision names",
        B: "cited in src/pay.py:1",
    }
    text = project.engram("diff", *head).stdout
    assert text.count("Render on the server") == 1
    assert f"changed, touched  {C}" in text
    assert "Why: cited in src/pay.py:1" in text
    assert "| related |" in project.engram("diff", *head, "--markdown").stdout


def test_a_citation_is_seen_in_a_large_change_and_when_it_is_removed(project):
    project.write(A, "Cap retries")
    project.write(B, "Store UTC")
    project.commit()
    project.put("src/old.py", f"# See {A}.\n")
    project.commit()
    (project.root / "src/old.py").unlink()
    for number in range(120):
        project.put(f"src/{number:03}.py", f"# See {B}." if number == 101 else "")
    assert {each["id"]: each["reason"] for each in project.json("diff", "HEAD")["related"]} == {
        A: "the change removes a line that cites it",
        B: "cited in src/101.py:1",
    }
