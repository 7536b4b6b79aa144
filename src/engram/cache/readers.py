"""Keeping a read-only connection between reads, which spares a server a tenth of each search."""

from __future__ import annotations

from collections.abc import Callable

from engram.base.system import OPEN_FILES_CAN_BE_DELETED
from engram.cache.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


class Readers:
    def __init__(self, *, indexed: bool) -> None:
        self._indexed = indexed
        # By the seal that it was opened under: after a write, the file may be another one.
        self._idle: dict[bytes, Store] = {}

    def read(self, path: str, seal: bytes, query: Callable[[Store], T]) -> T:
        """Run `query` on one snapshot. The connection holds no lock afterwards."""
        store = self._idle.pop(seal, None) or Store(path, indexed=self._indexed, read_only=True)
        self.close()
        try:
            with store.database.transaction("DEFERRED"):
                answer = query(store)
        except BaseException:
            store.close()
            raise
        self._idle = {seal: store}
        if not OPEN_FILES_CAN_BE_DELETED:  # It would keep git from removing the worktree.
            self.close()
        return answer

    def close(self) -> None:
        while self._idle:
            _, store = self._idle.popitem()
            store.close()

    __del__ = close
