"""An OpenAI-compatible embeddings endpoint on loopback, which can be told to misbehave."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CONCEPTS = [("car", "automobile"), ("doctor", "physician"), ("cash", "money")]


class EmbeddingServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.texts, self.keys, self.paths = [], [], []
        self.mode, self.dimension, self.failures = "ok", 4, 0
        self.rejects, self.rejection, self.retry_after = lambda text: False, "400", ""
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def vector(self, text):
        known = [float(any(word in text.lower() for word in words)) for words in CONCEPTS]
        return [*known, *[0.0] * (self.dimension - 3)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        key = self.headers["authorization"]
        server.keys.append(key)
        server.paths.append(self.path)
        data = [{"index": at, "embedding": server.vector(text)} for at, text in enumerate(texts)]
        server.failures -= 1
        mode = "429" if server.failures >= 0 else server.mode
        if any(map(server.rejects, texts)):
            mode = server.rejection
        if mode == "ok":
            server.texts += texts
        data = {
            "reordered": data[::-1],
            "short": data[1:],
            "nan": [{"embedding": [float("nan")]}],
        }.get(mode, data)
        is_text = mode.isdigit() or mode == "malformed"
        body = (f"<p>bad key {key}" if is_text else json.dumps({"data": data})).encode()
        if mode == "slow":
            server.closing.wait(60)
        with suppress(OSError):
            self.send_response(int(mode) if mode.isdigit() else 200)
            self.send_header("location", "/elsewhere")
            self.send_header("retry-after", server.retry_after)
            self.end_headers()
            while mode == "trickled" and not server.closing.wait(0.1):
                self.wfile.write(b" ")
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
