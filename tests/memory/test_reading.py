import json
import os
from pathlib import Path

import pytest
from support.project import FOLDER, A, B

from engram import MemoryFile, ParseError

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
SAYS = {
    "it is empty": ["it is empty"],
    "no frontmatter": ["no frontmatter"],
    "no closing line": ["no closing line"],
    "title is missing": ["title is missing"],
    "both ids": ["20260314093000", "20260314093001"],
    "the key and its line": ["`title`", ".md:4"],
    "the value": ["the old one"],
    "conflict markers and their line": ["conflict markers", ".md:7"],
    "not UTF-8": ["not UTF-8"],
}


def parse(head, body=""):
    return MemoryFile.parse(f"---\n{head}\n---\n{body}", f"{A}_a.md")


@pytest.mark.parametrize("case", CASES, ids=[case["case"] for case in CASES])
def test_files_as_people_save_them(project, case):
    project.put(f"{FOLDER}/{case['name']}", case["text"].encode(case.get("encoding", "utf-8")))
    if "show" in case:
        shown = project.json("show", case["name"][:14])
        assert {key: shown[key] for key in case["show"]} == case["show"]
    else:
        message = project.engram("sync", status=1).stderr
        assert all(words in message for words in [case["name"], *SAYS[case["invalid"]]])


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ('title: "Fast" is not a goal', '"Fast" is not a goal'),
        ('title: "a" or "b"', '"a" or "b"'),
        ("title: 'Tis fine", "'Tis fine"),
        ('title: "Quoted" # a comment', "Quoted"),
        (r'title: "C:\users"', r"C:\users"),
        (r'title: "Caf\u00e9"', "Café"),
        ("title: #12 is fixed", "#12 is fixed"),
        ("title: > 5 retries is a bug", "> 5 retries is a bug"),
        ("title: *ptr & !ref {x} %y", "*ptr & !ref {x} %y"),
        ("title:No space", "No space"),
        ("title :\tTabbed", "Tabbed"),
        ("title:\u00a0Pasted", "Pasted"),
        ("title: |\n  Two\n  lines", "Two lines"),
        ('title: "Wrapped\n  and quoted"', "Wrapped and quoted"),
        ('title:\n  "On its own line"', "On its own line"),
        ("title:\n  Below: with a colon", "Below: with a colon"),
        ("title: One\n topics: [stray]", "One"),
        ("  title: Indented\n  topics: [a]", "Indented"),
        ("links:\n  title: not ours\ntitle: Ours", "Ours"),
    ],
)
def test_titles(typed, title):
    assert parse(typed).title == title


@pytest.mark.parametrize(
    ("typed", "topics"),
    [
        ("[a, 'b, c', \"d]\"]", ["a", "b, c", "d]"]),
        ("[c#, c++, don't, it's]", ["c#", "c++", "don't", "it's"]),
        ("[a,\nb]", ["a", "b"]),
        ("[\n  a, # first\n  b\n]", ["a", "b"]),
        ("\n- a\n\n- 'b' # second\n# none", ["a", "b"]),
        ("\n\t* a\n\t* b", ["a", "b"]),
        ("[A, a, , b,]", ["a", "b"]),
        ("[ ]", []),
        ("#billing #queues", ["billing", "queues"]),
        ("# none yet", []),
    ],
)
def test_lists(typed, topics):
    assert parse(f"title: x\ntopics: {typed}").topics == topics


def test_globs_keep_their_brackets():
    assert parse("title: x\npaths: [[ab].py, app/[id]/**]").paths == ["[ab].py", "app/[id]/**"]


@pytest.mark.parametrize(
    ("head", "body", "says"),
    [
        ("title: " + "x" * 501, "", "500 characters"),
        ("title: x\nnote: " + "é" * 9000, "", "16 KiB"),
        ("title: x", "y" * 2**20, "1 MiB"),
        ("title: x\ndeep: " + "[" * 5000 + "]" * 5000, "", "10 levels"),
        ("title: x\ntopics: " + "[" * 12 + "]" * 12, "", "10 levels"),
        ("title: x\n" + "".join(f"{' ' * n}k:\n" for n in range(14)), "", "10 levels"),
        ("title: x\ntopics: [a, b", "", "no closing `]`"),
        ("title: x\ntopics: [[a], b]", "", "flat list"),
        ("title: x\nA forgotten closing line", "", "`key: value`"),
        ("<<<<<<< HEAD\ntitle: x\n=======\ntitle: y\n>>>>>>> b", "", "conflict markers"),
        ("title: x", "```\ncode\n```\n>>>>>>> b\n", "conflict markers"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_their_cause(head, body, says):
    with pytest.raises(ParseError, match=says):
        parse(head, body)


def test_body_keeps_its_indentation_and_rules():
    assert (
        parse("title: x", "\n \n    code\n\n---\nA\n=======\n\n").body
        == "    code\n\n---\nA\n======="
    )


def test_old_mac_line_ends():
    assert MemoryFile.parse("---\rtitle: x\r---\ra\rb", f"{A}_a.md").body == "a\nb"


@pytest.mark.parametrize(
    "kind",
    [
        "symlink",
        "pipe",
        "folder",
        "huge",
        pytest.param("name", marks=pytest.mark.posix("a file name that Windows forbids")),
    ],
)
def test_an_odd_file_costs_only_itself(project, tmp_path, kind):
    good = project.write(A)
    odd = project.folder / f"{B}_odd.md"
    if kind == "symlink":
        odd.symlink_to(project.put("../outside.md", "---\ntitle: Outside\n---\n"))
    elif kind == "pipe":
        os.mkfifo(odd)
    elif kind == "folder":
        odd.mkdir()
    elif kind == "huge":
        odd.touch()
        os.truncate(odd, 2**26)
    else:
        odd.with_name(os.fsdecode(b"%d_odd\xff.md" % B)).write_text("---\ntitle: x\n---\n")
    done = project.engram("recent", "--json")
    assert [hit["file_path"] for hit in json.loads(done.stdout)] == [f"{FOLDER}/{good.name}"]
    assert f"{B}_odd" in done.stderr
    assert "[invalid]" in done.stderr


@pytest.mark.parametrize("link", [".agents", FOLDER])
def test_a_linked_folder_is_neither_read_nor_written(project, tmp_path, link):
    project.write(A)
    assert project.found("decision") == [A]
    (project.root / link).rename(tmp_path / "outside")
    (project.root / link).symlink_to(tmp_path / "outside")
    assert project.found("decision") == []
    assert "symlink" in project.engram("sync", status=1).stderr
    assert "symlink" in project.engram("new", "x", status=1).stderr
    assert len(list((tmp_path / "outside").rglob("*.md"))) == 1


def test_a_folder_that_links_to_itself(project):
    project.folder.parent.mkdir()
    project.folder.symlink_to("memories")
    assert project.codes() == ["invalid"]
    assert project.found("x") == []


def test_bodies_that_are_slow_to_normalise_or_to_highlight(project):
    project.write(A, body="a" + "\u1dc0" * 170_000 + "\u1dca" * 170_000)
    project.write(B, body="cat " * 250_000)
    assert project.found("cat") == [B]


def test_leftovers_are_ignored_and_near_misses_named(project):
    for name in ("README.md", ".x.md", f"{A}_a.md~", f"#{A}_a.md#", f"{A}_a.md.orig", f"{A}_a.png"):
        project.put(f"{FOLDER}/{name}", "junk")
    assert project.codes() == []
    for name in ("notes.md", f"{A}-a.md", f"{A}_a.md.txt", f"old/{A}_a.md"):
        project.put(f"{FOLDER}/{name}", "junk")
    project.commit()
    assert project.codes() == project.codes(ref="HEAD") == ["misnamed"] * 4
    assert "notes.md" in project.engram("sync").stderr
