"""Gathering what the page shows, and putting it into the template with its style and script."""

from __future__ import annotations

import json
import os
from base64 import b64encode
from collections.abc import Collection, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from engram.base.progress import Track
from engram.base.record import Record
from engram.base.system import to_text
from engram.base.text import counted, printable
from engram.cache.freshness import Cache
from engram.cache.source import UNTRUSTED, Listing, SourceFile
from engram.cache.worktree import Checkout
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.page.folders import governed_folders
from engram.jobs.page.markdown import Renderer
from engram.memory.findings import Answer, summarize
from engram.memory.names import format_id, is_ignored, path_of
from engram.memory.status import STATUSES
from engram.memory.stored import Memory
from engram.search.words import STOP_WORDS

_GENERATOR = b'<meta name="generator" content="engram">'
"""The template has this line near its start."""


class Page(Record, Answer):
    """A whole HTML document that shows one tree's decisions."""

    html: str
    decisions: int


class _SharedFiles(Checkout):
    """A worktree's decisions without those in the `hidden` files, as if they were not there."""

    def __init__(self, repo: Repo, hidden: set[bytes]) -> None:
        super().__init__(repo)
        self._hidden = hidden

    def signatures(self, names: Collection[bytes] | None = None) -> Listing:
        listing = super().signatures(names)
        return {name: listing[name] for name in listing.keys() - self._hidden}

    def read(self, names: list[bytes]) -> Iterator[SourceFile]:
        for file in super().read(names):
            yield SourceFile(file.name, UNTRUSTED, None) if file.name in self._hidden else file


def build_page(repo: Repo, cache: Cache, ref: str | None, track: Track) -> Page:
    """Return the page of the decisions in `cache`, which is of the commit `ref` or the worktree.

    A file that git ignores is one person's own, and the page may be published. So such a file is
    left out, together with its effect on the other decisions.
    """
    git, private = Git(repo), set[bytes]()
    if ref is None:
        entries, source = git.tracked(), git.branch() or "a detached HEAD"
        if private := _ignored_by_git(git):
            cache = Cache(_SharedFiles(repo, private), indexed=False, track=track)
    else:
        entries, source = git.tree(git.require_commit(ref)), ref
    memories = cache.read(lambda store: list(store.newest()))
    paths = list(dict.fromkeys(to_text(entry.path) for entry in entries))
    renderer = Renderer(memories)
    data = {
        "decisions": [
            _describe(memory, renderer) for memory in track(memories, len(memories), "Rendering")
        ],
        "folders": governed_folders(repo, memories, paths),
        "problems": summarize(cache.findings),
        "stopWords": sorted(STOP_WORDS),
    }
    style, script = _resource("page.css"), _resource("page.js")
    html = Template(_resource("template.html")).substitute(
        project=escape(printable(os.path.basename(repo.root))),
        source=escape(printable(source)),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # With no `<` in it, no text can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    page = Page(html=html, decisions=len(memories))
    if private:
        page.notice = f"the page leaves out {counted(len(private), 'file')} that git ignores"
    return page


def _ignored_by_git(git: Git) -> set[bytes]:
    """Return the names, as a listing has them, of the decisions' files that git ignores."""
    files = Checkout(git.repo)
    listing = files.signatures()
    ignored = set(git.ignored_files([MEMORIES, *(files.records.paths if files.records else ())]))
    return {name for name in listing if path_of(name) in ignored and not is_ignored(name)}


def can_be_replaced(path: str) -> bool:
    """Tell whether the file at `path` is a page that engram wrote, or is empty."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(1000)
    return not start or _GENERATOR in start


def _describe(memory: Memory, renderer: Renderer) -> dict[str, object]:
    """Return what the page's script needs of one decision. Ids are text there."""
    status = memory.status if memory.status in STATUSES else "unknown"
    return {
        "id": format_id(memory.id),
        "label": memory.label,
        "title": printable(memory.title),
        "status": "superseded" if memory.superseded_by else status,
        "date": memory.date,
        "author": memory.author,
        "gist": printable(memory.gist),
        "topics": memory.topics,
        "paths": memory.paths,
        "forbid": memory.forbid,
        "forbidFiles": memory.forbid_files,
        "successors": list(map(format_id, memory.successors)),
        "rivals": list(map(format_id, memory.contested_with)),
        "file": memory.file_path,
        "html": renderer.render(memory),
    }


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    """Return the hash by which the page's security policy allows one inline style or script."""
    return b64encode(sha256(text.encode()).digest()).decode()
