"""Recall from what a change or a file says, with no history to go by."""

import json

import pytest
from support.agent import EVENTS, WITH_A_REPLY_SIGNAL, Agent, is_refusal
from support.project import A, B, C, D

from engram.recall import evidence, ranking
from engram.recall.evidence import Sign
from engram.recall.work import read_patch

REASON = "the change uses `CalendarRange`, which this decision names"
NEW_LINE = "span = CalendarRange(start, end)"


@pytest.fixture
def project(project):
    project.write(
        A, "Keep dates in whole days", "Never build a `CalendarRange` from times.", "days"
    )
    project.write(B, "Split the package", "Each has its own package.json and index.", "package")
    project.write(C, "Render invoices on the server", "Browsers paginate badly.", "invoices")
    project.commit()
    project.put("src/pay.py", "RETRIES = 3\n")
    project.commit()
    return project


def reasons(hits):
    return {hit["id"]: hit["reason"] for hit in hits}


def test_a_patch_from_stdin_a_file_or_python(project):
    project.put("src/pay.py", f"{NEW_LINE}\n")
    patch = project.git("diff").stdout
    project.git("checkout", ".")
    saved = project.put("../change.patch", "\ufeff" + patch.replace("\n", "\r\n"))
    assert reasons(project.json("recall", "--patch", "-", stdin=patch)) == {A: REASON}
    assert reasons(project.json("recall", "--patch", saved)) == {A: REASON}
    assert [hit.reason for hit in project.api.recall(patch=patch)] == [REASON]
    assert "not a patch" in project.engram("recall", "--patch", "-", stdin="hi", status=1).stderr


def test_only_new_lines_count(project):
    header = "--- a/src/pay.py\n+++ b/src/pay.py\n@@ -1 +1 @@\n"
    assert project.api.recall(patch=f"{header}-{NEW_LINE}\n+x = 1\n {NEW_LINE}\n") == []
    assert project.api.recall(patch=f"{header}-{NEW_LINE}\n+    {NEW_LINE}\n") == []


def test_the_forms_of_a_patch():
    patch = (
        '--- /dev/null\n+++ "b/caf\\303\\251.py"\n@@ -0,0 +1,2 @@\n+a\n+++ b\n'
        "rename from old.py\nrename to new.py\n--- plain.c\t2024-01-01\n+++ plain.c\t2024-01-02\n+c"
    )
    assert read_patch(patch) == (["café.py", "old.py", "new.py", "plain.c"], "a\n++ b\nc", "")
    binary = "diff --git a/my logo.png b/my logo.png\nBinary files a/my logo.png and b/my logo.png"
    assert read_patch(binary).paths == ["my logo.png"]


@pytest.mark.parametrize(
    "options", [["--color=always"], ["--relative"], ["--dst-prefix=new/copy/"]]
)
def test_a_patch_as_people_make_it_finds_what_governs_its_files(project, options):
    project.write(D, paths=["src/pay.py"])
    folder = project.put("src/pay.py", "RETRIES = 4\n").parent
    patch = project.git("diff", "--src-prefix=old/", *options, cwd=folder).stdout
    assert project.json("recall", "--patch", "-", stdin=patch, cwd=folder)[0]["id"] == D


def test_a_small_edit_speaks_even_where_the_history_looks_automated(project):
    for version in range(5):
        project.put("src/pay.py", str(version))
        project.git("commit", "-qam", f"Bump the pinned dependency versions to {version}")
    patch = f"--- a/src/pay.py\n+++ b/src/pay.py\n+{NEW_LINE}\n"
    assert [hit.reason for hit in project.api.recall(patch=patch)] == [REASON]


def test_a_files_own_names(project):
    project.put("src/pay.py", f"{NEW_LINE}\n")
    expected = "src/pay.py uses `CalendarRange`, which this decision names"
    assert reasons(project.json("recall", "src/pay.py")) == {A: expected}


@pytest.mark.parametrize("path", ["package.json", "src/package.py", "web/index.ts"])
def test_a_common_file_or_one_word_is_no_evidence(project, path):
    project.write(D, "Release on Tuesdays", "Announce it on GitHub.")
    project.put(path, "// A read-only copy, for a GitHub bug.")
    assert project.api.recall(path) == []
    assert project.api.recall(task="Fix the package") == []


def edit_of(name, text):
    """The event that follows an edit, in one agent's own words."""
    event = json.loads(json.dumps(EVENTS[name]["edit"]).replace("@FILE@", "src/pay.py"))
    arguments = event["tool_input"]
    for key in arguments:
        if key.startswith("new"):
            arguments[key] = text
        elif key == "command":
            arguments[key] = arguments[key].replace("RETRIES = 5", text)
    moment = {key: value for key, value in EVENTS[name]["read"].items() if key.startswith("hook")}
    return {"tool_input": arguments, **moment}


@pytest.mark.parametrize("name", [*WITH_A_REPLY_SIGNAL, "vscode"])
def test_an_edits_text_brings_the_decision_after_the_edit_and_never_refuses_it(project, name):
    agent, after = Agent(project, name), edit_of(name, NEW_LINE)
    agent("start")
    assert not is_refusal(agent("edit", tool_input=after["tool_input"]))
    assert REASON in agent("edit", **after)
    assert agent("edit", **after) == ""


def test_history_alone_answers_a_question_but_is_not_volunteered(project):
    project.put("src/pay.py", "RETRIES = 4\n")
    project.git("commit", "-qam", f"Follow {C}")
    assert [hit.id for hit in project.api.recall("src/pay.py")] == [C]
    assert "bear on this" not in Agent(project)("read")


def test_a_reason_shows_the_whole_word(project):
    for subject in ("Tune redis eviction", "Shard redis"):
        project.git("commit", "-q", "--allow-empty", "-m", f"{subject}\n\nSee {C}.")
    [hit] = project.api.recall(task="Change the redis eviction")
    assert hit.reason == "cited by 2 commits that spoke of 'redis'"


def test_a_refusal_gives_the_whole_decision_section(project):
    rules = " ".join(f"Rule {number} holds for every payment." for number in range(30))
    project.write(D, "Pay", f"## Context\n\nBanks.\n\n## Decision\n\n{rules}", paths=["src/**"])
    refusal = Agent(project)("edit")
    assert rules in refusal
    assert "Banks" not in refusal


@pytest.mark.parametrize(
    ("question", "kind", "too_weak", "enough"),
    [
        (ranking.FILES, evidence.FOLDER_HISTORY, 0.22, 0.25),
        (ranking.FILES, evidence.CITED_IN_FILE, 0.75, 0.83),
        (ranking.CHANGE, evidence.NAMES_IN_CHANGE, 0.55, 0.6),
        (ranking.TASK, evidence.TASK_WORDS, 0.74, 0.82),
        (ranking.TASK, evidence.SUBJECT_HISTORY, 0.2, 0.22),
        (ranking.FILES_AND_TASK, evidence.NAMES_IN_TASK, 0.83, 0.92),
    ],
)
def test_no_threshold_has_drifted(question, kind, too_weak, enough):
    """If this fails, run `benchmarks.fit_recall`, and update docs/maintainers/evaluation.md."""
    asked = ranking.Question(question, 0, False)
    assert not ranking.rank({A: {kind: Sign(too_weak, "")}}, asked)
    assert ranking.rank({A: {kind: Sign(enough, "")}}, asked)


@pytest.mark.parametrize(
    ("signs", "is_sure"),
    [
        ({}, False),
        ({evidence.NAMES_IN_FILES: 0.7}, False),
        ({evidence.NAMES_IN_FILES: 0.8}, True),
        ({evidence.CITED_IN_FILE: 0.9}, False),
        ({evidence.CITED_IN_FILE: 0.3, evidence.NAMES_IN_FILES: 0.45}, True),
        ({evidence.NAMES_IN_CHANGE: 0.35}, False),
        ({evidence.NAMES_IN_CHANGE: 0.45}, True),
        ({evidence.TASK_TITLE: 0.4, evidence.TASK_WORDS: 1.5}, False),
        ({evidence.TASK_TITLE: 0.5, evidence.TASK_WORDS: 0.45}, True),
    ],
)
def test_what_is_volunteered_has_not_drifted(signs, is_sure):
    """If this fails, label `benchmarks.volunteered` again, and update the docs' figures."""
    found = {kind: Sign(value, "") for kind, value in {evidence.FOLDER_HISTORY: 1, **signs}.items()}
    assert ranking.is_sure(found, ranking.Question(ranking.FILES, 0, False)) == is_sure
