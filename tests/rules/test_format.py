"""Writing a rule, and reading it back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import FOLDER, A, B
from support.rules import NEW, add_rule, blamed

from engram import EngramError, MemoryFile
from engram.enforcement.terms import Term


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        ("[process.env, import axios, Legacy*]", ["process.env", "import axios", "Legacy*"]),
        ("process.env", ["process.env"]),
        ("eval(, f(a, b), import { a, b }", ["eval(", "f(a, b)", "import { a, b }"]),
        ("[eval(, argv[0], from 'axios']  # why", ["eval(", "argv[0]", "from 'axios'"]),
        (
            "\n  - a, b\n  - '# type: ignore'\n  - {{ raw }}",
            ["a, b", "# type: ignore", "{{ raw }}"],
        ),
        ("[\n  @ts-ignore,\n  !important,\n]", ["@ts-ignore", "!important"]),
        ("", []),
    ],
)
def test_terms_are_read_as_people_type_them(typed, terms):
    memory = MemoryFile.parse(f"---\ntitle: T\nforbid: {typed}\n---\n", f"{A}_a.md")
    assert memory.forbid == terms
    assert MemoryFile.parse(memory.serialize(), f"{A}_a.md").forbid == terms


@pytest.mark.parametrize(
    ("term", "matches", "misses"),
    [
        (
            "process.env",
            ["a(process.env.X)", "process.env"],
            ["process.envy", "myprocess.env", "processXenv", "Process.env"],
        ),
        ("import axios", ["import \t axios;"], ["importaxios", "import axios2"]),
        ("Legacy*", ["new LegacyClient()", "Legacy"], ["NotLegacyClient", "legacyClient"]),
        ("*Impl", ["UserImpl x"], ["UserImplements"]),
        ("get*By*Id", ["getUserByOrderId("], ["getUser.ByOrderId", "getUserByIds"]),
        ("SELECT * FROM", ["SELECT  * FROM t"], ["SELECT a FROM t"]),
        ("f(\\*args)", ["f(*args)"], ["f(myargs)"]),
        ("eval(", ["eval(x)"], ["safe_eval(x)", "eval"]),
        (".only(", ["it.only(x)"], ["only(x)"]),
        ("(a+)+$", ["(a+)+$"], ["aaaa"]),
        ("größe", ["x.größe"], ["größer"]),
    ],
)
def test_what_a_term_matches(term, matches, misses):
    assert [line for line in matches + misses if any(Term(term).matches_in(line))] == matches


@given(
    st.text("ab* .\\", min_size=1, max_size=8).filter(str.strip), st.text("ab* .\\", max_size=12)
)
def test_every_match_holds_the_anchor(text, line):
    term = Term(text.strip())
    assert all(term.anchor in found[0] for found in term.matches_in(line))


def test_a_crafted_term_and_line_end():
    """With backtracking this would not end in a lifetime."""
    assert not any(Term("a*" * 90 + "b").matches_in("a" * 200_000))


def test_new_reports_what_breaks_the_rule_already(project):
    project.put("src/a.py", "import requests\n# requests is slow\n")
    project.put("src/b.py", "x = 1\nrequests.get(url)\n")
    project.put("tools/c.py", "import requests\n")
    options = ["--paths", "src/**", "--forbid", "requests,f(a, b)", "--forbid-files", "src/b.py"]
    done = project.engram("new", "Use httpx", "--body", "It is async.", *options)
    assert "2 lines break this rule already" in done.stderr
    assert "src/b.py:2: `requests` is forbidden: requests.get(url)" in done.stderr
    assert "1 existing file may no longer be changed" in done.stderr
    shown = project.json("show", done.stdout.strip())
    assert (shown["forbid"], shown["forbid_files"]) == (["requests", "f(a, b)"], ["src/b.py"])
    assert (
        "forbid: requests, f(a, b)\nforbid-files: src/b.py\n"
        in project.engram("show", shown["id"]).stdout
    )


def test_the_api_counts_within_inherited_paths_and_for_a_proposal(project):
    add_rule(project).put("tools/x.ts", NEW)
    saved = project.api.remember("Again", "Why.", supersedes=A, forbid="process.env")
    assert (saved.reach.lines, [each.place for each in saved.reach.examples]) == (
        1,
        ["src/old.ts:2"],
    )
    assert (
        project.api.remember("Maybe", "Why.", forbid="process.env", status="proposed").reach.lines
        == 2
    )
    assert project.api.remember("No rule", "Why.").reach is None


def test_limits_refuse_a_new_memory_and_warn_of_a_typed_one(project):
    for terms in (["x" * 201], [f"t{n}" for n in range(101)]):
        with pytest.raises(EngramError, match="over the limit"):
            project.api.remember("T", "B", forbid=terms)
    for typed in ("x" * 201, r"\bfoo\b", "#include <x>"):
        project.put(f"{FOLDER}/{A}_a.md", f"---\ntitle: T\nforbid: {typed}\n---\nB\n")
        assert project.codes() == ["bad-rule"]
    project.put(f"{FOLDER}/{A}_a.md", "---\ntitle: T\nforbid_files: a\nforbidden: b\n---\nB\n")
    assert project.codes() == ["unknown-key"] * 2


@pytest.mark.parametrize("status", ["proposed", "rejected", "retired", "odd"])
def test_only_an_accepted_decision_has_effect(project, status):
    add_rule(project, status=status).put("src/a.ts", NEW)
    assert blamed(project) == []


def test_a_successor_lifts_the_rule_once_it_is_accepted(project):
    add_rule(project).put("src/a.ts", NEW)
    project.write(B, supersedes=[A], status="proposed")
    assert blamed(project) == ["src/a.ts:1"]
    project.write(B, supersedes=[A])
    assert blamed(project) == []
    assert project.api.get(B).forbid == []


def test_a_record_its_sidecar_and_a_package_have_rules(project):
    project.put(f"{FOLDER}/sources.txt", f"docs/adr\nweb/{FOLDER}\n")
    project.put(
        "docs/adr/0001-a.md",
        "---\nforbid: [a_b*, f(x, y)]\nforbid_files: ['docs/**']\n---\n# 1. A\n",
    )
    project.put("docs/adr/0002-b.md", "# 2. B\n")
    project.put("docs/adr/0002-b.yaml", "forbid: [second]\n")
    project.put(
        f"web/{FOLDER}/{A}_c.md",
        "---\ntitle: C\nforbid: third\nforbid-files: ['*.css']\n---\nWhy.\n",
    )
    for path in ("x.py", "web/x.py"):
        project.put(path, "a_bc\nf(x, y)  # engram allow adr 001: agreed\nsecond\nthird\n")
    for path in ("a.css", "web/a.css", "docs/notes.md"):
        project.put(path, "text")
    assert blamed(project) == [
        "docs/notes.md", "web/a.css", "web/x.py:1", "web/x.py:3", "web/x.py:4", "x.py:1", "x.py:3",
    ]  # fmt: skip


def test_a_rule_on_top_of_a_log_is_warned_of(project):
    project.put(f"{FOLDER}/sources.txt", "DECISIONS.md\n")
    project.put(
        "DECISIONS.md", "---\nforbid: a\n---\n## ADR-1: One\n\nText.\n\n## ADR-2: Two\n\nText.\n"
    )
    assert project.codes() == ["bad-rule"]
    project.put("DECISIONS.md", "---\nforbids: a\n---\n## ADR-1: One\n\nText.\n")
    assert project.codes() == ["unknown-key"]
