"""Keeping a read-only connection between reads, which spares a server a tenth of each search."""

from __future__ import annotations

from engram.store.memories import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")


class Readers:
    def __init__(self, path: str, *, indexed: bool) -> None:
        self._path, self._indexed = path, indexed
        # By the seal that it was opened under: after a write, the file may be another one.
        self._idle: dict[bytes, Store] = {}

    def read(self, seal: bytes, query: Callable[[Store], T]) -> T:
        """Run `query` on one snapshot. The connection holds no lock afterwards."""
        store = self._idle.pop(seal, None) or Store(
            self._path, indexed=self._indexed, read_only=True
        )
        self.close()
        try:
            with store.transaction(read_only=True):
                answer = query(store)
        except BaseException as error:
            store.__exit__(None, error, None)
            raise
        self._idle = {seal: store}
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].close()

    __del__ = close
