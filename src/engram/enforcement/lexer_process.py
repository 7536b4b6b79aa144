"""The program that finds comments with Pygments. `comments` starts it, and nothing imports it.

Its argument is the folder that holds Pygments. Its input is a JSON list of file names and texts.
For each it prints one line: the start and end of every comment, or null for an unknown language.
"""

import json
import os
import re
import sys
from functools import cache

sys.path.append(sys.argv[1])

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import Comment, Punctuation, String, is_token_subtype

_LANGUAGES = {
    **dict.fromkeys((".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts"), "typescript"),
    **dict.fromkeys((".scss", ".less"), "typescript"),  # Their own lexers miss `//` in a rule.
    ".astro": "html", ".ipynb": "python", ".jsonc": "json", ".pl": "perl", ".r": "splus",
    ".sql": "sql", ".svelte": "html", ".tfvars": "terraform", ".example": None, ".inc": None,
    ".mod": None, ".txt": None,
}  # fmt: skip
"""The endings for which Pygments has no lexer, or picks a worse one. None means no lexer."""
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
"""Pygments files `#include`, `#[derive]` and `#!/bin/sh` under comments, but they are code."""
_MISLEADING_IN_JSX = re.compile(r"(?<=\w)'(?=\w)|(?<=\w)/(?=\*)|(?<=\w:)//|(?<=<)/|(?<!\*)/(?=>)")
"""Matches the marks in JSX's text and tags that would pass for a string, a comment or a regex."""


def main() -> None:
    for name, text in json.load(sys.stdin.buffer):
        ending = os.path.splitext(name)[1].lower()
        lexer = lexer_for(f"file{ending}" if ending else name)
        print(json.dumps(comment_spans(lexer, text) if lexer else None), flush=True)


@cache
def lexer_for(name: str) -> Lexer | None:
    ending = os.path.splitext(name)[1]
    if ending not in _LANGUAGES:
        lexer_class = find_lexer_class_for_filename(name)
    elif language := _LANGUAGES[ending]:
        lexer_class = find_lexer_class_by_name(language)
    else:
        return None
    return lexer_class(stripnl=False) if lexer_class else None


def comment_spans(lexer: Lexer, text: str) -> list[tuple[int, int]]:
    """Return the offsets at which each comment and docstring in a text starts and ends."""
    if lexer.name == "TypeScript":
        text = _MISLEADING_IN_JSX.sub(lambda found: " " * len(found[0]), text)
    spans, start, open_brackets = [], 0, 0
    for kind, token in lexer.get_tokens(text):
        # In Python, Pygments takes any long string that opens a line for a docstring.
        if kind is Punctuation and lexer.name == "Python":
            open_brackets += sum(map(token.count, "([{")) - sum(map(token.count, ")]}"))
        is_comment = is_token_subtype(kind, Comment) and kind not in _DIRECTIVES
        if is_comment or (kind is String.Doc and open_brackets <= 0):
            spans.append((start, start + len(token)))
        start += len(token)
    return spans


main()
