"""The verdict on each version of a file that a clone has met, so that it is parsed only once."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from engram.base.errors import CacheDamagedError, CacheUnavailableError
from engram.cache.database import Database
from engram.cache.guard import WriteGuard
from engram.cache.schema import VERSION
from engram.cache.source import Entry, Signature, Source
from engram.cache.verdict import Verdict, Verdicts, verdict_on
from engram.git.layout import Repo
from engram.git.objects import blob_id
from engram.memory.file import MemoryFile
from engram.memory.lint import lint
from engram.memory.secrets import mask_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_BYTES = 256 * 1024 * 1024
"""A file that has grown past this takes no more, and is emptied at its next use."""
_TABLES = [
    "CREATE TABLE verdicts (version BLOB, is_memory INTEGER, packed BLOB)",
    "CREATE UNIQUE INDEX by_version ON verdicts (version, is_memory)",
]
_MARSHAL_FORMAT = 4  # Every Python that engram runs on reads it.


class KeptVerdicts:
    """A Judge whose verdicts have the findings of `lint` too."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def __call__(self, source: Source, names: list[bytes]) -> Verdicts:
        """A file that is busy, damaged or unwritable is done without, and never waited for."""
        done = 0
        if names and self._repo.is_trusted():
            with suppress(CacheDamagedError, CacheUnavailableError, OSError), self._open() as shelf:
                for verdict in self._judge(shelf, source, names):
                    done += 1
                    yield verdict
        if rest := names[done:]:
            yield from map(_linted_verdict_on, source.read(rest))

    @contextmanager
    def _open(self) -> Iterator[_Shelf]:
        path = os.path.join(self._repo.common_dir, "engram-verdicts.db")
        with (
            WriteGuard(path, patience=0) as guard,
            Database(path, _TABLES, VERSION, read_only=False, patience=0) as database,
        ):
            if guard.shows_tampering() or os.path.getsize(path) >= MOST_BYTES:
                database.reset()
            try:
                with database.transaction("EXCLUSIVE"):
                    yield _Shelf(database, MOST_BYTES - os.path.getsize(path))
            except CacheDamagedError:
                database.reset()
                raise
            guard.seal()

    def _judge(self, shelf: _Shelf, source: Source, names: list[bytes]) -> Verdicts:
        blobs = source.blobs(names)
        versions = {name: _version(name, blob.id) for name, blob in blobs.items()}
        # A blob that is no memory may be one once a filter has run, which only the source knows.
        memories = shelf.memories_among(versions.values())
        entries = source.read([name for name in names if versions.get(name) not in memories])
        object_format = self._repo.object_format()
        for name in names:
            if (version := versions.get(name, b"")) in memories:
                yield _unpacked(shelf.get(version), name, blobs[name].signature)
                continue
            if not isinstance((entry := next(entries)).content, bytes):
                yield verdict_on(entry)
                continue
            version = version or _version(name, blob_id(entry.content, object_format))
            if packed := shelf.get(version):
                yield _unpacked(packed, name, entry.signature)
            else:
                shelf.put(version, verdict := _linted_verdict_on(entry))
                yield verdict


class _Shelf:
    def __init__(self, database: Database, room: int) -> None:
        self._database, self._room = database, room

    def memories_among(self, versions: Iterable[bytes]) -> set[bytes]:
        query = "SELECT version FROM verdicts WHERE version IN (...) AND is_memory"
        return {version for (version,) in self._database.rows_among(query, versions)}

    def get(self, version: bytes) -> bytes:
        """Empty if it is not kept."""
        return self._database.value("SELECT packed FROM verdicts WHERE version = ?", version) or b""

    def put(self, version: bytes, verdict: Verdict) -> None:
        """Unless its name holds a secret, which would stay here long after the file is renamed."""
        if self._room > 0 and (verdict.memory or not mask_file(verdict.name)[1]):
            row = (version, bool(verdict.memory), packed := _packed(verdict))
            self._database.run("INSERT INTO verdicts VALUES (?, ?, ?)", *row)
            self._room -= len(packed)


def _packed(verdict: Verdict) -> bytes:
    _, _, memory, faults, links = verdict
    attributes: dict[str, Any] = {**vars(memory), "fields": {}} if memory else {}
    return marshal.dumps((attributes, faults, links), _MARSHAL_FORMAT)


def _unpacked(packed: bytes, name: bytes, signature: Signature) -> Verdict:
    memory = MemoryFile.__new__(MemoryFile)
    try:
        memory.__dict__, faults, links = marshal.loads(packed)
    except (EOFError, TypeError, ValueError) as error:
        raise CacheDamagedError("a kept verdict can't be read") from error
    return Verdict(name, signature, memory if vars(memory) else None, faults, links)


def _version(name: bytes, blob: str) -> bytes:
    """The name is part of it, since that holds the id."""
    return name + b"/" + blob.encode()


def _linted_verdict_on(entry: Entry) -> Verdict:
    verdict = verdict_on(entry)
    if verdict.memory:
        verdict.faults.extend(lint(verdict.memory))
    return verdict
