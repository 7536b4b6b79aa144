"""Reads and writes the settings of the embedder that a clone has opted into.

They are kept in the git directory, not on a branch.
"""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from engram.base.errors import EngramError, ParseError
from engram.base.files import refuse_symlinks, remove_file
from engram.git.layout import Repo
from engram.git.sharing import write_file
from engram.memory.content import decode, read_regular_file
from engram.search.embeddings import COMMITTED_EMBEDDER, settings_path

DEFAULT_FLOOR = 0.3
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Settings:
    """Which embedding model a clone uses, local or behind an endpoint, and how to run it."""

    model: str
    floor: float = DEFAULT_FLOOR
    """The least cosine similarity for a hit that shares no word with the query."""
    url: str | None = None
    """The endpoint's address, or None for a local model."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the endpoint's key."""
    trusted_digest: str | None = None
    """The SHA-256 of the committed config, if these settings came from it.

    They are valid only while that file is unchanged.
    """
    onnx_path: str | None = None
    tokenizer_path: str | None = None
    english_only: bool = False
    pooling: str = "mean"
    """How a local model's token vectors become one vector: `mean`, `cls` or `last`.

    Any other value works only with a model that does its own pooling.
    """
    query_prefix: str = ""
    document_prefix: str = ""

    def model_key(self) -> str:
        """Return the key that this model's vectors are stored under.

        Replacing a local model's file changes the key, so that its old vectors are not reused.
        """
        if not self.onnx_path:
            return f"{self.url} {self.model}"
        status = os.stat(self.onnx_path)
        file = f"{os.path.realpath(self.onnx_path)} {status.st_size} {status.st_mtime_ns}"
        return file if self.pooling == "mean" else f"{file} {self.pooling}"

    def __str__(self) -> str:
        if not self.url:
            return f"{self.model}, run locally"
        key = f", with the key in ${self.api_key_env}" if self.api_key_env else ""
        return f"{self.model} at {self.url}{key}"


def for_endpoint(
    url: str, model: str, api_key_env: str | None, floor: float, digest: str | None = None
) -> Settings:
    """Return the settings for using an embedding server, after validating its URL and key name.

    `api_key_env` names the environment variable that holds the API key. The URL's path is completed
    to end in `/embeddings`. `digest` is the SHA-256 of `.agents/engram.yml`, if the values came
    from there.
    """
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable():
        raise EngramError("the endpoint is not a URL; give one such as http://localhost:11434/v1")
    if "@" in parts.netloc:
        raise EngramError(
            "the URL holds credentials; put the key in a variable, and use --api-key-env"
        )
    if api_key_env and not (api_key_env.isidentifier() and api_key_env.isascii()):
        raise EngramError("--api-key-env takes the name of an environment variable, not the key")
    path = parts.path.rstrip("/") or "/v1"
    if not path.endswith("/embeddings"):
        path += "/embeddings"
    return Settings(model, floor, parts._replace(path=path).geturl(), api_key_env, digest)


def from_committed_config(repo: Repo, floor: float) -> Settings:
    """Return settings for the endpoint in `.agents/engram.yml`, valid until that file changes."""
    import yaml  # Only `engram embed trust` needs it, while every semantic search loads this file.

    content = _read_committed_config(repo)
    try:
        # The C loader would overflow its stack on deep nesting; this one raises.
        embedder = yaml.load(decode(content), yaml.BaseLoader)["embedder"]
        url, model, key_name = embedder["url"], embedder["model"], embedder.get("api_key_env", "")
        if not all(isinstance(value, str) for value in (url, model, key_name)):
            raise TypeError
    except (yaml.YAMLError, ParseError, TypeError, KeyError, RecursionError):
        raise EngramError(
            f"{COMMITTED_EMBEDDER} names no embedder; give it `embedder:` with `url` and `model`"
        ) from None
    return for_endpoint(url, model, key_name or None, floor, hashlib.sha256(content).hexdigest())


def save(repo: Repo, settings: Settings | None) -> None:
    """Write the clone's embedder settings, or delete them if `settings` is None."""
    repo.require_trust()
    if settings is None:
        remove_file(settings_path(repo))
    else:
        write_file(settings_path(repo), json.dumps(asdict(settings), indent=2).encode())


def load(repo: Repo) -> Settings | None:
    """Return the clone's embedder settings, or None if it has none.

    Raise if they are unreadable, or if the committed config that they came from has changed.
    """
    try:
        with open(settings_path(repo), "rb") as file:
            settings = Settings(**json.load(file))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        raise EngramError(
            "the embedder's settings are unreadable; run `engram embed off`"
        ) from None
    if settings.trusted_digest:
        digest = hashlib.sha256(_read_committed_config(repo)).hexdigest()
        if digest != settings.trusted_digest:
            raise EngramError(
                f"{COMMITTED_EMBEDDER} has changed; read it, then run `engram embed trust`"
            )
    return settings


def _read_committed_config(repo: Repo) -> bytes:
    """Return the bytes of `.agents/engram.yml`. Raise unless it is a readable, regular file."""
    path = refuse_symlinks(repo.root, COMMITTED_EMBEDDER)
    try:
        return read_regular_file(path, os.lstat(path))
    except (OSError, ParseError):
        raise EngramError(
            f"{COMMITTED_EMBEDDER} is missing or unreadable here; see `engram embed --help`"
        ) from None
