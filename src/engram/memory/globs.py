"""Working with the text of globs: expanding braces, deriving index keys, and ranking.

Matching globs against paths is in `scope`. A hook's sync loads this module, so it never imports
`re`, and imports `unicodedata` only for text that is not ASCII.
"""

from __future__ import annotations

_MOST_ALTERNATIVES = 512
_SINGLE_FILE_BONUS = 100
"""Added to the narrowness of a glob that names one file, to outrank any realistic folder depth."""
TOO_MANY_ALTERNATIVES = (
    "the braces in the globs are over the limit of 512 alternatives a list, and those past it"
    " match nothing; use wildcards"
)
_OTHER_DIALECTS = {
    "an extended glob": ("!(", "@(", "+(", "?(", "*("),
    "a regular expression": (".*\\.", ".+", "\\w", "\\d", "|"),
    "a Windows path": ("\\*",),
    "a range in braces": ("{0..", "{1..", "{01..", "{a.."),
}
"""The signs of each pattern language that people write in `paths` and that is not matched."""
ANYWHERE = ""
"""The key of a glob that could match any path."""


def expand(globs: list[str]) -> list[list[str]]:
    """Expand the braces in each glob, and return one list of alternatives for each.

    `*.{ts,tsx}` is not gitignore's syntax, but people write it. The globs share one limit on
    alternatives, and a glob that goes over the limit gets an empty list.
    """
    room, expanded = _MOST_ALTERNATIVES, []
    for glob in globs:
        alternatives = _alternatives(glob, room) if "{" in glob else [glob]
        if not alternatives:
            room = 0
        elif alternatives != [glob]:
            room -= len(alternatives)
        expanded.append(alternatives)
    return expanded


def has_too_many_alternatives(globs: list[str]) -> bool:
    """Tell whether the braces in a memory's globs expand to more alternatives than are allowed."""
    return not all(expand(globs))


def describe_faults(globs: list[str]) -> list[tuple[str, str]]:
    """Return the code and message of each warning about globs that won't match as was meant."""
    faults = [("too-many-globs", TOO_MANY_ALTERNATIVES)] if has_too_many_alternatives(globs) else []
    for glob in globs:
        for dialect, signs in _OTHER_DIALECTS.items():
            if any(sign in glob for sign in signs):
                advice = "engram matches only gitignore's syntax and `{a,b}`, so rewrite it"
                faults.append(("unknown-glob", f"{glob} looks like {dialect}; {advice}"))
                break
    return faults


def starting_at(folder: str, globs: list[str]) -> list[str]:
    """Rewrite globs that start at `folder` so that they start at the repository's root.

    A glob that already begins with that folder was written from the root, and stays as it is.
    """
    rewritten = []
    for glob in globs:
        negation, bare = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
        if not folder or bare.startswith(f"{folder}/"):
            rewritten.append(glob)
        elif "/" in bare.rstrip("/") or bare == "**":
            rewritten.append(f"{negation}{folder}/{bare.removeprefix('./').lstrip('/')}")
        else:  # With no slash, it matches at any depth.
            rewritten.append(f"{negation}{folder}/**/{bare}")
    return rewritten


def covers_everything(globs: list[str]) -> bool:
    """Tell whether the globs include a catch-all such as `**`, and no `!` exclusion."""
    has_catch_all = any(not glob.strip("*/.") for glob in globs)
    return has_catch_all and not any(glob[0] == "!" for glob in globs)


def normalize_path(text: str, ignore_case: bool) -> str:
    """Normalize a path or a glob for comparison: to NFC, and to lower case if `ignore_case`."""
    text = text.lower() if ignore_case else text
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def is_literal(segment: str) -> bool:
    """Tell whether a glob, or a piece of one, is free of wildcards and backslash escapes."""
    return not any(map(segment.__contains__, "*?[\\"))


def keys_of_globs(globs: list[str]) -> set[str]:
    """Return the keys under which a memory with these globs is indexed for lookups by path.

    A glob's key is its last segment without wildcards, or else its extension (`*.py`), or else the
    catch-all key `ANYWHERE`. For any path that the globs cover, `keys_of_path` returns at least one
    of these keys.
    """
    keys: set[str] = set()
    for alternatives in expand(globs):
        keys.update(_key_of_glob(glob) for glob in alternatives if not glob.startswith("!"))
    return keys


def _key_of_glob(glob: str) -> str:
    """Return the key under which one glob, with its braces expanded, is indexed for path lookups.

    The most selective key is chosen: the last segment without wildcards, or else the extension
    (`*.py`), or else the catch-all key `ANYWHERE`.
    """
    segments = _segments(normalize_path(glob, True))
    if literals := list(filter(is_literal, segments)):
        return literals[-1]
    for segment in reversed(segments):
        if "." in segment and "]" not in segment and is_literal(segment.rpartition(".")[2]):
            return _extension(segment)
    return ANYWHERE


def keys_of_path(path: str) -> set[str]:
    """Return the keys to look up in the index of globs, to find all that could cover a path.

    These are the path's segments, their extensions (`*.py`), and the catch-all key `ANYWHERE`.
    """
    segments = normalize_path(path, True).split("/")
    return {ANYWHERE, *segments, *(_extension(segment) for segment in segments if "." in segment)}


def narrowness(glob: str) -> tuple[int, int]:
    """Return a sort key that is higher the more specific a glob is.

    A glob that names one file ranks highest. After that, the number of literal segments decides,
    and then the number of literal characters.
    """
    segments = _segments(glob)
    rank = sum(map(is_literal, segments))
    is_all_literal = bool(segments) and rank == len(segments)
    if is_all_literal and "." in segments[-1] and not glob.endswith("/"):
        rank += _SINGLE_FILE_BONUS
    return rank, sum(character not in "*?/" for character in glob)


def _segments(glob: str) -> list[str]:
    """Split a glob at its slashes, dropping empty and `.` segments."""
    return [segment for segment in glob.split("/") if segment not in ("", ".")]


def _extension(segment: str) -> str:
    """Return a file name's extension as a glob, such as `*.py` for `api.py`, for use as a key."""
    return "*." + segment.rpartition(".")[2]


def _alternatives(glob: str, most: int) -> list[str]:
    """Return the globs that one glob's braces expand to, or [] if there are more than `most`."""
    done, pending = [], [glob]
    while pending:
        glob = pending.pop()
        end = _end_of_first_choice(glob)
        if end < 0:
            done.append(glob)
            continue
        start = glob.rfind("{", 0, end)
        options = glob[start + 1 : end].split(",")
        if len(done) + len(pending) + len(options) > most:
            return []
        pending += (glob[:start] + option + glob[end + 1 :] for option in reversed(options))
    return done


def _end_of_first_choice(glob: str) -> int:
    """Return the offset of the first `}` that closes a choice such as `{a,b}`, or -1."""
    end = glob.find("}")
    while end >= 0:
        start = glob.rfind("{", 0, end)
        if start >= 0 and "," in glob[start + 1 : end].rpartition("}")[2]:
            break
        end = glob.find("}", end + 1)
    return end
