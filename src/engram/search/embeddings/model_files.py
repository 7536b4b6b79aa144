"""Finding a local model's files, in a folder or on the hub, and how its config says to run it."""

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
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "lasttoken": "last"}
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")
_NOT_THERE = (401, 403, 404)  # A mirror refuses what it lacks.


def find_model(model: str, floor: float, pooling: str | None) -> Settings:
    """Nothing else ever downloads."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    place = _Place(model)
    if model == DEFAULT_MODEL and _Place(model, _DEFAULT_REVISION).find("tokenizer.json"):
        place = _Place(model, _DEFAULT_REVISION)
    tokenizer_path = place.find("tokenizer.json")
    if not tokenizer_path:
        raise EmbedderError(f"{model} has no tokenizer.json, or does not exist; check the name")
    try:
        settings = Settings(
            place.name,
            floor,
            onnx_path=_graph_with_its_weights(place),
            tokenizer_path=tokenizer_path,
            english_only=_is_english(place.read("tokenizer.json")),
        )
        return settings if model == DEFAULT_MODEL else _configured(settings, place, pooling)
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        raise EmbedderError(f"{model} has a config that can't be read; choose another") from None


class _Place:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.is_folder = os.path.isdir(name)
        self.name, self._revision = os.path.abspath(name) if self.is_folder else name, revision

    def find(self, file: str) -> str | None:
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
        if not (path := self.find(file)):
            return {}
        with open(path, "rb") as opened:
            return json.load(opened)


def _graph_with_its_weights(place: _Place) -> str:
    for name in _GRAPHS:
        if path := place.find(name):
            with (
                open(path, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph,
            ):
                for weights in (f"{name}_data", f"{name}.data"):
                    if graph.find(posixpath.basename(weights).encode()) >= 0:
                        place.find(weights)
            return path
    raise EmbedderError(f"{place.name} has no model.onnx; choose a model that is exported to ONNX")


def _is_english(tokenizer: Any) -> bool:
    entries = tokenizer["model"]["vocab"]
    vocabulary = [entry if isinstance(entry, str) else entry[0] for entry in entries]
    return sum(token.lstrip("▁Ġ").isascii() for token in vocabulary) / len(vocabulary) > 0.9


def _configured(settings: Settings, place: _Place, pooling: str | None) -> Settings:
    modules = place.read("modules.json")
    if not modules and not place.is_folder:  # An export to ONNX only names the model it came from.
        origin = place.read("config.json").get("_name_or_path", "")
        if (
            origin.count("/") == 1
            and not origin.startswith((".", "/"))
            and not os.path.isdir(origin)
        ):
            modules = (place := _Place(origin)).read("modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    stated = place.read(f"{paths.get('Pooling', '1_Pooling')}/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, is_on in stated.items() if is_on is True]
    modes = [mode for mode in modes if mode != "include_prompt"] or [stated.get("pooling_mode", "")]
    mode = "+".join(_POOLINGS.get(mode, mode) for mode in modes)
    if paths.keys() - {*_KNOWN_MODULES}:
        mode = "own"  # Only a graph that holds those layers, and pools by itself, can be right.
    prompts = place.read("config_sentence_transformers.json").get("prompts") or {}
    return replace(
        settings,
        pooling=pooling or mode or ("mean" if place.is_folder else "own"),
        query_prefix=prompts.get("query", ""),
        document_prefix=prompts.get("document") or prompts.get("passage") or "",
    )
