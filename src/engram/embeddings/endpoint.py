"""A client for any OpenAI-compatible `/v1/embeddings`."""

from __future__ import annotations

import json
import os
import threading
import time
from concurrent.futures import Future
from functools import cache

import httpx2

from engram.embeddings.embedder import EmbedderError, Vectors, unit_vectors
from engram.embeddings.settings import Settings

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_PAUSES = (0.2, 0.6, 2.0, 6.0)


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def embed(self, texts: list[str], seconds: float) -> Vectors:
        # The client's timeouts are per read. Only a thread that can be left behind bounds the
        # whole, with its name lookup and a reply that trickles.
        outcome: Future[Vectors] = Future()
        deadline = time.monotonic() + seconds

        def exchange() -> None:
            try:
                outcome.set_result(_parse(self._post(texts, deadline), len(texts)))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=exchange, daemon=True).start()
        try:
            return outcome.result(seconds)
        except (TimeoutError, httpx2.TimeoutException):
            raise self._error(f"gave no answer in {seconds:g} s") from None
        except EmbedderError:
            raise
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            # The text of these errors may quote the request's headers.
            raise self._error(f"can't be reached ({type(error).__name__})") from None
        except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
            raise self._error("sent something other than one embedding for each text") from None

    def _post(self, texts: list[str], deadline: float) -> bytes:
        url, request = str(self._settings.url), {"model": self._settings.model, "input": texts}
        pauses = iter(_PAUSES)
        while True:
            timeout = max(0.01, deadline - time.monotonic())
            with _client().stream(
                "POST", url, json=request, headers=self._headers(), timeout=timeout
            ) as reply:
                if reply.status_code == 200:
                    return _read(reply, deadline)
            pause = (
                next(pauses, None) if reply.status_code == 429 or reply.is_server_error else None
            )
            asked = reply.headers.get("retry-after", "")
            if pause and asked.isdecimal():
                pause = max(pause, int(asked[:6]))
            if pause is None or time.monotonic() + pause > deadline:
                raise self._error(f"answered with HTTP {reply.status_code}")
            time.sleep(pause)

    def _headers(self) -> dict[str, str]:
        name = self._settings.api_key_env
        if not name:
            return {}
        key = os.environ.get(name, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise EmbedderError(f"${name} holds no key; set it")
        return {"Authorization": f"Bearer {key}"}

    def _error(self, what: str) -> EmbedderError:
        return EmbedderError(
            f"the embedder at {self._settings.url} {what}; check it, or run `engram embed off`"
        )


@cache
def _client() -> httpx2.Client:
    return httpx2.Client(follow_redirects=False)


def _read(reply: httpx2.Response, deadline: float) -> bytes:
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(content) > _MAX_REPLY_BYTES:
            raise ValueError("too long")
    return bytes(content)


def _parse(content: bytes, count: int) -> Vectors:
    items = json.loads(content)["data"]
    by_index = {dict(item).get("index", at): item["embedding"] for at, item in enumerate(items)}
    if len(items) != count:
        raise ValueError("wrong count")
    return unit_vectors([by_index[index] for index in range(count)])
