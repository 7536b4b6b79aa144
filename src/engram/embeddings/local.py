"""A sentence-embedding model in ONNX form, run in this process."""

from __future__ import annotations

import json
import os
from importlib.util import find_spec

import numpy as np

from engram.embeddings.embedder import EmbedderError, Vectors, unit_vectors
from engram.embeddings.settings import Settings

_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_MAX_TOKENS = 256


def prepare(model: str, floor: float) -> Settings:
    """Find the model's files in a folder or on the hub. Nothing else ever downloads."""
    _require_extra()
    if os.path.isdir(model):
        model = os.path.abspath(model)
    tokenizer_path = _locate(model, ("tokenizer.json",))
    onnx_path = _locate(model, _MODEL_FILES)
    try:
        with open(tokenizer_path, "rb") as file:
            entries = json.load(file)["model"]["vocab"]
        vocabulary = [entry if isinstance(entry, str) else entry[0] for entry in entries]
    except (ValueError, LookupError, TypeError):
        raise EmbedderError(f"{tokenizer_path} is not a tokenizer; choose another model") from None
    ascii_share = sum(token.lstrip("▁Ġ").isascii() for token in vocabulary) / len(vocabulary)
    return Settings(
        model,
        floor,
        onnx_path=onnx_path,
        tokenizer_path=tokenizer_path,
        english_only=ascii_share > 0.9,
    )


class LocalModel:
    def __init__(self, settings: Settings) -> None:
        _require_extra()
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would spin, taking a core from the search that follows.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            path = str(settings.onnx_path)
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(str(settings.tokenizer_path))
            tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception:  # Neither library raises anything narrower.
            raise EmbedderError(
                f"the model {settings.model} can't be loaded; run `engram embed local` again"
            ) from None

    def embed(self, texts: list[str], seconds: float) -> Vectors:
        # One at a time: in a quantized model a text's vector depends on the rest of its batch.
        try:
            return unit_vectors([self._embed_one(text) for text in texts])
        except Exception:
            raise EmbedderError(
                "the model gives no embeddings; choose another with --model"
            ) from None

    def _embed_one(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        return np.asarray(output.mean(axis=0) if output.ndim == 2 else output, dtype=np.float32)


def _require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise EmbedderError("a local model needs the `semantic` extra; reinstall engram with it")


def _locate(model: str, candidates: tuple[str, ...]) -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for candidate in candidates:
        if os.path.isdir(model):
            if os.path.isfile(path := os.path.join(model, candidate)):
                return path
            continue
        try:
            return str(hf_hub_download(model, candidate))
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:
            raise EmbedderError(
                f"{model} is no folder, and can't be downloaded ({type(error).__name__});"
                " check the name and the network"
            ) from None
    raise EmbedderError(f"{model} has no {candidates[-1]}; choose a model that is exported to ONNX")
