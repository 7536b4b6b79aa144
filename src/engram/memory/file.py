"""One memory, and its text on disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from engram.base.errors import DuplicateIdError, EngramError, ParseError, only_engram_errors
from engram.base.text import one_line, shorten
from engram.git.layout import MEMORIES
from engram.memory import frontmatter, names, values
from engram.memory.content import (
    decode,
    find_conflict_marker,
    read_regular_file,
    trim_blank_lines,
    unix_line_ends,
)
from engram.memory.names import format_id
from engram.memory.status import ACCEPTED, can_supersede, status_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from pathlib import Path

    StrPath = str | os.PathLike[str]

MAX_TITLE = 500
SCAFFOLD = "**Decision:**\n\n**Why:**\n\n**Rejected:**"
NAME_RULE = "name it <14 digits>_<slug>.md, directly in .agents/memories"
_ORIGIN_KEYS = ("source", "source-part", "imported")
_NO_IDS = ("null", "none", "~")


@only_engram_errors
class MemoryFile:
    def __init__(
        self,
        id: int,
        title: str,
        body: str = "",
        *,
        topics: Iterable[str] = (),
        supersedes: Iterable[int] = (),
        paths: Iterable[str] = (),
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
        self.author = one_line(author or "") or None
        self.status = status
        self.source: str | None = None
        """The record that it was imported from."""
        self.source_part: str | None = None
        """The first line of its entry, if that record became several memories."""
        self.imported: str | None = None
        """The digests of that source and of this memory, as of the import."""
        self.split_into: list[int] = []
        """Successors that replace it together, and so are no rivals."""
        self.slug = names.slugify(self.title) if slug is None else slug
        self.file_path = file_path or names.path_for(id, self.slug)
        self.fields: dict[str, frontmatter.Field] = {}
        """The frontmatter as typed, unknown keys included. Only a parsed memory has it."""

    @classmethod
    def parse(cls, content: str | bytes, path: StrPath) -> MemoryFile:
        path = os.fspath(path)
        try:
            return cls._parse(decode(content), path)
        except ParseError as error:
            error.path = path
            raise

    @classmethod
    def read(cls, path: StrPath) -> MemoryFile:
        try:
            return cls.parse(read_regular_file(path, os.lstat(path)), path)
        except ParseError as error:
            error.path = os.fspath(path)
            raise

    @classmethod
    def _parse(cls, text: str, path: str) -> MemoryFile:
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
        memory = cls(
            memory_id,
            _read_title(fields.get("title")),
            body,
            topics=values.read_list(fields["topics"]) if "topics" in fields else (),
            supersedes=_read_ids(fields["supersedes"]) if "supersedes" in fields else (),
            paths=values.read_list(fields["paths"]) if "paths" in fields else (),
            author=_read_author(fields["author"]) if "author" in fields else None,
            slug=name[names.ID_DIGITS + 1 : -3],
            file_path=path,
        )
        memory.fields = fields
        if "status" in fields:
            memory.status = status_from(values.read_text(fields["status"]))
        if "source" in fields:
            texts = (values.read_text(fields[key]) if key in fields else "" for key in _ORIGIN_KEYS)
            memory.source, memory.source_part, memory.imported = (text or None for text in texts)
        if "split-into" in fields:
            listed = values.read_text(fields["split-into"]).strip("[]")
            memory.split_into = list(map(int, filter(names.is_id, values.split_commas(listed))))
        return memory

    def serialize(self, **other_keys: str) -> str:
        """The file's text, which is parsed back first so that it is sure to be readable."""
        texts = dict(zip(_ORIGIN_KEYS, self._origin, strict=True)) | other_keys
        lines = {
            "id": format_id(self.id),
            "title": values.write_text(self.title),
            "status": self.status != ACCEPTED and values.write_text(self.status),
            "topics": values.write_list(self.topics),
            "supersedes": f"[{names.format_ids(self.supersedes)}]",
            "paths": self.paths and values.write_list(self.paths),
            "author": self.author and values.write_text(self.author),
            "split-into": self.split_into and f"[{names.format_ids(self.split_into)}]",
            **{key: text and values.write_text(one_line(text)) for key, text in texts.items()},
        }
        head = "".join(f"{key}: {value}\n" for key, value in lines.items() if value)
        text = f"---\n{head}---\n" + (self.body and f"\n{self.body}\n")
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
        from copy import copy

        moved = copy(self)
        moved.id, moved.file_path = id, names.path_for(id, self.slug)
        return moved

    @property
    def filename(self) -> str:
        return os.path.basename(self.file_path)

    @property
    def content(self) -> tuple[object, ...]:
        """What the memory says, apart from where it stands."""
        said = (self.title, self.topics, self.supersedes, self.paths, self.author, self.body)
        return said if self.status == ACCEPTED else (*said, self.status)

    @property
    def replaces(self) -> list[int]:
        """The ids that it really supersedes, which are none unless it is accepted or retired."""
        return self.supersedes if can_supersede(self.status) else []

    @property
    def content_hash(self) -> str:
        import hashlib
        import json

        return hashlib.sha256(json.dumps(self.content).encode()).hexdigest()

    @property
    def _origin(self) -> tuple[str | None, ...]:
        return (self.source, self.source_part, self.imported)

    @property
    def _whole(self) -> tuple[object, ...]:
        return (self.filename, self.content, self._origin, self.split_into)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MemoryFile):
            return NotImplemented
        return self._whole == other._whole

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
        """The text of a new memory whose body is still to be written."""
        memory = cls(id, title, SCAFFOLD, topics=topics, supersedes=supersedes, author=author)
        return memory.serialize()

    @staticmethod
    def check_duplicates(files: Iterable[MemoryFile]) -> None:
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
        """The id that a new memory would get now. Nothing is reserved."""
        from engram.memory.id_allocator import IdAllocator

        return IdAllocator(dir).peek()

    @staticmethod
    def claim_and_write(
        dir: StrPath, slug: str, render: Callable[[int], str], start_time: datetime | None = None
    ) -> tuple[int, Path]:
        """Claim the first free id from `start_time` (or now), and publish `render(id)` under it."""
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
        return f"{MEMORIES}/{os.path.basename(path)}"


def describe_duplicate(memory_id: int, path: str, paths: list[str]) -> str:
    import shlex

    others = ", ".join(other for other in paths[:20] if other != path)
    return (
        f"duplicate id {format_id(memory_id)}, also used by {others}; give one of them a new id,"
        f" such as with `engram renumber {shlex.quote(path)}`"
    )


def _check_id(field: frontmatter.Field, in_name: str) -> None:
    stated = values.read_text(field)
    if stated and stated != in_name:
        raise field.error(
            f"the id {_echo(stated)} differs from {in_name} in the file name; make them equal"
        )


def _read_title(field: frontmatter.Field | None) -> str:
    # One space before `#` is not enough here: titles say things like "Fix #12".
    title = values.read_text(field, comment="  #").strip() if field else ""
    if not field or not title:
        raise ParseError("the title is missing; add `title: ...`", field.line if field else 1)
    if len(title) > MAX_TITLE:
        raise field.error("the title is over the limit of 500 characters; shorten it")
    return title


def _read_author(field: frontmatter.Field) -> str:
    is_list = "".join(field.lines).lstrip().startswith("- ")
    return ", ".join(values.read_list(field)) if is_list else values.read_text(field)


def _echo(value: str) -> str:
    """A wrong value, fit for a message. A long word is cut, since it could be a secret."""
    words = (word if len(word) < 16 or word.isdigit() else word[:4] + "…" for word in value.split())
    return shorten(" ".join(words), 40)


def _read_ids(field: frontmatter.Field) -> list[int]:
    ids = []
    for item in values.read_list(field):
        if names.is_id(item):
            ids.append(int(item))
        elif item.lower() not in _NO_IDS:
            raise field.error(f"`supersedes` has {_echo(item)!r}; use a 14-digit id")
    return ids
