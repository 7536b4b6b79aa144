"""The SQL that creates the cache's tables and its full-text index."""

from engram import __version__

VERSION = int.from_bytes(__version__.encode()) % (2**31 - 1)
"""The schema version, which is derived from the package's version.

Any release may parse or index files differently, so each has caches of its own.
"""

SUPERSEDED_OR_CONTESTED = "WHERE (superseded_by IS NOT NULL OR contested_with != '')"
"""The WHERE clause that a query must have for SQLite to use the partial index `judged`."""

WITH_A_RULE = "WHERE (forbid != '' OR forbid_files != '')"
"""The WHERE clause that a query must have for SQLite to use the partial index `with_a_rule`."""

FINGERPRINT_KEY = "listing"
"""The key in `engram_meta` under which the fingerprint of all stored signatures is kept.

Triggers delete the fingerprint on any write to `memories`, and only a sync stores it again.
"""

MADE_AT = "ifnull(record_date * 1000000, id)"
"""When a decision was made, in the form of an id. It is 0 for a record that has no date."""

TABLES = [
    # Lists are stored one item a line. Long columns come last, so that others are read cheaply.
    """CREATE TABLE memories (
        id INTEGER PRIMARY KEY, superseded_by INTEGER, contested_with TEXT NOT NULL DEFAULT '',
        inherited_paths TEXT, inherited_topics TEXT, status TEXT, split_into TEXT,
        source TEXT, source_part TEXT, imported TEXT, superseded_labels TEXT,
        label TEXT, number INTEGER, record_date INTEGER, forbid TEXT, forbid_files TEXT,
        name BLOB, signature, slug TEXT, file_path TEXT, applied_at TEXT, title TEXT, topics TEXT,
        supersedes TEXT, paths TEXT, author TEXT, title_terms TEXT, body TEXT, terms TEXT)""",
    "CREATE INDEX memories_by_name ON memories (name, signature)",
    "CREATE INDEX memories_by_topics ON memories (topics, inherited_topics)",
    f"CREATE INDEX with_a_rule ON memories (id) {WITH_A_RULE}",
    "CREATE INDEX retired ON memories (superseded_by) WHERE status = 'retired'",
    f"CREATE INDEX memories_by_age ON memories ({MADE_AT}, number)",
    "CREATE INDEX memories_by_source ON memories (source) WHERE source IS NOT NULL",
    """CREATE INDEX judged ON memories (superseded_by, contested_with)
        WHERE superseded_by IS NOT NULL OR contested_with != ''""",
    # These are the files that a sync looked at but left out of `memories`.
    "CREATE TABLE skipped (name BLOB PRIMARY KEY, id INTEGER, signature) WITHOUT ROWID",
    # These are the links that files state in `supersedes`. The links of a file that was left out
    # are included, so that they still hold while the file is being fixed. The links that
    # come from `record_references` are all under the name of `sources.txt`.
    """CREATE TABLE stated_links (name BLOB, older INTEGER, newer INTEGER, kind INTEGER,
        PRIMARY KEY (name, older, newer)) WITHOUT ROWID""",
    "CREATE INDEX stated_links_by_older ON stated_links (older)",
    "CREATE INDEX stated_links_by_newer ON stated_links (newer)",
    """CREATE TABLE records (id INTEGER PRIMARY KEY, name BLOB, path TEXT, original_path TEXT,
        entry TEXT, label TEXT, title TEXT, stated_status TEXT,
        date_if_day_first INTEGER, date_if_month_first INTEGER)""",
    "CREATE INDEX records_by_name ON records (name)",
    """CREATE TABLE record_references (name BLOB, id INTEGER, kind TEXT, origin TEXT,
        target_id INTEGER, path TEXT, title TEXT, label TEXT)""",
    "CREATE INDEX record_references_by_name ON record_references (name)",
    # A key finds a memory quickly. It is either a piece that a path must contain to match the
    # memory's own globs, or a piece of a citation of a record.
    "CREATE TABLE keys (id INTEGER, key TEXT, PRIMARY KEY (id, key)) WITHOUT ROWID",
    "CREATE INDEX keys_by_key ON keys (key)",
    # These are the stated links outside any cycle, whether or not the older memory exists.
    "CREATE TABLE links (older INTEGER, newer INTEGER, PRIMARY KEY (older, newer)) WITHOUT ROWID",
    """CREATE TABLE findings (name BLOB, code TEXT, line INTEGER, message TEXT, linked_id INTEGER,
        PRIMARY KEY (name, code, line, message)) WITHOUT ROWID""",
    "CREATE TABLE engram_meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
    *(
        f"""CREATE TRIGGER unlisted_by_{change} AFTER {change} ON memories
            BEGIN DELETE FROM engram_meta WHERE key = '{FINGERPRINT_KEY}'; END"""
        for change in ("insert", "update", "delete")
    ),
]
"""The statements that create everything in a cache except the full-text index."""

WEIGHTS = {"title": 3, "title_terms": 3, "topics": 2, "paths": 1, "body": 1, "terms": 1}
"""The columns in the full-text index, each with the weight of a match in that column."""

_COLUMNS = ", ".join(WEIGHTS)
_ADD = f"""INSERT INTO memories_fts (rowid, {_COLUMNS})
    VALUES (new.id, new.{", new.".join(WEIGHTS)});"""
_REMOVE = f"""INSERT INTO memories_fts (memories_fts, rowid, {_COLUMNS})
    VALUES ('delete', old.id, old.{", old.".join(WEIGHTS)});"""

INDEX = [
    # Combining marks count as letters, or every vowel sign would cut an Indic word in two.
    f"""CREATE VIRTUAL TABLE memories_fts USING fts5 ({_COLUMNS},
        content = memories, content_rowid = id,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'")""",
    # This buffer holds a whole batch of rows, so a batch makes one segment, not several to merge.
    "INSERT INTO memories_fts (memories_fts, rank) VALUES ('hashsize', 16777216)",
    "INSERT INTO memories_fts (memories_fts, rank) VALUES ('automerge', 12)",
    f"CREATE TRIGGER index_insert AFTER INSERT ON memories BEGIN {_ADD} END",
    f"CREATE TRIGGER index_delete AFTER DELETE ON memories BEGIN {_REMOVE} END",
    f"""CREATE TRIGGER index_update AFTER UPDATE OF id, {_COLUMNS} ON memories
        BEGIN {_REMOVE} {_ADD} END""",
]
"""The statements that create the full-text index, and the triggers that keep it up to date."""


def lines_in(column: str | None) -> list[str]:
    """Return the items of a list that is stored in a column, one item a line."""
    return column.split("\n") if column else []


def ids_in(column: str | None) -> list[int]:
    """Return the memory ids that are stored in a column, one id a line."""
    return list(map(int, lines_in(column)))
