"""A client for any OpenAI-compatible `/v1/embeddings`."""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx2

from engram.search.embeddings.embedder import EmbedderError, RejectedError, Vectors, unit_vectors
from engram.search.embeddings.settings import Settings

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_QUERY_SECONDS, _BATCH_SECONDS, _LONGEST_WAIT = 3.0, 30.0, 120.0
_PAUSES = (0.2, 0.6, 2.0, 6.0)
_MAY_BLAME_A_TEXT = (400, 413, 422, 500)
_HARMLESS = ["probe"]


class _StatusError(Exception):
    def __init__(self, reply: httpx2.Response) -> None:
        self.status = reply.status_code
        self.may_pass = reply.status_code == 429 or reply.is_server_error
        asked = reply.headers.get("retry-after", "")
        self.wait = int(asked[:6]) if asked.isdecimal() else 0


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def embed(self, texts: list[str], *, is_urgent: bool) -> Vectors:
        return self._ask(texts, time.monotonic() + _QUERY_SECONDS if is_urgent else None)

    def _ask(self, texts: list[str], deadline: float | None) -> Vectors:
        """With no deadline, each try has its own time, and the waits between are as asked."""
        pauses = iter(_PAUSES)
        while True:
            try:
                return self._try(texts, deadline - time.monotonic() if deadline else _BATCH_SECONDS)
            except _StatusError as refusal:
                message = self._describe(f"answered with HTTP {refusal.status}")
                if refusal.status in _MAY_BLAME_A_TEXT and texts is not _HARMLESS:
                    self._ask(_HARMLESS, deadline)  # Raises if the fault is the endpoint's own.
                    raise RejectedError(message) from None
                pause = max(next(pauses, float("inf")), refusal.wait)
                longest = deadline - time.monotonic() if deadline else _LONGEST_WAIT
                if not refusal.may_pass or pause > longest:
                    raise EmbedderError(message) from None
                time.sleep(pause)

    def _try(self, texts: list[str], seconds: float) -> Vectors:
        # The client's timeouts are per read. Only a thread that can be left behind bounds the
        # whole, with its name lookup and a reply that trickles.
        outcome: Future[Vectors] = Future()

        def exchange() -> None:
            try:
                outcome.set_result(_parse(self._post(texts, seconds), len(texts)))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=exchange, daemon=True).start()
        try:
            return outcome.result(seconds)
        except (TimeoutError, httpx2.TimeoutException):
            what = f"gave no answer in {seconds:.0f} s"
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            what = f"can't be reached ({type(error).__name__})"  # Its text may quote the headers.
        except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
            what = "sent something other than one embedding for each text"
        raise EmbedderError(self._describe(what))

    def _post(self, texts: list[str], seconds: float) -> bytes:
        url, request = str(self._settings.url), {"model": self._settings.model, "input": texts}
        deadline = time.monotonic() + seconds
        with _client(_is_this_machine(urlsplit(url).hostname or "")).stream(
            "POST", url, json=request, headers=self._headers(), timeout=max(0.01, seconds)
        ) as reply:
            if reply.status_code != 200:
                raise _StatusError(reply)
            return _read(reply, deadline)

    def _headers(self) -> dict[str, str]:
        name = self._settings.api_key_env
        if not name:
            return {}
        key = os.environ.get(name, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise EmbedderError(f"${name} holds no key; set it")
        return {"Authorization": f"Bearer {key}"}

    def _describe(self, what: str) -> str:
        return f"the embedder at {self._settings.url} {what}; check it, or run `engram embed off`"


def _is_this_machine(host: str) -> bool:
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # Such as 127.1.
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@cache
def _client(is_direct: bool) -> httpx2.Client:
    try:
        # A client that is given its transport takes no proxy from the environment.
        transport = httpx2.HTTPTransport() if is_direct else None
        return httpx2.Client(follow_redirects=False, transport=transport)
    except (ImportError, ValueError):
        raise EmbedderError(
            "the proxy in the environment can't be used; check ALL_PROXY and HTTPS_PROXY"
        ) from None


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
