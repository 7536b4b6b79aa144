"""Which files a memory's `paths` govern."""

from unicodedata import normalize

import pytest
from support.project import A


def governing(project, *paths):
    return [hit.id for hit in project.api.for_paths(paths)]


@pytest.mark.parametrize(
    "glob", ["src/**/*.py", "**/billing/*.py", "*.py", "src/*/a.py", "./src/billing/a.py"]
)
def test_a_folder_stands_for_its_files(project, glob):
    project.put("src/billing/a.py", "")
    project.put("docs/a.txt", "")
    project.write(A, paths=[glob])
    for asked in ("src/billing/a.py", "src/billing", "src/", "."):
        assert governing(project, asked) == [A]
    assert governing(project, "docs") == []


def test_dot_slash_is_the_current_folder(project):
    here = project.put("infra/main.tf", "").parent
    project.put("main.tf", "")
    for glob, written in {
        "./main.tf": "infra/main.tf",
        "../main.tf": "/main.tf",
        ".": "/infra",
    }.items():
        done = project.engram("new", "x", "--paths", glob, cwd=here)
        assert project.api.get(done.stdout.strip()).paths == [written]
        assert "matches no file" not in done.stderr
    assert "outside" in project.engram("new", "x", "--paths", "../../x", cwd=here, status=1).stderr


def test_a_glob_that_matches_nothing_draws_a_warning(project):
    assert "scr/** matches no file" in project.engram("new", "x", "--paths", "scr/**,*.py").stderr


@pytest.mark.parametrize(("typed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_unicode_forms(project, typed, on_disk):
    project.put(normalize(on_disk, "café/é.py"), "")
    project.write(A, paths=[normalize(typed, "**/é.py")])
    for form in (typed, on_disk):
        assert governing(project, normalize(form, "café/é.py")) == [A]
        assert governing(project, normalize(form, "café")) == [A]


def test_case_counts_unless_git_ignores_it(project):
    project.write(A, paths=["Src/**"])
    project.git("config", "core.ignoreCase", "false")
    assert governing(project, "src/a.py") == []
    project.git("config", "core.ignoreCase", "true")
    assert governing(project, "src/a.py") == [A]


def test_the_narrowest_comes_first(project):
    globs = ["src/pay/a.py", "src/pay/**", "src/**/*.py", "src/**", "*.py", "**"]
    for number, glob in enumerate(globs):
        project.write(A + number, paths=["docs/very/deep/down.md", glob])
    assert governing(project, "src/pay/a.py") == [A + number for number in range(len(globs))]


def test_scope_lasts_through_successors_that_have_none(project):
    project.write(A, paths=["src/**"], topics=["billing"])
    project.write(A + 1, supersedes=[A], topics=["money"])
    project.write(A + 2, supersedes=[A + 1])
    assert governing(project, "src/a.py") == project.found("", topic="money") == [A + 2]
    project.write(A, paths=["lib/**"])
    assert (governing(project, "src/a.py"), governing(project, "lib/a.py")) == ([], [A + 2])
    assert "paths: lib/** (inherited)" in project.engram("show", A + 2).stdout
    project.settle()
    project.write(A + 2, supersedes=[A + 1])
    assert project.api.sync().updated == []
    project.write(A + 2, supersedes=[A + 1], paths=["own/**"])
    assert governing(project, "lib/a.py") == []


def test_the_cap_on_alternatives(project):
    globs = ["{a,b}" * 10, "code.py"]
    assert "512" in project.engram("new", "x", "--paths", globs[0], status=1).stderr
    project.write(A, paths=globs)
    assert project.codes() == ["too-many-globs"]
    assert governing(project, "code.py") == [A]


def test_a_file_with_brackets_in_its_name_is_covered_by_its_ending(project):
    project.put("app/[id].tsx", "")
    project.write(A, paths=["*.tsx"])
    assert [hit.id for hit in project.api.for_paths(["app/[id].tsx"])] == [A]
