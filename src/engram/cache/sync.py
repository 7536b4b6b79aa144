"""Bringing a Store in line with a source of memory files."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from engram.base.errors import DuplicateIdError, ParseError, only_engram_errors
from engram.base.progress import untracked
from engram.base.record import Record
from engram.cache.schema import FINGERPRINT_KEY
from engram.cache.source import UNTRUSTED, Source, fingerprint
from engram.cache.worktree import WorkingTree
from engram.memory.findings import ERRORS, LEFT_OUT, UNREAD, Answer, Finding
from engram.memory.names import THE_LIST, is_ignored, path_of, record_id, titled_ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from engram.base.progress import Track
    from engram.cache.parsing import ParsedRecords
    from engram.cache.source import Listing
    from engram.cache.store import Store
    from engram.cache.transaction import SyncTransaction

_WORTH_A_FINGERPRINT = 500
"""The number of memories from which a store keeps a fingerprint of its signatures."""
_MOST_REVIVED_SHOWN = 5


class SyncResult(Record, Answer):
    """What one sync changed, as lists of memory ids, and the state of the store afterwards."""

    applied: list[int]
    """The memories that were added to the store."""
    rolled_back: list[int]
    """The memories that were removed, because their files are gone or were left out."""
    updated: list[int]
    superseded: list[int]
    """The memories that have become superseded."""
    revived: list[int]
    """The memories that were superseded before the sync, and no longer are."""
    active: int
    """How many memories in the store are not superseded."""
    problems: list[Finding]
    revived_names: str
    """The first few revived memories with their titles, for the summary. JSON leaves it out."""

    def to_json(self) -> dict[str, object]:
        return {key: value for key, value in super().to_json().items() if key != "revived_names"}

    @property
    def changed(self) -> bool:
        """Tell whether the sync changed any memory in the store.

        That is, whether one was added, removed or updated, or is no longer superseded.
        """
        return bool(self.applied or self.rolled_back or self.updated or self.revived)

    @property
    def left_out(self) -> list[Finding]:
        """Return the errors for which the sync left a memory file out of the database."""
        return [problem for problem in self.problems if problem.code in LEFT_OUT]

    def __str__(self) -> str:
        summary = (
            f"engram: +{len(self.applied)} applied, -{len(self.rolled_back)} rolled back,"
            f" {len(self.updated)} updated ({self.active} active)"
        )
        if self.revived:
            summary += f"; {len(self.revived)} revived: {self.revived_names}"
            if len(self.revived) > _MOST_REVIVED_SHOWN:
                summary += ", …"
        return summary


@only_engram_errors
class Sync:
    """Updates a Store to match a source of memory files, reading only the files that changed."""

    def __init__(
        self,
        source: Source | str | PathLike[str],
        store: Store,
        track: Track = untracked,
        *,
        for_check: bool = False,
    ) -> None:
        """Prepare to sync the database `store` with the memory files in `source`.

        `source` may be the path of a memories folder. `track` reports progress. With `for_check`,
        the store gets every warning, and only the bodies of the memories that have a rule.
        """
        self._source = source if isinstance(source, Source) else WorkingTree(source)
        self._store, self._track, self._for_check = store, track, for_check

    def run(self) -> SyncResult:
        """Sync every valid memory file into the store, then raise if any file was left out."""
        result = self.apply()
        if not result.left_out:
            return result
        for problem in result.left_out:
            if problem.code == "duplicate-id":
                raise DuplicateIdError(f"{problem.file_path}: {problem.message}")
        first = result.left_out[0]
        raise ParseError(first.message, first.line, first.file_path)

    def apply(
        self, listing: Listing | None = None, among: Collection[bytes] | None = None
    ) -> SyncResult:
        """Sync every valid memory file into the store, and return the changes and the errors.

        `among` limits the sync to the given file names. A caller that has already scanned the files
        can pass the result as `listing`, to save another scan.
        """
        store = self._store
        listing = self._source.signatures(among) if listing is None else listing
        result = SyncResult(
            applied=[],
            rolled_back=[],
            updated=[],
            superseded=[],
            revived=[],
            active=0,
            problems=[],
            revived_names="",
        )
        if stale := stale_names(listing, store, among):
            changes = self._apply_stale(stale)
            result.applied, result.updated = sorted(changes.applied), changes.updated
            result.rolled_back = changes.rolled_back
            result.superseded, result.revived = changes.superseded, changes.revived
            shown = result.revived[:_MOST_REVIVED_SHOWN]
            result.revived_names = titled_ids(shown, store.labels(shown), store.titles(shown))
        result.active = store.counts()["active"]
        result.problems = store.findings((*ERRORS, *UNREAD))
        return result

    def apply_to_a_copy(self, listing: Listing) -> SyncResult:
        """Sync a store that was just filled from another's, and report as if it had been empty."""
        store, result = self._store, self.apply(listing)
        if not store.meta(FINGERPRINT_KEY):
            self._update_fingerprint(None, {}, {})
        result.applied, result.superseded = store.all_ids(), store.superseded_ids()
        result.rolled_back, result.updated, result.revived = [], [], []
        result.revived_names = ""
        return result

    def _apply_stale(self, stale: list[bytes]) -> SyncTransaction:
        """Parse the `stale` files and store them in one transaction. Return what was changed."""
        # These imports are late because most reads find nothing to sync.
        from engram.cache.parsing import parse_file, parse_for_check
        from engram.cache.transaction import SyncTransaction

        store = self._store
        # Shutting readers out from the start means waiting for a lock only once, before any work.
        with store.database.transaction("EXCLUSIVE"):
            changes = SyncTransaction(store, stale)
            previous, before = store.meta(FINGERPRINT_KEY), store.tables.signatures(changes.names)
            parse = parse_for_check if self._for_check else parse_file
            memory_files = map(parse, self._source.read(changes.memory_names))
            listed = self._parse_listed(changes.listed_names)
            changes.apply(
                self._track(memory_files, len(changes.memory_names), "Syncing"),
                self._track(listed, len(changes.listed_names), "Reading records"),
            )
            self._update_fingerprint(previous, before, changes.signatures)
        return changes

    def _parse_listed(self, names: list[bytes]) -> Iterator[ParsedRecords]:
        """Read and parse the files of records called `names`, in no particular order."""
        from engram.cache.parsing import ParsedRecords, drop_unneeded_body

        if names and not self._source.records:
            self._source.signatures()  # A sync of only some memory files has not scanned them.
        records, present = self._source.records, []
        for name in names:
            if not records or name not in records.listing:
                yield ParsedRecords(name, UNTRUSTED, False, [], [], [], [])
            elif name == THE_LIST:
                faults = [("bad-source", line, why) for line, why in records.faults.items()]
                yield ParsedRecords(name, records.listing[name], True, [], [], faults, [])
            else:
                present.append(name)
        if not records or not present:
            return
        # The markdown parser takes longer to import than most syncs take to run.
        from engram.cache.record_parsing import parse_record_file

        # Indexing takes twice as long unless the rows come in the order of their ids.
        present.sort(key=lambda name: record_id(path_of(name)))
        for parsed in map(parse_record_file, records.read(present)):
            if self._for_check:
                for memory in parsed.memories:
                    drop_unneeded_body(memory)
            yield parsed

    def _update_fingerprint(self, previous: str | None, before: Listing, after: Listing) -> None:
        """Store the fingerprint (one number for the state of all the memory files) after a sync.

        A small store that has none yet gets none. `previous` is the fingerprint before the sync, if
        there was one. `before` and `after` hold the old and new signatures (numbers that change
        with a file's content) of the files that the sync read.
        """
        store = self._store
        if previous:
            total = int(previous) - fingerprint(before) + fingerprint(after)
            if str(total) != store.meta(FINGERPRINT_KEY):
                store.set_meta(FINGERPRINT_KEY, str(total))
        elif store.size() >= _WORTH_A_FINGERPRINT:
            store.set_meta(FINGERPRINT_KEY, str(fingerprint(store.tables.signatures())))


def stale_names(
    listing: Listing, store: Store, among: Collection[bytes] | None = None
) -> list[bytes]:
    """Return the names of the memory files added, changed or removed since the last sync.

    `listing` is a scan of the files as they are now. If it covers only some names, `among` must say
    which.
    """
    if (
        among is None
        and (kept := store.meta(FINGERPRINT_KEY))
        and int(kept) == fingerprint(listing)
    ):
        return []
    stored = store.tables.signatures(among)
    stale = [name for name, signature in listing.items() if stored.get(name) != signature]
    # Counting shows whether any stored name is gone, which usually saves a set difference.
    common = len(listing) - sum(name not in stored for name in stale)
    removed = stored.keys() - listing.keys() if common < len(stored) else ()
    return [*(name for name in stale if not is_ignored(name)), *removed]
