"""Tiny real ONNX models, from a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.project import A, B

WORDS = ["[UNK]", "north", "south", "ask"]
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: number for number, word in enumerate(WORDS)},
    },
}


def modules(*kinds):
    return [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{at}_{kind}"}
        for at, kind in enumerate(["Transformer", *kinds])
    ]


def save_model(folder):
    """Each token's vector is its own axis. The weights are in a file of their own."""
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, None])
        for name in ("input_ids", "position_ids")
    ]
    output = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, None, len(WORDS)])
    table = numpy_helper.from_array(np.eye(len(WORDS), dtype=np.float32), "table")
    gather = helper.make_node("Gather", ["table", "input_ids"], ["tokens"])
    graph = helper.make_graph([gather], "tiny", inputs, [output], [table])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    folder.mkdir(parents=True)
    apart = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(model, folder / "model.onnx", **apart)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    root = tmp_path / "hub"

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            model, _, rest = self.path[1:].partition("/resolve/")
            path = root / model / rest.partition("/")[2]
            self.content = path.read_bytes() if path.is_file() else b""
            self.send_response(200 if self.content else 404)
            self.send_header("x-error-code", "" if self.content else "EntryNotFound")
            self.send_header("x-repo-commit", "a" * 40)
            self.send_header("etag", hashlib.sha1(self.content).hexdigest())
            self.send_header("content-length", str(len(self.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

        def log_message(self, *arguments):
            pass

    def publish(files):
        for name, content in {"tiny/model/tokenizer.json": TOKENIZER, **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(json.dumps(content))

    save_model(root / "tiny/model/onnx")
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "downloads"))
        yield publish
        server.shutdown()


@pytest.mark.parametrize("home", ["tiny/model", "tiny/origin"])
def test_pooling_prefixes_and_weights_come_with_the_model(project, hub, home):
    hub(
        {
            "tiny/model/config.json": {"_name_or_path": "tiny/origin"},
            f"{home}/modules.json": modules("Pooling", "Normalize"),
            f"{home}/1_Pooling/config.json": {"pooling_mode_cls_token": True},
            f"{home}/config_sentence_transformers.json": {"prompts": {"query": "north "}},
        }
    )
    project.write(A, "north", "south " * 9)
    project.write(B, "south", "north " * 9)
    project.engram("embed", "local", "--model", "tiny/model")
    assert project.found("ask") == [A]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"tiny/model/1_Pooling/config.json": {"pooling_mode_max_tokens": True}},
        {
            "tiny/model/modules.json": modules("Pooling", "Dense"),
            "tiny/model/1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        },
    ],
    ids=["no config", "max pooling", "a dense layer"],
)
def test_a_model_that_cannot_be_run_rightly_is_refused(project, hub, files):
    hub(files)
    assert "--pooling" in project.engram("embed", "local", "--model", "tiny/model", status=2).stderr
    assert not project.json("status")["embedder_enabled"]
