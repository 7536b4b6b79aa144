"""A decision's status, its gist, its retirement and its history."""

import pytest
from support.project import FOLDER, A, B, C, D

from engram import EngramError, MemoryFile
from engram.memory.gist import gist


@pytest.mark.parametrize(
    ("typed", "status"),
    [
        ("Draft", "proposed"),
        ("in-review", "proposed"),
        ('"Declined"', "rejected"),
        ("not accepted", "rejected"),
        ("DEPRECATED (2024)", "retired"),
        ("withdrawn", "retired"),
        ("reverted # in March", "retired"),
        ("✅ Accepted, though partly deprecated", "accepted"),
        ("廃止済み", "retired"),
        ("banana", "banana"),
        ("null", "accepted"),
        ("", "accepted"),
    ],
)
def test_the_words_for_a_status(project, typed, status):
    project.put(f"{FOLDER}/{A}_a.md", f"---\ntitle: x\nstatus: {typed}\n---\nText.")
    assert project.api.get(A).status == status
    assert project.codes() == ["unknown-status"] * (typed == "banana")


@pytest.mark.parametrize("status", ["proposed", "rejected"])
def test_what_is_not_accepted_supersedes_nothing_and_ranks_lower(project, status):
    project.write(A, "Use Redis")
    for number in range(30):
        project.write(B + number, "Use Redis", status=status, supersedes=[A])
    assert project.found("redis", limit=2) == [A, B + 29]
    assert project.codes() == []
    assert f"Use Redis  ({status})" in project.engram("search", "redis").stdout
    assert f"status: {status}" in project.engram("show", B).stdout
    assert f"({status})" in project.engram("diff").stdout
    project.write(B, "Use Redis", supersedes=[A])
    assert project.api.get(A).superseded_by == B


@pytest.mark.parametrize("damage", ["", "<<<<<<< HEAD\n"], ids=["sound", "broken"])
def test_an_unknown_status_supersedes_nothing(project, damage):
    project.write(A, "Use Postgres")
    head = f"title: Use Mongo\nstatus: not approved\nsupersedes: [{A}]"
    project.put(f"{FOLDER}/{B}_a.md", f"---\n{head}\n---\nOrders move.\n{damage}")
    assert project.api.get(A).superseded_by is None


def test_an_unknown_status_is_shown_as_text(project):
    project.write(A, "Use Mongo", status="<b>not</b> | approved")
    for command in (["recent"], ["log", A], ["diff"]):
        assert "(unknown status: <b>not</b> | approved)" in project.engram(*command).stdout
    assert "<b>" not in project.engram("diff", "--markdown").stdout


def test_retiring(project):
    project.write(A, "Use Memcached", paths=["*.py"])
    kept = project.write(B, "Use Redis", supersedes=[A]).read_bytes()
    path = project.engram("retire", B, "--why", "Postgres is fast enough.").stdout.strip()
    api = project.api
    for words in ("redis", "memcached"):
        [hit] = api.search(words)
        assert (hit.file_path, hit.status, hit.gist) == (
            path,
            "retired",
            "Postgres is fast enough.",
        )
    assert api.for_paths(["code.py"]) == api.context(["code.py"]).memories == []
    assert (project.folder / f"{B}_a.md").read_bytes() == kept
    assert project.codes() == []
    assert not api.retire(B, "Postgres is fast enough.").created
    for id, why in ((A, "Another reason"), (hit.id, "Again"), (B, " ")):
        with pytest.raises(EngramError):
            api.retire(id, why)


def test_retiring_one_of_two_rivals_ends_the_contest(project):
    project.write(A)
    project.write(B, supersedes=[A])
    project.write(C, supersedes=[A])
    project.api.retire(C, "B won.")
    assert project.codes() == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("**Decision:** Use a queue.\n\n**Why:** Speed.", "Use a queue."),
        ("Some context.\n\n**Decision**: One. Two, e.g. this. Three.", "One. Two, e.g. this."),
        ("**Decision:**\n\n**Why:**\n\n**Rejected:**", ""),
        ("# 1. T\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n\n## Context\n\nWhy.", "Why."),
        ("## Context\n\nWhy.\n\n## Decision\n\n<!-- Fill in -->\nUse [a queue](http://x/y).", "Use a queue."),
        ("---\nstatus: accepted\n---\n# T\n## Decision Drivers\n* Speed\n## Decision Outcome\n\nChosen option: \"A\", because\n\n* it is fast\n* it is small\n", 'Chosen option: "A", because it is fast; it is small'),
        ("Contexte\n--------\n\nPourquoi.\n\nDécision\n--------\n\nUne file\nd'attente.", "Une file d'attente."),
        ("## Decision\n\n### Storage\n\n```\ncode\n```\n\nKeep `src/**` and `lib/**` **apart**.", "Keep `src/**` and `lib/**` apart."),
        ("- Status: accepted\n- Deciders: Ada\n\n## 決定\n\n夜にまとめる。朝に送る。昼は休む。", "夜にまとめる。朝に送る。"),
        ("## Decision\n\nThis replaces ADR 18.\n\nKeep events on disk.\n\n## Consequences\n\nMore.", "Keep events on disk."),
        ("word " * 100, "word " * 59 + "word…"),
    ],
)  # fmt: skip
def test_the_gist(body, expected):
    assert gist(body) == expected


def test_log_from_any_member(project):
    project.write(C, "First")
    project.commit("-m", "Body")
    first = project.git("rev-parse", "HEAD").stdout.strip()
    project.git("mv", f"{FOLDER}/{C}_a.md", f"{FOLDER}/{C}_renamed.md")
    project.write(A, "Second, with an older id", supersedes=[C])
    project.commit()
    project.write(D, "Third", "**Decision:** Go on.", supersedes=[A])
    project.write(B, "Unrelated")
    chain = project.json("log", A)
    assert chain == project.json("log", C) == project.json("log", f"{FOLDER}/{D}_a.md")
    assert [entry["id"] for entry in chain] == [C, A, D]
    assert [chain[0][key] for key in ("commit", "author", "subject")] == [first, "Ada Example", "x"]
    assert chain[2] == {
        "id": D, "title": "Third", "status": "accepted", "gist": "Go on.",
        "commit": None, "author": None, "date": None, "subject": None,
    }  # fmt: skip
    assert f'current: {D} "Third"' in project.engram("show", C).stdout
    assert "not committed" in project.engram("log", C).stdout


def test_log_follows_a_renumber_in_a_merge(project):
    project.branch("side", A)
    project.write(A, "Ours")
    project.commit()
    project.git("merge", "--no-commit", "side")
    project.engram("renumber", f"{A}_side.md")
    project.commit()
    assert project.json("log", B)[0]["commit"] == project.git("rev-parse", "side").stdout.strip()


def test_a_records_path_stands_for_its_id(project):
    record = project.put("docs/adr/0001-a.md", "# 1. Use MySQL\n\nDate: 2020-01-01")
    project.engram("import", "docs/adr")
    assert project.json("show", record.name, cwd=record.parent)["title"] == "Use MySQL"
    project.engram("new", "Use Postgres", "--supersedes", "docs/adr/0001-a.md")
    assert len(project.json("log", "docs/adr/0001-a.md")) == 2


def test_the_same_title_again_says_what_to_do(project):
    project.write(A, "Use Redis")
    [warning] = project.api.remember("Use Redis", "Other words.").warnings
    assert f"edit {FOLDER}/{A}_a.md" in warning
    assert "`supersedes`" in warning


def test_the_written_status_and_an_unchanged_hash():
    assert "\nstatus: proposed\n" in MemoryFile(A, "x", status="proposed").serialize()
    assert MemoryFile(A, "x").content_hash.startswith("e5b488dac121")
