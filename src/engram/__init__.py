"""Branch-scoped memory for coding agents."""

__version__ = "0.4.0"

# Type checkers see these imports. At run time, `engram.exports` loads each name on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram.api import Engram as Engram
    from engram.base.errors import DuplicateIdError as DuplicateIdError
    from engram.base.errors import EngramError as EngramError
    from engram.base.errors import MemoryNotFoundError as MemoryNotFoundError
    from engram.base.errors import ParseError as ParseError
    from engram.cache.store import Store as Store
    from engram.cache.sync import Sync as Sync
    from engram.cache.sync import SyncResult as SyncResult
    from engram.enforcement.judge import Violation as Violation
    from engram.enforcement.weakening import Weakened as Weakened
    from engram.jobs.diff import Diff as Diff
    from engram.jobs.edit import Edited as Edited
    from engram.jobs.log import LogEntry as LogEntry
    from engram.jobs.page.build import Page as Page
    from engram.jobs.remember import Remembered as Remembered
    from engram.jobs.stale.run import Stale as Stale
    from engram.jobs.status import Counts as Counts
    from engram.jobs.status import Status as Status
    from engram.jobs.suggest.run import Suggestions as Suggestions
    from engram.jobs.violations import Reach as Reach
    from engram.memory.file import MemoryFile as MemoryFile
    from engram.memory.findings import Finding as Finding
    from engram.memory.findings import Results as Results
    from engram.memory.stored import Memory as Memory
    from engram.recall.context import Context as Context
    from engram.search.hits import Hit as Hit
    from engram.search.hits import Recollection as Recollection
else:
    from engram.exports import __all__ as __all__
    from engram.exports import __getattr__ as __getattr__
