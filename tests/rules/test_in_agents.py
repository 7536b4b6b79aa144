"""Agents' hooks, with each edit tool's own arguments."""

import json

import pytest
from support.agent import EVENTS, Agent, is_refusal
from support.project import A, B
from support.rules import NEW, OLD, TITLE, WHY, add_rule

APP = "src/app.ts"


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def calls(code):
    """Each agent's edit tools, with the arguments by which each writes `code` into the file APP."""
    update = patch(f"*** Update File: {APP}", "@@", " run(3);", f"+{code}")
    replace = {"old_string": "run(3);", "new_string": code}
    camel = {"filePath": APP, "oldString": "run(3);", "newString": code}
    return [
        ("claude", "Edit", {"file_path": APP, **replace}),
        ("claude", "Write", {"file_path": APP, "content": code}),
        ("claude", "MultiEdit", {"file_path": APP, "edits": [{"old_string": "3", "new_string": "4"}, {"old_string": "run(4);", "new_string": code}]}),
        ("claude", "NotebookEdit", {"notebook_path": "src/a.ipynb", "new_source": code}),
        ("codex", "apply_patch", {"command": update}),
        ("codex", "apply_patch", {"command": patch("*** Add File: src/b.ts", f"+{code}")}),
        ("gemini", "replace", {"file_path": APP, **replace}),
        ("gemini", "write_file", {"file_path": APP, "content": code}),
        ("copilot", "Edit", {"path": APP, "old_str": "run(3);", "new_str": code}),
        ("copilot", "Edit", {"command": "insert", "path": APP, "insert_line": 1, "new_str": code}),
        ("copilot", "Edit", update),
        ("copilot", "Write", {"path": "src/b.ts", "file_text": code}),
        ("opencode", "edit", camel),
        ("opencode", "write", {"filePath": APP, "content": code}),
        ("opencode", "apply_patch", {"patchText": update}),
        ("vscode", "multi_replace_string_in_file", {"replacements": [camel]}),
        ("vscode", "insert_edit_into_file", {"filePath": APP, "code": f"// ...existing code...\n{code}"}),
        ("cursor", "Write", {"file_path": APP, "contents": code}),
    ]  # fmt: skip


@pytest.fixture
def ruled(project):
    return add_rule(project)


@pytest.fixture
def edit(ruled):
    """Makes a tool call in a conversation whose model has read the decision, and returns the reply."""
    agent = Agent(ruled)
    agent("read", file=APP)
    agent.next_reply()
    return lambda tool, **arguments: agent("edit", tool_name=tool, tool_input=arguments)


@pytest.mark.parametrize(
    ("bad", "good"),
    [*zip(calls("use(process.env.KEY);"), calls("use(key);"), strict=True)],
    ids=lambda call: "-".join(call[:2]),
)
def test_every_edit_tool_is_refused_for_as_long_as_it_adds_the_term(project, bad, good):
    name, tool, arguments = bad
    agent = Agent(add_rule(project, paths=[]), name)
    for _ in range(2):
        reply = agent("edit", tool_name=tool, tool_input=arguments)
        assert is_refusal(reply)
        for part in (TITLE, WHY, "use(process.env.KEY);", "ask the user whether to supersede"):
            assert part in reply
        agent.next_reply()
    assert agent("edit", tool_name=tool, tool_input=good[2]) == ""


def test_one_refusal_gives_the_rule_and_the_other_unread_decisions(ruled):
    ruled.write(B, "Keep it small", paths=[APP])
    agent = Agent(ruled)
    reply = agent("edit", tool_name="Write", tool_input={"file_path": APP, "content": NEW})
    assert (reply.count(TITLE), reply.count("Keep it small")) == (1, 1)
    assert "will go through" not in reply
    agent.next_reply()
    assert agent("edit", file=APP) == ""


def test_an_edit_is_judged_in_its_place_in_the_file(ruled, edit):
    ruled.put(APP, "/*\r\n  note\r\n*/\r\nuse(process.X);\r\nuse(process.X);\r\n")
    assert edit("Edit", file_path=APP, old_string="note", new_string="no process.env") == ""
    assert edit("Edit", file_path=APP, old_string="/*\n\tnote", new_string="/*\nprocess.env") == ""
    reply = edit("Edit", file_path=APP, old_string="X", new_string="env", replace_all=True)
    assert "src/app.ts:4" in reply
    assert "src/app.ts:5" in reply
    assert edit("NotebookEdit", notebook_path=APP, cell_type="markdown", new_source=NEW) == ""
    assert edit("Write", file_path="src/old.ts", content=f"{OLD}more();\n") == ""
    assert edit("Edit", file_path="src/old.ts", old_string="80", new_string="8080") == ""
    assert edit("Edit", file_path="src/old.ts", new_string=f"{OLD}more();") == ""
    assert edit("Write", file_path=APP, content=f"{NEW[:-1]} // engram allow {A}: agreed") == ""


def test_a_hunk_goes_below_its_anchor(ruled, edit):
    ruled.put("src/a.py", 'def a():\n    """\n    return x\n    """\ndef b():\n    return x\n')
    hunk = ["@@ def b():", "-    return x", "+    return LegacyX"]
    assert "src/a.py:6" in edit("apply_patch", command=patch("*** Update File: src/a.py", *hunk))


def test_old_code_may_be_moved_in_two_edits_and_a_forbidden_change_undone(ruled, edit):
    assert is_refusal(edit("Write", file_path="src/new.ts", content=OLD))
    ruled.put("src/old.ts", "start();\n")
    assert edit("Write", file_path="src/new.ts", content=OLD) == ""
    ruled.put("src/frozen.ts", "thawed();\n")
    assert edit("Write", file_path="src/frozen.ts", content="frozen();\n") == ""


def test_forbidden_files(ruled, edit):
    assert "may not be added or changed" in edit(
        "Write", file_path="lib/__tests__/a.md", content=""
    )
    assert is_refusal(edit("Edit", file_path="src/frozen.ts", old_string="frozen", new_string="x"))
    move = patch(f"*** Update File: {APP}", "*** Move to: src/__tests__/app.ts")
    assert is_refusal(edit("apply_patch", command=move))
    assert edit("apply_patch", command=patch("*** Delete File: src/frozen.ts")) == ""
    assert (
        edit("apply_patch", command=patch("*** Update File: src/old.ts", "*** Move to: src/b.ts"))
        == ""
    )
    (ruled.root / "link.ts").symlink_to("src/frozen.ts")
    assert is_refusal(edit("Write", file_path="link.ts", content="x"))


def test_superseding_lifts_the_rule_at_once(ruled, edit):
    assert is_refusal(edit("Write", file_path=APP, content=NEW))
    ruled.write(B, supersedes=[A], paths=["elsewhere/**"])
    assert edit("Write", file_path=APP, content=NEW) == ""


def test_an_edit_is_refused_even_if_the_conversation_cannot_be_saved(ruled):
    arguments = {"file_path": APP, "content": NEW}
    assert is_refusal(Agent(ruled)("edit", session_id="", tool_name="Write", tool_input=arguments))


@pytest.mark.parametrize("name", EVENTS)
def test_a_forbidden_edit_through_the_shell_is_reported_after_it(ruled, name):
    agent = Agent(ruled, name)
    agent("start")
    ruled.put("src/old.ts", f"{OLD}{NEW}")
    reply = json.dumps(json.loads(agent("shell")))
    assert "src/old.ts:2: `process.env` is forbidden" in reply
    assert "src/old.ts:1" not in reply
    assert not is_refusal(reply)
