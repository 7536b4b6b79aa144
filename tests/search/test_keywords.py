import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.project import A, B, C

from engram import EngramError, MemoryFile, Store
from engram.search.hits import Selection, search
from engram.search.query import Query
from engram.search.ranking import rank


def store_of(*texts):
    """Each text is a title, or a title and a body. Later ones are newer."""
    store = Store(":memory:")
    for number, text in enumerate(texts):
        store.insert_memory(MemoryFile(A + number, *([text] if isinstance(text, str) else text)))
    return store


def hits_for(query, *texts):
    with store_of(*texts) as store:
        return search(store, Query(query), Selection(None, 10, False))


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("why do we retry the webhooks?", "Webhook retries use a queue", "Why we do the thing"),
        ("get_user_name", "Call getUserName", "Name the user"),
        ("getUserName", "Call get_user_name", "Name the user"),
        ("server", "Wrap HTTPServer", "Wrap nothing"),
        ("C++", "Write the core in C++17", "Write the core in C#"),
        ("C#", "Write the core in C#", "Write the core in C++"),
        ("OPS-77", "See OPS-77 for it", "77 OPS-78"),
        ("1.10", "Pin to 1.10 now", "Pin to 10.1"),
        ("src/api/user.py", "Only src/api/user.py may", "api/src/py.user"),
        ("2.4.1", "Pin to v2.4.1", "Pin to 1.4.2"),
        ("v2.4.1", "Pin to 2.4.1", "Pin to v1.4.2"),
        (
            "why do we not use mongodb",
            ("Store orders in Postgres", "Joins matter here, which rules out MongoDB for orders."),
            ("Do not use floats", "Use cents, not floats."),
        ),
        ("utf8", "All is UTF-8", "All is ASCII"),
        ("cafe", "Le Café", "Le thé"),
        ("cafe\u0301", "Le café", "Le thé"),
        ("strasse", "Die Straße", "Der Weg"),
        ("очереди", "Используем очередь", "Используем кэш"),
        ("еще", "Ещё раз", "Два раза"),
        ("缓存", "我们使用缓存策略", "我们使用存储"),
        ("锁", "使用分布式锁来同步", "使用队列"),
        ("redis", "キャッシュにRedisを使う", "キャッシュを使う"),
        ("ｷｭｰ", "キューで再試行する", "同期で再試行する"),
        ("캐시", "캐시를 사용한다", "큐를 사용한다"),
        ("ข้อมูล", "ใช้ฐานข้อมูลเดียว", "ใช้คิว"),
        ("हिन्दी", "हिन्दी भाषा", "हिना दी"),
        ("IT", "Ask IT first", "Ask nobody"),
        ("warning", "⚠️Warning", "Calm"),
        (
            '"blue green" deploys',
            ("Releases", "We do blue green."),
            ("Green deploys", "Blue deploys."),
        ),
        ('"東京都"', ("場所", "長い文章の中に東京都がある"), ("京都と東京", "京都、東京")),
        ("queue", ("Queue", "A long text on it."), ("A long text", "On queue it")),
    ],
)
def test_the_better_match_wins_though_it_is_older(query, wanted, other):
    assert hits_for(query, wanted, other)[0].id == A


def test_a_rare_word_beats_a_shared_one_in_a_tiny_store():
    texts = [
        ("Ledger", "Use postgres for the database."),
        ("Database", "The database, the database."),
    ]
    assert [hit.id for hit in hits_for("postgres database", *texts)] == [A, B]


def test_recency_breaks_ties():
    assert [hit.id for hit in hits_for("same", "Same", "Same", "Other")] == [B, A]


@pytest.mark.parametrize(
    ("query", "passage"),
    [("retrying", "We retried it"), ("user name", "Call getUserName"), ("缓存", "使用缓存策略")],
)
def test_the_snippet_shows_the_match(query, passage):
    [hit] = hits_for(query, ("Title", f"{'Filler text. ' * 200}{passage} {'More text. ' * 200}"))
    assert passage in hit.snippet
    assert len(hit.snippet) < 210


syntax = st.sampled_from([*'"*():^-+#\0 ', "AND", "NEAR(", "title:", "\udc80", "\u0301"])


@settings(max_examples=400)
@given(st.lists(syntax | st.text(max_size=4)).map("".join))
def test_no_query_raises(query):
    assert {hit.id for hit in hits_for(query, ("A title", "A body\0, 缓存"))} <= {A}


word = st.builds(
    str.__add__,
    st.characters(categories=["L", "Nd"]),
    st.text(st.characters(categories="LMN"), max_size=6),
)


@settings(max_examples=600)
@given(st.lists(word, min_size=1, max_size=4), st.sampled_from([" ", ", ", " — ", "/"]))
def test_any_word_of_a_title_finds_it(words, gap):
    with store_of(gap.join(words)) as store:
        for each in words:
            query = Query(each)
            # A few characters are letters by category and only an accent once decomposed.
            assert not query.terms or list(rank(store, query)) == [A]


def test_pruning_never_changes_the_top():
    chance = random.Random(3)
    words, weights = [f"w{n}x" for n in range(300)], [1 / (n + 1) for n in range(300)]
    with store_of(
        *(("T", " ".join(chance.choices(words, weights, k=30))) for _ in range(1500))
    ) as store:
        for _ in range(40):
            query = Query(" ".join(chance.choices(words, weights, k=6)))
            pruned, whole = (rank(store, query, top=top) for top in (10, None))
            assert sorted(pruned.values())[-10:] == pytest.approx(sorted(whole.values())[-10:])


def test_a_superseded_hit_brings_up_its_active_successor(project):
    project.write(A, "Use Redis", topics=["old"])
    project.write(B, "Use Memcached", supersedes=[A])
    project.write(C, "Keep it in process", supersedes=[B], topics=["Café"])
    assert [(hit.id, hit.replaces) for hit in project.api.search("redis")] == [(C, A)]
    assert project.found("redis", include_superseded=True) == [A]
    assert project.found("use", topic="CAFE\u0301") == [C]
    assert project.found("use", topic="old") == project.found("", topic="caf") == []


def test_the_query_limit(project):
    project.write(A)
    assert project.found("decision " * 1111) == [A]
    with pytest.raises(EngramError, match="10,000"):
        project.found("x" * 10_001)


def test_words_may_begin_with_a_dash(project):
    project.write(A, "Never push with --force or -rf")
    project.write(B, "Limit")
    assert [hit["id"] for hit in project.json("search", "--force", "--limit", "1", "-hrf")] == [A]
    assert str(B) in project.engram("search", "--", "--limit").stdout
