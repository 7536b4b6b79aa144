import shutil

import pytest
from support.project import A, B, C, D, Project


@pytest.fixture
def team(project):
    project.write(A, "Cap payment retries at three", "The bank bans more attempts.", "retries")
    project.write(B, "Store timestamps as UTC", "Local zones broke the reports.", "utc")
    project.write(C, "Render invoices on the server", "Browsers paginate badly.", "invoices")
    project.commit()
    return project


def change(project, path, message):
    file = project.root / path
    project.put(path, (file.read_text() if file.exists() else "") + "line = 1\n")
    project.git("add", "-A")
    project.git("commit", "-qm", message)


def recalled(project, *paths, **options):
    return {hit.id: hit.reason for hit in project.api.recall(paths, **options)}


def test_declared_paths_come_first_and_a_citation_names_its_line(team):
    team.write(D, "Money is whole cents", paths=["src/**"])
    team.put("src/x.py", f"import os\n# See {A}.\n")
    first, second = team.json("recall", "src/x.py")
    assert (first["id"], first["reason"]) == (D, "its paths cover src/x.py")
    assert (second["id"], second["reason"]) == (A, "cited in src/x.py:2")
    assert second["gist"] == "The bank bans more attempts."
    assert [hit["id"] for hit in team.json("recall", "src/x.py", "--limit", 1)] == [D]


def test_commits_that_cite_a_memory_tie_it_to_the_file_through_a_rename(team):
    change(team, "pay/bank.py", f"Give up sooner, as {A} says")
    change(team, "pay/bank.py", f"Count attempts\n\nSee .agents/memories/{A}_retries.md")
    assert "cited by 2 commits" in recalled(team, "pay/bank.py")[A]
    team.git("mv", "pay", "money")
    team.commit()
    assert list(recalled(team, "money/bank.py")) == [A]


@pytest.mark.parametrize("glob", ["pay/**", "pay/", "pay/bank.py", "pay/*.{py,pyi}"])
def test_declared_paths_follow_their_files_until_they_are_fixed(team, glob):
    team.write(D, "Money is whole cents", paths=[glob, "code.py", "!pay/made.py"])
    team.commit()
    change(team, "pay/bank.py", "Add a bank")
    team.put("pay/made.py", "by a tool")
    for old, new in (("pay", "money"), ("money", "cash")):
        team.commit()
        team.git("mv", old, new)
    team.commit()
    reason = "its paths cover pay/bank.py, which is now cash/bank.py"
    assert recalled(team, "cash/bank.py") == recalled(team, "cash") == {D: reason}
    assert not recalled(team, "cash/made.py")


@pytest.fixture
def paying(team):
    for name in ("bank", "text", "tax"):
        team.put(f"pay/{name}.py", name)
    team.commit()
    return team


@pytest.mark.parametrize("others", [0, 20])
def test_only_a_file_that_left_after_the_memory_takes_it_along(paying, others):
    paying.move(("pay/text.py", "text.py"))
    paying.write(D, "Money is whole cents", paths=["pay/**"])
    for number in range(others):
        paying.write(D + 1 + number)
    paying.commit()
    assert not recalled(paying, "text.py")
    paying.write(D, "Money is cents", paths=["pay/**"])
    paying.commit()
    paying.move(("pay/tax.py", "tax.py"))
    assert list(recalled(paying, "tax.py")) == [D]
    assert not recalled(paying, "text.py")


@pytest.mark.parametrize("glob", ["pay/**", "{pay,docs}/*.py"])
def test_a_memory_that_was_rebased_over_a_move_follows_it(paying, glob):
    paying.branch("side", {"id": D, "title": "Money is whole cents", "paths": [glob]})
    for number in range(60):
        paying.put(f"pay/{number}.txt", str(number))
    paying.commit()
    paying.move(("pay", "money"))
    paying.git("rebase", "main", "side")
    assert list(recalled(paying, "money/tax.py")) == list(recalled(paying, "money")) == [D]


def test_a_name_that_another_file_took_later_is_no_former_name(paying):
    paying.write(D, "Money is whole cents", paths=["pay/tax.py"])
    paying.commit()
    paying.move(("pay/bank.py", "pay/legacy.py"))
    paying.move(("pay/tax.py", "pay/bank.py"))
    assert "which is now" in recalled(paying, "pay/bank.py")[D]
    assert not recalled(paying, "pay/legacy.py")


def test_a_file_that_changed_along_with_a_memory(team):
    team.write(D, "Queue the webhooks")
    change(team, "hooks/queue.py", "Add a queue")
    assert "written or edited in 1 commit" in recalled(team, "hooks/queue.py")[D]


def test_an_imported_record_is_cited_by_its_number(project):
    project.put("docs/adr/0007-queue.md", "# 7. Queue the webhooks\n\nStatus: accepted\n")
    project.engram("import", "docs/adr")
    project.put("x.py", "# ADR-0007\n")
    assert list(recalled(project, "x.py").values()) == ["cited in x.py:1"]
    [memory_id] = recalled(project, "x.py")
    project.put("x.txt", f"ADR-7, which is {memory_id}. " + f"{A} " * 9)
    project.write(A)
    assert recalled(project, "x.txt").keys() == {memory_id, A}


def test_a_citation_of_a_superseded_memory_brings_its_successor(team):
    team.write(D, "Never retry", supersedes=[A])
    team.put("x.py", f"# {A}\n")
    assert list(recalled(team, "x.py")) == [D]


def test_a_task_is_matched_by_its_words_however_long_it_is(team):
    task = "Raise the cap on payment retries"
    assert list(recalled(team, task=task)) == [A]
    pasted = f"{task}\n" + "at line 5\n" * 200_000
    assert [hit["id"] for hit in team.json("recall", "--task", "-", stdin=pasted)] == [A]


@pytest.mark.parametrize("task", ["thanks, go on", "What is three times four?", '" OR * (', ""])
def test_small_talk_and_unrelated_files_get_silence(team, task):
    assert recalled(team, task=task) == recalled(team, "code.py", task=task) == {}


ROUTINE = ["Bump the pinned dependency versions to " + version for version in "abcde"]
VARIED = ["Pin the client", "Drop a package", "Add a parser", "Swap the driver", "Undo a pin"]


@pytest.mark.parametrize(("subjects", "expected"), [(ROUTINE, []), (VARIED, [A])])
def test_a_file_that_mostly_changes_in_routine_commits_gets_silence(team, subjects, expected):
    change(team, "deps/lock.txt", f"Follow {A}")
    for subject in subjects:
        change(team, "deps/lock.txt", subject)
    assert list(recalled(team, "deps/lock.txt")) == expected


def test_a_task_that_reads_like_the_routine_commits_gets_silence(team):
    task = "Update the cap on payment retries"
    assert list(recalled(team, task=task)) == [A]
    for _ in range(2):
        change(team, "docs.txt", task)
    assert recalled(team, task=task) == {}


def test_only_the_ancestors_of_head_teach(team):
    team.git("checkout", "-qb", "side")
    change(team, "pay/bank.py", f"Follow {A}")
    assert list(recalled(team, "pay/bank.py")) == [A]
    team.git("checkout", "-q", "main")
    assert recalled(team, "pay/bank.py") == {}
    team.git("checkout", "-q", "side")
    team.git("commit", "-q", "--amend", "-m", f"Follow {B}")
    assert list(recalled(team, "pay/bank.py")) == [B]


def test_a_shallow_clone_and_a_damaged_history_cache(team, tmp_path):
    change(team, "other/x.py", "Start")
    change(team, "pay/bank.py", f"Follow {A}")
    team.git("clone", "-q", "--depth=2", team.root.as_uri(), tmp_path / "shallow")
    clone = Project(tmp_path / "shallow")
    assert list(recalled(clone, "pay/bank.py")) == [A]
    assert recalled(clone, "other/x.py") == {}  # The cut-off commit seems to add every file.
    clone.put(".git/engram-history.db", "rubbish" * 1000)
    assert [hit["id"] for hit in clone.json("recall", "pay/bank.py")] == [A]
    shutil.rmtree(clone.folder)
    assert recalled(clone, "pay/bank.py") == {}


def test_gits_hooks_do_not_learn_from_history(hooked):
    hooked.branch("side", A)
    hooked.git("merge", "-q", "side")
    assert hooked.cached_ids() == [A]
    assert not list(hooked.root.glob(".git/*history*"))
