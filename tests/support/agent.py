"""Plays an agent's side of its hooks, with events in the form that the real one sends."""

import json
import time
from datetime import UTC, datetime

from support.project import SOURCE, A, wait_until

EVENTS = json.loads((SOURCE / "tests/agents/events.json").read_text())
WITH_A_REPLY_SIGNAL = ["claude", "codex", "gemini", "copilot", "opencode"]
DECISION = "The bank bans more."


def govern(project):
    """Commit a file, and a memory whose `paths` cover it."""
    project.put("src/pay.py", "RETRIES = 3\n")
    project.write(A, "Cap payment retries at three", DECISION, paths=["src/pay.py", "src/new/**"])
    project.commit()
    return project


def event_of(agent, step, root, *, prompt="", file="src/pay.py", **fields):
    text = json.dumps(EVENTS[agent][step])
    for mark, value in (("@FILE@", str(root / file)), ("@PROMPT@", prompt)):
        text = text.replace(mark, json.dumps(value)[1:-1])
    return json.dumps({"session_id": "one", "cwd": str(root), **json.loads(text), **fields})


class Agent:
    """All its tool calls are in one model reply, until `next_reply` is called."""

    def __init__(self, project, name="claude", *, hook=None):
        """`hook` names the agent that the hook was set up for, where that is another."""
        self.project, self.name, self.hook = project, name, hook or name
        self.transcript = project.root.with_name("transcript.jsonl")
        self.replied_at = datetime.now(UTC).isoformat()

    def __call__(self, step, **fields):
        if self.name == "codex":
            fields.setdefault("transcript_path", str(self.transcript))
        if self.name in ("copilot", "opencode", "vscode"):
            fields.setdefault("timestamp", self.replied_at)
        event = event_of(self.name, step, self.project.root, **fields)
        done = self.project.engram("event", self.hook, stdin=event)
        assert not done.stderr
        assert '"allow"' not in done.stdout
        if self.name == "cursor" and not json.loads(done.stdout):
            return ""
        return done.stdout

    def next_reply(self, **fields):
        """Show in the agent's own way that its model has seen the results so far."""
        self.replied_at = datetime.now(UTC).isoformat()
        if "reply end" in EVENTS[self.name]:
            assert self("reply end", **fields) == ""
        with self.transcript.open("a") as file:
            line = {"timestamp": self.replied_at, "payload": {"type": "token_count"}}
            print(json.dumps(line), file=file)

    def think(self):
        """Let the time pass that a model needs to answer, with no other sign of a new reply."""
        done = time.time() + 1.05
        wait_until(lambda: time.time() > done)


def is_refusal(reply):
    return '"deny"' in reply or '"refusal"' in reply
