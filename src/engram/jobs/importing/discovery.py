"""Finding where a repository keeps its records and rules, and which files there to import."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.base.system import is_link, relative, slashed
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.jobs.importing import forms
from engram.jobs.importing.report import ImportReport
from engram.memory.citing import FOLDER_FILES
from engram.memory.origin import Origins, read_text, sidecar_of

_NUMBERED = re.compile(r"(?:adr[-_]?)?\d", re.IGNORECASE)
_ADR = re.compile(r"adr[-_]?\d", re.IGNORECASE)


def usual_places(repo: Repo) -> tuple[list[str], list[str]]:
    """Return the places in a repository that hold decision records, and those with agents' rules.

    Each place is a folder or a single file, such as a decision log, given as a path from the root.
    """
    files = [
        path for path in Git(repo).files() if forms.FOREIGN_FOLDERS.isdisjoint(path.split("/"))
    ]
    records, rules = set(), set()
    named_as_records: dict[str, list[bool]] = {}
    for path in files:
        *folders, name = path.split("/")
        stem, ending = os.path.splitext(name.lower())
        is_document = (ending or stem) in (*forms.MARKDOWN, ".rst", ".adoc")
        if name == ".adr-dir":  # In this file, adr-tools names the folder of the records.
            with suppress(EngramError, OSError):
                named = read_text(refuse_symlinks(repo.root, path)).strip()
                records.add(slashed(os.path.normpath(os.path.join(*folders, named))))
        elif not is_document or path.startswith(f"{MEMORIES}/"):
            continue
        elif place := forms.rule_place(path):
            rules.add(path[: f"/{path}/".index(f"/{place}/") + len(place)])
        elif depths := [
            at for at, each in enumerate(folders, 1) if forms.RECORD_FOLDER.fullmatch(each)
        ]:
            records.add("/".join(folders[: depths[0]]))
        elif forms.LOG_NAME.fullmatch(stem):
            records.add(path)
        elif folders:
            named_as_records.setdefault("/".join(folders), []).append(bool(_ADR.match(name)))
    # A folder of any name holds records if most of its documents are named like `adr-1`.
    records.update(
        folder for folder, are_adrs in named_as_records.items() if sum(are_adrs) > len(are_adrs) / 2
    )
    origins = Origins(repo, may_be_sparse=False)

    def existing(places: set[str]) -> list[str]:
        return sorted(each for each in places if os.path.exists(origins.path_of(each) or ""))

    return existing(records), existing(rules)


def files_in(folder: str, report: ImportReport) -> Iterator[str]:
    """Yield the path of each markdown record under a folder, at any depth.

    Templates, index pages and documents in other formats are added to the report instead.
    """
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if _should_enter(parent, name, report)]
        yield from _records_among(files, parent, folder, report)


def _should_enter(parent: str, name: str, report: ImportReport) -> bool:
    """Tell whether to search a subfolder, and report a skipped one that may hold records."""
    path = os.path.join(parent, name)
    if is_link(path):
        report.leave(path, "symlinked folder", "name the real folder to import it")
        return False
    if name in (".git", ".agents", "node_modules"):
        return False
    if name.startswith("."):
        if _has_markdown(path):
            report.leave(path, "hidden folder", "name it to import it")
        return False
    return True


def _records_among(files: list[str], parent: str, top: str, report: ImportReport) -> Iterator[str]:
    """Yield the path of each markdown decision record among the files of one folder.

    Templates, index pages and documents in other formats are added to the import's report instead.
    `parent` is that folder, and `top` is the folder at which the search began.
    """
    holds_rules = forms.rule_place(slashed(parent))
    in_templates = any(map(forms.TEMPLATE.fullmatch, relative(parent, top).lower().split("/")))
    # A numbered folder with no numbered file in it is one record, named README or index.
    is_one_record = (
        parent != top
        and bool(_NUMBERED.match(os.path.basename(parent)))
        and not any(map(_NUMBERED.match, files))
    )
    paths = [os.path.join(parent, name) for name in files]
    sidecars = {sidecar_of(path) for path in paths if path.lower().endswith(forms.MARKDOWN)}
    for path in sorted(paths):
        stem, ending = os.path.splitext(os.path.basename(path).lower())
        if stem[0] == "." or path in sidecars:
            continue
        # Among an agent's rules, a file that is named "template" is a rule about templates.
        is_template = not holds_rules and (in_templates or forms.TEMPLATE.fullmatch(stem))
        is_index = forms.INDEX.fullmatch(stem)
        if ending not in forms.MARKDOWN:
            if ending in forms.OTHER_DOCUMENTS and not (is_template or stem[0] == "_" or is_index):
                report.leave(path, f"{ending} file", forms.OTHER_DOCUMENTS[ending])
        elif is_template or (is_index and not (is_one_record and stem in FOLDER_FILES)):
            report.skipped.append(relative(path))
        else:
            yield path


def _has_markdown(folder: str) -> bool:
    """Tell whether there is a markdown file anywhere under a folder."""
    return any(name.endswith(forms.MARKDOWN) for _, _, names in os.walk(folder) for name in names)
