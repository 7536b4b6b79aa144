"""The commit hook, with real git."""

import pytest
import yaml
from support.project import FOLDER, SOURCE, A, B, Project, needs_posix
from support.rules import NEW, TITLE, WHY, add_rule

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


@pytest.fixture
def ruled(hooked):
    return add_rule(hooked)


def commit_unchecked(project):
    project.git("add", "-A")
    project.git(*NO_HOOKS, "commit", "-qm", "x")


def test_a_refusal_gives_the_place_the_decision_and_the_ways_forward(ruled):
    token = "ghp_" + "a1B2" * 9
    ruled.put("src/a.ts", f"ok();\nuse(process.env.A || '{token}', '\x1b[2J');\n")
    refusal = ruled.commit(status=1).stderr
    for part in (
        "src/a.ts:2",
        "use(process.env.A",
        TITLE,
        str(A),
        WHY,
        "supersede",
        "engram allow",
    ):
        assert part in refusal
    assert token not in refusal
    assert "\x1b" not in refusal
    ruled.write(B, supersedes=[A])
    ruled.commit()


def test_commit_all_commit_of_a_path_and_a_partly_staged_file(ruled):
    ruled.put("src/app.ts", "run(4);\n")
    ruled.git("add", "-A")
    ruled.put("src/app.ts", f"run(4);\n{NEW}")
    ruled.put("code.py", "other\n")
    ruled.put("src/__tests__/later.ts", "x")
    ruled.git("commit", "-am", "x", status=1)
    ruled.git("commit", "-m", "x", "src/app.ts", status=1)
    ruled.git("add", "-N", "src/__tests__")
    ruled.git("commit", "-m", "only what is staged")
    ruled.git("add", "src/app.ts")
    ruled.put("src/app.ts", "run(4);\n")
    ruled.git("commit", "-m", "x", "code.py")
    ruled.git("commit", "-m", "x", status=1)


def test_amending_and_taking_back_a_forbidden_change(ruled):
    ruled.git("checkout", "-qb", "topic")
    ruled.put("src/frozen.ts", "thawed();\n")
    commit_unchecked(ruled)
    ruled.git("commit", "--amend", "-m", "reworded")
    ruled.put("src/a.ts", NEW)
    ruled.commit("--amend", status=1)
    ruled.git("rm", "-qf", "src/a.ts")
    ruled.put("src/frozen.ts", "frozen();\n")
    ruled.commit("--amend")


def test_the_first_commit(tmp_path):
    needs_posix("a POSIX shell, to run git's hooks")
    project = Project(tmp_path)
    project.git("init", "-q")
    project.engram("init")
    project.write(A, forbid=["process.env"])
    project.put("a.ts", NEW)
    project.git("add", ".agents", "a.ts")
    assert "a.ts:1" in project.git("commit", "-m", "x", status=1).stderr


def diverge(project, *, conflicting):
    """Give main and `topic` a violation each, and leave `topic` checked out."""
    for branch, options in (("topic", ["-b"]), ("main", [])):
        project.git("checkout", "-q", *options, branch)
        project.put(f"src/{branch}.ts", NEW)
        project.put("src/app.ts" if conflicting else f"src/__tests__/{branch}.ts", f"{branch}();\n")
        commit_unchecked(project)
    project.git("checkout", "-q", "topic")


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_what_a_merge_or_a_rebase_brings_is_not_blamed(ruled, command):
    diverge(ruled, conflicting=False)
    ruled.git(command, "main")
    assert (ruled.root / "src/main.ts").exists()


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_what_is_added_while_settling_a_conflict_is_blamed(ruled, command):
    diverge(ruled, conflicting=True)
    ruled.git(command, "main", status=1)
    ruled.put("src/app.ts", "both(process.env.BOTH);\n")
    refusal = ruled.commit(status=1).stderr
    assert refusal.count("is forbidden") == 1
    assert "src/app.ts:1" in refusal
    ruled.put("src/app.ts", "both();\n")
    ruled.commit()


def test_python_starts_only_while_a_rule_is_in_force(hooked, starts):
    def starts_for_code():
        starts()
        with (hooked.root / "code.py").open("a") as file:
            file.write("more\n")
        hooked.commit()
        return starts()

    hooked.write(B - 5, body="Nothing is forbidden.")
    hooked.commit()
    assert [starts_for_code(), starts_for_code()] == [0, 0]
    add_rule(hooked)
    assert [starts_for_code(), starts_for_code()] == [1, 1]
    hooked.write(B, supersedes=[A])
    hooked.commit()
    assert [starts_for_code(), starts_for_code()] == [1, 0]


@pytest.mark.parametrize("place", [f"{FOLDER}/{A}_a.md", "docs/adr/0001-a.md", "docs/one.yaml"])
def test_a_rule_that_arrives_without_a_hook_holds_and_one_that_leaves_does_not(hooked, place):
    hooked.commit()
    hooked.git("checkout", "-qb", "ruled")
    hooked.put(f"{FOLDER}/sources.txt", "docs/adr\ndocs/one.md\n")
    hooked.put("docs/one.md", "# One\n")
    hooked.put(place, "---\ntitle: T\nforbid: [process.env]\n---\n")
    commit_unchecked(hooked)
    hooked.git(*NO_HOOKS, "checkout", "-q", "main")
    hooked.git("reset", "-q", "--hard", "ruled")
    hooked.put("a.ts", NEW)
    hooked.commit(status=1)
    hooked.engram("sync")
    hooked.commit(status=1)
    hooked.put(place, "---\ntitle: T\n---\n")
    hooked.git(*NO_HOOKS, "commit", "-qm", "x", place)
    hooked.commit()


def test_an_unstaged_edit_of_the_rule_does_not_lift_it(ruled):
    ruled.write(A)
    ruled.put("src/a.ts", NEW)
    ruled.git("add", "src")
    ruled.git("commit", "-m", "x", status=1)


def test_through_pre_commit(project):
    needs_posix("a POSIX shell, to run git's hooks")
    check = yaml.safe_load((SOURCE / ".pre-commit-hooks.yaml").read_text())[0]
    config = {"repos": [{"repo": "local", "hooks": [check | {"language": "system"}]}]}
    project.put(".pre-commit-config.yaml", yaml.safe_dump(config))
    add_rule(project).run("pre-commit", "install")
    project.put("src/app.ts", NEW)
    assert "src/app.ts:1" in project.commit(status=1).stderr
    project.put("src/app.ts", "fine();\n")
    project.commit()
