"""The names, labels and locations by which teams' records and agents' rules are recognised."""

from __future__ import annotations

import re

_LABELS = {
    "title": "title, feature name, titre, titel, título, タイトル, 标题",
    "description": "description",
    "status": """status, current status, decision status, adr status, state, statut, état, estado,
        stato, статус, ステータス, 状態, 状态, 狀態, 상태""",
    "links": "links, related, more information, liens",
    "date": """date, created, decided, decision date, date decided, date created, date proposed,
        start date, creation date, datum, fecha, data, дата, 日付, 日期, 날짜""",
    "updated": "updated, last updated, last update, last modified, changelog, history",
    "tags": "tags, topics, labels, keywords",
    "supersedes": "supersedes, supercedes, replaces",
    "superseded by": "superseded by, superceded by, replaced by",
}
LABELS = {word.strip(): fact for fact, words in _LABELS.items() for word in words.split(",")}
"""The standard label for each name that a key, a bullet, a column or a section may have."""

GLOB_KEYS = ("paths", "globs", "applyto", "filematchpattern")
"""The frontmatter keys in which a rule lists the files that it applies to."""
ALWAYS = {"alwaysapply": "true", "inclusion": "always", "trigger": "always_on"}
"""Each frontmatter key and value by which a rule says that it applies to every file."""

RULE_PLACES = {
    ".claude/rules": True,
    ".cursor/rules": False,
    ".cursorrules": True,
    ".github/copilot-instructions.md": True,
    ".github/instructions": False,
    ".kiro/steering": True,
    ".serena/memories": False,
}
"""The places where agents keep rules, and whether a rule there with no scope always applies."""

RECORD_FOLDER = re.compile(
    r"\.?(?:adrs?|madrs?|(?:architectur(?:e|al)[-_ ])?decision(?:s|[-_ ]?(?:records?|log)))",
    re.IGNORECASE,
)
LOG_NAME = re.compile(r"(?:architecture[-_])?decisions|(?:decision|adr)[-_]?log", re.IGNORECASE)
FOREIGN_FOLDERS = {"node_modules", "vendor", "third_party", "testdata", "fixtures", "site-packages"}
"""Folders of dependencies and test data, whose records are not the team's own."""

MARKDOWN = (".md", ".markdown", ".mdx", ".mdc", ".cursorrules")
_CONVERT, _DATA = (
    "convert to markdown, with pandoc for one",
    "write each entry as a markdown file",
)
OTHER_DOCUMENTS = {
    **dict.fromkeys((".rst", ".adoc", ".asciidoc", ".org", ".txt", ".html", ".tex"), _CONVERT),
    **dict.fromkeys((".docx", ".doc", ".odt", ".rtf", ".pdf"), _CONVERT),
    **dict.fromkeys((".jsonl", ".json", ".yaml", ".yml", ".toml", ".csv"), _DATA),
}
"""The endings of files that may hold decisions but can't be imported, each with its remedy."""

INDEX = re.compile(
    r"(?:readme|_?index|toc|summary|memory|contributing|changelog|licen[cs]e)(?:\.\w\w)?"
)
"""Matches the name, without its ending, of a file that describes a folder and is no record."""
_TEMPLATE = (
    "templates?|tmpl|tpl|skeleton|boilerplate|mod[eè]le|gabarit|vorlage|plantilla|テンプレート"
)
_FILLER = (
    r"[\W_0]|x{2,}|n{2,}|m?adr|rfc|decision|record|architecture|yyyy|mm|dd|nygard|bare|minimal|short"
    r"|long|full|title|example|sample|default|new|v?\d$|(?<=[-_.])\w\w$"
)
TEMPLATE = re.compile(
    rf"(?:{_FILLER})*(?:{_TEMPLATE})(?:{_FILLER})*"
    r"|(?:m?adr\W?)?(?:x{3,}|n{3,}|yyyy)(?![a-ln-z]).*"
)
"""Matches the name, without its ending, of a blank template or of a folder of templates."""

BOILERPLATE = re.compile(
    r"context( and problem statement)?|decision( outcome| drivers)?|consequences|summary|status"
    r"|(considered )?options|motivation|problem( statement)?|overview|introduction|background"
    r"|abstract|purpose|rationale|goals?|rules?|notes?|description|tl;dr|table of contents"
    r"|contexte|décision|architectur(e|al) decision record|adr|n/a|none|\(.*fill me in.*\)",
    re.IGNORECASE,
)

"""Matches a stock heading or placeholder, which can't be a record's own title."""


def rule_place(path: str) -> str | None:
    """Return which of the agents' rule locations, such as `.cursor/rules`, has a path, or None."""
    return next((place for place in RULE_PLACES if f"/{place}/" in f"/{path}/"), None)
