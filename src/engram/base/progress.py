"""How long work reports its progress without knowing about terminals."""

from __future__ import annotations

from collections.abc import Callable, Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol, TypeVar

    T = TypeVar("T")

    class Track(Protocol):
        def __call__(self, items: Iterable[T], total: int, label: str) -> Iterable[T]: ...

else:
    Track = Callable[[Iterable[object], int, str], Iterable[object]]


def untracked(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    return items
