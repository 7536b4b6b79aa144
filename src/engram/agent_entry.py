"""The entry point of agents' hooks. Whatever happens, it exits 0 and never blocks the agent."""

import json
import os
from contextlib import suppress

from engram.base.text import warn

_READ_BYTES = 16 * 1024 * 1024


def answer(agent: str) -> None:
    """Read one hook event from stdin, and print the reply in the form that `agent` expects."""
    reply: dict[str, object] | None = {} if agent == "cursor" else None
    try:
        # These are imported here so that even a failed import can't block the agent.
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
        # Only the type is shown, because the error's message may quote a prompt.
        warn(f"this event was passed over ({type(error).__name__})")
    if reply is not None:
        print(json.dumps(reply), flush=True)


def _read_json_object() -> dict[str, object]:
    """Read one JSON object from stdin.

    Return as soon as the whole object has arrived, since some agents never close stdin.
    """
    received, quotes, trailing_backslash = bytearray(), 0, b""
    while chunk := os.read(0, _READ_BYTES):
        received += chunk
        # An odd number of quotes means that the input so far ends inside a string. Counting them
        # avoids parsing everything again at each `}` in a long string of code.
        unescaped = (trailing_backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        quotes += unescaped.count(b'"')
        trailing_backslash = b"\\" if unescaped.endswith(b"\\") else b""
        if quotes % 2 == 0 and chunk.rstrip().endswith(b"}"):
            with suppress(json.JSONDecodeError):
                text = received.decode(errors="replace").removeprefix("\ufeff")
                return dict(json.loads(text))
    raise ValueError("stdin holds no JSON object")
