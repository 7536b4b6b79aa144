"""What is answered when some of the files can't be read, or are not on disk."""

import pytest
from support.project import FOLDER, A, B, C

GOOD = f"---\ntitle: Use argon2\nsupersedes: [{A}]\n---\nCost 1\n"
BROKEN = {
    "conflict in the body": GOOD + "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n",
    "conflict in the list": GOOD.replace(
        "supersedes", "<<<<<<< HEAD\nsupersedes: []\n=======\nsupersedes"
    ).replace("]\n---", "]\n>>>>>>> x\n---"),
    "typo in a key": GOOD.replace("title", "titel"),
    "open bracket": GOOD.replace("]", ""),
    "block list": f"---\nsupersedes:\n  - {A}\n---\n",
    "no closing line": GOOD.replace("]\n---", "]"),
    "UTF-16": GOOD.encode("utf-16"),
    "too large": GOOD + "x" * 2**20,
}


@pytest.mark.parametrize("fault", [*BROKEN, "twin", "typo in the name"])
def test_a_broken_successor_revives_nothing(project, fault):
    project.write(A, "Use MD5")
    successor = project.put(f"{FOLDER}/{B}_b.md", GOOD)
    project.api.sync()
    if fault == "twin":
        project.write(B, "Unrelated", slug="twin")
    elif fault == "typo in the name":
        successor = successor.rename(successor.with_name(f"{B}-b.md"))
    else:
        project.put(successor, BROKEN[fault])
    done = project.engram("search", "md5")
    assert done.stdout == ""
    assert successor.name in done.stderr
    assert project.api.get(A).superseded_by == B
    assert "MD5" not in project.api.context().text
    project.db.unlink()
    assert project.found("md5") == []
    successor.unlink()
    assert project.engram("sync").stdout.endswith(f'; 1 revived: {A} "Use MD5"\n')
    assert project.found("md5") == [A]


def test_a_chain_holds_across_a_broken_link(project):
    project.write(A, "Use MD5")
    project.write(C, "Use scrypt", supersedes=[B])
    project.put(f"{FOLDER}/{B}_b.md", BROKEN["open bracket"])
    assert project.found("md5") == [C]


def test_unread_files_are_named_in_every_answer(project):
    project.put(f"{FOLDER}/use-redis.md", "We use Redis.")
    assert "none could be read" in project.engram("context").stdout
    for command in ("search redis", "recent", "context", "diff", "stale"):
        assert "use-redis.md" in project.engram(*command.split()).stderr


def test_a_sparse_checkout_answers_from_the_index(project):
    project.write(A, "Use Redis", paths=["src/**"])
    project.put("src/a", "")
    project.commit()
    project.git("sparse-checkout", "set", "src")
    assert not project.folder.exists()
    api = project.api
    assert [hit.id for hit in api.for_paths(["src/a"])] == [A]
    project.write(B, "On disk")
    assert [hit.id for hit in api.recent()] == [B, A]
    assert "sparse" in project.engram("check").stderr
    project.git("checkout", "-q", "HEAD~")
    assert [hit.id for hit in api.recent()] == [B]


def test_check_renews_the_problems(project):
    bad, api = project.put(f"{FOLDER}/{A}_a.md", ""), project.api
    assert api.check() == api.problems != []
    bad.unlink()
    assert api.check() == api.problems == []
