import json
import os
import shutil

import pytest
from support.agent import EVENTS, Agent, event_of, is_refusal
from support.project import BIN, A, B, C, in_namespace, snapshot

from engram.jobs.agents import conversation
from engram.jobs.agents.delivery import deliver
from engram.jobs.agents.dialects import DIALECTS
from engram.jobs.agents.events import read_event

DECISION = "The bank bans more."


@pytest.fixture
def project(project):
    project.put("src/pay.py", "RETRIES = 3\n")
    project.write(A, "Cap payment retries at three", DECISION, paths=["src/pay.py", "src/new/**"])
    for number in range(300):  # Too many for the start to state it.
        project.write(B + 100 + number, f"Convention {number} of the house style")
    project.commit()
    return project


@pytest.fixture
def claude(project):
    return Agent(project)


@pytest.mark.parametrize("name", EVENTS)
def test_a_decision_arrives_once_before_the_edit_and_again_after_compaction(project, name):
    agent = Agent(project, name)
    assert "Convention 299" in (start := agent("start")) and DECISION not in start
    assert DECISION in agent("read")
    assert agent("read") == agent("shell") == agent("edit") == ""
    assert "Convention 299" in agent("compact") + (again := agent("shell")) and DECISION in again
    refusal = agent("edit", session_id="two")
    assert is_refusal(refusal) and DECISION in refusal
    assert agent("edit", session_id="two") == ""


def test_a_decision_arrives_with_a_file_that_has_moved(project, claude):
    project.git("mv", "src/pay.py", "src/bank.py")
    project.commit()
    moved = {"file_path": str(project.root / "src/bank.py")}
    assert DECISION in claude("read", tool_input=moved) and not claude("read", tool_input=moved)


@pytest.mark.parametrize("name", [name for name in EVENTS if "prompt" in EVENTS[name]])
def test_a_prompt_brings_what_bears_on_it_and_is_not_kept(project, name):
    agent = Agent(project, name)
    assert agent("prompt", prompt="Thanks, carry on") == ""
    assert DECISION in agent("prompt", prompt="Raise the cap on payment retries, zanzibar")
    assert "zanzibar" not in str(snapshot(project.root))


def test_a_new_file_is_refused_too_but_an_inferred_link_never(project, claude):
    project.put("src/other.py", f"# {A}\n")
    assert claude("edit", file="src/other.py") == ""
    assert is_refusal(claude("edit", file="src/new/deep/file.py"))


def test_resuming_repeats_nothing_and_a_sub_agent_starts_afresh(claude):
    assert claude("start") and claude("read")
    assert claude("start", source="resume") == claude("read") == ""
    assert "Convention 299" in claude("start", hook_event_name="SubagentStart", agent_id="a1")
    assert DECISION in claude("read", agent_id="a1")


def test_what_the_agents_really_do_at_a_resume_or_a_turn(project):
    copilot, gemini = Agent(project, "copilot"), Agent(project, "gemini")
    assert copilot("start") == copilot("start", source="resume")  # It drops the first one.
    assert gemini("read") and gemini("compact", trigger="auto") == gemini("read") == ""


def test_the_agent_hears_when_what_it_was_shown_changes(project, claude):
    project.branch("side", {"id": C, "title": "Never retry", "supersedes": [A]})
    claude("read")
    project.git("checkout", "-q", "side")
    told = claude("shell")
    assert f"{A} no longer holds here" in told and "Never retry" in told and claude("shell") == ""
    project.git("checkout", "-q", "main")
    assert f"{C} no longer holds here" in (told := claude("shell")) and DECISION in told
    project.write(A, "Cap payment retries at two", paths=["src/pay.py"])
    assert "at two" in claude("prompt", prompt="ok")


def test_a_reply_is_small_however_much_governs(project, claude):
    for number in range(40):
        project.write(C + number, "決定" * 60, "理由" * 400, paths=["src/**"])
    assert len(json.loads(claude("read"))["additionalContext"].encode()) <= 1500
    assert is_refusal(claude("edit")) and claude("edit") == ""


def test_the_events_folder_picks_the_worktree(project, claude):
    linked = project.worktree("linked", "-b", "side")
    linked.write(A, "Cap payment retries at nine", paths=["src/pay.py"])
    file = linked.root / "src/pay.py"
    assert "nine" in claude("read", cwd=str(file.parent), file=file)
    assert "nine" in claude("read", session_id="two", file=file)
    assert "nine" not in claude("read", session_id="three")


@pytest.mark.parametrize(
    "given",
    [
        "",
        "[]",
        "[" * 20_000,
        '{"hook_event_name": 1}',
        '{"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"path": "\\u0000"}}',
        '{"hook_event_name": "UserPromptSubmit", "prompt": "\\ud800", "cwd": "/"}',
    ],
    ids=range(6),
)
def test_any_input_ends_well_and_says_nothing(project, given):
    assert project.engram("event", "claude", stdin=given).stdout == ""


@pytest.mark.posix("a POSIX shell")
def test_the_installed_line_ends_well_without_engram(project):
    project.engram("setup", "gemini")
    hooks = json.loads((project.root / ".gemini/settings.json").read_text())["hooks"]
    command = hooks["BeforeAgent"][0]["hooks"][0]["command"]
    assert project.run(shutil.which("sh"), "-c", command, env={"PATH": "/none"}).stdout == ""


@pytest.mark.posix("a POSIX shell")
def test_a_read_only_git_directory_tells_without_refusing(project, unmeasured):
    prefix = in_namespace(project, "-rm", "mount --bind -o ro .git .git")
    for step in ("read", "edit"):
        event = event_of("claude", step, project.root)
        reply = project.run(*prefix, BIN / "engram", "event", "claude", stdin=event).stdout
        assert DECISION in reply and not is_refusal(reply)


def test_only_so_many_conversations_are_kept(project, monkeypatch):
    monkeypatch.setattr(conversation, "_MOST_CONVERSATIONS", 3)
    for number in range(5):
        given = event_of("claude", "edit", project.root, session_id=f"s{number}")
        assert deliver(DIALECTS["claude"], read_event(DIALECTS["claude"], json.loads(given)))
    assert len(os.listdir(project.root / ".git/engram/conversations")) == 3


def test_a_gist_in_the_index_does_not_stand_for_the_news_that_it_governs_a_file(project, claude):
    project.write(C + 1000, "Bill monthly", "Banks prefer it.", paths=["bill.py"])
    project.commit()
    project.put("src/pay.py", "RETRIES = 4\n")
    for number in range(300):
        (project.folder / f"{B + 100 + number}_a.md").unlink()
    assert "Banks prefer it." in (start := claude("start")) and DECISION in start
    assert claude("prompt", prompt="Do banks prefer that we bill monthly?") == claude("edit") == ""
    assert is_refusal(claude("edit", file="bill.py")) and claude("read", file="bill.py") == ""


def test_a_command_that_changes_folder_first(claude):
    assert DECISION in claude("shell", tool_input={"command": "cd src && cat pay.py"})


def test_a_decision_that_becomes_rejected_no_longer_holds(project, claude):
    claude("read")
    project.write(A, "Cap payment retries at three", DECISION, status="rejected")
    assert (
        f"{A} no longer holds" in (told := claude("prompt", prompt="ok")) and DECISION not in told
    )
