"""The public names, each imported at its first use so that a hook pays for none of them."""

_HOMES = {
    "Context": "recall.context",
    "Counts": "jobs.status",
    "Diff": "jobs.diff",
    "DuplicateIdError": "base.errors",
    "Engram": "api",
    "EngramError": "base.errors",
    "Finding": "memory.findings",
    "Hit": "search.hits",
    "LogEntry": "jobs.log",
    "Memory": "memory.applied",
    "MemoryFile": "memory.file",
    "MemoryNotFoundError": "base.errors",
    "ParseError": "base.errors",
    "Recollection": "search.hits",
    "Remembered": "jobs.remember",
    "Results": "memory.findings",
    "Stale": "jobs.stale.run",
    "Status": "jobs.status",
    "Store": "cache.store",
    "Sync": "cache.sync",
    "SyncResult": "cache.sync",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'engram' has no attribute {name!r}")
    return getattr(__import__(f"engram.{_HOMES[name]}", fromlist=[name]), name)
