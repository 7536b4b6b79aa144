"""The callback through which long work reports its progress without knowing about terminals."""

from __future__ import annotations

from collections.abc import Callable, Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol, TypeVar

    T = TypeVar("T")

    class Track(Protocol):
        """A callback that passes `items` through, and may show progress as they are consumed."""

        def __call__(self, items: Iterable[T], total: int, label: str) -> Iterable[T]: ...

else:
    Track = Callable[[Iterable[object], int, str], Iterable[object]]


def untracked(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    """Return `items` unchanged. This is the progress callback to pass when none should be shown."""
    return items
