"""What an agent's hook starts. Whatever happens, it exits with 0 and never blocks the agent."""

import json
import os
from contextlib import suppress

from engram.base.text import warn


def answer(agent: str) -> None:
    """Read one event from stdin, and print the reply in the form that its sender expects."""
    reply: dict[str, object] | None = {} if agent == "cursor" else None
    try:
        from engram.agents.delivery import deliver
        from engram.agents.dialects import dialect_of
        from engram.agents.events import read_event

        payload = _read_json_object()
        dialect = dialect_of(agent, payload)
        reply = dialect.empty_reply
        reply = deliver(dialect, read_event(dialect, payload)) or reply
    except Exception as error:
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        warn(f"this event was passed over ({type(error).__name__})")  # Its text may quote a prompt.
    if reply is not None:
        print(json.dumps(reply), flush=True)


def _read_json_object() -> dict[str, object]:
    """Return as soon as a whole object has arrived, since some agents never close stdin."""
    received, quotes, open_escape = bytearray(), 0, b""
    while piece := os.read(0, 1 << 24):
        received += piece
        # Quotes are counted so that a long string of code is not parsed anew at each `}` in it.
        unescaped = (open_escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        quotes += unescaped.count(b'"')
        open_escape = b"\\" if unescaped.endswith(b"\\") else b""
        if quotes % 2 == 0 and piece.rstrip().endswith(b"}"):
            with suppress(json.JSONDecodeError):
                text = received.decode(errors="replace").removeprefix("\ufeff")
                return dict(json.loads(text))
    raise ValueError("stdin holds no JSON object")
