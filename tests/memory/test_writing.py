import os
import sys
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.project import A, B

from engram import DuplicateIdError, EngramError, MemoryFile

writable = st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufffe\uffff")
awkward = st.sampled_from([*"\"'\\#:,[]{}&*!|>%@`- \t\n", "no", "null", "1.10", "---", "\nid: 1"])
values = st.lists(writable | awkward, max_size=12).map("".join)


@settings(max_examples=500)
@given(values.filter(str.strip), st.lists(values, max_size=3), values, st.text() | values)
def test_anything_round_trips_and_is_strict_yaml(title, items, author, body):
    memory = MemoryFile(A, title, body, topics=items, paths=items, author=author, supersedes=[B])
    text = memory.serialize()
    assert MemoryFile.parse(text.encode(), memory.filename) == memory
    optional = {"paths": memory.paths, "author": memory.author}
    assert yaml.safe_load(text[4 : text.index("\n---\n")]) == {
        "id": A,
        "title": memory.title,
        "topics": memory.topics,
        "supersedes": [B],
        **{key: value for key, value in optional.items() if value},
    }


def test_the_written_form():
    memory = MemoryFile(A, "Auth: use JWT", "Text.", topics=["API", "don't"], paths=["src/**"])
    assert memory.serialize() == (
        f'---\nid: {A}\ntitle: "Auth: use JWT"\ntopics: [api, "don\'t"]\nsupersedes: []\n'
        "paths: [src/**]\n---\n\nText.\n"
    )


@pytest.mark.parametrize(
    ("title", "body"), [("\x1b[2J", ""), (" ", ""), ("x", "<<<<<<< a"), ("x", "\udcff")]
)
def test_what_could_not_be_read_is_not_written(project, title, body):
    with pytest.raises(EngramError):
        project.api.remember(title, body)
    assert not project.folder.exists()


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Don't retry -- ever!", "dont-retry-ever"),
        ("Café 缓存 हिन्दी", "café-缓存-हिन्दी"),
        ("../../etc", "etc"),
        ("🚀!", "memory"),
        ("a" * 59 + " b", "a" * 59),
        ("𠀀" * 70, "𠀀" * 59),
    ],
)
def test_slugs(title, slug):
    assert MemoryFile.slugify(title) == slug


def test_the_hash_covers_meaning_and_not_place():
    def digest(id=A, title="t", body="b", **fields):
        return MemoryFile(id, title, body, **fields).content_hash

    assert digest(topics=["X"]) == digest(B, topics=["x"], slug="other")
    variants = [
        {},
        {"topics": ["a,b"]},
        {"topics": ["a", "b"]},
        {"paths": ["a", "b"]},
        {"author": "a"},
    ]
    assert len({digest(**fields) for fields in variants}) == len(variants)


def test_check_duplicates_names_both():
    with pytest.raises(DuplicateIdError, match=r"_one\.md.*_two\.md"):
        MemoryFile.check_duplicates(
            [MemoryFile(A, "One"), MemoryFile(B, "x"), MemoryFile(A, "Two")]
        )


def test_a_taken_id_moves_on_by_a_second(tmp_path):
    start = datetime(2025, 12, 31, 23, 59, 59, tzinfo=UTC)
    claimed = [
        MemoryFile.claim_and_write(tmp_path, slug, lambda id: MemoryFile.scaffold(id, "x"), start)
        for slug in ("one", "two")
    ]
    assert [id for id, _ in claimed] == [20251231235959, 20260101000000]
    assert MemoryFile.read(claimed[1][1]).id == 20260101000000
    assert MemoryFile.next_id(tmp_path) > 20260101000000


@pytest.mark.parametrize("worktrees", [1, 2])
def test_parallel_writers_never_share_an_id(project, worktrees):
    places = [project, project.worktree("second")][:worktrees]
    writers = [places[n % worktrees].start("new", f"Title {n}") for n in range(16)]
    assert [(writer.communicate()[0] > "", writer.returncode) for writer in writers] == [
        (True, 0)
    ] * 16
    memories = [MemoryFile.read(path) for place in places for path in place.folder.iterdir()]
    assert len({memory.id for memory in memories}) == 16
    assert {memory.title for memory in memories} == {f"Title {n}" for n in range(16)}


def test_an_id_is_not_given_again_after_a_checkout_hides_it(project):
    ids = [project.api.remember(f"Title {n}").id for n in range(10)]
    project.git("clean", "-fdq")
    assert project.api.remember("Another").id not in ids


def test_a_claim_killed_midway_leaves_no_memory_and_blocks_nothing(project):
    die = "import os, engram; os.replace = lambda *_: os._exit(9); engram.Engram().remember('Lost')"
    project.run(sys.executable, "-c", die, status=9)
    assert project.api.recent() == project.codes() == []
    saved = project.api.remember("Next")
    assert os.listdir(project.folder) == [os.path.basename(saved.file_path)]
