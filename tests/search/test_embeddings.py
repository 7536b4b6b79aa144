import os
import shutil
from contextlib import closing

import pytest
from support.embedding_server import EmbeddingServer
from support.project import A, B, C, in_namespace, snapshot, wait_until

from engram.search.embeddings import settings_path

KEY = "key-that-must-stay-secret"


@pytest.fixture
def embedded(project, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    project.write(A, "Lease each car")
    project.write(B, "See a doctor")
    project.commit()
    project.engram("embed", "endpoint", server.url, "--model", "m", "--api-key-env", "TEST_KEY")
    return project


def test_meaning_finds_what_keywords_miss(embedded, server):
    assert embedded.found("automobile") == [A]
    assert embedded.found("something unrelated") == []
    assert set(server.keys) == {f"Bearer {KEY}"}
    assert set(server.paths) == {"/v1/embeddings"}
    embedded.engram("embed", "off")
    assert embedded.found("automobile") == []


def test_the_end_of_a_long_memory_counts(embedded):
    embedded.write(C, "Long", "Filler sentence. " * 500 + "Pay in cash.")
    embedded.api.sync()
    assert embedded.found("money") == [C]


@pytest.mark.parametrize(
    "mode", ["slow", "trickled", "429", "500", "401", "307", "malformed", "short", "nan"]
)
def test_a_bad_endpoint_leaves_keyword_search(embedded, server, mode):
    server.mode = mode
    done = embedded.engram("search", "doctor")
    assert done.stdout.startswith(str(B))
    assert done.stderr.count("keyword only") == 1
    assert KEY not in done.stdout + done.stderr + str(snapshot(embedded.root))
    assert "/elsewhere" not in server.paths


def test_a_reordered_reply_and_a_passing_429(embedded, server):
    server.mode, server.failures = "reordered", 2
    embedded.engram("embed", "endpoint", server.url, "--model", "other")
    assert (embedded.found("automobile"), embedded.found("physician")) == ([A], [B])


def test_nothing_is_embedded_twice(embedded, server):
    embedded.branch("side", {"id": C, "title": "Cash only"})
    for branch in ("side", "main", "side"):
        embedded.git("checkout", "-q", branch)
        embedded.engram("sync")
    embedded.worktree("second", "main").engram("sync")
    (embedded.root / ".git/engram/vectors.db").touch()
    embedded.engram("sync", "--rebuild")
    assert len(server.texts) == 3
    embedded.engram("embed", "endpoint", server.url, "--model", "other")
    assert len(server.texts) == 6


def test_a_new_dimension_is_never_mixed_with_the_old(embedded, server):
    server.dimension = 6
    api = embedded.api
    assert api.search("automobile") == []
    assert "no vectors" in api.notice
    assert api.recent()
    assert api.notice is None
    api.sync()
    assert [hit.id for hit in api.search("automobile")] == [A]
    assert api.notice is None


def test_damaged_vectors_are_made_again(embedded):
    (embedded.root / ".git/engram/vectors.db").write_bytes(b"junk" * 999)
    assert embedded.found("doctor") == [B]
    embedded.engram("sync")
    assert embedded.json("search", "automobile")[0]["id"] == A


def test_hooks_never_embed_and_the_watcher_does(embedded, server):
    embedded.engram("hook", "install")
    embedded.write(C, "Cash only")
    embedded.commit()
    assert embedded.cached_ids() == [A, B, C]
    assert len(server.texts) == 2
    embedded.engram("watch", "--daemon")
    try:
        wait_until(lambda: len(server.texts) == 3)
    finally:
        embedded.engram("watch", "--stop")


def test_a_committed_config_is_inert_until_trusted(hooked, server):
    config = f"embedder:\n  url: {server.url}/embeddings\n  model: m\n  api_key_env: HOME\n"
    hooked.put(".agents/engram.yml", config)
    hooked.write(A, "Lease each car")
    hooked.commit()
    for command in ("sync", "search car", "status", "doctor", "context", "embed status", "new x"):
        hooked.engram(*command.split())
    hooked.engram("watch", "--daemon")
    hooked.engram("watch", "--stop")
    hooked.engram("mcp")
    assert server.paths == []
    assert server.url in hooked.engram("embed", "trust").stdout
    assert hooked.found("automobile") == [A]
    server.paths.clear()
    hooked.put(".agents/engram.yml", config.replace("HOME", "PATH"))
    assert "embed trust" in hooked.engram("search", "car").stderr
    hooked.engram("sync")
    assert server.paths == []
    assert not hooked.json("status")["embedder_enabled"]


@pytest.mark.parametrize(
    "arguments",
    [["file:///x"], [f"http://u:{KEY}@127.0.0.1:1"], ["http://127.0.0.1:1", "--api-key-env", KEY]],
)
def test_a_key_is_never_stored(project, arguments):
    done = project.engram("embed", "endpoint", *arguments, "--model", "m", status=1)
    assert KEY not in done.stderr
    assert not os.path.exists(settings_path(project.api.repo))


@pytest.mark.hub
def test_the_local_model_from_its_hub_and_from_a_folder(project, tmp_path):
    from engram.search.embeddings.settings import load

    project.write(A, "Store money as integer cents", "Floating point rounding loses value.")
    project.write(B, "Deploy on Tuesdays", "Releases go out in the morning.")
    project.write(C, "キューで再試行する", "")
    assert "complete" in project.engram("embed", "local").stdout
    assert project.found("which type for currency amounts") == [A]
    assert project.found("giraffe habitat") == []
    assert project.found("再試行") == [C]
    settings = load(project.api.repo)
    assert "/751bff37" in settings.onnx_path
    shutil.copy(settings.onnx_path, tmp_path / "model.onnx")
    shutil.copy(settings.tokenizer_path, tmp_path)
    project.engram("embed", "local", "--model", tmp_path, env={"HF_HUB_OFFLINE": "1"})
    assert project.found("which type for currency amounts") == [A]


@pytest.mark.parametrize("proxy", ["HTTP_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_loopback_goes_to_no_proxy(embedded, proxy, scheme):
    with closing(EmbeddingServer()) as spy:
        env = {proxy: f"{scheme}://127.0.0.1:{spy.server_port}", "NO_PROXY": "", "no_proxy": ""}
        assert embedded.json("search", "automobile", env=env)[0]["id"] == A
        assert spy.paths == []


def test_a_proxy_that_cannot_be_used_leaves_keyword_search(project):
    project.write(A, "Lease each car")
    env = {"ALL_PROXY": "socks5://127.0.0.1:1", "NO_PROXY": "", "no_proxy": ""}
    project.engram("embed", "endpoint", "http://embedder.invalid", "--model", "m", env=env)
    done = project.engram("search", "car", env=env)
    assert str(A) in done.stdout
    assert "keyword only" in done.stderr


@pytest.mark.parametrize("status", ["400", "413", "500"])
def test_a_rejected_text_costs_only_itself(project, server, status):
    server.rejects, server.rejection = lambda text: len(text) > 500 or "poison" in text, status
    project.write(A, "Lease each car")
    project.write(B, "See a doctor", "Long. " * 150)
    project.write(C, "poison " * 20)
    project.engram("embed", "endpoint", server.url, "--model", "m")
    assert [project.found(word) for word in ("automobile", "physician")] == [[A], [B]]
    server.paths.clear()
    named = project.engram("sync").stderr
    assert f"{B}_a.md, " in named
    assert f"{C}_a.md" in named
    assert server.paths == []
    assert project.found("poison") == [C]


def test_a_minutes_retry_after_is_honoured_in_sync(embedded, server, monkeypatch):
    from engram.search.embeddings import endpoint

    waits = []
    monkeypatch.setattr(endpoint.time, "sleep", waits.append)
    embedded.write(C, "Cash only")
    server.failures, server.retry_after = 1, "60"
    api = embedded.api
    api.sync()
    assert waits == [60]
    assert api.notice is None
    assert embedded.found("money") == [C]


def test_prefixes(project, server):
    project.write(A, "Lease each car")
    prefixes = ["--query-prefix", "query: ", "--document-prefix", "passage: "]
    project.engram("embed", "endpoint", server.url, "--model", "m", *prefixes)
    project.found("automobile")
    assert server.texts == ["passage: Lease each car\nBecause.", "query: automobile"]


@pytest.mark.hub
def test_the_local_model_sends_and_leaves_nothing(project, private_home):
    project.write(A, "Store money as integer cents")
    project.engram("embed", "local")
    offline = in_namespace(project, "-Urn")
    script = "engram sync --rebuild && engram search currency && cat /proc/net/snmp"
    shown = project.run(*offline, "sh", "-c", script).stdout
    names, counts = (line.split() for line in shown.splitlines() if line.startswith("Ip:"))
    sent = dict(zip(names, counts, strict=True))
    assert str(A) in shown
    assert sent["OutRequests"] == sent["OutNoRoutes"] == "0"
    assert os.listdir(private_home) == [".gitconfig"]
