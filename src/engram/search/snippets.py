"""Choosing the passage of a body that best shows why it matched."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    Match = tuple[int, str]

_WIDTH = 200
_LEAD = 40
_MAX_MATCHES = 300


def snippet(body: str, pieces: list[str], words: list[str]) -> tuple[str, list[str]]:
    """The passage and the matched words in it. In `pieces` of the body, every second matched.

    The passage is empty if nothing in the prose matched.
    """
    matches, position = [], 0
    for index, piece in enumerate(pieces[: 2 * _MAX_MATCHES]):
        if index % 2:
            matches.append((position, piece))
        position += len(piece)
    # FTS5 can't point into the body for a match in the added terms.
    matches += _find(body, [word for word in words if not matches or not word.isascii()])
    matches.sort()
    words_matched, prose = [word for _, word in matches], _start_of_prose(body)
    if matches and matches[-1][0] < prose and matches[-1][0] > body.find("\n"):
        prose = 0  # The only matches, apart from the title, are up there.
    matches = [(at - prose, word) for at, word in matches if at >= prose]
    best: list[Match] = []
    best_variety = end = 0
    for start, (position, _) in enumerate(matches):
        while end < len(matches) and matches[end][0] < position + _WIDTH - 2 * _LEAD:
            end += 1
        if end - start > best_variety:
            variety = len({word.lower() for _, word in matches[start:end]})
            if variety > best_variety:
                best, best_variety = matches[start:end], variety
    return _passage(body[prose:], best[0][0]) if best else "", words_matched


def _start_of_prose(body: str) -> int:
    """Past the title, date and status with which a decision record begins."""
    if body.startswith(("# ", "---")):
        position = 0
        for line in body[:600].split("\n"):
            if line.count(" ") >= 7 and line[0].isalpha() and "](" not in line:
                return position
            position += len(line) + 1
    return 0


def _find(body: str, words: list[str]) -> list[Match]:
    lowered = body.lower() if words else ""
    matches: list[Match] = []
    for word in dict.fromkeys(words):
        position = lowered.find(word)
        for _ in range(8):
            if position < 0 or len(matches) == _MAX_MATCHES:
                break
            matches.append((position, body[position : position + len(word)]))
            position = lowered.find(word, position + 1)
    return matches


def _passage(body: str, position: int) -> str:
    start = max(0, min(position - _LEAD, len(body) - _WIDTH))
    if start and (space := body.find(" ", start, position)) >= 0:
        start = space + 1
    end = start + _WIDTH
    if end < len(body) and (space := body.rfind(" ", end - _LEAD // 2, end)) >= 0:
        end = space
    return "…" * (start > 0) + " ".join(body[start:end].split()) + "…" * (end < len(body))
