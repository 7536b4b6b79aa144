"""Finds a local model's files, in a folder or on the Hugging Face hub, and reads its config."""

from __future__ import annotations

import json
import mmap
import os
import posixpath
from dataclasses import replace
from typing import Any

from engram.search.embeddings.embedder import EmbedderError
from engram.search.embeddings.settings import DEFAULT_MODEL, Settings

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""The commit on the hub that the default model is pinned to, where that is available."""
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
"""The places where a model may keep its ONNX graph, in order of preference."""
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "lasttoken": "last"}
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")
"""The sentence-transformers layers that engram can reproduce."""
_NOT_THERE = (401, 403, 404)  # A mirror denies access to a file that it lacks.
_ENGLISH_ASCII_SHARE = 0.9


def find_model(model: str, floor: float, pooling: str | None) -> Settings:
    """Locate the files of `model`, a folder or a hub name, and return the settings to run it.

    Files on the hub are downloaded. No other part of engram ever downloads a model.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    files = _ModelFiles(model)
    if model == DEFAULT_MODEL and _ModelFiles(model, _DEFAULT_REVISION).find("tokenizer.json"):
        files = _ModelFiles(model, _DEFAULT_REVISION)
    tokenizer_path = files.find("tokenizer.json")
    if not tokenizer_path:
        raise EmbedderError(f"{model} has no tokenizer.json, or does not exist; check the name")
    try:
        settings = Settings(
            files.name,
            floor,
            onnx_path=_find_graph(files),
            tokenizer_path=tokenizer_path,
            english_only=_is_english(files.read("tokenizer.json")),
        )
        return settings if model == DEFAULT_MODEL else _with_model_config(settings, files, pooling)
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        raise EmbedderError(f"{model} has a config that can't be read; choose another") from None


class _ModelFiles:
    """The files of one model, in a local folder or in a repository on the Hugging Face hub."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.is_folder = os.path.isdir(name)
        self.name, self._revision = os.path.abspath(name) if self.is_folder else name, revision

    def find(self, file: str) -> str | None:
        """Return the local path of one of the model's files, or None if there is no such file.

        A file on the hub is downloaded first.
        """
        if self.is_folder:
            return path if os.path.isfile(path := os.path.join(self.name, file)) else None
        from huggingface_hub import hf_hub_download

        try:
            return str(hf_hub_download(self.name, file, revision=self._revision))
        except Exception as error:
            reply = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if getattr(reply, "status_code", None) in _NOT_THERE:
                return None
            raise EmbedderError(
                f"{self.name} is no folder, and can't be downloaded ({type(error).__name__});"
                " check the name and the network"
            ) from None

    def read(self, file: str) -> Any:
        """Parse one of the model's JSON files, or return an empty dict if there is no such file."""
        if not (path := self.find(file)):
            return {}
        with open(path, "rb") as opened:
            return json.load(opened)


def _find_graph(files: _ModelFiles) -> str:
    """Return the path of the model's ONNX graph, also fetching any weights file that it names."""
    for name in _GRAPHS:
        if path := files.find(name):
            with (
                open(path, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph,
            ):
                for weights in (f"{name}_data", f"{name}.data"):
                    if graph.find(posixpath.basename(weights).encode()) >= 0:
                        files.find(weights)
            return path
    raise EmbedderError(f"{files.name} has no model.onnx; choose a model that is exported to ONNX")


def _is_english(tokenizer: Any) -> bool:
    """Guess whether a model knows only English, from how much of its vocabulary is ASCII."""
    entries = tokenizer["model"]["vocab"]
    vocabulary = [entry if isinstance(entry, str) else entry[0] for entry in entries]
    # Tokenizers mark the start of a word with one of these two characters.
    ascii_tokens = sum(token.lstrip("▁Ġ").isascii() for token in vocabulary)
    return ascii_tokens / len(vocabulary) > _ENGLISH_ASCII_SHARE


def _with_model_config(settings: Settings, files: _ModelFiles, pooling: str | None) -> Settings:
    """Return a copy of `settings`, completed from the embedding model's own config files.

    They give the pooling (how token vectors become one vector), and the prefixes to put before
    queries and documents. A `pooling` that the user gave takes precedence.
    """
    modules = files.read("modules.json")
    if not modules and not files.is_folder:
        # An export to ONNX lacks this config, and only names the model that it came from.
        origin = files.read("config.json").get("_name_or_path", "")
        if _is_hub_name(origin):
            files = _ModelFiles(origin)
            modules = files.read("modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    mode = _pooling_mode(files.read(f"{paths.get('Pooling', '1_Pooling')}/config.json"))
    if paths.keys() - {*_KNOWN_MODULES}:
        mode = "own"  # Only a graph that holds those layers, and pools by itself, can be right.
    prompts = files.read("config_sentence_transformers.json").get("prompts") or {}
    return replace(
        settings,
        pooling=pooling or mode or ("mean" if files.is_folder else "own"),
        query_prefix=prompts.get("query", ""),
        document_prefix=prompts.get("document") or prompts.get("passage") or "",
    )


def _is_hub_name(name: str) -> bool:
    """Tell whether `name` looks like a hub repository's `owner/model`, and not a local path."""
    return name.count("/") == 1 and not name.startswith((".", "/")) and not os.path.isdir(name)


def _pooling_mode(config: Any) -> str:
    """Return how a sentence-transformers config pools token vectors, such as "mean", or else "".

    Several modes are joined with `+`.
    """
    enabled = [key.removeprefix("pooling_mode_") for key, is_on in config.items() if is_on is True]
    modes = [mode for mode in enabled if mode != "include_prompt"]
    if not modes:
        modes = [config.get("pooling_mode", "")]
    return "+".join(_POOLINGS.get(mode, mode) for mode in modes)
