"""Choosing the passage of a memory's body that best shows why it matched a search."""

from __future__ import annotations

from engram.memory.sections import without_frontmatter

TYPE_CHECKING = False
if TYPE_CHECKING:
    Match = tuple[int, str]
    """The offset of a match in the body, and the text that matched."""

_WIDTH = 200
"""The length of a snippet, in characters."""
_LEAD = 40
"""How many characters of context come before a snippet's first match."""
_MAX_MATCHES = 300
_MAX_MATCHES_PER_WORD = 8
_LONGEST_RECORD_HEAD = 600
_FEWEST_SPACES_IN_PROSE = 7


def snippet(body: str, pieces: list[str], words: list[str]) -> tuple[str, list[str]]:
    """Return the passage of a body that best matches a search, and all the words that matched.

    `pieces` is the body as FTS5 split it, so that every second piece is a match. `words` are the
    query's words. The passage is empty if nothing in the body's prose matched. It never includes
    frontmatter.
    """
    matches, position = [], 0
    for index, piece in enumerate(pieces[: 2 * _MAX_MATCHES]):
        if index % 2:
            matches.append((position, piece))
        position += len(piece)
    # FTS5 can't point into the body for a match among the extra terms that the index derives
    # from it, so such words are looked for here.
    matches += _find(body, [word for word in words if not matches or not word.isascii()])
    matches.sort()
    words_matched = [word for _, word in matches]
    text = without_frontmatter(body)
    text_start = len(body) - len(text)
    prose_start = text_start + _start_of_prose(text)
    if matches and body.find("\n", text_start) < matches[-1][0] < prose_start:
        # Apart from the title, only the record's metadata matched, so show that.
        prose_start = text_start
    matches = [(at - prose_start, word) for at, word in matches if at >= prose_start]
    best = _best_cluster(matches)
    passage = _passage(body[prose_start:], best[0][0]) if best else ""
    return passage, words_matched


def _best_cluster(matches: list[Match]) -> list[Match]:
    """Return the run of matches that fits in one search snippet and has the most distinct words.

    `matches` holds (offset, word) pairs, sorted by offset. The earliest run wins a tie.
    """
    best: list[Match] = []
    best_variety = end = 0
    for start, (position, _) in enumerate(matches):
        while end < len(matches) and matches[end][0] < position + _WIDTH - 2 * _LEAD:
            end += 1
        if end - start > best_variety:
            variety = len({word.lower() for _, word in matches[start:end]})
            if variety > best_variety:
                best, best_variety = matches[start:end], variety
    return best


def _start_of_prose(body: str) -> int:
    """Return the offset at which a record's prose begins, after its title and metadata.

    Return 0 if the body opens with no heading, or if no prose is found near its top.
    """
    if body.startswith("# "):
        position = 0
        for line in body[:_LONGEST_RECORD_HEAD].split("\n"):
            if (
                line.count(" ") >= _FEWEST_SPACES_IN_PROSE
                and line[0].isalpha()
                and "](" not in line
            ):
                return position
            position += len(line) + 1
    return 0


def _find(body: str, words: list[str]) -> list[Match]:
    """Return (offset, text) for the first few occurrences in a memory's body of each of `words`.

    `words` must be in lower case. The body's case is ignored.
    """
    # The lower case of "İ" is two characters, which would shift every later position.
    lowered = body.replace("İ", "i").lower() if words else ""
    matches: list[Match] = []
    for word in dict.fromkeys(words):
        position = lowered.find(word)
        for _ in range(_MAX_MATCHES_PER_WORD):
            if position < 0 or len(matches) == _MAX_MATCHES:
                break
            matches.append((position, body[position : position + len(word)]))
            position = lowered.find(word, position + 1)
    return matches


def _passage(body: str, position: int) -> str:
    """Return about `_WIDTH` characters of a body, on one line, from shortly before `position`.

    The passage is cut between words where possible, and an ellipsis marks each end that was cut.
    """
    start = max(0, min(position - _LEAD, len(body) - _WIDTH))
    if start and (space := body.find(" ", start, position)) >= 0:
        start = space + 1
    end = start + _WIDTH
    if end < len(body) and (space := body.rfind(" ", end - _LEAD // 2, end)) >= 0:
        end = space
    before = "…" if start > 0 else ""
    after = "…" if end < len(body) else ""
    return before + " ".join(body[start:end].split()) + after
