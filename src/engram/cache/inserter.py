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
_TARGET_BATCHES = 7
"""How many batches the new memories are split into, as far as the limits on a batch allow."""


class Inserter:
    """Inserts new memories into a store in batches, on a background thread.

    Indexing is half of a rebuild's work and does not hold the GIL, so it can run while the next
    files are parsed. Call `wait` before any other use of the store. Leaving the `with` block waits
    too, and inserts the last batch.
    """

    def __init__(self, store: Store, expected: int) -> None:
        """Prepare to insert memories into `store` in batches, on a background thread.

        The batch size is chosen to suit `expected`, the most memories that may be added.
        """
        self._store = store
        self._batch_size = min(_MOST_ROWS, max(_FEWEST_ROWS, expected // _TARGET_BATCHES))
        self._rows: list[Values] = []
        self._characters = 0
        self._thread: Thread | None = None
        self._insert_lock, self._is_closed = allocate_lock(), False
        self._failure: Exception | None = None

    def __enter__(self) -> Inserter:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.wait()
                self._store.insert_all(self._rows)
        finally:
            # Even after Ctrl-C, no batch may be inserted once the transaction is rolled back.
            self._is_closed = True
            with self._insert_lock:
                pass

    def add(self, memory: MemoryFile, signature: Signature) -> None:
        """Queue a memory for the database, and start inserting the queued batch if it is full."""
        self._rows.append(self._store.values_of(memory, signature))
        self._characters += len(memory.body)
        if len(self._rows) == self._batch_size or self._characters > _MOST_CHARACTERS:
            from threading import Thread  # A small sync needs no thread, so it skips this import.

            self.wait()
            thread = Thread(target=self._insert, args=(self._rows,))
            thread.start()
            self._thread, self._rows, self._characters = thread, [], 0

    def wait(self) -> None:
        """Wait for the background thread to insert its memories, and raise any error it met."""
        if self._thread:
            self._thread.join()
            self._thread = None
        if self._failure:
            raise self._failure

    def _insert(self, rows: list[Values]) -> None:
        """Insert memory rows on the background thread, keeping any error for `wait` to raise."""
        try:
            with self._insert_lock:
                if not self._is_closed:
                    self._store.insert_all(rows)
        except Exception as error:
            self._failure = error
