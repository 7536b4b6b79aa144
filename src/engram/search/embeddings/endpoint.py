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
_QUERY_SECONDS = 3.0
"""The time allowed for embedding a search query, including retries."""
_BATCH_SECONDS = 30.0
"""The time allowed for each attempt at embedding a batch of memories."""
_LONGEST_WAIT = 120.0
"""The longest `Retry-After`, in seconds, that a batch waits for."""
_RETRY_PAUSES = (0.2, 0.6, 2.0, 6.0)
_MAY_BLAME_A_TEXT = (400, 413, 422, 500)
"""The HTTP statuses that servers answer with when they can't embed one particular text."""
_PROBE = ["probe"]
"""A batch that any working endpoint accepts."""


class _StatusError(Exception):
    """The endpoint answered with an HTTP status other than 200."""

    def __init__(self, reply: httpx2.Response) -> None:
        self.status = reply.status_code
        self.is_temporary = reply.status_code == 429 or reply.is_server_error
        retry_after = reply.headers.get("retry-after", "")
        # Six digits are already far beyond any wait, and `int` refuses a very long number.
        self.retry_after = int(retry_after[:6]) if retry_after.isdecimal() else 0


class Endpoint:
    """An embedder that sends texts to an OpenAI-compatible HTTP endpoint."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def embed(self, texts: list[str], *, is_urgent: bool) -> Vectors:
        return self._embed_with_retries(
            texts, time.monotonic() + _QUERY_SECONDS if is_urgent else None
        )

    def _embed_with_retries(self, texts: list[str], deadline: float | None) -> Vectors:
        """Request the vectors of `texts`, and retry after a rate limit or a server error.

        All attempts must end by `deadline`. With no deadline, each attempt has its own time limit,
        and the pauses between them are as long as the server asks, up to a limit. Raise
        `RejectedError` if the endpoint works but refuses these texts.
        """
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                return self._embed_once(
                    texts, deadline - time.monotonic() if deadline else _BATCH_SECONDS
                )
            except _StatusError as refusal:
                message = self._describe_failure(f"answered with HTTP {refusal.status}")
                if refusal.status in _MAY_BLAME_A_TEXT and texts is not _PROBE:
                    # This raises if the endpoint fails whatever text it is sent.
                    self._embed_with_retries(_PROBE, deadline)
                    raise RejectedError(message) from None
                # Once the pauses run out, the infinite one ends the retries.
                pause = max(next(pauses, float("inf")), refusal.retry_after)
                longest = deadline - time.monotonic() if deadline else _LONGEST_WAIT
                if not refusal.is_temporary or pause > longest:
                    raise EmbedderError(message) from None
                time.sleep(pause)

    def _embed_once(self, texts: list[str], seconds: float) -> Vectors:
        """Make one request for the vectors of `texts`, and give up after `seconds`."""
        # The HTTP client's timeouts apply to each read. Only a thread that can be abandoned limits
        # the whole request, including the name lookup and a reply that trickles in.
        outcome: Future[Vectors] = Future()

        def exchange() -> None:
            try:
                outcome.set_result(_parse_vectors(self._post(texts, seconds), len(texts)))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=exchange, daemon=True).start()
        try:
            return outcome.result(seconds)
        except (TimeoutError, httpx2.TimeoutException):
            failure = f"gave no answer in {seconds:.0f} s"
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            # Only the type is shown, because the error's message may quote the headers.
            failure = f"can't be reached ({type(error).__name__})"
        except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
            failure = "sent something other than one embedding for each text"
        raise EmbedderError(self._describe_failure(failure))

    def _post(self, texts: list[str], seconds: float) -> bytes:
        """Send `texts` to the endpoint, and return the body of its reply if the status is 200."""
        url, request = str(self._settings.url), {"model": self._settings.model, "input": texts}
        deadline = time.monotonic() + seconds
        with _client(_is_this_machine(urlsplit(url).hostname or "")).stream(
            "POST", url, json=request, headers=self._headers(), timeout=max(0.01, seconds)
        ) as reply:
            if reply.status_code != 200:
                raise _StatusError(reply)
            return _read_body(reply, deadline)

    def _headers(self) -> dict[str, str]:
        """Return the header that carries the API key, if the settings name a variable for one."""
        name = self._settings.api_key_env
        if not name:
            return {}
        key = os.environ.get(name, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise EmbedderError(f"${name} holds no key; set it")
        return {"Authorization": f"Bearer {key}"}

    def _describe_failure(self, failure: str) -> str:
        """Return an error message with the embedding server's URL, its failure and the remedy."""
        return (
            f"the embedder at {self._settings.url} {failure}; check it, or run `engram embed off`"
        )


def _is_this_machine(host: str) -> bool:
    """Tell whether a host name or address means the local machine, without a DNS lookup."""
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # This expands short forms such as 127.1.
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@cache
def _client(is_direct: bool) -> httpx2.Client:
    """Return a shared HTTP client, which ignores the environment's proxy if `is_direct`."""
    try:
        # A client that is given its transport takes no proxy from the environment.
        transport = httpx2.HTTPTransport() if is_direct else None
        return httpx2.Client(follow_redirects=False, transport=transport)
    except (ImportError, ValueError):
        raise EmbedderError(
            "the proxy in the environment can't be used; check ALL_PROXY and HTTPS_PROXY"
        ) from None


def _read_body(reply: httpx2.Response, deadline: float) -> bytes:
    """Read the body of an HTTP reply. Raise if it grows too large, or if `deadline` passes."""
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(content) > _MAX_REPLY_BYTES:
            raise ValueError("too long")
    return bytes(content)


def _parse_vectors(content: bytes, count: int) -> Vectors:
    """Parse the endpoint's JSON reply into `count` unit vectors, in the order of the texts sent."""
    items = json.loads(content)["data"]
    by_index = {
        dict(item).get("index", position): item["embedding"] for position, item in enumerate(items)
    }
    if len(items) != count:
        raise ValueError("wrong count")
    return unit_vectors([by_index[index] for index in range(count)])
