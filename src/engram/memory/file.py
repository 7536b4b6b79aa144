"""`MemoryFile`: parsing a memory from its file's text, and writing it back as text."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from engram.base.errors import DuplicateIdError, EngramError, ParseError, only_engram_errors
from engram.base.text import one_line, shorten
from engram.git.layout import MEMORIES
from engram.memory import frontmatter, names, values
from engram.memory.citing import label_of_copy, typed_label
from engram.memory.content import (
    decode,
    find_conflict_marker,
    read_regular_file,
    trim_blank_lines,
    unix_line_ends,
)
from engram.memory.names import format_id
from engram.memory.status import ACCEPTED, can_supersede, status_from

# Every hook loads this module, so what only a few functions need is imported inside them.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from pathlib import Path

    StrPath = str | os.PathLike[str]

MAX_TITLE = 500
SCAFFOLD = "**Decision:**\n\n**Why:**\n\n**Rejected:**"
"""The body of a new memory that has yet to be written."""
NAME_RULE = "name it <14 digits>_<slug>.md, directly in .agents/memories"
_ORIGIN_KEYS = ("source", "source-part", "imported")
_NO_IDS = ("null", "none", "~")
"""The values of `supersedes` that mean "nothing"."""
_MOST_DUPLICATES_NAMED = 20
_SHORTEST_POSSIBLE_SECRET = 16
_LONGEST_EXCERPT = 40


@only_engram_errors
class MemoryFile:
    """One memory as its own file states it, with nothing that depends on other memories."""

    def __init__(
        self,
        id: int,
        title: str,
        body: str = "",
        *,
        topics: Iterable[str] = (),
        supersedes: Iterable[int] = (),
        paths: Iterable[str] = (),
        forbid: Iterable[str] = (),
        forbid_files: Iterable[str] = (),
        author: str | None = None,
        status: str = ACCEPTED,
        slug: str | None = None,
        file_path: str | None = None,
    ) -> None:
        self.id = id
        self.title = one_line(title)
        self.body = trim_blank_lines(unix_line_ends(body))
        self.topics = list(dict.fromkeys(filter(None, map(str.lower, map(one_line, topics)))))
        self.supersedes = list(dict.fromkeys(supersedes))
        self.paths = list(filter(None, map(one_line, paths)))
        self.forbid = list(filter(None, map(one_line, forbid)))
        """The terms that a change may not add to the code."""
        self.forbid_files = list(filter(None, map(one_line, forbid_files)))
        """The globs of the files that may not be added or changed."""
        self.author = one_line(author or "") or None
        self.status = status
        self.source: str | None = None
        """The path of the record that this memory is, or that it was copied from."""
        self.source_part: str | None = None
        """What names the record among the other entries, if it is in a log."""
        self.imported: str | None = None
        """How a copy of a record was made, which `engram.memory.copies` explains."""
        self.label: str | None = None
        """The name by which people cite the record, such as "ADR-12"."""
        self.record_date: int | None = None
        """A record's date as the number YYYYMMDD, or 0 if it has none. A memory file has None."""
        self.superseded_labels: list[str] = []
        """The entries in `supersedes` that name a record by its label."""
        self.split_into: list[int] = []
        """The successors that replace this memory together, and so do not contest each other."""
        self.slug = names.slugify(self.title) if slug is None else slug
        self.file_path = file_path or names.path_for(id, self.slug)
        self.fields: dict[str, frontmatter.Field] = {}
        """The frontmatter as typed, unknown keys included. Only a parsed memory has it."""

    @classmethod
    def parse(cls, content: str | bytes, path: StrPath) -> MemoryFile:
        """Parse a memory file's content, or raise ParseError. The name in `path` gives the id."""
        path = os.fspath(path)
        try:
            return cls._parse(decode(content), path)
        except ParseError as error:
            error.path = path
            raise

    @classmethod
    def read(cls, path: StrPath) -> MemoryFile:
        """Read and parse a memory file. Raise ParseError if it is invalid or a symlink."""
        try:
            return cls.parse(read_regular_file(path, os.lstat(path)), path)
        except ParseError as error:
            error.path = os.fspath(path)
            raise

    @classmethod
    def _parse(cls, text: str, path: str) -> MemoryFile:
        """Build a memory from a file's decoded text. The caller adds the path to any ParseError."""
        name = os.path.basename(path)
        memory_id = names.id_in_name(name.encode(errors="replace"))
        if memory_id is None:
            raise ParseError(f"its name holds no id; {NAME_RULE}")
        if line := find_conflict_marker(text):
            raise ParseError("it has conflict markers; resolve the merge conflict", line)
        fields, body = frontmatter.split(text)
        for key, field in fields.items():
            if key not in frontmatter.KEYS:
                values.check_nesting(field)
        if "id" in fields:
            _check_id(fields["id"], name[: names.ID_DIGITS])
        ids, labels = _read_superseded(fields["supersedes"]) if "supersedes" in fields else ([], [])
        memory = cls(
            memory_id,
            _read_title(fields.get("title")),
            body,
            topics=values.read_list(fields["topics"]) if "topics" in fields else (),
            supersedes=ids,
            paths=values.read_list(fields["paths"]) if "paths" in fields else (),
            forbid=values.read_list(fields["forbid"]) if "forbid" in fields else (),
            forbid_files=values.read_list(fields["forbid-files"])
            if "forbid-files" in fields
            else (),
            author=_read_author(fields["author"]) if "author" in fields else None,
            slug=name[names.ID_DIGITS + 1 : -len(".md")],
            file_path=path,
        )
        memory.fields, memory.superseded_labels = fields, labels
        if "status" in fields:
            memory.status = status_from(values.read_text(fields["status"]))
        if "source" in fields:
            texts = (values.read_text(fields[key]) if key in fields else "" for key in _ORIGIN_KEYS)
            memory.source, memory.source_part, memory.imported = (text or None for text in texts)
            if memory.source:
                memory.label = label_of_copy(memory.source, memory.source_part)
        if "split-into" in fields:
            listed = values.read_text(fields["split-into"]).strip("[]")
            memory.split_into = list(map(int, filter(names.is_id, values.split_commas(listed))))
        return memory

    def serialize(self, **other_keys: str) -> str:
        """Return the text of the memory's file, with `other_keys` added to the frontmatter.

        The text is parsed back first, and an error is raised unless it gives the same memory.
        """
        lines = {"id": format_id(self.id), "title": values.write_text(self.title)}
        # A key whose value is empty is left out of the file.
        lines["status"] = "" if self.status == ACCEPTED else values.write_text(self.status)
        lines["topics"] = values.write_list(self.topics)
        lines["supersedes"] = (
            f"[{', '.join([*map(format_id, self.supersedes), *self.superseded_labels])}]"
        )
        lines["paths"] = values.write_list(self.paths) if self.paths else ""
        lines["forbid"] = values.write_list(self.forbid) if self.forbid else ""
        lines["forbid-files"] = values.write_list(self.forbid_files) if self.forbid_files else ""
        lines["author"] = values.write_text(self.author) if self.author else ""
        lines["split-into"] = f"[{names.format_ids(self.split_into)}]" if self.split_into else ""
        extras = dict(zip(_ORIGIN_KEYS, self._origin, strict=True)) | other_keys
        for key, extra in extras.items():
            lines[key] = values.write_text(one_line(extra)) if extra else ""
        head = "".join(f"{key}: {value}\n" for key, value in lines.items() if value)
        text = f"---\n{head}---\n"
        if self.body:
            text += f"\n{self.body}\n"
        try:
            read_back = MemoryFile.parse(text.encode(), self.filename)
        except UnicodeEncodeError:
            raise ParseError("the memory is not valid Unicode; pass it as UTF-8") from None
        except ParseError as error:
            raise ParseError(f"the memory can't be saved: {error.reason}") from None
        if read_back.content != self.content:
            raise EngramError("the memory would not read back as given; simplify its frontmatter")
        return text

    def with_id(self, id: int) -> MemoryFile:
        """Return a copy of the memory that has another id, and the file path that goes with it."""
        from copy import copy

        moved = copy(self)
        moved.id, moved.file_path = id, names.path_for(id, self.slug)
        return moved

    @property
    def filename(self) -> str:
        return os.path.basename(self.file_path)

    @property
    def is_record(self) -> bool:
        """Tell whether this was read from a place that `sources.txt` lists."""
        return self.record_date is not None

    @property
    def has_rule(self) -> bool:
        """Tell whether the memory forbids any terms or files."""
        return bool(self.forbid or self.forbid_files)

    @property
    def made_at(self) -> int:
        """Return when the decision was made, as the number YYYYMMDDHHMMSS, or 0 if unknown."""
        return self.id if self.record_date is None else self.record_date * 10**6

    @property
    def content(self) -> tuple[object, ...]:
        """Return a tuple of what the memory says (title, body and so on), for comparing memories.

        The id, the file's path and the details of any import are left out.
        """
        fields = (self.title, self.topics, self.supersedes, self.paths, self.author, self.body)
        # The later keys are left out unless they are set, so that `content_hash` stays the same.
        if self.has_rule:
            return (*fields, self.status, self.forbid, self.forbid_files)
        return fields if self.status == ACCEPTED else (*fields, self.status)

    @property
    def replaces(self) -> list[int]:
        """Return the ids of the memories that this one really replaces.

        They are those in its `supersedes` if its status is accepted or retired, and otherwise none.
        """
        return self.supersedes if can_supersede(self.status) else []

    @property
    def content_hash(self) -> str:
        """Return the SHA-256 of what the memory says, whatever its id or file name."""
        import hashlib
        import json

        return hashlib.sha256(json.dumps(self.content).encode()).hexdigest()

    @property
    def _origin(self) -> tuple[str | None, ...]:
        """Return the `source`, `source-part` and `imported` values, which describe an import."""
        return (self.source, self.source_part, self.imported)

    @property
    def _equality_key(self) -> tuple[object, ...]:
        """Return everything that is compared to tell whether two memory files are equal."""
        return (self.filename, self.content, self._origin, self.split_into, self.superseded_labels)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MemoryFile):
            return NotImplemented
        return self._equality_key == other._equality_key

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.title!r}>"

    slugify = staticmethod(names.slugify)

    @classmethod
    def scaffold(
        cls,
        id: int,
        title: str,
        topics: Iterable[str] = (),
        supersedes: Iterable[int] = (),
        author: str | None = None,
    ) -> str:
        """Return the file text for a new memory, with empty headings in place of its body."""
        memory = cls(id, title, SCAFFOLD, topics=topics, supersedes=supersedes, author=author)
        return memory.serialize()

    @staticmethod
    def check_duplicates(files: Iterable[MemoryFile]) -> None:
        """Raise DuplicateIdError if two of the memory files have the same id."""
        paths_by_id: dict[int, list[str]] = {}
        for file in files:
            paths_by_id.setdefault(file.id, []).append(file.file_path)
        for memory_id, paths in paths_by_id.items():
            if len(paths) > 1:
                raise DuplicateIdError(
                    f"{paths[0]}: {describe_duplicate(memory_id, paths[0], paths)}"
                )

    @staticmethod
    def next_id(dir: StrPath) -> int:
        """Return the id that a new memory in `dir` would get now, without reserving it."""
        from engram.memory.id_allocator import IdAllocator

        return IdAllocator(dir).peek()

    @staticmethod
    def claim_and_write(
        dir: StrPath, slug: str, render: Callable[[int], str], start_time: datetime | None = None
    ) -> tuple[int, Path]:
        """Write a new memory file into `dir` under a free id, and return the id and the path.

        The id is the first free one from `start_time` (by default, now). `render(id)` gives the
        text.
        """
        from datetime import UTC
        from pathlib import Path

        from engram.memory.id_allocator import IdAllocator

        start = None
        if start_time:
            start = names.id_at(start_time.replace(tzinfo=start_time.tzinfo or UTC).timestamp())
        if "/" in slug:
            raise EngramError(f"{slug!r} is not a slug; make one with MemoryFile.slugify")
        with IdAllocator(dir) as allocator:
            memory_id = allocator.claim(start)
            name, text = f"{format_id(memory_id)}_{slug}.md", render(memory_id)
            MemoryFile.parse(text, name)
            return memory_id, Path(allocator.publish(name, text.encode()))

    @staticmethod
    def repo_relative_path(path: StrPath) -> str:
        """Return the path from the repository root that a memory with this file name would have."""
        return f"{MEMORIES}/{os.path.basename(path)}"


def describe_duplicate(memory_id: int, path: str, paths: list[str]) -> str:
    """Return the error message for the memory file at `path`, whose id other files also use.

    `paths` lists all the files with that id.
    """
    import shlex

    others = ", ".join(other for other in paths[:_MOST_DUPLICATES_NAMED] if other != path)
    return (
        f"duplicate id {format_id(memory_id)}, also used by {others}; give a new id to the one that"
        f" is not on your main branch yet, such as with `engram renumber {shlex.quote(path)}`"
    )


def _check_id(field: frontmatter.Field, in_name: str) -> None:
    """Raise ParseError if the frontmatter states an id other than the one in the file name."""
    stated = values.read_text(field)
    if stated and stated != in_name:
        raise field.error(
            f"the id {_excerpt(stated)} differs from {in_name} in the file name; make them equal"
        )


def _read_title(field: frontmatter.Field | None) -> str:
    """Return the text of the `title` field. Raise ParseError if it is missing or too long."""
    # A comment needs two spaces before its `#` here, since titles say things like "Fix #12".
    title = values.read_text(field, comment="  #").strip() if field else ""
    if not field or not title:
        raise ParseError("the title is missing; add `title: ...`", field.line if field else 1)
    if len(title) > MAX_TITLE:
        raise field.error("the title is over the limit of 500 characters; shorten it")
    return title


def _read_author(field: frontmatter.Field) -> str:
    """Return the text of the `author` field, joining a block list of authors with commas."""
    is_list = "".join(field.lines).lstrip().startswith("- ")
    return ", ".join(values.read_list(field)) if is_list else values.read_text(field)


def _excerpt(value: str) -> str:
    """Shorten an invalid value for quoting in an error. Long words are cut: they may be secrets."""
    words = (
        word if len(word) < _SHORTEST_POSSIBLE_SECRET or word.isdigit() else word[:4] + "…"
        for word in value.split()
    )
    return shorten(" ".join(words), _LONGEST_EXCERPT)


def _read_superseded(field: frontmatter.Field) -> tuple[list[int], list[str]]:
    """Return the ids and the records' labels in `supersedes`. Raise ParseError for another item."""
    ids, labels = [], []
    for item in values.read_list(field):
        if names.is_id(item):
            ids.append(int(item))
        elif label := typed_label(item):
            labels.append(label)
        elif item.lower() not in _NO_IDS:
            advice = "use a 14-digit id, or a record's number such as ADR-12"
            raise field.error(f"`supersedes` has {_excerpt(item)!r}; {advice}")
    return ids, labels
