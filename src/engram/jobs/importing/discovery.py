"""Finding where a repository keeps its records and its agents' rules."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.record import Row
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.cache.worktree import Checkout
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.memory.citing import label_in_name, record_name
from engram.memory.content import read_text
from engram.memory.names import id_in_name
from engram.records.files import DOCUMENTS, folder_above, rule_place
from engram.records.forms import is_a_record, is_named_as_a_log
from engram.records.sources import ROOT, SourceList, parse_line

_RECORD_FOLDER = re.compile(
    r"\.?(?:adrs?|madrs?|(?:architectur(?:e|al)[-_ ])?decision(?:s|[-_ ]?(?:records?|log)))",
    re.IGNORECASE,
)
_FOREIGN_FOLDER = re.compile(
    r"node_modules|vendor|third[-_]party|site-packages|templates?|examples?|samples?|golden"
    r"|(?:.*[-_.])?(?:tests?|testdata|fixtures?|mocks?|snapshots?)_*",
    re.IGNORECASE,
)
"""Matches a folder of dependencies or test data, whose records are not the team's own."""
_MANIFESTS = ("Cargo.toml", "package.json", "pyproject.toml", "go.mod", "pom.xml", "__init__.py")
_ADR = re.compile(r"adr[-_]?\d", re.IGNORECASE)
_UNREADABLE_DOCUMENTS = (".org", ".txt", ".html", ".tex", ".docx", ".doc", ".odt", ".rtf", ".pdf")


class Found(Row):
    """The folders and files that hold records, and those that hold agents' rules."""

    records: list[str]
    rules: list[str]


def unlisted_places(repo: Repo) -> Found:
    """Return the usual places of records and rules from which nothing is read or copied yet.

    A team that has listed or copied only a part of such a place has made its choice.
    """
    files = Checkout(repo)
    files.signatures()
    sources = files.records.sources if files.records else SourceList(None)
    in_use = [place.path for place in sources.places.values()]
    in_use += Cache.of_worktree(repo).read(Store.sources)

    def is_new(place: str) -> bool:
        is_partly_used = any(f"{path}/".startswith(f"{place}/") for path in in_use)
        return not is_partly_used and not sources.place_of(place)

    records, rules = usual_places(repo)
    return Found(list(filter(is_new, records)), list(filter(is_new, rules)))


def usual_places(repo: Repo, inside: str = ROOT) -> Found:
    """Return the places under the folder `inside` that hold records, and those that hold rules.

    Each place is a folder or a single file, such as a log, given as a path from the root.
    """
    start = 0 if inside == ROOT else inside.count("/") + 1
    files = [
        path
        for path in Git(repo).files(inside)
        if not any(map(_FOREIGN_FOLDER.fullmatch, path.split("/")[start:-1]))
        and not path.startswith(f"{MEMORIES}/")
    ]
    records, rules = set(), set()
    in_record_folder: dict[str, list[str]] = {}
    named_as_records: dict[str, list[bool]] = {}
    for path in files:
        *folders, name = path.split("/")
        depths = [at for at, each in enumerate(folders, 1) if _RECORD_FOLDER.fullmatch(each)]
        if name == ".adr-dir":
            records.update(_folder_named_in(repo, path))
        elif not name.lower().endswith(DOCUMENTS):
            continue
        elif place := rule_place(path):
            rules.add(posixpath.join(folder_above(path, place) or "", place))
        elif path.endswith(f"/{MEMORIES}/{name}") and id_in_name(os.fsencode(name)) is not None:
            records.add("/".join(folders))
        elif depths:
            for depth in depths:
                in_record_folder.setdefault("/".join(folders[:depth]), []).append(path)
        elif is_named_as_a_log(path):
            records.add(path)
        elif folders:
            named_as_records.setdefault("/".join(folders), []).append(bool(_ADR.match(name)))
    all_files = set(files)
    records.update(
        folder
        for folder, paths in in_record_folder.items()
        if _holds_records(folder, paths, all_files)
    )
    # A folder of any name holds records if most of its documents are named like `adr-1`.
    records.update(
        folder for folder, are_adrs in named_as_records.items() if sum(are_adrs) > len(are_adrs) / 2
    )
    return Found(_outermost_existing(repo, records), _outermost_existing(repo, rules))


def _folder_named_in(repo: Repo, path: str) -> list[str]:
    """Return the folder that adr-tools names in the `.adr-dir` file at `path`, if usable."""
    with suppress(EngramError, OSError):
        named = read_text(refuse_symlinks(repo.root, path)).strip()
        return [parse_line(posixpath.join(posixpath.dirname(path), named)).path]
    return []


def _holds_records(folder: str, documents: list[str], all_files: set[str]) -> bool:
    """Tell whether a folder with a name like `adr` holds records, and is no source package."""
    records = [path for path in documents if is_a_record(path, folder)]
    if all_files.isdisjoint(f"{folder}/{name}" for name in _MANIFESTS):
        return bool(records)
    own = (path for path in records if posixpath.dirname(path) == folder)
    return any(label_in_name(record_name(path)) for path in own)


def _outermost_existing(repo: Repo, places: set[str]) -> list[str]:
    """Return, sorted, the places that exist on disk and are not inside another of them."""
    existing = []
    for place in sorted(places):
        with suppress(EngramError):
            if os.path.exists(refuse_symlinks(repo.root, place)):
                existing.append(place)
    return [
        place for place in existing if not any(place.startswith(f"{other}/") for other in existing)
    ]


def records_in_other_formats(paths: Iterable[str]) -> dict[str, str]:
    """Return, with its remedy, each of these files that holds decisions in an unread format.

    That is a data file of entries, or a document that has a record's number to itself. Any other
    file among records, such as a diagram, is taken for an attachment.
    """
    paths = list(paths)
    labels = {path: label_in_name(record_name(path)) for path in paths}
    taken = {labels[path] for path in paths if path.lower().endswith(DOCUMENTS)}
    remedies = {}
    for path in paths:
        has_own_number = labels[path] and labels[path] not in taken
        if path.lower().endswith(".jsonl"):
            remedies[path] = "this format is not read; write each entry as a markdown file"
        elif has_own_number and path.lower().endswith(_UNREADABLE_DOCUMENTS):
            remedies[path] = "this format is not read; convert it to markdown, with pandoc for one"
    return remedies
