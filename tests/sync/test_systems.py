"""What differs between operating systems must not show."""

import os
import shutil

import pytest
from support.project import BIN, FOLDER, IS_WINDOWS, A

from engram.base import system


def test_a_program_in_the_worktree_is_never_run(project):
    project.write(A, paths=["code.py"])
    project.commit()
    for name in ("git", "sh"):
        if IS_WINDOWS:  # Any program will do, since it would fail at git's work.
            shutil.copy(BIN / "engram.exe", project.root / f"{name}.exe")
        else:
            project.put(name, "#!/bin/sh\necho >ran\nexit 1\n", 0o755)
    careless = {"PATH": os.pathsep.join([".", "", os.environ["PATH"]])}
    assert project.json("show", A, "--ref", "HEAD", env=careless)["id"] == A
    assert project.json("log", A, env=careless)[0]["author"] == "Ada Example"
    assert not (project.root / "ran").exists()


def test_line_ends_and_ctrl_z_survive_and_output_is_utf8_with_lf(project):
    project.put(f"{FOLDER}/{A}_a.md", "---\r\ntitle: 決定\r\n---\r\n\r\nBefore\x1aafter\r\n")
    assert project.api.get(A).body == "Before\x1aafter"
    saved = project.api.remember("Second", "One\ntwo\x1athree")
    assert b"\nOne\ntwo\x1athree\n" in (project.root / saved.file_path).read_bytes()
    process = project.start(
        "recent", encoding=None, env={**os.environ, "PYTHONIOENCODING": "cp1252"}
    )
    assert "決定".encode() in (output := process.communicate()[0])
    assert b"\r" not in output


def test_native_paths_come_out_in_gits_form(project):
    file = project.put("src/pay.py", "")
    path = project.engram("new", "Cap", "--body", "x", "--paths", file).stdout.strip()
    assert path.startswith(f"{FOLDER}/")
    assert project.api.get(path).paths == ["src/pay.py"]
    for given in (file, os.path.join("src", "pay.py")):
        assert project.json("recall", given)[0]["reason"] == "its paths cover src/pay.py"


def test_a_reader_keeps_nothing_from_being_deleted(project):
    linked = project.worktree("linked")
    linked.write(A)
    linked.settle()
    api = linked.api
    assert api.get(A)
    project.git("worktree", "remove", "--force", linked.root)
    assert not (project.root / ".git/worktrees").exists()


def test_an_id_is_claimed_without_hard_links(project, monkeypatch):
    monkeypatch.delattr(os, "link")
    assert project.api.get(project.api.remember("x", "y").id).title == "x"


def test_a_junction_counts_as_a_link(monkeypatch):
    class Junction:
        st_mode, st_reparse_tag = 0o040777, 0xA0000003

    with monkeypatch.context() as patched:  # Neither Linux nor Wine can make one.
        patched.setattr(os, "lstat", lambda _: Junction)
        assert system.is_link("any")


@pytest.mark.parametrize(("path", "expected"), [("a", True), ("a/b", True), ("ab", False)])
def test_within(tmp_path, path, expected):
    assert system.is_within(str(tmp_path / path), str(tmp_path / "a")) == expected
