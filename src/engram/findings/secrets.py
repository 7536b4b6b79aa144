"""Spotting credentials by their shape. Only the kind and the line ever leave this module."""

from __future__ import annotations

import re

from engram.base.errors import EngramError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_ALLOWED = "allowlist secret"
# The kind, its prefixes, and what follows one. A plain search for prefixes spares most regexes.
_SHAPES = (
    ("private key", ("-----BEGIN ",), r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"),
    ("AWS access key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{36}"),
    ("GitHub token", ("github_pat_",), r"\w{40}"),
    ("GitLab token", ("glpat-",), r"[\w-]{20}"),
    ("Slack token", ("xox",), r"[abeprs]-\d[\w-]{15}"),
    ("Slack webhook", ("hooks.slack.com/services/",), r"T\w{1,20}/B\w{1,20}/\w{20}"),
    ("Stripe key", ("sk_live_", "rk_live_"), r"[A-Za-z0-9]{20}"),
    (
        "API key",
        ("sk-",),
        r"(?:(?:ant|proj|svcacct|admin)-(?=[\w-]{0,40}[A-Z\d])[\w-]{32}|[A-Za-z0-9]{32})",
    ),
    ("Google API key", ("AIza",), r"[\w-]{35}"),
    ("npm token", ("npm_",), r"[A-Za-z0-9]{36}"),
    ("PyPI token", ("pypi-AgE",), r"[\w-]{40}"),
    ("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{34}"),
    ("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43}"),
)


def find_secrets(text: str) -> Iterator[tuple[int, str]]:
    """The line of each secret, and a message that does not hold it."""
    for kind, prefixes, rest in _SHAPES:
        for prefix in prefixes:
            if prefix not in text:
                continue
            boundary = "(?<![A-Za-z0-9])" if prefix[0].isalnum() else ""
            pattern = re.compile(boundary + re.escape(prefix) + rest, re.ASCII)
            for number, line in enumerate(text.split("\n"), 1):
                if pattern.search(line) and _ALLOWED not in line:
                    remedy = f"remove it, or mark a harmless example's line `{_ALLOWED}`"
                    yield number, f"this looks like a secret ({kind}); {remedy}"


def refuse_secrets(text: str) -> None:
    if found := next(find_secrets(text), None):
        raise EngramError(f"the memory was not saved: {found[1]}")
