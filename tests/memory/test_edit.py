"""`engram edit`, on memories and on records."""

import pytest
from support.project import FOLDER, A, B, needs_posix, snapshot

from engram import EngramError

NYGARD = "# 1. Use queues\n\nDate: 2020-01-02\n\n## Status\n\nAccepted\n\n## Decision\n\nWe use queues.\n"
LOG = "# Decisions\n\n## ADR-1: One\n\nStatus: accepted\n\nFirst.\n\n## ADR-2: Two\n\nStatus: accepted\n\nSecond.\n"


def listed(project, path, text):
    project.put(f"{FOLDER}/sources.txt", f"{path}\n")
    return project.put(path, text)


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("", {"paths": ["src/**", "*.py"]}, 'paths: [src/**, "*.py"]\n'),
        ("Paths: a, b  # why\n# more\n", {"paths": ["c"]}, "Paths: [c]  # why\n# more\n"),
        (
            "paths:\n  - a  # one\n  - 'b'\nx: y\n",
            {"paths": ["a", "*c"]},
            "paths:\n  - a  # one\n  - '*c'\nx: y\n",
        ),
        (
            "paths:\n  - a  # one\n  - b  # two\n",
            {"paths": ["b", "c", "d"]},
            "paths:\n  # a: one\n  - b  # two\n  - c\n  - d\n",
        ),
        ("forbid: ['# noqa']  # why\nx: y\n", {"forbid": []}, "# why\nx: y\n"),
        ("topics: #a #b\n", {"topics": ["C"]}, "topics: [c]\n"),
        (
            "status: draft\n",
            {"status": "accepted", "forbid_files": "x"},
            "status: accepted\nforbid-files: [x]\n",
        ),
        ("paths:   a\n", {"paths": "a", "status": "accepted", "topics": []}, "paths:   a\n"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_key_changes_in_a_memory(project, before, keys, after, line_end):
    def content(keys):
        return f"\ufeff---\ntitle:  Fix #1\n{keys}---\n\nBody  \n---\nno end".replace(
            "\n", line_end
        ).encode()

    file = project.put(f"{FOLDER}/{A}_a.md", content(before))
    assert bool(project.api.edit(A, **keys).changed) == (before != after)
    assert file.read_bytes() == content(after)


@pytest.mark.parametrize(
    ("path", "text", "added"),
    [
        (
            "adr/0001-a.md",
            NYGARD,
            '\n<!-- engram paths: [src/**] -->\n<!-- engram forbid: ["a--\\x3eb"] -->\n',
        ),
        (
            "adr/0001-a.md",
            NYGARD.replace("\n", "\r\n"),
            '\r\n<!-- engram paths: [src/**] -->\r\n<!-- engram forbid: ["a--\\x3eb"] -->\r\n',
        ),
        (
            "adr/0001-a.rst",
            "Use queues\n==========\n\nWe use queues.\n",
            '\n.. engram paths: [src/**]\n.. engram forbid: ["a--\\x3eb"]\n',
        ),
        (
            "adr/0001-a.adoc",
            "= Use queues\n\nWe use queues.\n",
            '\n// engram paths: [src/**]\n// engram forbid: ["a--\\x3eb"]\n',
        ),
        (
            "adr/0001-a.md",
            '+++\ntitle = "Use queues"\n+++\nWe use queues.\n',
            '\n<!-- engram paths: [src/**] -->\n<!-- engram forbid: ["a--\\x3eb"] -->\n',
        ),
    ],
)
def test_a_record_without_frontmatter_gets_comments_at_its_end(project, path, text, added):
    file = listed(project, path, text)
    body = project.api.get("ADR-1").body
    project.api.edit("ADR-1", paths=["src/**"], forbid=["a-->b"])
    assert file.read_bytes() == (text + added).encode()
    record = project.api.get("ADR-1")
    assert (record.paths, record.forbid, record.body) == (["src/**"], ["a-->b"], body)
    project.api.edit("ADR-1", paths=[], forbid=[])
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("path", "before", "keys", "after"),
    [
        (
            "adr/0001-a.md",
            "---\nstatus: accepted\n---\n# A\n",
            {"paths": ["a"], "topics": ["b"], "status": "rejected"},
            "---\nstatus: rejected\npaths: [a]\ntags: [b]\n---\n# A\n",
        ),
        ("adr/0001-a.md", NYGARD, {"status": "retired"}, NYGARD.replace("Accepted", "Deprecated")),
        (
            "adr/0001-a.md",
            "# A\n\n* **Status:** in review\n\nAccepted by all.\n",
            {"status": "accepted"},
            "# A\n\n* **Status:** accepted\n\nAccepted by all.\n",
        ),
        (
            "adr/0001-a.md",
            "# A\n\n| Date | Status |\n|---|---|\n| 2020-01-02 | DRAFT |\n",
            {"status": "accepted"},
            "# A\n\n| Date | Status |\n|---|---|\n| 2020-01-02 | ACCEPTED |\n",
        ),
        (
            "adr/0001-a.md",
            "# A\n\nText",
            {"status": "proposed"},
            "# A\n\nText\n\n<!-- engram status: proposed -->\n",
        ),
        (
            "adr/0001-a.md",
            "# A\n\nTags: x\n",
            {"topics": []},
            "# A\n\nTags: x\n\n<!-- engram topics: [] -->\n",
        ),
        ("adr/0001-a.mdx", "# A\n", {"paths": ["a"]}, "---\npaths: [a]\n---\n\n# A\n"),
        (
            ".cursor/rules/a.mdc",
            "---\nglobs: a/**\n---\nText\n",
            {"paths": ["*.ts", "b"]},
            "---\nglobs: *.ts,b\n---\nText\n",
        ),
        (
            ".github/instructions/a.instructions.md",
            "---\napplyTo: a\n---\nText\n",
            {"paths": ["*.ts", "b"]},
            '---\napplyTo: "*.ts,b"\n---\nText\n',
        ),
    ],
)
def test_a_record_is_edited_where_it_states_the_key(project, path, before, keys, after):
    file = listed(project, path, before)
    project.api.edit(path, **keys)
    assert file.read_text() == after


def test_one_entry_of_a_log(project):
    file = listed(project, "DECISIONS.md", f"---\npaths: [old/**]\n---\n{LOG}")
    project.api.edit("ADR-1", paths=["a/**"], forbid=["x"])
    project.api.edit("ADR-2", status="rejected")
    one, two = (project.api.get(each) for each in ("ADR-1", "ADR-2"))
    assert (one.paths, one.forbid, one.status) == (["a/**"], ["x"], "accepted")
    assert (two.paths, two.forbid, two.status) == (["old/**"], [], "rejected")
    assert (
        "First.\n\n<!-- engram paths: [a/**] -->\n<!-- engram forbid: [x] -->\n\n## ADR-2"
        in file.read_text()
    )


def test_what_cannot_be_set_changes_nothing(project):
    project.put(f"{FOLDER}/sources.txt", f"adr\nweb/{FOLDER}\n")
    project.put("adr/rejected/0001-a.md", NYGARD)
    project.put(f"web/{FOLDER}/{B}_b.md", "---\ntitle: B\n---\nText\n")
    project.write(A)
    before = {path: each for path, each in snapshot(project.root).items() if ".git" not in path}
    for given, keys, message in (
        (B, {"topics": ["fine"], "paths": ["api/**"]}, "must lie inside that package"),
        (A, {"status": "odd"}, "not a status"),
        (A, {"forbid": ["ghp_" + "a1B2" * 9]}, "secret"),
        (A, {}, "name something to change"),
    ):
        with pytest.raises(EngramError, match=message):
            project.api.edit(given, **keys)
    assert before.items() <= snapshot(project.root).items()


def test_the_command_reports_the_change_and_the_reach_of_a_rule(project):
    project.write(A, "No prints", paths=["old"])
    done = project.engram("edit", A, "--paths", "*.py,nowhere/**", "--forbid", "print(")
    assert done.stdout.splitlines()[1:] == [
        '  paths: ["*.py", nowhere/**] (was [old])',
        '  forbid: ["print("] (was none)',
    ]
    assert "code.py:1" in done.stderr
    assert "nowhere/** matches no file" in done.stderr
    assert project.json("edit", A, "--forbid", "")["changed"] == {
        "forbid": {"old": ["print("], "new": []}
    }


def test_with_no_option_the_editor_opens(project):
    needs_posix("a POSIX shell")
    project.write(A)
    done = project.engram("edit", A, env={"GIT_EDITOR": "echo broken >"})
    assert "no frontmatter" in done.stderr
    project.write(A)
    assert "did not run" in project.engram("edit", A, env={"GIT_EDITOR": "vi"}, status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: accepted on 2021-03-04 by the platform team\n---\n# A\n",
        "---\nstatus:\n  - status: proposed\n  - status: accepted\n---\n# A\n",
        "# A\n\n## Status\n\nSuperseded by [B](0002-b.md)\n",
        "# A\n\n## Status\n\n- 2020-01-01 Proposed\n- 2020-02-01 Accepted\n",
        "# A\n\nStatus: Accepted by Jane\n",
    ],
)
def test_a_status_that_says_more_is_left_to_a_person(project, text):
    file = listed(project, "adr/0001-a.md", text)
    with pytest.raises(EngramError, match="by hand"):
        project.api.edit("ADR-1", status="rejected")
    assert file.read_text() == text


def test_both_statements_of_a_status_change_and_examples_are_left_alone(project):
    examples = "```\nstatus: accepted\n```\n\n    <!-- engram forbid: [x] -->\n\n<!-- engram paths: [a] --> Note\n"
    text = f"---\nstatus: accepted\n---\n# A\n\n{examples}\n## Status\n\nAccepted\n"
    file = listed(project, "adr/0001-a.md", text)
    assert (project.api.get("ADR-1").forbid, project.api.get("ADR-1").paths) == ([], [])
    project.api.edit("ADR-1", status="rejected")
    assert file.read_text() == text.replace("accepted", "rejected", 1).replace(
        "Accepted", "Rejected"
    )


def test_accepting_a_proposal_says_what_follows(project):
    project.write(A, "Old", paths=["*.py"])
    project.write(B, supersedes=[A], status="proposed", forbid=["print"])
    edited = project.api.edit(B, status="accepted", paths=[])
    assert edited.reach.lines == 1
    assert [warning.count("Old") for warning in edited.warnings] == [1, 1]
