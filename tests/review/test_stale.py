import random
import shutil
from itertools import permutations

import pytest
from support.project import A, B, C, D, E

from engram.git.plumbing import Git
from engram.jobs.stale.timeline import Timeline
from engram.memory.globs import keys_of_globs, keys_of_path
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
    described.put("src/edited.py", lines("edited", 18) + lines("more", 15))
    described.commit()
    described.git("mv", "src/between.py", "src/final.py")
    found = reasons(described)
    assert found.keys() == {A, B, C}
    assert "renamed" not in found[A]
    assert "renamed to src/final.py" in found[B]
    assert "75%" in found[C]
    described.write(C, body="Still true.", paths=["src/rewritten.py"])
    described.write(E, supersedes=[A], paths=["code.py"])
    described.commit()
    assert reasons(described).keys() == {B}


def test_a_rewrite_on_the_other_side_of_a_merge(described):
    described.put("src/edited.py", lines("other"))
    described.commit()
    described.branch("side", {"id": E, "paths": ["src/edited.py"]}, start="main~")
    described.git("merge", "side")
    assert reasons(described).keys() == {D, E}
    rewrite = described.git("rev-parse", "HEAD~").stdout.strip()
    assert {stale["commits"][0]["commit"] for stale in described.json("stale")} == {rewrite}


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
    assert (tmp_path / "runs").read_text().count("\n") < 15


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
    segments += ["a*", "*b*", "*b.p*", "b.[p]y"]
    crowd = [f"{folder}/z{number}" for folder in ("d", "q") for number in range(30)]
    chance = random.Random(1)
    for _ in range(300):
        glob = "/".join(chance.choices(segments, k=chance.randint(1, 3)))
        glob = chance.choice(["", "/"]) + glob + chance.choice(["", "/"])
        project.put(".git/info/exclude", glob)
        ignored = project.git("check-ignore", *paths, status=None).stdout.split()
        assert Files(paths).matching(glob) == set(ignored), glob
        assert Files(paths + crowd).matching(glob) & {*paths} == set(ignored), glob
        assert all(keys_of_globs([glob]) & keys_of_path(path) for path in ignored), glob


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


def test_code_that_was_mostly_written_since_most_changed_first(described):
    for count, message in ((25, "A little"), (3000, "A lot")):
        described.put("src/edited.py", lines("edited") + lines("more", count))
        described.commit("-m", message)
    described.put("src/rewritten.py", lines("new"))
    described.commit()
    grown, rewritten = described.json("stale", "--strict", status=1)
    assert (grown["id"], grown["lines_changed"], rewritten["id"]) == (D, 3000, C)
    assert [commit["lines"] for commit in grown["commits"]] == [2975, 25]
    assert grown["commits"][0]["commit"][:10] in described.engram("stale").stdout


def test_fix_follows_moves_and_changes_nothing_else(project):
    for name in ("a", "b", "gen"):
        project.put(f"src/pay/{name}.py", lines(name))
    project.put("one.py", lines("one"))
    text = (
        "\ufeff---\r\ntitle: On src/pay/**\r\npaths:\r\n  - 'src/pay/**'  # src/pay/** is ours\r\n"
        '  - "!src/pay/gen.py"\r\n  - one.py\r\n  - code.py\r\n---\r\nsrc/pay/**'
    )
    path = project.put(f".agents/memories/{A}_a.md", text)
    project.write(B, paths=["src/pay/*.py"])
    project.write(C, supersedes=[B])
    project.commit()
    project.git("mv", "src/pay", "billing")
    project.git("mv", "one.py", "billing-two.py")
    project.commit()
    assert all(stale["fixed"] for stale in project.json("stale", "--fix", "--strict"))
    moved = text.replace("'src/pay/", "'billing/").replace("!src/pay", "!billing")
    assert path.read_bytes().decode() == moved.replace("one.py", "billing-two.py")
    assert project.api.get(C).paths == ["billing/*.py"]
    assert reasons(project) == {}
    project.commit()
    assert reasons(project) == {}


@pytest.mark.parametrize("then", ["moved", "moved, and the memory edited", "deleted"])
def test_fix_is_not_led_by_files_that_left_before_the_memory(project, then):
    for name in "abc":
        project.put(f"pay/{name}.py", lines(name))
    project.write(B, paths=["code.py"])  # So that all of history is read.
    project.commit()
    project.git("mv", "pay", "elsewhere")
    project.put("pay/d.py", lines("d"))
    project.commit()
    project.write(A, paths=["pay/**"])
    project.commit()
    project.git(*(("rm", "-rq", "pay") if then == "deleted" else ("mv", "pay", "money")))
    project.commit()
    if "edited" in then:
        project.write(A, "Reworded", paths=["pay/**"])
        project.commit()
    project.engram("stale", "--fix")
    assert project.api.get(A).paths == ["money/**" if then == "moved" else "pay/**"]


@pytest.fixture
def paying(project):
    for path in ("pay/a.py", "pay/b.py", "pay/c.py", "tax/a.py", "tax/b.py"):
        project.put(path, lines(path))
    project.commit()
    return project


@pytest.mark.parametrize(
    ("glob", "moves"),
    [
        ("pay/**", [("pay/c.py", "y/c.py"), ("pay", "x")]),
        ("pay/c*", [("pay/c.py", "tax/pay.py")]),
        ("tax/**", [("tax/a.py", "a.py"), ("tax/b.py", "b.py")]),
    ],
)
def test_fix_neither_narrows_nor_widens_a_scope(paying, glob, moves):
    paying.write(A, paths=[glob])
    paying.commit()
    paying.move(*moves)
    [found] = paying.json("stale", "--fix")
    assert "edit `paths`" in found["reason"]
    assert paying.api.get(A).paths == [glob]


@pytest.mark.parametrize("join", ["merge", "rebase"])
def test_a_move_on_another_branch_is_named_and_followed(paying, join):
    paying.git("branch", "side")
    paying.git("mv", "pay", "money")
    paying.commit(env={"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"})
    paying.git("checkout", "-q", "side")
    paying.write(A, paths=["pay/**", "tax/**"])
    paying.commit()
    paying.git(join, "main")
    [found] = paying.json("stale")
    assert "renamed to money/a.py" in found["reason"]
    assert [each["lines"] for each in found["commits"]] == [60] * (join == "merge")
    paying.engram("stale", "--fix", "--strict")
    assert paying.api.get(A).paths == ["money/**", "tax/**"]


def test_a_move_is_named_where_the_glob_still_matches(paying):
    paying.write(A, paths=["{pay,tax}/**"])
    paying.write(B, paths=["tax/**"])
    paying.write(C, paths=["**/*.{py,pyi}"])
    paying.commit()
    paying.move(("pay", "money"), ("tax", "vat"))
    paying.put("tax/README.md", "Moved.")
    paying.commit()
    found = {each["id"]: each["reason"] for each in paying.json("stale", "--fix")}
    assert found.keys() == {A, B}
    assert "write money/** in its place" in found[A]
    assert "(tax/a.py was renamed to vat/a.py)" in found[B]


def test_no_commit_is_blamed_for_what_is_only_staged(paying):
    paying.write(A, paths=["pay/**"])
    paying.commit()
    paying.git("mv", "pay", "money")
    assert [each["commits"] for each in paying.json("stale")] == [[]]


@pytest.mark.parametrize(
    "record",
    [
        "---\npaths: [src/**]\ntags: [Accepted, api]\n---\n# 7. Cache\n\nFor an hour.\n",
        "# 7. Cache\r\n\r\nTags: api\r\n\r\nFor an hour.\r\n<!-- engram paths: [src/**] -->\r\n",
    ],
)
def test_fix_mends_a_record(project, record):
    file = project.put("docs/adr/0007-cache.md", record)
    project.put("src/a.py", lines("a"))
    project.engram("import")
    project.commit()
    project.git("mv", "src", "lib")
    project.commit()
    [stale] = project.json("stale", "--fix")
    assert stale["fixed"]
    assert file.read_bytes() == record.replace("src", "lib").encode()
    for given in ("ADR-7", "0007", 7):
        assert (project.api.get(given).paths, project.api.get(given).topics) == (
            ["lib/**"],
            ["api"],
        )
    assert project.api.search("cache")[0].snippet == "For an hour."


def test_history_before_the_memories_is_read_only_for_a_glob_that_was_lost_then(project):
    project.put("old/a.py", lines("a"))
    project.put("src/kept.py", lines("kept"))
    project.put("src/most.py", lines("most", 100))
    project.commit()
    project.git("mv", "old", "new")
    project.commit()
    project.git("checkout", "-qb", "side")
    project.git("rm", "-q", "src/most.py")
    project.commit(env={"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"})
    project.git("checkout", "-q", "main")
    path = project.write(A, paths=["src/**"])
    project.commit()
    project.git("rm", "-q", "src/most.py")
    assert "83%" in reasons(project)[A]
    project.git("reset", "-q", "--hard")
    project.git("merge", "side")
    assert "83%" in reasons(project)[A]
    timeline = Timeline(Git(project.api.repo))
    timeline.go_back({path.relative_to(project.root).as_posix()})
    assert "src/most.py" in timeline.last_commit
    assert "old/a.py" not in timeline.last_commit
    project.write(B, paths=["old/**"])
    project.commit()
    assert "renamed to new/a.py" in reasons(project)[B]


def test_files_that_came_and_went_do_not_hide_a_rewrite(project):
    project.put("src/pay.py", lines("old"))
    project.put("src/z/deleted.py", lines("deleted"))
    project.write(A, paths=["src/**"])
    project.commit()
    project.put("src/pay.py", lines("old", 10))
    for number in range(301):
        project.put(f"src/gen/{number}.txt", str(number))
    project.commit()
    project.git("rm", "-rq", "src/gen", "src/z")
    project.commit()
    assert "75% of their lines are gone" in reasons(project)[A]


def reformat(project, path):
    """Commit the file with each line wrapped, and list that commit for `git blame` to ignore."""
    project.put(path, (project.root / path).read_text().replace(" line ", "(\n    line_"))
    project.commit()
    commit = project.git("rev-parse", "HEAD").stdout.strip()
    project.put(".git-blame-ignore-revs", f"\ufeff# The formatter\r\n{commit}  # all files\r\n")
    project.commit()
    return commit


def test_a_listed_formatters_commit_is_no_rewrite(described):
    reformat(described, "src/edited.py")
    assert reasons(described) == {}


@pytest.mark.parametrize("is_before", [True, False], ids=["before it", "after it"])
def test_a_rewrite_beside_a_formatters_commit_still_shows(described, is_before):
    if not is_before:
        formatter = reformat(described, "src/edited.py")
    described.put("src/edited.py", "".join(f"new line {n}b\n" for n in range(20)))
    described.commit()
    if is_before:
        formatter = reformat(described, "src/edited.py")
    [stale] = described.api.stale()
    assert "100% of their lines are gone" in stale.reason
    assert formatter not in [culprit.commit for culprit in stale.commits]


STYLES = [
    "let a{0} = f('v',{0})\n",
    'let a{0} = f("v", {0});\n',
    "let a{0} = (f(\n  'v',\n  {0},\n))\n",
]


@pytest.mark.parametrize(("before", "after"), list(permutations(STYLES, 2)))
def test_spacing_quotes_and_line_breaks_are_no_rewrite(project, before, after):
    project.put("a.js", "".join(map(before.format, range(90))))
    project.write(A, paths=["a.js"])
    project.commit()
    project.put("a.js", "".join(map(after.format, range(90))))
    project.commit()
    assert reasons(project) == {}
