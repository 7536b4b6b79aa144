"""The public names of the `engram` package.

Each is imported on first use, so that a hook, which needs none of them, starts quickly.
"""

_MODULE_BY_NAME = {
    "Context": "recall.context",
    "Counts": "jobs.status",
    "Diff": "jobs.diff",
    "DuplicateIdError": "base.errors",
    "Edited": "jobs.edit",
    "Engram": "api",
    "EngramError": "base.errors",
    "Finding": "memory.findings",
    "Hit": "search.hits",
    "LogEntry": "jobs.log",
    "Memory": "memory.stored",
    "MemoryFile": "memory.file",
    "MemoryNotFoundError": "base.errors",
    "Page": "jobs.page.build",
    "ParseError": "base.errors",
    "Reach": "jobs.violations",
    "Recollection": "search.hits",
    "Remembered": "jobs.remember",
    "Results": "memory.findings",
    "Stale": "jobs.stale.run",
    "Status": "jobs.status",
    "Store": "cache.store",
    "Suggestions": "jobs.suggest.run",
    "Sync": "cache.sync",
    "SyncResult": "cache.sync",
    "Violation": "enforcement.judge",
    "Weakened": "enforcement.weakening",
}

__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> object:
    """Import the module that defines the public name `name`, and return the object."""
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'engram' has no attribute {name!r}")
    return getattr(__import__(f"engram.{_MODULE_BY_NAME[name]}", fromlist=[name]), name)
