"""A sentence-embedding model in ONNX form, run in this process."""

from __future__ import annotations

import os
from collections.abc import Callable

import numpy as np

from engram.search.embeddings.embedder import EmbedderError, Vectors, unit_vectors
from engram.search.embeddings.model_files import find_model
from engram.search.embeddings.settings import Settings

_MAX_TOKENS = 256
_POOLERS: dict[str, Callable[[Vectors], Vectors]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "last": lambda tokens: tokens[-1],
}


def prepare(model: str, floor: float, pooling: str | None) -> Settings:
    """Find or download a local model, check that it runs, and return its settings."""
    settings = find_model(model, floor, pooling)
    LocalModel(settings).embed(["probe"], is_urgent=False)
    return settings


class LocalModel:
    """An embedder that runs an ONNX model on this machine's CPU."""

    def __init__(self, settings: Settings) -> None:
        # Only this variable, set before the import, keeps onnxruntime from writing a device id
        # and sending telemetry.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Log only fatal errors.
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
        ranks = {output.name: len(output.shape) for output in self._session.get_outputs()}
        self._output = "sentence_embedding" if "sentence_embedding" in ranks else next(iter(ranks))
        # A pooled output has the axes (text, dimension). Otherwise there is a third, for tokens.
        is_pooled = ranks[self._output] == 2
        if not is_pooled and settings.pooling not in _POOLERS:
            raise EmbedderError(
                f"{settings.model} needs layers or a pooling that engram can't find or run; choose"
                " another model, or if it only pools its tokens, say how with --pooling"
            )
        self._pool = np.asarray if is_pooled else _POOLERS[settings.pooling]

    def embed(self, texts: list[str], *, is_urgent: bool) -> Vectors:
        # Texts are embedded one at a time, because in a quantized model a text's vector depends
        # on the rest of its batch.
        try:
            return unit_vectors([self._embed_one(text) for text in texts])
        except Exception:
            raise EmbedderError(
                "the model gives no embeddings; choose another with --model"
            ) from None

    def _embed_one(self, text: str) -> Vectors:
        """Run the embedding model on one text, and return its pooled, unnormalized vector."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
        return self._pool(self._session.run([self._output], inputs)[0][0])
