"""The promise that a model has read a file's decisions before its edit tool changes the file."""

import json
import re

import pytest
from support.agent import DECISION, EVENTS, WITH_A_REPLY_SIGNAL, Agent, govern, is_refusal
from support.project import FOLDER, A, B, C, Project, needs_posix

THREE_FILES = [f"src/new/{name}.py" for name in "abc"]


@pytest.fixture
def project(project):
    project.put("src/pay.py", "RETRIES = 3\n")
    project.commit()
    return govern(project)


@pytest.fixture
def claude(project):
    agent = Agent(project)
    agent("start")
    return agent


@pytest.mark.parametrize("name", EVENTS)
def test_every_edit_of_a_reply_is_refused_and_every_retry_goes_through(project, name):
    agent = Agent(project, name)
    for file in THREE_FILES:
        refusal = agent("edit", file=file)
        assert is_refusal(refusal)
        assert DECISION in refusal
    if name in WITH_A_REPLY_SIGNAL:
        agent.next_reply()
    else:
        agent.think()
    assert [agent("edit", file=file) for file in THREE_FILES] == ["", "", ""]


@pytest.mark.parametrize("name", EVENTS)
def test_a_read_in_the_same_reply_does_not_count_however_slow_the_reply(project, name):
    agent = Agent(project, name)
    assert DECISION in agent("read")
    agent.think()
    assert is_refusal(agent("edit"))


@pytest.mark.parametrize("name", WITH_A_REPLY_SIGNAL)
def test_a_read_in_an_earlier_reply_counts(project, name):
    agent = Agent(project, name)
    agent("read")
    agent.next_reply()
    assert agent("edit") == ""


def test_a_prompt_shows_that_all_before_it_was_read(claude):
    claude("read")
    claude("prompt", prompt="Go on.")
    assert claude("edit") == ""


def reworded_edit(agent, number, **fields):
    arguments = {"file_path": str(agent.project.root / "src/pay.py"), "new_string": str(number)}
    return agent("edit", tool_input=arguments, **fields)


@pytest.mark.parametrize(("name", "refusals"), [("cursor", 1), ("claude", 3)])
def test_a_reworded_retry_gets_through_with_no_sign_of_a_new_reply(project, name, refusals):
    agent = Agent(project, name)
    for number in range(refusals):
        assert is_refusal(reworded_edit(agent, number))
        agent.think()
    assert reworded_edit(agent, refusals) == ""


def test_a_retry_does_not_vouch_for_a_read_in_its_own_reply(project):
    project.write(B, "Keep it short", paths=["code.py"])
    project.commit()
    cursor = Agent(project, "cursor")
    assert is_refusal(cursor("edit"))
    cursor("read", file="code.py")
    cursor.think()
    assert cursor("edit") == ""
    assert is_refusal(cursor("edit", file="code.py"))


def test_a_reworded_retry_gets_through_from_outside_any_repository(claude, tmp_path):
    claude.next_reply()
    replies = []
    for number in range(4):
        replies.append(reworded_edit(claude, number, cwd=str(tmp_path)))
        claude.think()
    assert replies[-1] == ""


def test_slow_edits_of_one_file_in_one_reply_are_all_refused(claude):
    claude.next_reply()
    for number in range(4):
        assert is_refusal(reworded_edit(claude, number))
        claude.think()
    assert reworded_edit(claude, 0) == ""  # The very same edit always gets through.


@pytest.mark.parametrize("name", ["copilot", "vscode", "cursor"])
def test_other_agents_that_run_claudes_hooks_are_answered_in_their_own_way(project, name):
    agent = Agent(project, name, hook="claude")
    refusal = json.loads(agent("edit"))
    assert DECISION in (refusal["agent_message"] if name == "cursor" else str(refusal))
    assert agent("edit", file="code.py") == ""
    agent.next_reply()
    if name == "copilot":
        assert reworded_edit(agent, 1) == ""


def test_decisions_that_do_not_fit_arrive_later_and_block_no_retry(project, claude):
    for number in range(70):
        project.write(B + number, f"Rule {number}", "Text. " * 60, paths=["src/**"])
    told = claude("edit")
    assert "more did not fit here" in told
    claude.next_reply()
    for _ in range(4):
        assert claude("edit") == ""
        told += claude("read", file="code.py")
    assert {int(n) for n in re.findall(r"Rule (\d+) \[", told)} == set(range(70))
    assert claude("read") == ""


def test_a_gemini_sub_agent_has_a_conversation_of_its_own(project):
    gemini, call = Agent(project, "gemini"), {"tool_name": "invoke_agent", "tool_input": {}}
    gemini("start")
    for _ in range(2):
        assert gemini("edit", **call) == ""
        assert "its paths cover src/pay.py" in gemini("read")
        gemini.next_reply()
        assert gemini("edit") == ""
        gemini("read", **call)
    assert is_refusal(gemini("edit"))


def test_the_file_chooses_the_repository(project, claude, tmp_path):
    needs_posix("a POSIX shell, for `git submodule`")
    other = Project.create(tmp_path / "dep")
    other.write(B, "Keep the API", paths=["*.py"])
    other.commit()
    project.git("submodule", "add", "-q", other.root, "src/new/dep")
    inside = str(project.root / "src/new/dep")
    assert is_refusal(claude("edit", cwd=inside))
    claude.next_reply()
    assert claude("edit", cwd=inside) == ""
    both = claude("edit", session_id="two", file="src/new/dep/code.py")
    assert DECISION in both
    assert "Keep the API" in both
    elsewhere = claude("edit", session_id="three", file=other.root / "code.py")
    assert "Keep the API" in elsewhere
    assert DECISION not in elsewhere


def test_a_worktree_inside_another_gets_only_its_own_decisions(project, claude):
    project.git("worktree", "add", "-q", "src/new/tree", "-b", "side", "HEAD~2")
    assert claude("edit", file="src/new/tree/src/pay.py") == ""


@pytest.mark.parametrize(
    ("link", "target", "file"),
    [
        ("src/new/link.py", "../../code.py", "src/new/link.py"),
        ("link.py", "src/pay.py", "link.py"),
        ("src/new/out", "../../../home", "src/new/out/a.py"),
        ("../alias", "repo", "../alias/src/pay.py"),
    ],
)
def test_a_symlink_is_matched_by_both_its_names(project, claude, link, target, file):
    (project.root / "src/new").mkdir()
    (project.root / link).symlink_to(target)
    assert is_refusal(claude("edit", file=file))


@pytest.mark.parametrize(
    "command",
    [
        "for f in src/*; do echo x >>$f; done",
        "rm -r s*c",
        "git revert --no-edit HEAD~",
        "d=src/new; mkdir $d; echo x >$d/a",
        "for f in src/*; do echo x >>$f; done; git commit -qam x",
    ],
)
@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
def test_a_command_brings_the_decisions_of_the_files_that_it_changed(
    project, claude, command, event
):
    project.run("sh", "-c", command)
    told = claude("shell", hook_event_name=event, tool_input={"command": command})
    assert DECISION in told
    assert json.loads(told)["hookSpecificOutput"]["hookEventName"] == event


def test_a_command_is_not_blamed_for_earlier_changes_or_a_checkout(project, claude):
    project.git("checkout", "-qb", "side")
    project.put("src/pay.py", "RETRIES = 9\n")
    project.commit()
    project.git("checkout", "-q", "main")
    project.put("src/new/a.py", "Changed by the user.")
    claude.think()
    claude("prompt", prompt="Go on.")
    project.git("checkout", "-q", "side")
    assert claude("shell", tool_input={"command": "git checkout side"}) == ""


CONFLICT = "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> side\n"
BROKEN = {
    "conflict in the body": "---\ntitle: Cap\npaths: [src/pay.py]\n---\n" + CONFLICT.format(1, 2),
    "conflict in paths": "---\ntitle: Cap\npaths:\n" + CONFLICT.format("- a", "- src/*") + "---\n",
    "no closing line": "---\r\ntitle: Cap\r\npaths:\r\n  - 'src/pay.py'\r\n\r\nText.",
    "open list": "---\ntitle: Cap\npaths: [lib, src/pay.py\n---\n",
    "UTF-16": "---\ntitle: Cap\npaths: src/pay.py\n---\n".encode("utf-16"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_memory_still_guards_its_files(project, claude, fault):
    project.put(f"{FOLDER}/{A}_a.md", BROKEN[fault])
    assert claude("edit", file="code.py") == ""
    refusal = claude("edit")
    assert is_refusal(refusal)
    assert f"Cap (can't be read) [{A}" in refusal
    assert f"{FOLDER}/{A}_a.md" in refusal
    claude.next_reply()
    assert claude("edit") == ""


def test_a_broken_successor_guards_the_files_of_the_memory_that_it_replaces(project, claude):
    project.put(f"{FOLDER}/{C}_a.md", f"---\nsupersedes: [{A}]\n---\nNo title.")
    assert f"(can't be read) [{C}" in claude("edit")


def test_a_memory_that_gets_a_twin_is_not_called_void(project, claude):
    claude("read")
    twin = project.write(A, "Another", slug="twin")
    told = claude("read")
    assert "duplicate id" in told
    assert "no longer holds" not in told
    assert is_refusal(claude("edit", session_id="two"))
    twin.unlink()
    assert DECISION in claude("read")


def test_an_edit_to_the_body_of_a_shown_memory_is_told_and_refuses_again(project, claude):
    claude("read")
    claude.next_reply()
    project.write(A, "Cap payment retries at three", "So does the law.", paths=["src/pay.py"])
    assert "So does the law." in claude("edit")


def test_a_tool_that_the_user_added_to_the_matcher(claude):
    arguments = {"path": "src/pay.py"}
    assert claude("edit", tool_name="mcp__fs__list", tool_input=arguments) == ""
    assert is_refusal(claude("edit", tool_name="mcp__fs__write", tool_input=arguments))


def test_a_rejected_decision_does_not_read_as_an_order(project, claude):
    project.write(B, "Use Bolt", "Store it all in Bolt.", status="rejected", paths=["code.py"])
    assert "The team decided against this. Store it" in claude("edit", file="code.py")


def test_a_moved_folder_stays_governed_and_so_do_its_new_files(project):
    project.write(B, "Money is cents", paths=["src/**", "!src/made/**"])
    project.put("src/made/a.py", "By a tool.")
    project.commit()
    project.move(("src", "lib"))
    project.move(("lib", "app"))
    for number in range(9):
        project.put(f"app/later{number}.py", str(number))
    project.commit()
    project.api.recall(["code.py"])  # A hook has too little time to be sure of reading it all.
    claude = Agent(project)
    assert "src/pay.py, which is now app/pay.py" in claude("edit", file="app/pay.py")
    refusal = claude("edit", file="app/deep/new.py", session_id="two")
    assert is_refusal(refusal)
    assert "Money is cents" in refusal
    assert DECISION not in refusal
    assert claude("edit", file="app/made/new.py", session_id="three") == ""
    assert [hit.id for hit in project.api.recall(["app/later1.py"])] == [B]
    assert project.api.diff("HEAD~").files == {B: [f"app/later{n}.py" for n in range(9)]}
    project.api.stale(fix=True)
    assert project.api.get(B).paths == ["app/**", "!app/made/**"]


def test_a_file_that_joins_a_large_folder_does_not_make_it_governed(project):
    project.write(B, "Money is cents", paths=["src/**"])
    for name in "abc":
        project.put(f"lib/{name}.py", name)
    project.commit()
    project.move(("src/pay.py", "lib/pay.py"))
    assert B in [hit.id for hit in project.api.recall(["lib/pay.py"])]
    assert not [hit for hit in project.api.recall(["lib/new.py"]) if "paths" in hit.reason]
