"""A scripted model on 127.0.0.1.  usage: mock.py PORT SCRIPT.json LOG.jsonl

Every request is logged. Each one that offers tools gets the script's next step: [TOOL, ARGUMENTS],
or null for a plain answer. A third item is the token count to report, to bring on compaction.
For Responses, TOOL may be "namespace.name", and ARGUMENTS a string for a free-form tool.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

port, script, log = sys.argv[1:]
steps, ids, ANSWER = iter(json.loads(Path(script).read_text())), count(1), "Done."


def anthropic(n, tool, args, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(args)}
    message = {
        "id": f"msg_{n}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [],
        "usage": usage,
    }
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def responses(n, tool, args, tokens):
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": ANSWER}],
    }
    if tool == "tool_search":
        item = {
            "type": "tool_search_call",
            "call_id": f"call_{n}",
            "execution": "client",
            "arguments": args,
        }
    elif isinstance(args, str):
        item = {"type": "custom_tool_call", "call_id": f"call_{n}", "name": tool, "input": args}
    elif tool:
        space, _, name = tool.rpartition(".")
        item = {
            "type": "function_call",
            "call_id": f"call_{n}",
            "name": name,
            "namespace": space or None,
            "arguments": json.dumps(args),
        }
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.created", "response": {"id": f"resp_{n}"}}
    yield {
        "type": "response.output_item.done",
        "output_index": 0,
        "item": {"id": f"item_{n}", **item},
    }
    yield {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}}


def chat(n, tool, args, tokens):
    call = {
        "index": 0,
        "id": f"call_{n}",
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(args)},
    }
    delta = {"role": "assistant", **({"tool_calls": [call]} if tool else {"content": ANSWER})}
    head = {"id": f"chat_{n}", "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    yield {**head, "choices": [{"index": 0, "delta": delta}]}
    yield {
        **head,
        "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}],
        "usage": usage,
    }


def gemini(n, tool, args, tokens):
    part = {"functionCall": {"name": tool, "args": args}} if tool else {"text": ANSWER}
    usage = {"promptTokenCount": tokens, "totalTokenCount": tokens + 1}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


WIRES = {
    "/messages": anthropic,
    "/responses": responses,
    "/completions": chat,
    "enerateContent": gemini,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        wire = next((w for end, w in WIRES.items() if self.path.split("?")[0].endswith(end)), None)
        has_tools = body.get("tools") or any(i.get("tools") for i in body.get("input", []))
        step = next(steps, None) if wire and has_tools else None
        with open(log, "a") as file:
            print(
                json.dumps(
                    {
                        "path": self.path,
                        "turn": bool(wire and has_tools),
                        "reply": step,
                        "body": body,
                    }
                ),
                file=file,
            )
        if not wire:
            return self.send("application/json", '{"input_tokens": 100, "totalTokens": 100}')
        events = list(wire(next(ids), *[*(step or [None, None]), 100][:3]))
        if ":generateContent" in self.path:
            return self.send("application/json", json.dumps(events[0]))
        text = "".join(
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
            for e in events
        )
        self.send("text/event-stream", text + ("data: [DONE]\n\n" if wire is chat else ""))
        return None

    def send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
