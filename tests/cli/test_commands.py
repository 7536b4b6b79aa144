import os
import re
import shutil
import subprocess

import pytest
from support.project import BIN, FOLDER, A, B, Project, run_on_a_terminal, snapshot

from engram import __version__
from engram.cli.parser import COMMANDS

HOSTILE = "[bold]x[/] :smile: \x1b]0;owned\x07 \x9b2J \u202e List<T>"


def on_a_terminal(project, *arguments, **env):
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200", **env}
    return run_on_a_terminal(["engram", *map(str, arguments)], project.root, env)


def test_init_is_safe_to_repeat(project):
    project.engram("init", "--no-hooks")
    assert not (project.root / ".git/hooks/pre-commit").exists()
    project.engram("init")
    before = snapshot(project.root)
    project.engram("init")
    assert snapshot(project.root) == before


def test_new_then_show_and_search(project):
    project.write(A)
    options = ["--topics", "A, b", "--supersedes", A, "--paths", "src/**", "--body", "-"]
    path = project.engram("new", "Fix #12: retry", *options, stdin="Line\r\n").stdout.strip()
    shown = project.json("show", path)
    assert shown == {
        "id": shown["id"], "slug": "fix-12-retry", "title": "Fix #12: retry", "topics": ["a", "b"],
        "author": "Ada Example", "body": "Line", "supersedes": [A], "superseded_by": None,
        "successors": [], "contested_with": [], "paths": ["src/**"], "file_path": path,
        "status": "accepted", "gist": "Line", "current": [], "inherited": [], "source": None,
        "label": None, "date": shown["date"], "applied_at": shown["applied_at"],
        "forbid": [], "forbid_files": [],
    }  # fmt: skip
    [hit] = project.json("search", "retry")
    assert hit.keys() >= {"id", "title", "topics", "snippet", "score", "file_path", "superseded_by"}
    status = project.json("status")
    assert (status["active"], status["superseded"], status["topics"]) == (1, 1, {"a": 1, "b": 1})
    assert path in status["uncommitted"]


def test_new_opens_gits_editor_on_a_terminal(project):
    on_a_terminal(project, "new", "It's $(here)", GIT_EDITOR="echo Edited >>")
    assert len(project.found("edited")) == 1


def test_from_a_subfolder_through_git_and_with_c(project, tmp_path):
    project.write(A)
    assert str(A) in project.git("engram", "recent", cwd=project.folder).stdout
    assert str(A) in project.engram("-C", project.folder, "recent", cwd=tmp_path).stdout
    assert (
        project.engram("--version").stdout
        == project.engram("version").stdout
        == f"engram {__version__}\n"
    )


@pytest.mark.parametrize(
    ("command", "status", "says"),
    [
        ("nonsense", 1, "--help"),
        ("recent --limit 0", 1, "1 or more"),
        ("show 12x", 1, "14 digits"),
        (f"show {A}", 1, "another branch"),
        ("recent --ref nowhere", 1, "git fetch"),
        ("renumber code.py", 1, "not a memory"),
        ("-C nowhere sync", 2, "name a folder"),
        ("-C ../home sync", 2, "git init"),
    ],
)
def test_errors_name_their_remedy(project, command, status, says):
    done = project.engram(*command.split(), status=status)
    assert says in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(tmp_path, command):
    assert f"examples:\n  engram {command}" in Project(tmp_path).engram(command, "--help").stdout


@pytest.mark.parametrize(
    "command", ["recent", "search x", f"show {A}", "status", "context", "diff", "check"]
)
@pytest.mark.posix("a pty")
def test_memory_text_stays_text(project, command):
    project.put(
        f"{FOLDER}/{A}_\x1b]0;owned.md",
        f"---\ntitle: {HOSTILE}\ntopics: {HOSTILE[11:]}\n---\n{HOSTILE}",
    )
    project.put(f"{FOLDER}/\x1b]0;owned.md", "")
    for output in (
        project.engram(*command.split()).stdout,
        on_a_terminal(project, *command.split()),
    ):
        assert "owned" in output
        assert not any(sequence in output for sequence in ("\x1b]", "\x07", "\x9b", "\u202e", "😄"))


def test_colour_and_rendered_markdown(project):
    project.write(A, "[red]Queue", "**Decision:** a queue of List<T>.")
    assert "\x1b[1;35mqueue" in on_a_terminal(project, "search", "queues")
    assert "35m" not in on_a_terminal(project, "search", "queues", NO_COLOR="1")
    shown = on_a_terminal(project, "show", A)
    assert "[red]Queue" in shown
    assert "List<T>" in shown
    assert "**" not in shown


def test_a_closed_pipe_is_no_error_message(project):
    project.write(A, body="words " * 100_000)
    process = project.start("show", A)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)
    process.stderr.close()


def test_an_ascii_locale(project):
    plain = {"LC_ALL": "C"}
    project.engram("new", "缓存", "--body", "Café", env=plain)
    assert project.json("search", "缓存", env=plain)[0]["title"] == "缓存"
    assert "Caf" in project.engram("recent", env=plain).stdout


def test_doctor(hooked):
    assert "FAIL" not in hooked.engram("doctor").stdout
    hooked.write(B)
    hooked.write(B, slug="twin")
    assert "engram renumber" in hooked.engram("doctor", status=1).stdout
    hooked.db.unlink()
    hooked.db.mkdir()
    assert "can't be written" in hooked.engram("doctor", status=2).stdout


COMPLETE = {
    "bash": 'eval "$(engram completion bash)"; COMP_WORDS=(engram sync --re); COMP_CWORD=2;'
    ' $(complete -p engram | sed "s/.*-F //; s/ .*//"); echo "${COMPREPLY[@]}"',
    "fish": "engram completion fish | source; complete -C 'engram sync --re'",
    "zsh": "engram completion zsh | zsh -n && engram completion zsh",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completions(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    done = subprocess.run([shell, "-c", COMPLETE[shell]], capture_output=True, text=True, cwd=BIN)
    assert "--rebuild" in done.stdout, done.stderr


def test_markdown_cannot_decode_into_an_escape_sequence(project):
    project.write(A, body="<http://x/%1b%5d0;owned> [a](http://x/%1b%5d0) &#x202e;abc")
    shown = on_a_terminal(project, "show", A)
    assert "abc" in shown
    assert "\x1b]" not in shown
    assert "\u202e" not in shown


def test_memories_that_git_would_lose_are_warned_of(project):
    project.write(A)
    project.commit()
    project.put(".gitignore", ".agents/\n")
    for command in ("init", "status", "new x"):
        assert "git ignores" in project.engram(*command.split()).stderr
    project.git("sparse-checkout", "set", "src")
    assert "sparse-checkout add" in project.engram("doctor").stdout
    assert project.json("diff")["removed"] == []


def test_a_mistyped_command_and_grouped_help(project):
    assert "did you mean `search`?" in project.engram("serach", "x", status=1).stderr
    assert "review and look after:\n  diff " in project.engram("--help").stdout


def test_an_untouched_scaffold_is_removed(project):
    assert "no memory was written" in on_a_terminal(project, "new", "x", GIT_EDITOR="true")
    assert list(project.folder.iterdir()) == []


def test_show_pages_what_is_taller_than_the_terminal(project):
    project.write(A, body="Line.\n\n" * 50)
    project.write(B)
    paged = [on_a_terminal(project, "show", id, GIT_PAGER="sed s/^/paged/") for id in (A, B)]
    assert ["paged" in shown for shown in paged] == [True, False]
    assert "Line." in on_a_terminal(project, "show", A, GIT_PAGER="no-such-pager")


def test_log_is_drawn_where_lines_fork_and_join(project):
    for id, olders in {A: [], B: [A], B + 1: [A], B + 2: [B, B + 1]}.items():
        project.write(id, "T", "", supersedes=olders)
    drawn = re.findall(r"(?m)^(?:\x1b\[1m)?([●│├─╮╯ ]*[●╮╯])", on_a_terminal(project, "log", B))
    assert drawn == ["●", "├─╮", "●", "│ ●", "├─╯", "●"]


def test_the_main_help_leads_with_the_daily_commands(project):
    listed = re.findall(r"(?m)^  ([a-z]+) ", project.engram("--help").stdout)
    assert listed[:3] == ["search", "recall", "show"]
    assert sorted(listed) == sorted(COMMANDS)


def test_list_is_recent(project):
    project.write(A)
    assert project.json("list") == project.json("recent") != []


def test_search_keeps_to_the_decisions_that_cover_a_path(project):
    project.put("src/pay/retry.py", "")
    project.write(A, "Timeouts in billing", paths=["src/pay/**"], topics=["billing"])
    project.write(B, "Timeouts on the web", paths=["src/web/**"])
    project.write(B + 1, "Timeouts in general")

    def found(*arguments, **options):
        return [hit["id"] for hit in project.json(*arguments, **options)]

    assert found("search", "timeouts", "--path", "src/pay/retry.py") == [A]
    assert found("search", "timeouts", "--path", "pay", cwd=project.root / "src") == [A]
    assert found("list", "--path", "src/pay", "--path", "src/web/new.py") == [B, A]
    assert found("search", "timeouts", "--path", "src", "--topic", "billing") == [A]
    assert found("search", "timeouts", "--path", "code.py") == []
    assert project.found("timeouts", paths="src/web/new.py") == [B]
    project.git("checkout", "-qb", "topic")
    project.put("lib/new/a.py", "")
    project.write(B + 2, "Timeouts in the library", paths=["lib/new/*.py"])
    project.commit()
    project.git("checkout", "-q", "main")
    for folder in ("lib", "lib/new"):
        assert found("search", "timeouts", "--path", folder, "--ref", "topic") == [B + 2]
    assert B + 2 in found("list", "--path", ".", "--ref", "topic")


def test_a_full_list_says_how_to_see_more(project):
    project.write(A)
    assert "raise --limit" in project.engram("list", "--limit", 1).stderr
    assert project.engram("list").stderr == ""


def test_new_says_when_git_ignores_the_file_or_what_it_replaces(project):
    project.put(".git/info/exclude", "*note-to-self*\n")
    note = project.api.remember("Note to self", "Mine.")
    assert "git ignores this file" in note.warnings[0]
    assert (
        "which git ignores" in project.api.remember("Ours", "x", supersedes=[note.id]).warnings[0]
    )


def test_messages_name_a_decision_by_its_title(project):
    project.write(A, "Retry inline")
    newer = project.write(B, "Use a queue", supersedes=[A])
    assert f'(replaces {A} "Retry inline")' in project.engram("search", "inline").stdout
    for command in (["list", "--all"], ["log", A]):
        assert f'(superseded by {B} "Use a queue")' in project.engram(*command).stdout
    assert f'{B} "Use a queue"' in project.engram("retire", A, "--why", "x", status=1).stderr
    newer.unlink()
    assert f'revived: {A} "Retry inline"' in project.engram("sync").stdout
