"""Inserting many memories while the next ones are still being read."""

from __future__ import annotations

from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from threading import Thread

    from engram.cache.source import Signature
    from engram.cache.store import Store, Values
    from engram.memory.file import MemoryFile

_FEWEST_ROWS, _MOST_ROWS, _MOST_CHARACTERS = 150, 2000, 4_000_000


class Inserter:
    """Indexing is half of a rebuild's work and needs no GIL, so a thread does it alongside.

    Call `wait` before any other use of the store. Leaving the `with` block does so.
    """

    def __init__(self, store: Store, expected: int) -> None:
        self._store = store
        self._batch_size = min(_MOST_ROWS, max(_FEWEST_ROWS, expected // 7))
        self._rows: list[Values] = []
        self._characters = 0
        self._thread: Thread | None = None
        self._inserting, self._is_over = allocate_lock(), False
        self._failure: Exception | None = None

    def __enter__(self) -> Inserter:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.wait()
                self._store.insert_all(self._rows)
        finally:
            # Even after Ctrl-C, no batch may land once the transaction is rolled back.
            self._is_over = True
            with self._inserting:
                pass

    def add(self, memory: MemoryFile, signature: Signature) -> None:
        self._rows.append(self._store.values_of(memory, signature))
        self._characters += len(memory.body)
        if len(self._rows) == self._batch_size or self._characters > _MOST_CHARACTERS:
            from threading import Thread

            self.wait()
            thread = Thread(target=self._insert, args=(self._rows,))
            thread.start()
            self._thread, self._rows, self._characters = thread, [], 0

    def wait(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None
        if self._failure:
            raise self._failure

    def _insert(self, rows: list[Values]) -> None:
        try:
            with self._inserting:
                if not self._is_over:
                    self._store.insert_all(rows)
        except Exception as error:
            self._failure = error
