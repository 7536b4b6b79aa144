"""What an agent's hook starts. Whatever happens, it exits with 0 and never blocks the agent."""

import json
import os
import sys

from engram.base.text import warn


def answer(agent: str) -> None:
    try:
        from engram.jobs.agents.delivery import deliver
        from engram.jobs.agents.dialects import DIALECTS
        from engram.jobs.agents.events import read_event

        dialect, given = DIALECTS[agent], sys.stdin.buffer.read().decode(errors="replace")
        if reply := deliver(dialect, read_event(dialect, json.loads(given.removeprefix("\ufeff")))):
            print(json.dumps(reply), flush=True)
    except Exception as error:
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        warn(f"this event was passed over ({type(error).__name__})")  # Its text may quote a prompt.
