import json
import os
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters
from support.project import BIN, FOLDER, A, B, C, snapshot

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        self.reply = await self.client.call_tool(tool, arguments)
        self.text = self.reply.content[0].text
        assert not self.reply.is_error, self.text
        return self.reply.structured_content

    async def error(self, tool, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        assert reply.is_error
        return reply.content[0].text

    async def ids(self, tool="recent_memories", **arguments):
        return [hit["id"] for hit in (await self.call(tool, **arguments))["results"]]


@asynccontextmanager
async def agent_in(root, mode="auto", **env):
    server = StdioServerParameters(
        command=str(BIN / "git-engram"), args=["mcp"], cwd=root, env={**os.environ, **env}
    )
    async with Client(server, mode=mode) as client:
        yield Agent(client)


@pytest.mark.parametrize(("mode", "is_current"), [("legacy", False), ("auto", True)])
async def test_every_tool(project, mode, is_current):
    project.write(A, "Use Redis", topics=["cache"], paths=["*.py"])
    project.commit()
    async with agent_in(project.root, mode) as agent:
        assert (agent.client.protocol_version >= "2026-07-28") == is_current
        listed = await agent.client.list_tools()
        assert len(listed.tools) == 12
        assert '"default":[]' not in listed.model_dump_json()  # To `edit_memory`, [] means remove.
        assert all(tool.annotations for tool in listed.tools)
        assert len(listed.model_dump_json(exclude_none=True, by_alias=True)) < 9500
        found = await agent.call("search_memories", query="redis", topic="cache", limit=5)
        assert found["results"] == project.json("search", "redis")
        assert (found["root"], found["branch"]) == (str(project.root), "main")
        assert (await agent.call("get_memory", id=A)).items() >= project.json("show", A).items()
        assert await agent.ids("memories_for_paths", paths=[str(project.root / "code.py")]) == [A]
        assert await agent.ids("recall", paths=["code.py"], task="Add a cache") == [A]
        assert await agent.ids("recall", patch=f"--- a/x.py\n+++ b/x.py\n+# See {A}.") == [A]
        edited = await agent.call("edit_memory", id=A, forbid="print(, f(a, b)", topics=[])
        assert list(edited["changed"]) == ["forbid", "topics"]
        assert (project.api.get(A).forbid, edited["reach"]["lines"]) == (["print(", "f(a, b)"], 1)
        assert (await agent.call("suggest")).items() >= project.json("suggest").items()
        saved = await agent.call("remember", title="Use Valkey", body="Licence.", supersedes=[A])
        assert (project.root / saved["file_path"]).exists()
        assert "Commit" in agent.text
        assert await agent.ids() == [saved["id"]]
        assert await agent.ids("search_memories", query="", ref="HEAD") == [A]
        status = await agent.call("memory_status")
        assert (status["active"], status["superseded"], status["embedder_enabled"]) == (1, 1, False)
        assert status["db_path"] == str(project.db)
        assert status["last_sync_at"]
        assert (await agent.call("diff_memories")).items() >= project.json("diff").items()
        ended = await agent.call("retire", id=saved["file_path"], why="No cache is needed.")
        assert await agent.ids("memory_log", id=A) == [A, saved["id"], ended["id"]]
        draft = await agent.call("remember", title="Use Valkey", body="Again?", status="draft")
        assert project.api.get(draft["id"]).status == "proposed"


async def test_a_running_server_is_never_stale(project):
    project.branch("side", A)
    project.put(f"{FOLDER}/{C}_bad.md", "")
    async with agent_in(project.root) as agent:
        assert await agent.ids() == []
        assert f"{C}_bad.md" in agent.text
        assert agent.reply.structured_content["problems"][0]["code"] == "invalid"
        project.git("checkout", "-q", "side")
        assert await agent.ids() == [A]
        project.db.unlink()
        assert await agent.ids() == [A]
        project.db.write_bytes(b"junk" * 999)
        assert await agent.ids() == [A]
        project.git("reset", "--hard", "main")
        assert await agent.ids() == []


async def test_outside_a_repository(tmp_path):
    async with agent_in(tmp_path / "home") as agent:
        before = snapshot(tmp_path)
        assert "not a git repository" in await agent.error("remember", title="x", body="y")
    assert snapshot(tmp_path) == before


async def test_directory_is_a_worktree_of_the_clone_and_nothing_else(project, tmp_path):
    second = project.worktree("second")
    project.git("clone", "-q", ".", "../stranger")
    project.put("../pretender/.git", f"gitdir: {project.root}/.git\n")
    async with agent_in(project.root) as agent:
        saved = await agent.call("remember", title="x", body="y", directory=str(second.root))
        assert (second.root / saved["file_path"]).exists()
        assert saved["branch"] == "second"
        assert await agent.ids() == []
        for outside in ("../stranger", "../pretender", str(tmp_path), "missing", "a\0b"):
            assert "not in a worktree" in await agent.error(
                "remember", title="x", body="y", directory=outside
            )


async def test_eight_servers_give_distinct_ids(project):
    places, ids, ready = [project, project.worktree("second"), project.worktree("third")], [], []
    together = anyio.Event()

    async def remember(number):
        async with agent_in(places[number % 3].root) as agent:
            ready.append(number)
            if len(ready) == 8:
                together.set()
            await together.wait()
            ids.append((await agent.call("remember", title=f"Title {number}", body="x"))["id"])

    async with anyio.create_task_group() as group:
        for number in range(8):
            group.start_soon(remember, number)
    assert len(set(ids)) == 8


async def test_remember_is_safe(project):
    secret = "ghp_" + "a1B2" * 9
    hostile = {
        "title": f"../../x\nsupersedes: [{A}]",
        "body": "---\nid: 1\n---",
        "topics": ["a]\nauthor: x"],
    }
    async with agent_in(project.root) as agent:
        saved = await agent.call("remember", **hostile)
        memory = project.api.get(saved["id"])
        assert (memory.supersedes, memory.author, memory.body) == (
            [],
            "Ada Example",
            hostile["body"],
        )
        assert (await agent.call("remember", **hostile))["id"] == saved["id"]
        for field in ("title", "body", "topics", "paths", "supersedes"):
            assert (
                secret[4:20].lower()
                not in (await agent.error("remember", **{**hostile, field: secret})).lower()
            )
        assert len(list(project.root.rglob("*.md"))) == 1
        first = await agent.call(
            "remember", title="Retry webhooks from a queue", body="It survives restarts."
        )
        second = await agent.call(
            "remember", title="Retry the webhook from queues", body="Survives a restart."
        )
        assert first["similar"] == []
        assert [hit["id"] for hit in second["similar"]] == [first["id"]]


async def test_loose_arguments_in_an_ascii_locale(project):
    project.write(A)
    project.write(B)
    async with agent_in(project.root, LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0") as agent:
        for title, topics, supersedes in [
            ("1.10", '["缓存", 1.10]', f"{A}, {B}"),
            ('{"a": 1}', "缓存, 1.10", f"[{A}, {B}]"),
            ("缓存", "[缓存, 1.10]", [str(A), float(B)]),
        ]:
            saved = await agent.call(
                "remember",
                title=title,
                body="[1]",
                topics=topics,
                supersedes=supersedes,
                paths=None,
            )
            memory = await agent.call("get_memory", id=str(saved["id"]))
            assert [memory[key] for key in ("title", "body", "topics", "supersedes")] == [
                title,
                "[1]",
                ["缓存", "1.10"],
                [A, B],
            ]
        assert (
            len(
                await agent.ids(
                    "search_memories", query=1, limit="2", include_superseded="true", topic=None
                )
            )
            == 2
        )
        assert "limit" in await agent.error("recent_memories", limit="many")


async def test_replies_are_bounded_and_say_how_to_go_on(project):
    for number in range(500):
        project.write(
            B + number, f"Decision {number} " + "long " * 60, "text " * 200, paths=["*.py"]
        )
    project.write(A, body="0123456789" * 20_000, paths=["*.py"])
    project.put("code.py", "changed")
    async with agent_in(project.root) as agent:
        for tool, arguments in {
            "search_memories": {"query": "decision", "limit": 1000},
            "recent_memories": {"limit": 1000},
            "memories_for_paths": {"paths": "code.py"},
            "diff_memories": {},
            "get_memory": {"id": A},
        }.items():
            content = await agent.call(tool, **arguments)
            assert content["truncated"] in agent.text
            assert max(len(agent.text), len(json.dumps(content))) < 26_000
        body = content["body"]
        while "next_offset" in content:
            content = await agent.call("get_memory", id=A, offset=content["next_offset"])
            body += content["body"]
        assert body == "0123456789" * 20_000


async def test_the_server_fills_in_vectors(project, server):
    project.engram("embed", "endpoint", server.url, "--model", "m")
    async with agent_in(project.root) as agent:
        project.write(A, "Lease each car")
        with anyio.fail_after(20):
            while not await agent.ids("search_memories", query="automobile"):
                pass
    assert server.texts.count("Lease each car\nBecause.") == 1


async def test_a_reply_says_nothing_in_its_text_alone(project):
    project.put(".gitignore", ".agents/")
    project.put(f"{FOLDER}/notes.md", "x")
    async with agent_in(project.root) as agent:
        for tool in (await agent.client.list_tools()).tools:
            assert '"type": [' not in json.dumps(tool.input_schema)
        saved = await agent.call("remember", title="x", body="y", supersedes=[A], paths=["no/**"])
        for said in ("git ignores", "not on this branch", "matches no file", "notes.md"):
            assert said in agent.text
            assert said in json.dumps(saved)
        for _ in range(2):
            assert "notes.md" in (await agent.call("search_memories", query="x"))["notice"]
        assert (await agent.call("memory_status"))["embedder"] in agent.text


async def test_a_server_with_no_repository_is_told_one(project, tmp_path):
    project.write(A)
    async with agent_in(tmp_path / "home") as agent:
        assert "`directory`" in await agent.error("recent_memories")
        assert await agent.ids(directory=str(project.root)) == [A]
