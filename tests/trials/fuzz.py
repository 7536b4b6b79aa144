"""Coverage-guided fuzzing of engram's own parsers, with atheris."""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["engram"]):
    from engram import EngramError, MemoryFile, Store
    from engram.jobs.agents.dialects import DIALECTS
    from engram.jobs.agents.events import read_event
    from engram.jobs.hooks import blocks
    from engram.jobs.importing.links import Links
    from engram.jobs.importing.record import parse_record
    from engram.memory.citing import citations_in
    from engram.memory.lint import lint
    from engram.search.hits import Selection, search
    from engram.search.query import Query

NAME = "20260101000000_a.md"
STORE = Store(":memory:")


def frontmatter(data):
    try:
        memory = MemoryFile.parse(data, NAME)
    except EngramError:
        return
    list(lint(memory))
    try:
        text = memory.serialize()
    except EngramError as error:
        assert "read back" not in str(error)
    else:
        assert MemoryFile.parse(text, NAME) == memory


def query(data):
    text = data.decode(errors="replace")
    STORE.delete_memory(1)
    STORE.insert_memory(MemoryFile(1, "Title", text[::2] + text))
    search(STORE, Query(text), Selection(text[:1], 5, False))
    search(STORE, Query(text), Selection(None, 5, False))


def hook(data):
    text = os.fsdecode(data)
    with suppress(EngramError):
        if blocks.is_shell(text):
            edited = blocks.with_block(text, ["call"])
            assert blocks.with_block(edited, ["call"]) == edited
            assert blocks.without_block(edited) == blocks.without_block(text)


def record(data):
    with suppress(EngramError):
        parsed = parse_record(data.decode(errors="replace"), "1-a.md")
        Links({"a": parsed, "b": parsed}, {"a": "1-a.md", "b": "sub/2-b.md"})


def event(data):
    text = data.decode(errors="replace").replace("\0", "")
    assert all(0 <= at <= len(text) for _, at in citations_in(text))
    read_event(DIALECTS["codex"], {"tool_name": "apply_patch", "tool_input": {"command": text}})


SEEDS = {
    event: "*** Update File: a/b.py\n+# ADR-0007/0008, 20260101000000 docs/adr/0001-İ.md\n",
    frontmatter: '---\nid: 20260101000000\ntitle: "a\\"" # c\ntopics:\n - \'x\'\n'
    'paths: [*.a, "b"]\n'
    "author: >-\n  z\nk: {a: [1]}\nsupersedes: 20250101000000\n---\n```\n<<<<<<< a\n```\n",
    query: 'why "get userName" C++ OPS-77 缓存 Café очередь',
    hook: f'#!/bin/sh\nexec x "$0"\n{blocks.BEGIN}\n{blocks.MADE_BY_US}\n{blocks.END}\nexit\n',
    record: "---\ntags: [a]\n---\n# 1. T\n_4 mars 2020_\n"
    "| Status | Date |\n|-|-|\n| a | 1/2/2020 |\n"
    "## Status\nSuperseded by [ADR-2](sub/2-b.md), partly 3\n",
}


def main():
    targets = {target.__name__: target for target in SEEDS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("--seconds", type=int, default=180)
    options = parser.parse_args()
    corpus = Path(tempfile.mkdtemp(prefix="engram-fuzz-"))
    (corpus / "seed").write_text(SEEDS[targets[options.target]])
    limits = [f"-max_total_time={options.seconds}", "-timeout=10", f"-artifact_prefix={corpus}/"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], targets[options.target])
    atheris.Fuzz()


if __name__ == "__main__":
    main()
