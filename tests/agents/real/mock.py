"""A scripted model on 127.0.0.1.  usage: mock.py PORT SCRIPT.json LOG.jsonl

Every request is logged, with the files in src/ as they are then. Each one that offers tools gets
the script's next reply, which is a list of tool calls, each [TOOL, ARGUMENTS]. After the last reply
the model just answers "Done.".
For the Responses API, ARGUMENTS may be a string for a free-form tool.

A real model takes seconds to write a tool call, and some agents run each call as soon as it has
arrived. So the mock pauses between the calls of one reply.
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

port, script, log = sys.argv[1:]
replies, ids, ANSWER = iter(json.loads(Path(script).read_text())), count(1), "Done."
SECONDS_TO_WRITE_A_CALL = 3


def slowly(calls):
    """Yield each call with its position in the reply and an id, at a real model's pace."""
    for position, (tool, arguments) in enumerate(calls):
        if position:
            time.sleep(SECONDS_TO_WRITE_A_CALL)
        yield position, next(ids), tool, arguments


def anthropic(calls):
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {"id": f"msg_{next(ids)}", "type": "message", "role": "assistant", "model": "mock"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}

    def block(index, start, delta):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    if not calls:
        yield from block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER})
    for position, n, tool, arguments in slowly(calls):
        start = {"type": "tool_use", "id": f"toolu_{n}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield from block(position, start, delta)
    reason = "tool_use" if calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(calls):
    def done(index, item):
        item = {"id": f"item_{next(ids)}", **item}
        return {"type": "response.output_item.done", "output_index": index, "item": item}

    response = {"id": f"resp_{next(ids)}"}
    yield {"type": "response.created", "response": response}
    if not calls:
        content = [{"type": "output_text", "text": ANSWER}]
        yield done(0, {"type": "message", "role": "assistant", "content": content})
    for position, n, tool, arguments in slowly(calls):
        call = {"call_id": f"call_{n}", "name": tool}
        if isinstance(arguments, str):
            call |= {"type": "custom_tool_call", "input": arguments}
        else:
            call |= {"type": "function_call", "arguments": json.dumps(arguments)}
        yield done(position, call)
    usage = {"input_tokens": 100, "output_tokens": 1, "total_tokens": 101}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def chat(calls):
    head = {"id": f"chat_{next(ids)}", "object": "chat.completion.chunk", "created": 0}

    def chunk(delta, **more):
        return {**head, "model": "mock", "choices": [{"index": 0, "delta": delta, **more}]}

    if not calls:
        yield chunk({"role": "assistant", "content": ANSWER})
    for position, n, tool, arguments in slowly(calls):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        call = {"index": position, "id": f"call_{n}", "type": "function", "function": function}
        yield chunk({"role": "assistant", "tool_calls": [call]})
    usage = {"prompt_tokens": 100, "completion_tokens": 1, "total_tokens": 101}
    yield {**chunk({}, finish_reason="tool_calls" if calls else "stop"), "usage": usage}


def gemini(calls):
    def chunk(part, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}

    usage = {"usageMetadata": {"promptTokenCount": 100, "totalTokenCount": 101}}
    if not calls:
        yield chunk({"text": ANSWER}, finishReason="STOP") | usage
    for position, _, tool, arguments in slowly(calls):
        part = {"functionCall": {"name": tool, "args": arguments}}
        is_last = position == len(calls) - 1
        yield chunk(part, finishReason="STOP") | usage if is_last else chunk(part)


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
        is_turn = bool(wire and has_tools)
        calls = next(replies, []) if is_turn else []
        files = {path.name: path.read_text() for path in Path("src").glob("*.py")}
        request = {"turn": is_turn, "reply": calls, "body": body, "files": files}
        with open(log, "a") as file:
            print(json.dumps(request), file=file)
        if not wire:
            self.send("application/json", ['{"input_tokens": 100, "totalTokens": 100}'])
        elif ":generateContent" in self.path:
            self.send("application/json", [json.dumps(next(wire(calls)))])
        else:
            self.send("text/event-stream", server_sent_events(wire, calls))

    def send(self, kind, pieces):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())


def server_sent_events(wire, calls):
    for event in wire(calls):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event)}\n\n"
    if wire is chat:
        yield "data: [DONE]\n\n"


ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
