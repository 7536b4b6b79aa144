import random
import shutil

import pytest
from support.project import A, B, C, D, E

from engram.memory.scope import Files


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
    described.git("rm", "-q", "src/deleted.py")
    described.commit()
    assert reasons(described)[E] == "src/deleted.py matches no tracked file"


def test_git_runs_a_fixed_few_times(described, tmp_path):
    for number in range(30):
        described.write(E + number, paths=["src/**", f"gone{number}"])
        described.commit()
    described.put(
        "../bin/git", f'#!/bin/sh\necho >>{tmp_path}/runs\nexec {shutil.which("git")} "$@"\n', 0o755
    )
    described.engram("stale", env={"PATH": str(tmp_path / "bin")})
    assert (tmp_path / "runs").read_text().count("\n") < 10


def test_files_that_left_a_folder_count_and_files_that_moved_within_it_do_not(project):
    for folder, id in (("replaced", A), ("tidied", B)):
        project.put(f"{folder}/a.py", lines(folder))
        project.write(id, paths=[f"{folder}/**"])
    project.commit()
    (project.root / "replaced/a.py").unlink()
    project.put("replaced/b.py", lines("new"))
    project.git("mv", "tidied/a.py", "tidied/b.py")
    project.commit()
    assert reasons(project).keys() == {A}


def test_globs_agree_with_gitignore(project):
    paths = ["b.py", "d/b.py", "d/ab/b.py", "ab/a", "d/a", "x/d/b.py", "d/ab.py"]
    segments = ["a", "d", "ab", "b.py", "*", "**", "*.py", "a?", "[ab]", "[^a]", "b\\.py"]
    chance = random.Random(1)
    for _ in range(300):
        glob = "/".join(chance.choices(segments, k=chance.randint(1, 3)))
        glob = chance.choice(["", "/"]) + glob + chance.choice(["", "/"])
        project.put(".git/info/exclude", glob)
        ignored = project.git("check-ignore", *paths, status=None).stdout.split()
        assert Files(paths).matching(glob) == set(ignored), glob


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("src/**/*.{ts,tsx}", "src/a/b.tsx", True),
        ("./src", "src/a", True),
        ("**/*/test/**/*.*.*.*", "src/a/test/b/x.test.a.ts", True),
        ("*a" * 30 + "*b", "a" * 200, False),
        ("{a,b}" * 40, "c", False),
    ],
)
def test_globs_as_people_write_them(glob, path, matches):
    assert bool(Files([path]).matching(glob)) == matches
