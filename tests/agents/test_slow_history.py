"""No history, however slow or noisy git finds it, holds up an answer."""

import os
import shutil
import sys

import pytest
from support.agent import DECISION, Agent, event_of, govern
from support.project import BIN, A, B, wait_until

from engram.recall import commit_index, indexing


@pytest.fixture
def project(project):
    govern(project)
    # A hook volunteers this only if the file's names and its history agree.
    project.write(B, "Log in JSON", "Use to_json, log_line and log_level. " + "And so on. " * 200)
    project.commit()
    for number in range(3):
        project.put("lib/logs.py", f"to_json(log_line, log_level, {number})")
        project.commit("-m", f"Follow {B}")
    return project


def wrap_git_log(project, monkeypatch, script):
    """Make each `git log` run these lines of sh first."""
    lines = (
        f'#!/bin/sh\ncase " $* " in *" log "*) {script} ;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper = project.put("../bin/git", lines, 0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_PYTHON_GIT_EXECUTABLE", str(wrapper))


def recalled(project):
    return [hit["id"] for hit in project.json("recall", "lib/logs.py")]


def test_more_warnings_than_a_pipe_holds(project, monkeypatch):
    wrap_git_log(project, monkeypatch, "yes warning | head -n 200000 >&2")
    assert recalled(project) == [B]
    assert project.json("stale") == []
    assert project.json("log", A)[0]["commit"]


def test_a_failure_of_git_is_reported_in_its_own_words(project, monkeypatch):
    wrap_git_log(project, monkeypatch, "echo broken object >&2; exit 1")
    assert "broken object" in project.engram("stale", status=2).stderr


def test_what_paths_declare_does_not_wait_for_history(project, monkeypatch):
    agent = Agent(project)
    agent("start")
    wrap_git_log(project, monkeypatch, ": >../started; exec sleep 600")
    assert DECISION in agent("read")
    assert not (project.root / "../started").exists()


def test_a_commit_that_git_cannot_read_in_time_is_passed_over(project, monkeypatch):
    project.commit()
    slow = project.git("rev-parse", "HEAD").stdout.strip()
    wrap_git_log(project, monkeypatch, f'case "$*" in *{slow}*) exec sleep 600 ;; esac')
    agent = Agent(project)
    agent("start", session_id="")
    wait_until(lambda: "Log in JSON" in agent("read", file="lib/logs.py", session_id=""))


def test_one_slow_moment_loses_no_commit(project, monkeypatch):
    with monkeypatch.context() as patch:
        wrap_git_log(project, patch, "exec sleep 600")
        Agent(project)("read", file="lib/logs.py")
    [found] = project.json("recall", "lib/new.py")
    assert "cited by 3 commits" in found["reason"]


def test_each_call_goes_on_where_the_last_ran_out_of_time(project, monkeypatch):
    learned, learn = [], indexing._index_commit
    monkeypatch.setattr(indexing, "_COMMITS_AT_A_TIME", 2)

    def learn_until_time_is_up(database, commit, folders):
        learned.append(commit.id)
        learn(database, commit, folders)
        patch.setattr(indexing.time, "monotonic", lambda: sys.maxsize)

    monkeypatch.setattr(indexing, "_index_commit", learn_until_time_is_up)
    notices = []
    for _ in range(3):
        with monkeypatch.context() as patch:
            notices.append(project.api.recall(["lib/logs.py"]).notice)
    assert notices == [commit_index._NOT_ALL_READ, commit_index._NOT_ALL_READ, None]
    assert learned == project.git("rev-list", "HEAD").stdout.split()


def test_a_hook_reads_new_commits_without_gitpython(project):
    event = event_of("claude", "read", project.root, file="lib/logs.py", session_id="")

    def is_told():
        env = {"PYTHONPROFILEIMPORTTIME": "1"}
        done = project.run(BIN / "engram", "event", "claude", stdin=event, env=env)
        assert " git.cmd" not in done.stderr
        return "Log in JSON" in done.stdout

    wait_until(is_told)


def test_a_passing_failure_of_git_loses_no_commit(project, monkeypatch):
    with monkeypatch.context() as patch:
        wrap_git_log(project, patch, "exit 1")
        assert project.api.recall(["lib/logs.py"]).notice
    assert recalled(project) == [B]
