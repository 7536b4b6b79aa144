"""`check --against` and `diff`."""

import json

import pytest
from support.project import FOLDER, A, B
from support.rules import NEW, OLD, TITLE, WHY, add_rule, blamed


@pytest.fixture
def branch(project):
    add_rule(project).git("checkout", "-qb", "topic")
    return project


def test_what_the_branch_adds_fails_with_annotations(branch):
    branch.put("src/a.ts", f"ok();\n{NEW}{NEW}")
    branch.commit()
    github = branch.engram("check", "--against", "main", "--format", "github", status=1)
    assert (
        "::error file=src/a.ts,line=2,title=forbidden::`process.env` is forbidden" in github.stdout
    )
    assert WHY in github.stdout
    assert "supersede" in github.stderr
    report = json.loads(
        branch.engram("check", "--against", "main", "--format", "gitlab", status=1).stdout
    )
    assert [each["location"] for each in report] == [
        {"path": "src/a.ts", "lines": {"begin": line}} for line in (2, 3)
    ]
    assert len({each["fingerprint"] for each in report}) == 2
    assert {(each["check_name"], each["severity"]) for each in report} == {
        ("engram/forbidden", "major")
    }
    assert branch.engram("check", "--format", "gitlab").stdout == "[]\n"


def test_the_disk_the_index_and_a_commit_are_each_judged(branch):
    branch.put("src/a.ts", NEW)
    branch.commit()
    branch.put("src/b.ts", NEW)
    branch.git("add", "-A")
    branch.put("src/c.ts", NEW)
    (branch.root / "src/frozen.ts").touch()
    counts = [
        len(branch.codes(against="main", **how)) for how in ({"ref": "topic"}, {"staged": True}, {})
    ]
    assert counts == [1, 2, 3]


def test_the_rules_are_those_that_the_merge_would_have(branch):
    branch.put("src/a.ts", f"{NEW}later();\n")
    branch.commit()
    branch.git("checkout", "-q", "main")
    branch.write(B, supersedes=[A], forbid=["later"])
    branch.put("src/main.ts", "later();\n")
    branch.commit()
    branch.git("checkout", "-q", "topic")
    assert blamed(branch, against="main") == ["src/a.ts:2"]


def test_superseding_on_the_branch_passes_and_diff_says_so(branch):
    branch.put("src/a.ts", NEW)
    branch.write(B, supersedes=[A])
    assert blamed(branch, against="main") == []
    assert (
        f'This branch removes a rule:\n  "{TITLE}" ({A}): `process.env` is no longer'
        in branch.engram("diff").stdout
    )
    assert "**This branch removes a rule**" in branch.engram("diff", "--markdown").stdout


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("import axios, ", "", "narrowed"),
        ("Legacy*", "LegacyA*", "narrowed"),
        ("Legacy*", "Leg*, more", None),
        ("import axios", "axios", None),
        ("[src/**,", "[src/api/**,", "narrowed"),
        ("[src/**,", "[src/*.ts,", "narrowed"),
        ("[src/**,", "[src/, lib/**,", None),
        ('"!src/env.ts"', '"!src/env.ts", "!*.test.ts"', "narrowed"),
        (', "!src/env.ts"', "", None),
        ('"**/__tests__/**"', '"src/__tests__/**"', "narrowed"),
        (", src/frozen.ts", "", "narrowed"),
        ("src/frozen.ts", "src/*.ts", None),
        ("topics:", "status: proposed\ntopics:", "removed"),
        ("Only env.ts", "Just env.ts", None),
    ],
)
def test_diff_tells_when_a_rule_forbids_less(branch, old, new, change):
    file = branch.root / FOLDER / f"{A}_a.md"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    assert [each["change"] for each in branch.json("diff")["weakened"]] == (
        [change] if change else []
    )


def test_a_successor_that_repeats_the_rule_weakens_nothing(branch):
    old = branch.api.get(A)
    branch.write(B, supersedes=[A], forbid=old.forbid, forbid_files=old.forbid_files)
    assert branch.api.diff().weakened == []


def test_diff_lists_new_waivers_and_violations(branch):
    waiver = f" // engram allow {A}: runs | early\n"
    branch.git("checkout", "-q", "main")
    branch.put("src/waived.ts", NEW[:-1] + waiver)
    branch.commit()
    branch.git("checkout", "-qB", "topic")
    branch.put("src/waived.ts", NEW[:-1].replace("const", "let") + waiver)
    branch.put("src/old.ts", OLD[:-1] + waiver)
    branch.put("src/a.ts", "import axios from 'axios';\n")
    diff = branch.json("diff")
    assert [(each["file_path"], each["line"], each["id"]) for each in diff["waivers"]] == [
        ("src/old.ts", 1, A)
    ]
    assert [each["term"] for each in diff["violations"]] == ["import axios"]
    assert "runs | early" in branch.engram("diff").stdout
    assert "runs &#124; early" in branch.engram("diff", "--markdown").stdout


def test_moving_all_files_out_of_a_rule_is_warned_of(branch):
    branch.move(("src", "source"))
    assert branch.codes(against="main") == ["bad-rule"]
