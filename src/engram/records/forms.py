"""The labels, headings and file names by which the parts of a team's records are recognised."""

from __future__ import annotations

import posixpath
import re

from engram.memory.citing import FOLDER_FILES, label_in_name, record_name
from engram.records.files import is_numbered, rule_place

_LABELS = {
    "title": "title, feature name, titre, titel, título, タイトル, 标题",
    "description": "description",
    "status": """status, current status, decision status, adr status, status history,
        statushistory, state, statut, état, estado,
        stato, статус, ステータス, 状態, 状态, 狀態, 상태""",
    "links": """links, related, more information, liens, related decisions, related adrs,
        relationships""",
    "date": """date, created, decided, decided on, accepted on, created on, created at, revdate,
        datum, fecha, data, дата, 日付, 日期, 날짜""",
    "updated": "updated, last updated, last update, last modified, changelog, history",
    "tags": "tags, topics, labels, keywords",
    "supersedes": "supersedes, supercedes, replaces, obsoletes, superseding, successor to",
    "superseded by": "superseded by, superceded by, replaced by, obsoleted by, supersededby",
    "rfc": "rfc pr",
}
_STANDARD_LABELS = {
    word.strip(): label for label, words in _LABELS.items() for word in words.split(",")
}
_MOST_WORDS_IN_A_LABEL, _LONGEST_LABEL = 4, 50
_OTHER_DATES = re.compile(r"review|revis|expir|due|target|end|next|supers|deprecat|up to")

GLOB_KEYS = ("paths", "globs", "applyto", "filematchpattern")
"""The frontmatter keys in which a rule lists the files that it applies to."""
RULE_KEYS = ("forbid", "forbid-files")
"""The frontmatter keys in which a record lists the terms and the files that it forbids."""
ALWAYS = {"alwaysapply": "true", "inclusion": "always", "trigger": "always_on"}
"""Each frontmatter key and value by which a rule says that it applies to every file."""

_LOG_NAME = re.compile(
    r"(?:(?:architecture|architectural|design)[-_])?decisions|(?:decisions?|adr)[-_]?log",
    re.IGNORECASE,
)
"""Matches the name, without its ending, of a file that holds many decisions."""

_INDEX = re.compile(
    r"(?:(?:adrs?)?[0_-]*(?:readme|index|toc)|contributing|changelog|licen[cs]e|nav)"
    r"(?:\.\w\w)?"
)
"""Matches the name, without its ending, of a file that describes a folder and is no record."""
_FOR_TOOLS = ("AGENTS", "CLAUDE", "GEMINI", "MEMORY", "SUMMARY")
"""The names of files that agents and site generators keep. In lower case they may be records."""
_TEMPLATE_WORD = (
    "templates?|tmpl|tpl|skeleton|boilerplate|mod[eè]le|gabarit|vorlage|plantilla|テンプレート"
)
_FILLER = (
    r"[\W_0]|x{2,}+|n{2,}+|m?adr|rfc|decision|record|architecture|yyyy|mm|dd|nygard|bare|minimal"
    r"|short|long|full|title|example|sample|default|new|v?\d$|(?<=[-_.])\w\w$"
)
_TEMPLATE = re.compile(
    rf"(?:{_FILLER})*(?:{_TEMPLATE_WORD})(?:{_FILLER})*"
    r"|.*\b0{3,}.templates?|(?:m?adr\W?)?(?:x{3,}|n{3,}|yyyy)(?![a-ln-z]).*"
)
"""Matches the name, without its ending, of a blank template or of a folder of templates."""

ITSELF = (
    r"(?:this|(?:this|the) (?:architectur(?:e|al) )?"
    r"(?:decision record|decision|adr|rfc|record|document|proposal|status))"
)
"""A pattern for the words by which a record speaks of the whole of itself."""

BOILERPLATE = re.compile(
    r"context( and problem statement)?|decision( outcome| drivers)?|consequences|summary|status"
    r"|(considered )?options|motivation|problem( statement)?|overview|introduction|background"
    r"|abstract|purpose|rationale|goals?|rules?|notes?|description|tl;dr|table of contents"
    r"|subject|implementation details|alternatives( considered)?"
    r"|contexte|décision|architectur(e|al) decision record( \(adr\))?|adr|n/a|none"
    r"|\(.*fill me in.*\)",
    re.IGNORECASE,
)
"""Matches a stock heading or placeholder, which can't be a record's own title."""


def standard_label(text: str) -> str | None:
    """Return the standard label for a heading or key, such as "date" for "Created", or None.

    The label of a date may be qualified, as in "Date of decision" or "Date (accepted)".
    """
    if len(text) > _LONGEST_LABEL:
        return None
    words = re.sub(r"[\W_]|^\d+\.", " ", text).lower().split()
    name = " ".join(words)
    if name in _STANDARD_LABELS or "date" not in words or len(words) > _MOST_WORDS_IN_A_LABEL:
        return _STANDARD_LABELS.get(name)
    if "updated" in words or "modified" in words:
        return "updated"
    return None if _OTHER_DATES.search(name) else "date"


def is_a_record(path: str, folder: str) -> bool:
    """Tell by its path whether a document under `folder` is a record, and no template or index."""
    *subfolders, name = posixpath.relpath(path, folder).lower().split("/")
    stem = posixpath.splitext(name)[0]
    # Among an agent's rules, a file that is named "template" is a rule about templates.
    if not rule_place(path) and any(map(_TEMPLATE.fullmatch, (*subfolders, stem))):
        return False
    stands_for_folder = stem in FOLDER_FILES and subfolders and _is_named_as_one(subfolders[-1])
    is_for_tools = posixpath.basename(path).partition(".")[0] in _FOR_TOOLS
    return bool(stands_for_folder) or not (is_for_tools or _INDEX.fullmatch(stem))


def _is_named_as_one(folder: str) -> bool:
    """Tell whether a folder is named as one record is, and not as a year or a category of them."""
    label = label_in_name(folder)
    return is_numbered(folder) or folder.startswith("00") or bool(label and label[0] != "-")


def is_named_as_a_log(path: str) -> bool:
    """Tell whether a file has a name such as `DECISIONS.md`, which says that it is a log."""
    return bool(_LOG_NAME.fullmatch(record_name(path))) and not path.lower().endswith("/readme.md")
