"""Plays an agent's side of its hooks, with events in the form that the real one sends."""

import json

from support.project import SOURCE

EVENTS = json.loads((SOURCE / "tests/agents/events.json").read_text())


def event_of(agent, step, root, *, prompt="", file="src/pay.py", **fields):
    text = json.dumps(EVENTS[agent][step])
    for mark, value in (("@FILE@", str(root / file)), ("@PROMPT@", prompt)):
        text = text.replace(mark, json.dumps(value)[1:-1])
    return json.dumps({"session_id": "one", "cwd": str(root), **json.loads(text), **fields})


class Agent:
    def __init__(self, project, name="claude"):
        self.project, self.name = project, name

    def __call__(self, step, **fields):
        event = event_of(self.name, step, self.project.root, **fields)
        done = self.project.engram("event", self.name, stdin=event)
        assert not done.stderr and '"allow"' not in done.stdout
        return done.stdout


def is_refusal(reply):
    return '"deny"' in reply or '"refusal"' in reply
