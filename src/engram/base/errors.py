"""The errors that engram raises. Each message names its remedy."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Class = TypeVar("Class", bound=type)

REFUSE = 10
"""The only exit status of a hook that makes git refuse a commit or a push.

It is not 1, because Python exits with 1 when it crashes, and a crash must not block git.
"""


class EngramError(Exception):
    """The base of engram's errors. By itself, it means that the request or a memory is wrong."""


class ParseError(EngramError):
    """A file can't be parsed. The error holds the reason, and the path and line if known."""

    def __init__(self, reason: str, line: int | None = None, path: str = "") -> None:
        super().__init__(reason)
        self.reason, self.line, self.path = reason, line, path

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.reason}" if self.path else self.reason


class UnreadError(ParseError):
    """A file's content can't be obtained here, though the file itself may well be valid."""


class DuplicateIdError(EngramError):
    """Two memories have the same id."""


class MemoryNotFoundError(EngramError):
    """No memory matches the id or name that was asked for."""


class SurroundingsError(EngramError):
    """The environment is unusable: there is no repository, no FTS5 or nowhere to write, say."""


class CacheDamagedError(SurroundingsError):
    """The cache's content is wrong, and rebuilding the cache will fix it."""


class CacheUnavailableError(SurroundingsError):
    """The cache is locked or can't be written, which says nothing about its content."""


def as_engram_error(error: Exception) -> Exception:
    """Convert an OSError, ValueError or OverflowError to an EngramError that names a remedy.

    Any other exception is returned unchanged.
    """
    if isinstance(error, OSError):
        name = error.filename
        where = f"{os.fsdecode(name)}: " if isinstance(name, str | bytes | os.PathLike) else ""
        return SurroundingsError(
            f"{where}{error.strerror}; check the path, its permissions and the free space"
        )
    if isinstance(error, ValueError | OverflowError):
        return EngramError(f"a value can't be used ({error}); check the arguments")
    return error


def only_engram_errors(cls: Class) -> Class:
    """Decorate an API class so that its methods raise EngramError for OS errors and bad values.

    The constructor and every public method pass their exceptions through `as_engram_error`.
    """

    def translate_errors(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            try:
                return method(*arguments, **options)
            except Exception as error:
                if (translated := as_engram_error(error)) is error:
                    raise
                raise translated from error

        return wrapper

    for name, member in list(vars(cls).items()):
        if name.startswith("_") and name != "__init__":
            continue
        if isinstance(member, classmethod | staticmethod):
            setattr(cls, name, type(member)(translate_errors(member.__func__)))
        elif callable(member):
            setattr(cls, name, translate_errors(member))
    return cls
