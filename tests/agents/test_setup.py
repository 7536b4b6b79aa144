import json
import tomllib

import pytest
from support.project import SOURCE, snapshot

from engram.agents.configs import AGENTS, hook_command


@pytest.mark.parametrize("agent", AGENTS)
def test_safe_to_repeat_and_to_remove(project, tmp_path, agent):
    before = snapshot(project.root)
    project.engram("setup", agent)
    added = snapshot(project.root)
    assert "git-engram" in str(added)
    assert str(tmp_path) not in str(added)
    assert "Already" in project.engram("setup", agent).stdout
    assert snapshot(project.root) == added
    project.engram("setup", agent, "--remove")
    assert snapshot(project.root) == before


def test_other_entries_and_the_layout_survive(project):
    own_hook = {"hooks": [{"type": "command", "command": "echo é"}]}
    text = json.dumps(
        {"model": "x", "hooks": {"SessionStart": [own_hook]}}, indent="\t", ensure_ascii=False
    )
    original = ("\ufeff" + text.replace("\n", "\r\n")).encode()
    path = project.put(".claude/settings.json", original)
    project.engram("setup", "claude")
    ours = {"hooks": [{"type": "command", "command": hook_command("claude"), "timeout": 30}]}
    assert json.loads(path.read_bytes())["hooks"]["SessionStart"] == [own_hook, ours]
    project.engram("setup", "claude", "--remove")
    assert path.read_bytes() == original


def test_toml_keeps_its_comments(project):
    original = '# Mine\nmodel = "x" # too\n\n[mcp_servers.other]\ncommand = "y"\n'
    path = project.put(".codex/config.toml", original)
    project.engram("setup", "codex")
    assert original in path.read_text()
    assert tomllib.loads(path.read_text())["mcp_servers"]["engram"] == {
        "command": "git-engram",
        "args": ["mcp"],
    }
    project.engram("setup", "codex", "--remove")
    assert path.read_text() == original


@pytest.mark.parametrize(
    "content",
    [
        '// Mine\n{"servers": {}}',
        "[]",
        '{"servers": 1}',
        '{"//": 1, "//": 2}',
        '{"n": 1e400}',
        None,
    ],
)
def test_what_cannot_be_kept_is_printed_instead(project, tmp_path, content):
    if content:
        project.put(".vscode/mcp.json", content)
    else:
        (project.root / ".vscode").symlink_to(tmp_path / "home")
    before = snapshot(tmp_path)
    assert '"command": "git-engram"' in project.engram("setup", "vscode", status=1).stderr
    assert snapshot(tmp_path) == before


def test_a_stranger_named_engram_is_kept(project):
    path = project.put(".mcp.json", '{"mcpServers": {"engram": {"command": "other"}}}')
    assert "another server" in project.engram("setup", "claude", status=1).stderr
    project.engram("setup", "claude", "--remove")
    assert "other" in path.read_text()


@pytest.mark.parametrize(
    "original",
    [
        'mcp_servers.foo.command = "x"\nmodel = "o3"\nsandbox_mode = "read-only"\n',
        '[mcp_servers.a]\ncommand = "x"\n\n# About b\n[b]\nc = 1.10\n',
    ],
)
def test_toml_keys_stay_in_their_tables(project, original):
    path = project.put(".codex/config.toml", original)
    project.engram("setup", "codex")
    added = tomllib.loads(path.read_text())
    del added["mcp_servers"]["engram"]
    assert added.items() >= tomllib.loads(original).items()
    later = "\n# Added since\n[later]\nkey = 1\n"
    path.write_text(path.read_text() + later)
    project.engram("setup", "codex", "--remove")
    assert path.read_text() == original + later


@pytest.mark.parametrize("command", ["pipx install git-engram", "git-engram context | tee log"])
def test_a_users_hook_that_names_engram_is_theirs(project, command):
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    path = project.put(".claude/settings.json", json.dumps(hooks))
    project.engram("setup", "claude")
    assert len(json.loads(path.read_text())["hooks"]["SessionStart"]) == 2
    project.engram("setup", "claude", "--remove")
    assert json.loads(path.read_text()) == hooks


def test_the_entries_of_the_last_release_are_upgraded(project):
    start = {"hooks": [{"type": "command", "command": "git-engram event claude; exit 0"}]}
    path = project.put(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [start]}}))
    project.put(
        ".mcp.json", '{"mcpServers": {"engram": {"command": "git-engram", "args": ["mcp"]}}}'
    )
    assert "engram setup claude" in project.engram("doctor", status=None).stdout
    project.engram("setup", "claude")
    assert "claude; exit 0" not in path.read_text()
    assert "PreToolUse" in path.read_text()
    assert "engram setup claude" not in project.engram("doctor", status=None).stdout


def test_start_only_leaves_the_other_hooks_out(project):
    project.engram("setup", "claude")
    project.engram("setup", "claude", "--start-only")
    settings = json.loads((project.root / ".claude/settings.json").read_text())
    assert list(settings["hooks"]) == ["SessionStart"]


def test_agents_that_share_a_file_keep_it_for_each_other(project):
    project.engram("setup", "copilot")
    project.engram("setup", "vscode")
    project.engram("setup", "vscode", "--remove")
    assert "Already" in project.engram("setup", "copilot").stdout


@pytest.mark.parametrize("agent", sorted(AGENTS.keys() - {"opencode"}))
def test_every_hook_has_a_timeout(project, agent):
    project.engram("setup", agent)
    [file] = {entry.file for entry in AGENTS[agent].entries if entry.kind == "hook"}
    events = json.loads((project.root / file).read_text())["hooks"]
    hooks = [
        hook for items in events.values() for item in items for hook in item.get("hooks", [item])
    ]
    assert {hook["timeout"] for hook in hooks} == {30_000 if agent == "gemini" else 30}


def test_an_upgrade_keeps_what_the_user_added_to_our_hooks(project):
    old = {"type": "command", "command": "git-engram event gemini; exit 0"}
    theirs = {"type": "command", "command": "./format.sh"}
    hooks = {
        "BeforeTool": [
            {"matcher": "^(replace|write_file|mine)$", "hooks": [{**old, "timeout": 7}]}
        ],
        "AfterTool": [{"matcher": "replace", "hooks": [theirs, old]}],
    }
    path = project.put(".gemini/settings.json", json.dumps({"hooks": hooks}))
    project.engram("setup", "gemini")
    new = {"type": "command", "command": hook_command("gemini"), "timeout": 30_000}
    hooks = json.loads(path.read_text())["hooks"]
    assert hooks["BeforeTool"] == [
        {"matcher": "^(replace|write_file|mine)$|invoke_agent", "hooks": [{**new, "timeout": 7}]}
    ]
    assert hooks["AfterTool"] == [
        {"matcher": "replace", "hooks": [theirs]},
        {"matcher": "replace|read_file|run_shell_command|write_file|invoke_agent", "hooks": [new]},
    ]
    assert "Already" in project.engram("setup", "gemini").stdout


@pytest.mark.parametrize("theirs", [[], ["run_shell_command(git)"]])
def test_geminis_list_of_allowed_tools_is_taken_out(project, theirs):
    allowed = ["mcp_engram_recall", *theirs, "mcp_engram_get_memory"]
    path = project.put(".gemini/settings.json", json.dumps({"tools": {"allowed": allowed}}))
    project.engram("setup", "gemini")
    assert json.loads(path.read_text()).get("tools") == ({"allowed": theirs} if theirs else None)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_around_the_plugin_survive_an_upgrade_and_removal(project, line_end):
    released = (SOURCE / "tests/agents/released/opencode.js").read_text()
    above, below = "import x from 'y'\n", "export const Mine = () => {\n}\n"
    path = project.put(
        ".opencode/plugins/engram.js", (above + released + below).replace("\n", line_end)
    )
    project.engram("setup", "opencode")
    assert "requestTimes" in path.read_text()
    assert "Already" in project.engram("setup", "opencode").stdout
    project.engram("setup", "opencode", "--remove")
    assert path.read_bytes().decode() == (above + below).replace("\n", line_end)


def test_an_edit_inside_the_plugin_is_never_overwritten(project):
    project.engram("setup", "opencode")
    path = project.root / ".opencode/plugins/engram.js"
    path.write_text(edited := path.read_text().replace("30000", "5000"))
    assert "Already" in project.engram("setup", "opencode").stdout
    refusal = project.engram("setup", "opencode", "--start-only", status=1).stderr
    assert "have been edited" in refusal
    assert path.read_text() == edited


def test_a_hook_whose_program_was_given_a_path_is_still_ours(project):
    before = snapshot(project.root)
    project.engram("setup", "claude")
    path = project.root / ".claude/settings.json"
    path.write_text(path.read_text().replace("!git-engram", "!/opt/bin/git-engram"))
    assert "Already" in project.engram("setup", "claude").stdout
    project.engram("setup", "claude", "--remove")
    assert snapshot(project.root) == before


def test_hooks_that_an_older_engram_added_beside_ours_are_taken_out(project):
    project.engram("setup", "claude")
    path = project.root / ".claude/settings.json"
    settings = json.loads(before := path.read_text())
    older = {"hooks": [{"type": "command", "command": "git-engram event claude; exit 0"}]}
    settings["hooks"]["SessionStart"].append(older)
    path.write_text(json.dumps(settings, indent=2) + "\n")
    project.engram("setup", "claude")
    assert path.read_text() == before
