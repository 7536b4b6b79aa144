"""Where a repository keeps records and rules, and which files in a folder are those."""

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
    """From the root: the folders and logs of decision records, and the places of agents' rules."""
    files = [
        path for path in Git(repo).files() if forms.FOREIGN_FOLDERS.isdisjoint(path.split("/"))
    ]
    records, rules = set(), set()
    named_as_records: dict[str, list[bool]] = {}
    for path in files:
        *folders, name = path.split("/")
        stem, ending = os.path.splitext(name.lower())
        if name == ".adr-dir":
            with suppress(EngramError, OSError):
                named = read_text(refuse_symlinks(repo.root, path)).strip()
                records.add(slashed(os.path.normpath(os.path.join(*folders, named))))
        elif (ending or stem) not in (*forms.MARKDOWN, ".rst", ".adoc") or path.startswith(
            f"{MEMORIES}/"
        ):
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
    records.update(folder for folder, each in named_as_records.items() if sum(each) > len(each) / 2)
    origins = Origins(repo, may_be_sparse=False)

    def existing(places: set[str]) -> list[str]:
        return sorted(each for each in places if os.path.exists(origins.path_of(each) or ""))

    return existing(records), existing(rules)


def files_in(folder: str, report: ImportReport) -> Iterator[str]:
    """The markdown records under a folder. Other documents go in the report."""
    for parent, folders, files in os.walk(folder):
        for name in list(folders):
            path = os.path.join(parent, name)
            if name[0] == "." or name == "node_modules" or is_link(path):
                folders.remove(name)
                if is_link(path):
                    report.leave(path, "symlinked folder", "name the real folder to import it")
                elif name not in (".git", ".agents", "node_modules") and _has_markdown(path):
                    report.leave(path, "hidden folder", "name it to import it")
        holds_rules = forms.rule_place(slashed(parent))
        stems = [os.path.splitext(name.lower()) for name in files]
        # A folder with no other record in it is one record, named README or index.
        is_alone = not any(map(_NUMBERED.match, files))
        is_own_folder = (
            parent != folder and is_alone and bool(_NUMBERED.match(os.path.basename(parent)))
        )
        paths = [os.path.join(parent, name) for name in files]
        sidecars = {sidecar_of(path) for path in paths if path.lower().endswith(forms.MARKDOWN)}
        for path, (stem, ending) in sorted(zip(paths, stems, strict=True)):
            is_template = forms.TEMPLATE.fullmatch(stem) or any(
                map(forms.TEMPLATE.fullmatch, relative(parent, folder).lower().split("/"))
            )
            is_template = is_template and not holds_rules  # There it is a rule about templates.
            if stem[0] == "." or path in sidecars:
                continue
            if ending not in forms.MARKDOWN:
                if ending in forms.OTHER_DOCUMENTS and not (
                    is_template or stem[0] == "_" or forms.INDEX.fullmatch(stem)
                ):
                    report.leave(path, f"{ending} file", forms.OTHER_DOCUMENTS[ending])
            elif is_template or (
                forms.INDEX.fullmatch(stem) and not (is_own_folder and stem in FOLDER_FILES)
            ):
                report.skipped.append(relative(path))
            else:
                yield path


def _has_markdown(folder: str) -> bool:
    return any(name.endswith(forms.MARKDOWN) for _, _, names in os.walk(folder) for name in names)
