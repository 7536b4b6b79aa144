"""The errors that engram raises. Each message names its remedy."""

from __future__ import annotations

import os
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Class = TypeVar("Class", bound=type)

REFUSE = 10
"""The one status that fails git. Python exits with 1 when it breaks, and that must not."""


class EngramError(Exception):
    """A fault in the request or in the memories."""


class ParseError(EngramError):
    def __init__(self, reason: str, line: int | None = None, path: str = "") -> None:
        super().__init__(reason)
        self.reason, self.line, self.path = reason, line, path

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.reason}" if self.path else self.reason


class UnreadError(ParseError):
    """The content is out of reach, which is no fault of the file's."""


class DuplicateIdError(EngramError):
    pass


class MemoryNotFoundError(EngramError):
    pass


class SurroundingsError(EngramError):
    """A fault in the environment: no repository, no FTS5, nowhere to write."""


class CacheDamagedError(SurroundingsError):
    """The cache's content is wrong, and rebuilding it is the cure."""


class CacheUnavailableError(SurroundingsError):
    """The cache is locked or can't be written, which says nothing about its content."""


def as_engram_error(error: Exception) -> Exception:
    """What the OS or an impossible value caused, in engram's terms. Others stay as they are."""
    if isinstance(error, OSError):
        name = error.filename
        where = f"{os.fsdecode(name)}: " if isinstance(name, str | bytes | os.PathLike) else ""
        return SurroundingsError(
            f"{where}{error.strerror}; check the path, its permissions and the free space"
        )
    if isinstance(error, ValueError | OverflowError):
        return EngramError(f"a value can't be used ({error}); check the arguments")
    return error


def only_engram_errors(public: Class) -> Class:
    """For the API's classes, which raise only EngramError."""
    from functools import wraps

    def guard(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def guarded(*arguments: Any, **options: Any) -> Any:
            try:
                return method(*arguments, **options)
            except Exception as error:
                if (translated := as_engram_error(error)) is error:
                    raise
                raise translated from error

        return guarded

    for name, member in list(vars(public).items()):
        if name.startswith("_") and name != "__init__":
            continue
        if isinstance(member, classmethod | staticmethod):
            setattr(public, name, type(member)(guard(member.__func__)))
        elif callable(member):
            setattr(public, name, guard(member))
    return public
