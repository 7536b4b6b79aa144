"""`recall`, the refusal before an edit, `diff` and `stale` follow moves alike."""

import pytest
from support.agent import Agent, is_refusal
from support.project import A, B, Project, wait_until

from engram.cache.guard import WriteGuard


@pytest.fixture
def project(project):
    for name in "abcde":
        project.put(f"src/{name}.py", "".join(f"{name} {number}\n" for number in range(30)))
    project.commit()
    return project


def decide(project):
    project.write(A, "Money is cents", paths=["src/**"])
    project.commit()


def governing(project, path):
    return [hit.id for hit in project.api.recall([path]) if "paths cover" in hit.reason]


def test_a_file_that_strayed_earlier_does_not_keep_the_folder_from_being_followed(project):
    decide(project)
    project.move(("src/a.py", "util/a.py"))
    project.move(("src", "lib"))
    assert governing(project, "lib/new.py") == governing(project, "util/a.py") == [A]
    assert governing(project, "util/new.py") == []
    assert not project.api.stale(fix=True)[0].fixed  # The new glob would drop util/a.py.


def test_a_rebase_over_a_move_forgets_the_files_that_strayed_before_it(project):
    project.move(("src/a.py", "util/a.py"))
    project.branch("side", {"id": A, "paths": ["src/**"]})
    project.move(("src", "lib"))
    project.git("rebase", "main", "side")
    assert governing(project, "lib/new.py") == [A]
    assert governing(project, "util/a.py") == []
    assert project.api.stale(fix=True)[0].fixed


def test_files_that_move_to_the_root_do_not_make_everything_governed(project):
    decide(project)
    project.move(*((f"src/{name}.py", f"{name}.py") for name in "abcde"))
    assert governing(project, "a.py") == [A]
    assert governing(project, "docs/x.md") == []
    assert not project.api.stale(fix=True)[0].fixed


def test_a_partial_clone_follows_files_that_were_edited_as_they_moved(project, tmp_path):
    decide(project)
    project.git("mv", "src", "lib")
    for path in project.root.glob("lib/*"):
        path.write_text(path.read_text() + "import lib\n")
    project.commit()
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), "../partial")
    clone = Project(tmp_path / "partial")
    assert governing(clone, "lib/a.py") == governing(clone, "lib/new.py") == [A]
    assert clone.api.stale(fix=True)[0].fixed


def test_one_refusal_names_a_direct_and_a_moved_decision(project):
    decide(project)
    project.write(B, "Use tabs", paths=["*.py"])
    project.move(("src", "lib"))
    sessions = iter(range(100))

    def names_both():  # A hook's time for git is short, so a busy machine may need another try.
        refusal = Agent(project)("edit", file="lib/a.py", session_id=str(next(sessions)))
        return is_refusal(refusal) and "Use tabs" in refusal and "Money is cents" in refusal

    wait_until(names_both)


def test_diff_lists_new_files_on_the_branch_that_makes_the_move(project):
    decide(project)
    project.git("checkout", "-qb", "side")
    project.move(("src", "lib"))
    project.put("lib/new.py", "x")
    assert "lib/new.py" in project.api.diff().files[A]


def test_diff_says_when_head_lacks_the_history_to_follow_moves(project):
    decide(project)
    project.move(("src", "lib"))
    project.branch("side", B)
    assert project.api.diff("main", "side").notice is None
    project.git("checkout", "-q", "main~")
    assert "HEAD lacks the history of side" in project.api.diff("main", "side").notice


def test_stale_reads_as_far_back_while_another_engram_holds_the_commit_index(project, monkeypatch):
    monkeypatch.setattr("engram.recall.commit_index._MOST_COMMITS_IN_A_HURRY", 1)
    decide(project)
    project.move(("src", "lib"))
    project.commit()
    with WriteGuard(str(project.root / ".git/engram-history.db")):
        assert "renamed to lib/a.py" in project.api.stale()[0].reason
