import pytest
from support.project import FOLDER, IS_WINDOWS, A, B, C, D, Project, snapshot

TOKEN = "ghp_" + "a1B2" * 9


def test_only_what_is_being_committed_counts(hooked):
    path = hooked.write(A)
    hooked.git("add", "-A")
    path.write_text("broken, but not staged")
    hooked.write(A, slug="intended")
    hooked.git("add", "-N", ".")
    hooked.git("commit", "-m", "the staged copy is fine")
    hooked.git("rm", "-qf", f"{FOLDER}/{A}_intended.md")
    assert "no frontmatter" in hooked.git("commit", "-am", "x", status=1).stderr
    hooked.git("commit", "-m", "x", path, status=1)
    hooked.git("add", path)
    good = hooked.write(B)
    hooked.git("add", good)
    hooked.git("commit", "-m", "the broken one is staged, and not in this commit", good)


def test_the_first_commit_is_checked(tmp_path):
    project = Project(tmp_path)
    project.git("init", "-q")
    project.engram("init")
    project.write(A)
    project.write(A, slug="b")
    assert "commit refused" in project.commit(status=1).stderr


def test_every_finding_in_one_run(project):
    project.write(A, supersedes=[A])
    project.write(B, supersedes=[D + 9], body="")
    project.put(
        f"{FOLDER}/{C}_a.md", f"---\ntitle: x\ntags: [a]\nsupercedes: 1\nowner: me\n---\n{TOKEN}"
    )
    project.write(D)
    project.put(f"{FOLDER}/{D}_twin.md", "")
    (project.folder / f"{D + 1}_link.md").symlink_to("/dev/zero")
    project.put(f"{FOLDER}/{D + 2}_big.md", b"x" * 2**21)
    project.commit()
    findings = project.json("check", status=1)
    assert sorted(finding["code"] for finding in findings) == [
        "cycle", "dangling", "duplicate-id", "duplicate-id", "empty", "invalid", "invalid",
        "invalid", "secret", "unknown-key", "unknown-key",
    ]  # fmt: skip
    assert set(findings[0]) == {"code", "level", "file_path", "line", "message"}
    assert TOKEN not in str(findings)
    assert not project.db.exists()
    for source in (["--staged"], ["--staged"], ["--ref", "HEAD"]):
        assert project.json("check", *source, status=1) == findings


def test_warnings_fail_only_under_strict(project):
    project.engram("new", "Only a scaffold")
    assert "[empty]" in project.engram("check").stdout
    project.engram("check", "--strict", status=1)


def test_an_annotation_stays_on_its_line(project):
    odd, escaped = ("", "") if IS_WINDOWS else ("\n::error::", "%0A%3A%3Aerror%3A%3A")
    project.put(f"{FOLDER}/{A}_a,b{odd}%.md", "")
    [line] = project.engram("check", "--format", "github", status=1).stdout.splitlines()
    assert line.startswith(f"::error file={FOLDER}/{A}_a%2Cb{escaped}%25.md,line=1,")


@pytest.fixture
def rivals(hooked):
    """Two branches that each add the id A, and each supersede their own."""
    for name, successor in (("left", B), ("right", C)):
        hooked.branch(name, A, {"id": successor, "slug": name, "supersedes": [A]})
    hooked.git("checkout", "-q", "left")
    return hooked


@pytest.mark.parametrize(("side", "moved", "kept"), [("right", C, B), ("left", B, C)])
def test_a_colliding_merge_is_foreseen_refused_and_repaired(rivals, side, moved, kept):
    assert f"{A}_right.md on right" in rivals.engram("check", "--against", "right", status=1).stdout
    refusal = rivals.git("merge", "right", status=1).stderr
    assert f"{A}_left.md" in refusal
    assert f"{A}_right.md" in refusal
    rivals.engram("renumber", f"{FOLDER}/{A}_{side}.md")
    rivals.git("commit", "--no-edit")
    assert rivals.api.get(D).slug == side
    assert (rivals.api.get(moved).supersedes, rivals.api.get(kept).supersedes) == ([D], [A])
    assert rivals.codes() == []
    assert rivals.git("status", "--porcelain").stdout == ""


def test_a_rebase_brings_a_duplicate_past_the_check_and_it_is_named(rivals):
    assert "duplicate id" in rivals.git("rebase", "right").stderr
    rivals.engram("check", "--ref", "HEAD", status=1)
    rivals.engram("renumber", f"{FOLDER}/{A}_left.md")
    assert (rivals.api.get(B).supersedes, rivals.api.get(C).supersedes) == ([D], [A])


def test_where_history_cannot_tell_nothing_is_guessed(project):
    project.write(A)
    project.write(A, slug="twin")
    project.write(C, supersedes=[A])
    project.commit()
    message = project.engram("renumber", f"{FOLDER}/{A}_twin.md").stderr
    assert f"{C}_a.md supersedes the old id" in message
    assert f"entry to {B}" in message
    assert project.api.get(C).supersedes == [A]


def test_renumber_avoids_the_default_branchs_ids(project):
    project.branch("side", A)
    project.write(A)
    project.write(B)
    project.commit()
    project.git("checkout", "-q", "side")
    project.engram("renumber", f"docs/{A}_side.md", status=1)
    project.engram("renumber", f"{FOLDER}/{A}_side.md")
    assert project.codes(against="main") == []


def test_a_secret_in_the_wrong_field_is_not_echoed(project):
    project.put(f"{FOLDER}/{A}_a.md", f"---\ntitle: x\nsupersedes: [{TOKEN}]\n---\n")
    assert TOKEN[:8] not in project.engram("check", status=1).stdout


def test_against_knows_a_rename_from_a_collision(project):
    path = project.write(A)
    project.commit()
    project.branch("other", {"id": B, "title": "Theirs"}, {"id": C})
    path.rename(path.with_name(f"{A}_renamed.md"))
    project.write(C)
    assert project.codes(against="other") == []
    project.write(B, "Ours, under the same name")
    assert project.codes(against="other") == ["duplicate-id"]


def test_renumber_changes_only_the_id_and_keeps_unstaged_work(project):
    text = f'\ufeff---\r\nID: "{A}" # was {A}\r\ntitle: On {A}\r\n---\r\n{A}'
    path = project.put(f"{FOLDER}/{A}_a.md", text, 0o755)
    project.git("add", path)
    project.put(path, text + " unstaged")
    project.engram("renumber", path.name)
    expected = text.replace(f'"{A}"', f'"{B}"')
    [moved] = project.folder.iterdir()
    assert moved.read_bytes().decode() == expected + " unstaged"
    assert moved.stat().st_mode & 0o100
    assert project.git("status", "--porcelain").stdout == f"AM {FOLDER}/{B}_a.md\n"
    assert "unstaged" not in project.git("show", f":{FOLDER}/{B}_a.md").stdout


def test_a_renumber_that_fails_changes_nothing(rivals):
    rivals.git("merge", "right", status=1)
    lock, before = rivals.put(".git/index.lock", ""), snapshot(rivals.folder)
    assert "index.lock" in rivals.engram("renumber", f"{A}_right.md", status=2).stderr
    assert snapshot(rivals.folder) == before
    lock.unlink()
    rivals.engram("renumber", f"{A}_right.md")
    rivals.git("commit", "--no-edit")


def test_renumber_names_what_it_cannot_judge(project):
    project.write(A)
    project.write(A, slug="twin")
    project.write(C, body=f"See {A}.")
    project.put(f"{FOLDER}/{D}_d.md", f"---\n<<<<<<< a\nsupersedes: [{A}]\n=======\n---\n")
    project.put("pay.py", f"# Decided in {A}")
    named = project.engram("renumber", f"{A}_twin.md").stderr
    assert all(file in named for file in (f"{C}_a.md", f"{D}_d.md", "pay.py"))


def test_renumber_names_citing_code_under_submodule_recurse(project):
    project.write(A)
    project.put("code.py", f"# See {A}.")
    project.git("config", "submodule.recurse", "true")
    assert "code.py holds the old id" in project.engram("renumber", A).stderr
