"""The program that finds comments with Pygments. `comments` starts it, and nothing imports it.

Its argument is the folder that holds Pygments. Its input is a JSON list of file names and texts.
For each it prints one line: the start and end of every comment, or null for an unknown language.
"""

import json
import os
import sys
from functools import cache

sys.path.append(sys.argv[1])

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import Comment, String, is_token_subtype

_LANGUAGES = {
    ".astro": "html", ".cts": "typescript", ".ipynb": "python", ".jsonc": "json",
    ".mts": "typescript", ".pl": "perl", ".r": "splus", ".sql": "sql", ".svelte": "html",
    ".tfvars": "terraform", ".inc": None, ".mod": None, ".txt": None,
}  # fmt: skip
"""The endings for which Pygments has no lexer, or picks a rare language. None means no lexer."""
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
"""Pygments files `#include`, `#[derive]` and `#!/bin/sh` under comments, but they are code."""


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
    spans, start = [], 0
    for kind, token in lexer.get_tokens(text):
        is_comment = is_token_subtype(kind, Comment) and kind not in _DIRECTIVES
        if is_comment or kind is String.Doc:
            spans.append((start, start + len(token)))
        start += len(token)
    return spans


main()
