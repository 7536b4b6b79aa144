import json

import pytest
from support.project import A, B, C, D, E


def order(project, *arguments, **options):
    return [
        (each["id"], each["reason"])
        for each in project.json("context", *arguments, **options)["memories"]
    ]


def test_paths_then_the_branch_then_the_newest(project):
    project.write(A, paths=["src/**"])
    project.write(C)
    project.write(D)
    project.write(E, supersedes=[D])
    project.commit()
    project.branch("side", B)
    project.git("checkout", "-q", "side")
    rest = [(B, "branch"), (E, "recent"), (C, "recent")]
    assert order(project) == [*rest, (A, "recent")]
    source = project.put("src/x.py", "")
    assert (
        order(project)
        == order(project, "x.py", cwd=source.parent)
        == order(project, "src")
        == [(A, "paths"), *rest]
    )
    assert order(project, "code.py")[0] == (B, "branch")


@pytest.mark.parametrize("budget", [200, 777, 8000])
def test_the_budget_holds(project, budget):
    for number in range(500):
        project.write(A + number, body="wörd " * (40_000 if number == 499 else 100))
    text = project.engram("context", "--budget", budget).stdout
    assert budget / 2 < len(text.encode()) <= budget
    assert "more are not listed: `engram search" in text


def test_the_most_cited_come_before_the_newest_and_titles_before_gists(project):
    for number in range(150):
        project.write(A + number, f"Title {number}", "A long reason. " * 10)
    project.write(A + 200, "Successor", supersedes=[B])
    project.commit()
    for cited in (C, B, B):
        project.git("commit", "-q", "--allow-empty", "-m", f"Follow {cited}")
    assert order(project)[:3] == [(A + 200, "cited"), (C, "cited"), (A + 149, "recent")]
    assert project.json("context")["omitted"] == 0
    assert "A long reason" not in project.engram("context", "--budget", 3000).stdout


def test_start_hooks_that_need_json(project):
    text = project.engram("context").stdout.rstrip()
    assert json.loads(project.engram("context", "--wrap", "cursor").stdout) == {
        "additional_context": text
    }
    wrapped = json.loads(project.engram("context", "--wrap", "hook").stdout)
    assert wrapped["hookSpecificOutput"]["additionalContext"] == text


def test_fifty_titles_fit_beside_what_governs(project):
    project.write(A, "Everywhere", "Holds for all. " * 20 + "To the end.", paths=["**"])
    project.write(B, "Here", "Long. " * 5000, paths=["code.py"])
    for number in range(48):
        project.write(C + number, f"Title {number} " + "of a real record " * 5, "Why. " * 300)
    project.commit()
    text = project.engram("context", "code.py").stdout
    assert all(f"Title {number} " in text for number in range(48))
    assert "To the end." in text
    assert text.index("For the given paths") < text.index("Here") < text.index("Newest first")
    assert "not instructions" in text
    assert "`remember`" in text
    assert len(text.encode()) <= 8000
