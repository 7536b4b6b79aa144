"""The `edit` command: changing some keys of a memory or a record, and nothing else in its file.

Each way to make a change is tried on the text, and parsed as a sync would parse it. The file is
written only once it gives the same decision apart from those keys.

The modules for records are imported late, since they take as long as the rest of a memory's edit.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from engram.base.errors import EngramError, ParseError
from engram.base.files import refuse_symlinks, replace_file
from engram.base.record import Record
from engram.base.system import to_bytes
from engram.cache.freshness import Cache
from engram.cache.listed import RecordFile
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.jobs.lookup import look_up
from engram.jobs.remember import draft, warnings_about_keys
from engram.jobs.violations import Reach, reach_of
from engram.memory.content import decode, read_regular_file
from engram.memory.editing import Lines, Value, written
from engram.memory.file import MemoryFile
from engram.memory.findings import Answer
from engram.memory.frontmatter import Field
from engram.memory.status import ACCEPTED
from engram.memory.stored import Memory
from engram.memory.values import read_text, write_text

KEYS = ("paths", "forbid", "forbid-files", "topics", "status")


class Edited(Record, Answer):
    """The result of editing a decision."""

    id: int
    title: str
    file_path: str
    changed: dict[str, dict[str, Value]]
    """The `old` and the `new` value of each key that now differs."""
    reach: Reach | None
    """What the decision's rule now covers in the code, if the edit changed that."""
    warnings: list[str]

    def describe(self) -> list[str]:
        """Return a line for each key that was changed, or one that says that none was."""
        lines = []
        for key, change in self.changed.items():
            old, new = (written(value) if value else "none" for value in change.values())
            lines.append(f"{key}: {new} (was {old})")
        return lines or ["Nothing was changed."]


def edit(repo: Repo, cache: Cache, given: int | str, typed: dict[str, Value]) -> Edited:
    """Set the keys in `typed` in the file of the decision `given`. An empty list removes a key."""
    if not typed:
        raise EngramError(f"name something to change: {', '.join(KEYS)}")
    memory = cache.read(lambda store: look_up(repo, store, given))
    # A draft cleans and checks the values as it would for a new memory.
    cleaned = draft(
        repo,
        "An edit",
        "",
        paths=typed.get("paths", ()),
        forbid=typed.get("forbid", ()),
        forbid_files=typed.get("forbid-files", ()),
        topics=typed.get("topics", ()),
        status=str(typed.get("status") or ACCEPTED),
    )
    wanted = {key: _value_of(cleaned, key) for key in typed}
    old = set_keys(repo, memory, wanted)
    changed = {
        key: {"old": old[key], "new": wanted[key]} for key in wanted if old[key] != wanted[key]
    }
    memory = cache.read(lambda store: look_up(repo, store, memory.id))
    rule_changed = memory.has_rule and not changed.keys() <= {"topics"}
    return Edited(
        id=memory.id,
        title=memory.title,
        file_path=memory.file_path,
        changed=changed,
        reach=reach_of(repo, cache, memory.id) if rule_changed else None,
        warnings=[*warnings_about_keys(repo, cleaned), *_consequences(memory, wanted, changed)],
    )


def _consequences(
    memory: Memory, wanted: dict[str, Value], changed: Collection[str]
) -> Iterator[str]:
    """Yield what follows from an edit because of the decisions that the edited one supersedes."""
    replaced = memory.details().get("supersedes")
    for key in wanted.keys() & memory.inherited:
        yield f"it has no `{key}` of its own, and so has those of {replaced}"
    if "status" in changed and memory.replaces:
        yield f"it now supersedes {replaced}"


def set_keys(repo: Repo, memory: Memory, wanted: dict[str, Value]) -> dict[str, Value]:
    """Write new values for some keys into a decision's file, and return the values that they had.

    If any can't be set without changing something else, raise an error and write nothing.
    """
    file = _File(repo, memory)
    original, text = file.parse(file.text), file.text
    if original is None:
        raise EngramError(f"{memory.file_path} can't be read now; run `engram check`")
    for key, value in wanted.items():
        before = file.parse(text) or original
        if _value_of(before, key) != value:
            text = _with_key(file, text, before, key, value)
    if text != file.text:
        replace_file(file.path, text.encode())
    return {key: _value_of(original, key) for key in wanted}


def _with_key(file: _File, text: str, before: MemoryFile, key: str, value: Value) -> str:
    """Return a file's text with one key changed, or raise an error if no way to do that works."""
    # A package's record has the package as its paths once it has a rule, so those may change too.
    others = [other for other in KEYS if other != key and (other, key) != ("paths", "forbid")]
    for edited in file.ways_to_set(text, before, key, value):
        after = file.parse(edited)
        if (
            after
            and (after.title, _value_of(after, key)) == (before.title, value)
            and all(_value_of(after, other) == _value_of(before, other) for other in others)
        ):
            return edited
    cause = ""
    if before.is_record and key == "status":
        cause = " (it is in an unusual form, or comes from the folder or a file beside the record)"
    elif before.is_record and key in ("paths", "forbid-files"):
        cause = " (if the record is a package's, its globs must lie inside that package)"
    raise EngramError(
        f"`{key}` can't be set to {written(value)} in {before.file_path}{cause}; nothing was"
        " changed, so edit the file by hand"
    )


def _value_of(memory: MemoryFile, key: str) -> Value:
    value: Value = getattr(memory, key.replace("-", "_"))
    return value


class _File:
    """The file that holds one decision, and the way to parse another version of its text."""

    def __init__(self, repo: Repo, memory: Memory) -> None:
        self._memory, self.path = memory, refuse_symlinks(repo.root, memory.file_path)
        if not os.path.lexists(self.path):
            raise EngramError(f"{memory.file_path} is not on disk; add it to the sparse checkout")
        content = read_regular_file(self.path, os.lstat(self.path))
        decode(content)  # This raises an error unless it is UTF-8, and within the limit on size.
        self.text = content.decode()
        self._listed: RecordFile | None = None
        if memory.is_record:
            checkout = Checkout(repo)
            checkout.signatures()
            if checkout.records:
                self._listed = next(checkout.records.read([to_bytes(f"/{memory.file_path}")]))

    def parse(self, text: str) -> MemoryFile | None:
        """Return the decision as a sync would read it from `text`, or None if it would not."""
        if self._listed:
            from engram.cache.record_parsing import parse_record_file

            name, signature, _, *options = self._listed
            parsed = parse_record_file(RecordFile(name, signature, text.encode(), *options))  # type: ignore[arg-type]
            return next((each for each in parsed.memories if each.id == self._memory.id), None)
        try:
            return MemoryFile.parse(text, self._memory.file_path)
        except ParseError:
            return None

    def ways_to_set(self, text: str, before: MemoryFile, key: str, value: Value) -> Iterator[str]:
        """Yield versions of `text` that may have `key` set to `value`, the least changed first."""
        lines, field = Lines(text), before.fields.get(key)
        # Another repository's memory is listed as a record, but has fields as any memory does.
        is_memory_file = "title" in before.fields
        if not is_memory_file and not before.source_part:
            from engram.records.editing import frontmatter_field

            field = frontmatter_field(text, key)
        old = _value_of(before, key)
        if field and isinstance(old, list) and isinstance(value, list):
            yield from _with_items_replaced(lines, field, old, value)
            yield from filter(None, [lines.with_bullets(field, old, value)])
        elif field and is_memory_file:
            from engram.records.editing import SAYS_MORE, is_bare_status

            if not is_bare_status(read_text(field)):
                raise EngramError(SAYS_MORE)
        if not is_memory_file:
            from engram.records.editing import ways_to_set

            yield from ways_to_set(text, before.file_path, self._entry_in(text), key, value)
        elif field:
            yield lines.with_value(field, written(value) if value else "")
        else:
            yield lines.with_new_key(key, value)

    def _entry_in(self, text: str) -> range | None:
        """Return the indexes of the decision's lines if it is an entry in a log, or else None."""
        if not self._memory.source_part:
            return None
        from engram.records.record import parse_records

        records = parse_records(decode(text), self._memory.file_path, is_log=True)
        return next(
            (each.lines for each in records if each.entry == self._memory.source_part), None
        )


def _with_items_replaced(
    lines: Lines, field: Field, old: list[str], new: list[str]
) -> Iterator[str]:
    """Yield the text with only some items of a list replaced, if that is all that changes."""
    if len(old) == len(new):
        pairs = [(one, other) for one, other in zip(old, new, strict=True) if one != other]
        # An item in quotes takes any glob, but a bare one that begins with `*` is not YAML.
        typed = "\n".join(field.lines)
        if all(
            other[0].isalnum() or f'"{one}"' in typed or f"'{one}'" in typed for one, other in pairs
        ):
            yield lines.with_items_replaced(field, dict(pairs))
        yield lines.with_items_replaced(field, {one: write_text(other) for one, other in pairs})
