"""Coverage-guided fuzzing of engram's own parsers, with atheris."""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["engram"]):
    from engram import EngramError, MemoryFile, Store
    from engram.agents.config_files import UnsafeEditError
    from engram.agents.configs import AGENTS
    from engram.agents.dialects import DIALECTS
    from engram.agents.edits import apply_replacement, edits_in
    from engram.agents.events import read_event
    from engram.agents.setup import _edited
    from engram.cache.listed import RecordFile
    from engram.cache.record_links import Linker
    from engram.cache.record_parsing import parse_record_file
    from engram.enforcement.source_files import SourceText
    from engram.enforcement.terms import Term
    from engram.enforcement.uses import uses_in, without_edited, without_unchanged
    from engram.githooks import blocks
    from engram.jobs.page.markdown import Renderer
    from engram.memory.citing import citations_in
    from engram.memory.gist import MAX_CHARACTERS, gist
    from engram.memory.globs import keys_of_globs, keys_of_path
    from engram.memory.lint import lint
    from engram.memory.salvage import salvage_links
    from engram.memory.scope import Files
    from engram.memory.secrets import mask_secrets
    from engram.memory.status import STATUSES, read_status
    from engram.records.editing import ways_to_set
    from engram.records.sources import Place, SourceList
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
    content, _, sidecar = data.partition(b"\f")
    files = [
        parse_record_file(RecordFile(f"/{path}".encode(), 1, content, place, path, sidecar))
        for path in ("1-a.md", "sub/2-b.rst", "sub/3-c.adoc")
        for place in [Place(path, data.startswith(b"##"), None, None)]
    ]
    linker = Linker([facts for file in files for facts in file.facts])
    linker.link(reference for file in files for reference in file.references)
    assert not any(".." in path.split("/") for path in SourceList(data).paths_to_scan())


def event(data):
    text = data.decode(errors="replace").replace("\0", "")
    assert all(0 <= at <= len(text) for _, at in citations_in(text))
    read_event(DIALECTS["codex"], {"tool_name": "apply_patch", "tool_input": {"command": text}})


def prose(data):
    text = data.decode(errors="replace")
    masked, _ = mask_secrets(text)
    assert masked.count("\n") == text.count("\n")
    assert not mask_secrets(masked)[1]
    assert len(gist(text)) <= MAX_CHARACTERS
    assert read_status(text) in (None, *STATUSES)
    salvage_links(b"a.md", data)


def glob(data):
    path, *globs = data.decode(errors="replace").split("\n")
    path, globs = "/".join(filter(None, path.split("/"))), MemoryFile(1, "T", paths=globs).paths
    files = Files([path, *(f"other/{number}.py" for number in range(20))])
    files.best_narrowness(globs)
    if path and path in files.covered_by(globs):
        assert keys_of_globs(globs) & keys_of_path(path)


def config(data):
    text = data.decode(errors="replace")
    for entry in (AGENTS["codex"].entries[0], AGENTS["claude"].entries[1]):
        with suppress(EngramError, UnsafeEditError):
            added = _edited(entry.file, text, [entry], [], False)
            assert _edited(entry.file, added, [entry], [], False) == added
            assert "git-engram" in added
            _edited(entry.file, added, [], [entry], False)


def rule(data):
    term, old, new, *_ = *data.decode(errors="replace").split("\f"), "", ""
    terms = [(1, Term(text)) for text in MemoryFile(1, "T", forbid=[term[:200]]).forbid]
    before, after = (list(uses_in(SourceText("a.py", text), terms)) for text in (old, new))
    assert len(without_edited(*without_unchanged(before, after))) <= len(after)
    assert without_unchanged(after, after) == ([], [])
    patch = {"tool_name": "apply_patch", "tool_input": {"command": new}}
    if parsed := read_event(DIALECTS["codex"], {"hook_event_name": "PreToolUse", **patch}):
        for change in edits_in(parsed):
            apply_replacement(old, change)


def edit(data):
    text = data.decode(errors="replace") + "."  # A blank file is no record, so it is never edited.
    for path in ("1-a.md", "2-b.rst", "3-c.adoc"):
        for key, value in (("paths", ["*.py", "a b"]), ("forbid", []), ("status", "rejected")):
            with suppress(EngramError):
                list(ways_to_set(text, path, None, key, value))


class _OnlyInertMarkup(HTMLParser):
    TAGS = "p a span em strong s code pre br hr h3 h4 h5 h6 ul ol li blockquote table thead tbody"

    def handle_starttag(self, tag, attributes):
        assert tag in (*self.TAGS.split(), "tr", "th", "td"), tag
        for name, value in attributes:
            assert name in ("href", "rel", "start", "class"), name
            assert name != "href" or value.lower().startswith(("#", "http", "mailto:")), value


def page(data):
    STORE.delete_memory(1)
    STORE.insert_memory(MemoryFile(1, "Title", data.decode(errors="replace")))
    memory = STORE.get(1)
    _OnlyInertMarkup().feed(Renderer([memory]).render(memory))


SEEDS = {
    rule: "Legacy* a\\*(\fx = LegacyOne  a*(1)\n\f*** Begin Patch\n*** Update File: a.py\n"
    "*** Move to: b.py\n@@\n-x = LegacyOne  a*(1)\n+y = LegacyTwo a*(\n*** End Patch\n",
    edit: "---\npaths:\n  - a # b\nstatus: draft\n---\n# 1. T\r\n| Status | Accepted |\n"
    "## Status\n\nProposed\n<!-- engram forbid: [a] -->\n.. engram paths: b\n",
    page: "# T\n<b onclick=x>a</b> [a](javascript:x) ![b [c](http://d)](e) <http://f>\n\n"
    '```"x\n```\n|a|\n|-:|\n3. b\n<!-- c -->\n\n[g]: mailto:h "i"\n[g]',
    prose: "---\nstatus: draft\nsupersedes: [20250101000000]\n---\n# T\n## Decision\n"
    f"<!-- c -->\n- Use [a](b), e.g. `x`.\n\n**Why:** 決定。 ghp_{'a1' * 18}\n```\n"
    f"-----BEGIN PRIVATE KEY-----\n{'Ab' * 20}\n",
    glob: "src/a/b.test.TS\nsrc/**/*.{ts,tsx}\n!/src/[a-c]/\n./*.t?st.*\n\\[id]",
    config: '{"hooks": {"SessionStart": [{"hooks": [{"command": "x"}]}]}, "a": 1.5}\0'
    '# c\nmodel = "a"\n[mcp_servers.b]\nargs = ["""\n[x]\n"""]\n',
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
    for number, seed in enumerate(SEEDS[targets[options.target]].split("\0")):
        (corpus / f"seed{number}").write_text(seed)
    limits = [f"-max_total_time={options.seconds}", "-timeout=10", f"-artifact_prefix={corpus}/"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], targets[options.target])
    atheris.Fuzz()


if __name__ == "__main__":
    main()
