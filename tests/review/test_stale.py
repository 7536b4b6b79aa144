import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import PathSpec
from support.project import A, B, C, D, E

from engram.review.coverage import Files


def lines(word, count=20):
    return "".join(f"{word} line {n}\n" for n in range(count))


def reasons(project):
    return {stale["id"]: stale["reason"] for stale in project.json("stale")}


@pytest.fixture
def described(project):
    for id, name in ((A, "deleted"), (B, "renamed"), (C, "rewritten"), (D, "edited")):
        project.put(f"src/{name}.py", lines(name))
        project.write(id, paths=[f"src/{name}.py"])
    project.commit()
    return project


def test_deleted_renamed_and_rewritten_but_not_edited(described):
    described.git("rm", "-q", "src/deleted.py")
    described.git("mv", "src/renamed.py", "src/between.py")
    described.put("src/rewritten.py", lines("rewritten", 5) + lines("new", 15))
    described.put("src/edited.py", lines("edited", 18) + lines("more", 60))
    described.commit()
    described.git("mv", "src/between.py", "src/final.py")
    found = reasons(described)
    assert found.keys() == {A, B, C}
    assert "renamed" not in found[A] and "renamed to src/final.py" in found[B] and "75%" in found[C]
    described.write(C, body="Still true.", paths=["src/rewritten.py"])
    described.write(E, supersedes=[A])
    described.commit()
    assert reasons(described).keys() == {B}


def test_a_rewrite_on_the_other_side_of_a_merge(described):
    described.put("src/edited.py", lines("other"))
    described.commit()
    described.branch("side", {"id": E, "paths": ["src/edited.py"]}, start="main~")
    described.git("merge", "side")
    assert reasons(described).keys() == {D, E}


def test_one_of_several_paths_gone(described):
    described.write(E, paths=["src/deleted.py", "src/edited.py", "never/there"])
    described.commit()
    assert reasons(described) == {}
    described.git("rm", "-q", "src/deleted.py"), described.commit()
    assert reasons(described)[E] == "src/deleted.py matches no tracked file"


def test_git_runs_a_fixed_few_times(described, tmp_path):
    for number in range(30):
        described.write(E + number, paths=["src/**", f"gone{number}"]), described.commit()
    described.put(
        "../bin/git", f'#!/bin/sh\necho >>{tmp_path}/runs\nexec {shutil.which("git")} "$@"\n', 0o755
    )
    described.engram("stale", env={"PATH": str(tmp_path / "bin")})
    assert (tmp_path / "runs").read_text().count("\n") < 10


segments = st.sampled_from(["a", "ab", "b.py", "*", "**", "*.py", "a?", "[ab]"])


@given(
    st.sampled_from(["", "/"]),
    st.lists(segments, min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)
def test_the_shortcuts_agree_with_gitignore(head, parts, tail):
    paths = ["b.py", "a/b.py", "a/ab/b.py", "ab/a", "a/a", "x/a/b.py", "a/ab.py"]
    glob = head + "/".join(parts) + tail
    assert Files(paths).matching(glob) == set(
        PathSpec.from_lines("gitignore", [glob]).match_files(paths)
    )
