"""Branch-scoped memory for coding agents."""

__version__ = "0.2.0"

# Importing `typing` would cost a git hook more than its work does, so no module on that path may.
TYPE_CHECKING = False

_HOMES = {
    "DuplicateIdError": "base.errors",
    "Engram": "api",
    "EngramError": "base.errors",
    "MemoryFile": "memory.file",
    "MemoryNotFoundError": "base.errors",
    "ParseError": "base.errors",
    "Store": "store.memories",
    "Sync": "sync",
    "SyncResult": "sync",
}

if TYPE_CHECKING:
    from engram.api import Engram as Engram
    from engram.base.errors import DuplicateIdError as DuplicateIdError
    from engram.base.errors import EngramError as EngramError
    from engram.base.errors import MemoryNotFoundError as MemoryNotFoundError
    from engram.base.errors import ParseError as ParseError
    from engram.memory.file import MemoryFile as MemoryFile
    from engram.store.memories import Store as Store
    from engram.sync import Sync as Sync
    from engram.sync import SyncResult as SyncResult
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'engram' has no attribute {name!r}")
        return getattr(__import__(f"engram.{_HOMES[name]}", fromlist=[name]), name)
