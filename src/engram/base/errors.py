"""The errors that engram raises. Each message names its remedy."""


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
