"""What is timed. A row is a generator of samples, in seconds."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import git

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
ROWS = {}


@dataclass
class Bench:
    engram: str
    root: Path
    text: object
    size: int

    def run(self, *arguments, stdin=None):
        command = [self.engram, *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, input=stdin)
        assert done.returncode in (0, 1), done.stderr
        assert "unexpected" not in done.stderr, done.stderr

    def forget_cache(self):
        for path in self.root.glob(".git/engram.db*"):
            path.unlink()


def row(title, targets=(), on="plain", runs=None):
    """`targets` are in P, at 100, 1,000 and 10,000 memories."""

    def register(samples):
        by_size = dict(zip((100, 1000, 10_000), targets, strict=False))
        ROWS[samples.__name__] = (title, by_size, on, runs, samples)
        return samples

    return register


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def there_and_back(bench, branch):
    while True:
        hooked, bare = (
            sum(timed(git, bench.root, *flags, "checkout", "-q", to) for to in (branch, "main"))
            for flags in ((), NO_HOOKS)
        )
        yield (hooked - bare) / 2


def commits(bench, change):
    def commit(*flags):
        path, content = change()
        (bench.root / path).write_text(content, errors="replace")
        git(bench.root, "add", path)
        return timed(git, bench.root, *flags, "commit", "-qm", "x")

    while True:
        yield commit() - commit(*NO_HOOKS)


@contextmanager
def on_a_scratch_branch(bench):
    git(bench.root, "checkout", "-qb", "scratch")
    try:
        yield
    finally:
        git(bench.root, "checkout", "-q", "main")
        git(bench.root, "branch", "-qD", "scratch")


@row("Checkout, no memory differs (added)", (0.4, 0.4, 0.5))
def checkout_code(bench):
    return there_and_back(bench, "code")


@row("Checkout, 10 memories differ (added)", (2.2, 2.5, 3.2))
def checkout_ten(bench):
    return there_and_back(bench, "ten")


@row("Commit of code only (added)", (0.6, 0.7, 0.9))
def commit_code(bench):
    with on_a_scratch_branch(bench):
        yield from commits(bench, lambda: ("code.py", str(time.time_ns())))


@contextmanager
def with_rules(bench, count=50):
    """Commit that many decisions that each forbid three terms and a folder, on a scratch branch."""
    with on_a_scratch_branch(bench):
        for number in range(count):
            path, content = corpus.memory_file(bench.text, bench.size + 100 + number * 10)
            terms = f"[Legacy{number}*, old.api{number}, import banned{number}]"
            rule = f"---\nforbid: {terms}\nforbid-files: ['**/generated{number}/**']\n"
            (bench.root / path).write_text(content.replace("---\n", rule, 1), errors="replace")
        git(bench.root, "add", "-A")
        git(bench.root, "commit", "-qm", "x")
        yield


@row("Commit of code under 50 `forbid` rules (added)", (4, 4, 5))
def commit_under_rules(bench):
    with with_rules(bench):
        yield from commits(bench, lambda: ("code.py", lines_of_code(bench)))


@row("Commit of one memory, checked and synced (added)", (5.5, 6, 8))
def commit_memory(bench):
    numbers, text = itertools.count(bench.size + 100), corpus.MadeUpText()
    with on_a_scratch_branch(bench):
        yield from commits(bench, lambda: corpus.memory_file(text, next(numbers)))


@row("Push of code only (added)", (1, 1, 1))
def push_code(bench):
    remote = bench.root.with_name("remote.git")
    git(bench.root, "clone", "-q", "--bare", ".", remote)

    def push(*flags):
        (bench.root / "code.py").write_text(str(time.time_ns()))
        git(bench.root, *NO_HOOKS, "commit", "-qam", "x")
        return timed(git, bench.root, *flags, "push", "-q", remote, "HEAD")

    with on_a_scratch_branch(bench):
        while True:
            yield push() - push(*NO_HOOKS)


@row("`engram sync`, nothing changed", (2.5, 3, 5.5))
def sync(bench):
    while True:
        yield timed(bench.run, "sync")


@row("`engram sync`, no cache", (3.5, 10, 65), runs=9)
def rebuild(bench):
    while True:
        bench.forget_cache()
        yield timed(bench.run, "sync")


@row("The first `engram sync` in a new worktree", (3, 5, 25), runs=9)
def new_worktree(bench):
    bench.run("sync")
    root = bench.root.with_name("sibling")
    git(bench.root, *NO_HOOKS, "worktree", "add", "-q", "--detach", root, "ten")
    try:
        while True:
            for path in bench.root.glob(".git/worktrees/sibling/engram.db*"):
                path.unlink()
            yield timed(bench.run, "-C", root, "sync")
    finally:
        git(bench.root, "worktree", "remove", "--force", root)


def checks_without(bench, caches):
    while True:
        for path in bench.root.glob(f".git/{caches}.db*"):
            path.unlink()
        yield timed(bench.run, "check")


@row("`engram check`, the first in a clone", runs=5)
def check_in_a_new_clone(bench):
    return checks_without(bench, "engram-*")


@row("`engram check`, the first in another worktree", runs=5)
def check_in_a_new_worktree(bench):
    return checks_without(bench, "engram-checked")


@row("`engram search`, always fresh", (2.5, 3, 5.5))
def search(bench):
    while True:
        yield timed(bench.run, "search", bench.text.query())


def agent_events(bench, event):
    """In a conversation of 20 events, so that some bring a decision and others have none left."""
    for number in itertools.count():
        session = {"session_id": str(number // 20)}
        if number % 20 == 0:
            start = json.dumps({**session, "hook_event_name": "SessionStart"})
            bench.run("event", "claude", stdin=start)
        given = json.dumps({**session, **event()})
        yield timed(lambda given=given: bench.run("event", "claude", stdin=given))


@row("An agent's hook, before an edit", (3.5, 4, 7))
def agent_edit(bench):
    tool = {"tool_name": "Edit", "tool_input": {"file_path": "code.py"}}
    return agent_events(bench, lambda: {"hook_event_name": "PreToolUse", **tool})


@row("An agent's hook, after a read", (3, 3.2, 6))
def agent_read(bench):
    tool = {"tool_name": "Read", "tool_input": {"file_path": "code.py"}}
    return agent_events(bench, lambda: {"hook_event_name": "PostToolUse", **tool})


def lines_of_code(bench, count=200):
    """Code whose names are made of the memories' words."""
    words = iter(" ".join(bench.text.memory()[1] for _ in range(count // 10)).split())
    words = itertools.cycle(filter(str.isalpha, words))
    return "\n".join(
        f"{next(words)}_{next(words)} = self.{next(words)}({next(words)})" for _ in range(count)
    )


@row("An agent's hook, after a write of 200 lines", (3.5, 4, 7))
def agent_write(bench):
    def written():
        arguments = {"file_path": "written.py", "content": lines_of_code(bench)}
        (bench.root / "written.py").write_text(arguments["content"], errors="replace")
        return {"hook_event_name": "PostToolUse", "tool_name": "Write", "tool_input": arguments}

    try:
        yield from agent_events(bench, written)
    finally:
        (bench.root / "written.py").unlink(missing_ok=True)


def writes_under_rules(bench, last_line):
    def planned():
        arguments = {"file_path": "written.py", "content": f"{lines_of_code(bench)}\n{last_line}"}
        return {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": arguments}

    with with_rules(bench):
        yield from agent_events(bench, planned)


@row("An agent's hook, before a write of 200 lines under 50 rules", (3.5, 4, 7))
def agent_under_rules(bench):
    return writes_under_rules(bench, "")


@row("The same, when the write is refused", runs=5)
def agent_refused(bench):
    return writes_under_rules(bench, "old.api7()")


@row("An agent's hook, after a shell command")
def agent_shell(bench):
    tool = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    return agent_events(bench, lambda: {"hook_event_name": "PostToolUse", **tool})


@row("An agent's hook, at the end of a reply")
def agent_reply_end(bench):
    return agent_events(bench, lambda: {"hook_event_name": "PostToolBatch"})


@row("An agent's hook, on a prompt", (3.3, 3.6, 6.5))
def agent_prompt(bench):
    return agent_events(
        bench,
        lambda: {"hook_event_name": "UserPromptSubmit", "prompt": bench.text.memory()[1][:200]},
    )


@row("An agent's hook, at the start", on="others", runs=5)
def agent_start(bench):
    for number in itertools.count():
        given = json.dumps({"session_id": f"start {number}", "hook_event_name": "SessionStart"})
        yield timed(lambda given=given: bench.run("event", "claude", stdin=given))


def reading_old_code():
    tool = {"tool_name": "Read", "tool_input": {"file_path": "src/part7/file7.py"}}
    return {"hook_event_name": "PostToolUse", **tool}


@row("An agent's hook, after a read", on="history")
def agent_read_history(bench):
    return agent_events(bench, reading_old_code)


@row("The same, as the first after a commit", on="history", runs=5)
def agent_after_commit(bench):
    with on_a_scratch_branch(bench):
        for seconds in agent_events(bench, reading_old_code):
            yield seconds
            git(bench.root, "commit", "-q", "--allow-empty", "-m", "x")


@row("The same, as the first ever", on="history", runs=3)
def agent_first(bench):
    for seconds in agent_events(bench, reading_old_code):
        yield seconds
        (bench.root / ".git/engram-history.db").unlink()


@contextmanager
def mcp_server(bench):
    """A bare client, so that what is timed is the server."""
    pipe, ids = subprocess.PIPE, itertools.count()
    with subprocess.Popen([bench.engram, "mcp"], cwd=bench.root, stdin=pipe, stdout=pipe) as server:

        def send(method, **fields):
            message = {"jsonrpc": "2.0", "method": method, **fields}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()

        def ask(method, **params):
            send(method, id=next(ids), params=params)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result

        about = {"name": "bench", "version": "0"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        send("notifications/initialized")
        yield lambda tool, arguments: ask("tools/call", name=tool, arguments=arguments)


@row("MCP search, warm, always fresh", (0.3, 0.35, 0.7), runs=60)
def mcp_search(bench):
    with mcp_server(bench) as call:
        while True:
            yield timed(call, "search_memories", {"query": bench.text.query()})


@row("MCP, from start to the first search's answer", (None, None, 100), runs=5)
def mcp_start(bench):
    while True:
        started = time.perf_counter()
        with mcp_server(bench) as call:
            call("search_memories", {"query": bench.text.query()})
            elapsed = time.perf_counter() - started
        yield elapsed


@contextmanager
def watcher(bench):
    command = [bench.engram, "watch"]
    with subprocess.Popen(command, cwd=bench.root, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.terminate()


@row("`engram search`, with the watcher running", (2.5, 2.8, 2.8))
def search_watched(bench):
    with watcher(bench):
        yield from search(bench)


@row("`engram search` for a rare word, with the watcher running", runs=9)
def search_rare(bench):
    path = bench.root / corpus.FOLDER / "20000101000000_rare.md"
    path.write_text("---\ntitle: Zanzibar\n---\n")
    try:
        with watcher(bench):
            while True:
                yield timed(bench.run, "search", "zanzibar")
    finally:
        path.unlink()


@row("Watcher: file saved to row in the cache", (0.6, 0.6, 0.6), runs=200)
def watch(bench):
    path = next((bench.root / corpus.FOLDER).glob("*.md"))
    query = f"SELECT title FROM memories WHERE id = {path.name[:14]}"

    def save(title):
        path.write_text(f"---\ntitle: {title}\n---\n\n{bench.text.memory()[1]}\n", errors="replace")
        while True:
            try:
                if db.execute(query).fetchall() == [(title,)]:
                    return
            except sqlite3.OperationalError:
                pass  # Locked. SQLite's own wait is too coarse to time with.
            time.sleep(0.0005)

    with watcher(bench), closing(sqlite3.connect(bench.root / ".git/engram.db", timeout=0)) as db:
        try:
            for number in itertools.count():
                yield timed(save, f"Edit {number}")
        finally:
            git(bench.root, "checkout", "--", path)


def command_row(name, *arguments, targets=(), on="plain"):
    def samples(bench):
        while True:
            yield timed(bench.run, *arguments)

    samples.__name__ = name
    row(f"`engram {' '.join(arguments)}`", targets, on, runs=5)(samples)


def tool_row(tool, **arguments):
    def samples(bench):
        with mcp_server(bench) as call:
            while True:
                yield timed(call, tool, arguments)

    samples.__name__ = f"mcp_{tool}"
    row(f"MCP `{tool}`", on="others", runs=5)(samples)


command_row("diff", "diff", "main", "feature", targets=(None, 30), on="history")
command_row(
    "search_ref", "search", "decision", "--ref", "feature", targets=(None, 30), on="history"
)
command_row("stale", "stale", targets=(None, 30), on="history")
command_row("log_history", "log", str(corpus.id_of(9)), on="history")
command_row("context_history", "context", on="history")
command_row("against", "check", "--against", "feature", on="history")


@row("`engram import` of 1,000 records", (None, 100), on="history", runs=5)
def import_records(bench):
    (bench.root / "docs/adr").mkdir(parents=True)
    for path, content in (corpus.record_file(bench.text, number) for number in range(1000)):
        (bench.root / path).write_text(content, errors="replace")
    try:
        while True:
            yield timed(bench.run, "import", "docs/adr")
            (bench.root / corpus.FOLDER / "sources.txt").unlink()
            bench.run("sync")
    finally:
        git(bench.root, "clean", "-fdq")


@row("Semantic search, warm (added to MCP search)", (None, None, 2), on="semantic", runs=40)
def semantic(bench):
    bench.run("embed", "local")
    settings = bench.root / ".git/engram/embedder.json"
    aside = shutil.move(settings, settings.with_suffix(".off"))
    with mcp_server(bench) as call:
        while True:
            query = {"query": bench.text.query()}
            os.rename(aside, settings)
            fused = timed(call, "search_memories", query)
            os.rename(settings, aside)
            yield fused - timed(call, "search_memories", query)


FIRST = corpus.id_of(0)
for words in ("version", "recent", f"show {FIRST}", "status", "check --staged", "context"):
    command_row(words.replace(" --", "_").split()[0], *words.split(), on="others")
command_row("recall", "recall", "code.py", on="others")
command_row("log", "log", str(FIRST), on="others")
command_row("doctor", "doctor", on="others")
command_row("check", "check", targets=(3, 3, 4.5))
command_row("diff_worktree", "diff", targets=(5, 6.5, 10))
command_row("search_commit", "search", "decision", "--ref", "ten", targets=(3.5, 4.5, 6.5))
tool_row("recent_memories")
tool_row("recall", paths=["code.py"], task="Record the decision")
tool_row("get_memory", id=FIRST)
tool_row("memory_status")
tool_row("memories_for_paths", paths=["code.py"])
tool_row("diff_memories", head="ten")
tool_row("memory_log", id=FIRST)
command_row("page", "page", "-o", "../page.html", on="others")
command_row("suggest", "suggest", on="others")
command_row("search_path", "search", "decision", "--path", "code.py", on="others")
command_row("existing", "check", "--existing", on="others")
tool_row("suggest")
tool_row("remember", title="Keep it", body="The same each time.")
command_row("new", "new", "Another", on="others")


def edits(bench, edit):
    try:
        for number in itertools.count():
            yield timed(edit, f"topic{number}")
    finally:
        git(bench.root, "checkout", "-q", "--", ".")


@row("`engram edit ID --topics T`", on="others", runs=5)
def edit(bench):
    return edits(bench, lambda topic: bench.run("edit", str(FIRST), "--topics", topic))


@row("MCP `edit_memory`", on="others", runs=5)
def mcp_edit(bench):
    with mcp_server(bench) as call:
        yield from edits(bench, lambda topic: call("edit_memory", {"id": FIRST, "topics": [topic]}))


def python_row(method, arguments):
    def samples(bench):
        from engram import Engram

        call = getattr(Engram(bench.root, watch=True), method)
        while True:
            yield timed(call, *arguments(bench))

    samples.__name__ = f"python_{method}"
    row(f"Python `Engram.{method}`, with `watch`", on="others", runs=15)(samples)


python_row("search", lambda bench: [bench.text.query()])
python_row("recall", lambda bench: [["code.py"], bench.text.query()])
python_row("context", lambda _: [])
python_row("suggest", lambda _: [])
