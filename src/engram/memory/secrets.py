"""Finding credentials in a text by their known formats, and masking them."""

from __future__ import annotations

from engram.base.errors import EngramError
from engram.memory.content import unix_line_ends

MASK = "(secret removed)"  # It holds no YAML or markdown syntax, so it can stand anywhere.
_ALLOWED = "allowlist secret"

# A gap is what may separate a private key's lines: quoting, indentation, escapes and headers.
# A header ends where another key begins, or each of many keys would be searched to the text's end.
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): (?:(?!-----BEGIN ).)*+"
_GAP = rf"(?:{_KEY_HEADER}|\\[nr]|[\s>\"'`#*,\\]|[+/]++(?= ))*+"
_KEY = (
    rf"[A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}[A-Za-z0-9+/=]{{20,}}+)++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]++){{0,2}}{_GAP}-----END [A-Z0-9 ]{{0,50}}-----)?"
)
# A token begins a word, or follows an escape in a URL or a string.
_BOUNDARY = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
# Each row holds a kind of secret, its prefixes, and the pattern for what follows a prefix.
_SHAPES = (
    ("private key", ("-----BEGIN ",), _KEY),
    ("AWS access key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{36,}"),
    ("GitHub token", ("github_pat_",), r"\w{40,}"),
    ("GitLab token", ("glpat-",), r"[\w-]{20,}(?:\.\w+)*"),
    ("Slack token", ("xox",), r"[abeprs]-\d[\w-]{15,}"),
    ("Slack webhook", ("hooks.slack.com/services/",), r"T\w{1,20}/B\w{1,20}/\w{20,}"),
    ("Stripe key", ("sk_live_", "rk_live_"), r"[A-Za-z0-9]{20,}"),
    (
        "API key",
        ("sk-",),
        r"(?:(?:ant|proj|svcacct|admin)-(?=[\w-]{0,40}[A-Z\d])[\w-]{32,}|[A-Za-z0-9]{32,})",
    ),
    ("Google API key", ("AIza",), r"[\w-]{35,}"),
    ("npm token", ("npm_",), r"[A-Za-z0-9]{36,}"),
    ("PyPI token", ("pypi-AgE",), r"[\w-]{40,}"),
    ("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{34,}"),
    ("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43,}"),
)
_BY_PREFIX = {prefix: (kind, rest) for kind, prefixes, rest in _SHAPES for prefix in prefixes}
# The harmless examples in the vendors' own documentation have these endings.
_EXAMPLES = ("EXAMPLE", "x" * 16, "X" * 16, "_16C7e42F292c6912E7710c838347Ae178B4a")
# Every secret but a private key has a run of twenty letters, digits, `_` or `-`, and most prose
# does not. The table turns those bytes into 1 and all others into 0, to look for a run quickly.
_WORDLIKE = bytes(chr(byte).isalnum() or byte in b"_-" for byte in range(128)).ljust(256, b"\0")
_RUN = b"\1" * 20


def mask_secrets(text: str) -> tuple[str, dict[int, str]]:
    """Return a text with its secrets masked, and the kind of each secret by its line number.

    Every line keeps its number, even after a secret that spans several lines.
    """
    found: dict[int, str] = {}
    if _RUN in text.encode(errors="replace").translate(_WORDLIKE) or "PRIVATE KEY" in text:
        for prefix in _BY_PREFIX:
            if prefix in text and _begins_a_word(prefix, text):
                text = _mask_shape(prefix, text, found)
    return text, found


def mask_file(content: bytes) -> tuple[bytes, dict[int, str]]:
    """Return a file's bytes with its secrets masked, and the kind of each secret by line number.

    Content without secrets is returned unchanged. Otherwise its line ends become LF.
    """
    text, found = mask_secrets(unix_line_ends(content.decode(errors="surrogateescape")))
    return text.encode(errors="surrogateescape") if found else content, found


def lines_with_secrets(content: bytes) -> set[str]:
    """Return the text of each line of a file that holds a secret, for comparing two versions."""
    text = unix_line_ends(content.decode(errors="surrogateescape"))
    pairs = zip(text.split("\n"), mask_secrets(text)[0].split("\n"), strict=True)
    return {line.strip() for line, masked in pairs if line != masked}


def describe_secret(kind: str) -> str:
    """Return the message that reports a secret of this kind and says what to do about it."""
    remedy = f"remove it, or mark a harmless example's line `{_ALLOWED}`"
    return f"this looks like a secret ({kind}); {remedy}"


def refuse_secrets(text: str) -> None:
    """Raise EngramError if the text of a memory that is about to be saved holds a secret."""
    if found := mask_secrets(text)[1]:
        raise EngramError(f"the memory was not saved: {describe_secret(found[min(found)])}")


def _begins_a_word(prefix: str, text: str) -> bool:
    """Tell, without a regex, whether a secret's prefix may occur at the start of a word in a text.

    This check keeps words such as "task-", which holds "sk-", from costing a hook the import of
    `re`.
    """
    if prefix[0] == "-":
        return True
    for before in text.split(prefix)[:-1]:
        is_mid_word = before[-1:].isascii() and before[-1:].isalnum()
        # An escape such as `%20` or `\n` ends in a letter or a digit, but separates words.
        if not is_mid_word or "%" in before[-3:-1] or "\\" in before[-3:-1]:
            return True
    return False


def _mask_shape(prefix: str, text: str, found: dict[int, str]) -> str:
    """Return a text in which each secret that starts with `prefix`, such as `ghp_`, is masked.

    Each one's kind is added to `found`, under its line number. Vendors' examples, and lines marked
    `allowlist secret`, are left as they are.
    """
    import re

    kind, rest = _BY_PREFIX[prefix]
    boundary = _BOUNDARY if prefix[0].isalnum() else ""
    allowed = {number for number, line in enumerate(text.split("\n"), 1) if _ALLOWED in line}
    number, counted_to = 1, 0

    def mask(secret: re.Match[str]) -> str:
        nonlocal number, counted_to
        number, counted_to = number + text.count("\n", counted_to, secret.start()), secret.start()
        if number in allowed or secret[0].endswith(_EXAMPLES):
            return secret[0]
        found[number] = kind
        return MASK + "\n" * secret[0].count("\n")

    return re.sub(boundary + re.escape(prefix) + rest, mask, text, flags=re.ASCII)
