"""What can be told from a glob's text alone. A hook's sync runs this, so it imports no `re`."""

from __future__ import annotations

_MOST_ALTERNATIVES = 512
TOO_MANY = (
    "the braces in `paths` are over the limit of 512 alternatives a memory, and those past it"
    " match nothing; use wildcards"
)
ANYWHERE = ""
"""The key of a glob that could match any path."""


def expand(globs: list[str]) -> list[list[str]]:
    """Each glob's alternatives. `*.{ts,tsx}` is not gitignore's syntax, but people write it."""
    room, expanded = _MOST_ALTERNATIVES, []
    for glob in globs:
        alternatives = _alternatives(glob, room) if "{" in glob else [glob]
        room = room - len(alternatives) * (alternatives != [glob]) if alternatives else 0
        expanded.append(alternatives)
    return expanded


def has_too_many_alternatives(globs: list[str]) -> bool:
    return not all(expand(globs))


def covers_everything(globs: list[str]) -> bool:
    return any(not glob.strip("*/.") for glob in globs) and not any(
        glob[0] == "!" for glob in globs
    )


def plain(text: str, ignore_case: bool) -> str:
    text = text.lower() if ignore_case else text
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def is_literal(segment: str) -> bool:
    return not any(map(segment.__contains__, "*?[\\"))


def keys_of_globs(globs: list[str]) -> set[str]:
    """Any path that the globs cover has one of these among its own keys."""
    keys = set()
    for glob in (
        each for alternatives in expand(globs) for each in alternatives if each[:1] != "!"
    ):
        segments = [each for each in plain(glob, True).split("/") if each not in ("", ".")]
        extensions = [_extension(each) for each in segments if "." in each and "]" not in each]
        named = [each for each in segments if is_literal(each)]
        keys.add([ANYWHERE, *(each for each in extensions if is_literal(each[1:])), *named][-1])
    return keys


def keys_of_path(path: str) -> set[str]:
    segments = plain(path, True).split("/")
    return {ANYWHERE, *segments, *(_extension(each) for each in segments if "." in each)}


def narrowness(glob: str) -> tuple[int, int]:
    """Higher for one that names more of a path: whole segments, and then characters."""
    segments = [each for each in glob.split("/") if each not in ("", ".")]
    named = sum(map(is_literal, segments))
    is_one_file = named == len(segments) > 0 and "." in segments[-1] and glob[-1] != "/"
    return named + 100 * is_one_file, sum(character not in "*?/" for character in glob)


def _extension(segment: str) -> str:
    return "*." + segment.rpartition(".")[2]


def _alternatives(glob: str, most: int) -> list[str]:
    """None at all if there would be more than `most`."""
    done, pending = [], [glob]
    while pending:
        glob = pending.pop()
        end = glob.find("}")
        while (
            end >= 0
            and "," not in glob[glob.rfind("{", 0, end) + 1 or end : end].rpartition("}")[2]
        ):
            end = glob.find("}", end + 1)
        if end < 0:
            done.append(glob)
            continue
        start = glob.rfind("{", 0, end)
        options = glob[start + 1 : end].split(",")
        if len(done) + len(pending) + len(options) > most:
            return []
        pending += (glob[:start] + option + glob[end + 1 :] for option in reversed(options))
    return done
