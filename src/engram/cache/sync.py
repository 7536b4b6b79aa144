"""Bringing a Store in line with a source of memory files."""

from __future__ import annotations

from collections.abc import Collection

from engram.base.errors import DuplicateIdError, ParseError, only_engram_errors
from engram.base.progress import untracked
from engram.base.record import Record
from engram.cache.schema import LISTING_KEY
from engram.cache.source import Source, fingerprint
from engram.cache.worktree import WorkingTree
from engram.memory.findings import ERRORS, LEFT_OUT, UNREAD, Answer, Finding
from engram.memory.names import format_ids, is_ignored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from engram.base.progress import Track
    from engram.cache.source import Listing
    from engram.cache.store import Store

_WORTH_A_FINGERPRINT = 500


class SyncResult(Record, Answer):
    applied: list[int]
    rolled_back: list[int]
    updated: list[int]
    superseded: list[int]
    revived: list[int]
    """Those that were superseded, and are in force again."""
    active: int
    problems: list[Finding]

    @property
    def changed(self) -> bool:
        return bool(self.applied or self.rolled_back or self.updated or self.revived)

    @property
    def left_out(self) -> list[Finding]:
        return [problem for problem in self.problems if problem.code in LEFT_OUT]

    def __str__(self) -> str:
        back = format_ids(self.revived[:5])
        more = ", …" * (len(self.revived) > 5)
        return (
            f"engram: +{len(self.applied)} applied, -{len(self.rolled_back)} rolled back,"
            f" {len(self.updated)} updated ({self.active} active)"
        ) + (back and f"; {len(self.revived)} revived: {back}{more}")


@only_engram_errors
class Sync:
    def __init__(
        self,
        source: Source | str | PathLike[str],
        store: Store,
        track: Track = untracked,
        *,
        for_check: bool = False,
    ) -> None:
        """`source` may be the path of a memories folder.

        A store that is filled `for_check` gets every warning, and none of the memories' bodies.
        """
        self._source = source if isinstance(source, Source) else WorkingTree(source)
        self._store, self._track, self._for_check = store, track, for_check

    def run(self) -> SyncResult:
        """Apply everything valid, then raise if a file was left out."""
        result = self.apply()
        if not result.left_out:
            return result
        first = min(result.left_out, key=lambda problem: problem.code != "duplicate-id")
        if first.code == "duplicate-id":
            raise DuplicateIdError(f"{first.file_path}: {first.message}")
        raise ParseError(first.message, first.line, first.file_path)

    def apply(
        self, listing: Listing | None = None, among: Collection[bytes] | None = None
    ) -> SyncResult:
        """Apply everything valid, of all names or those `among`. `listing` spares taking one."""
        store = self._store
        listing = self._source.signatures(among) if listing is None else listing
        result = SyncResult(
            applied=[], rolled_back=[], updated=[], superseded=[], revived=[], active=0, problems=[]
        )
        if stale := stale_names(listing, store, among):
            from engram.cache.parsing import parse_file, parse_for_check
            from engram.cache.transaction import SyncTransaction  # Most reads find nothing to do.

            # With readers shut out from the start, a lock is waited for once, before any work.
            with store.database.transaction("EXCLUSIVE"):
                changes = SyncTransaction(store, stale)
                kept, before = store.meta(LISTING_KEY), store.tables.signatures(changes.names)
                parse = parse_for_check if self._for_check else parse_file
                parsed_files = map(parse, self._source.read(changes.names))
                changes.apply(self._track(parsed_files, len(changes.names), "Syncing"))
                if kept:
                    total = int(kept) - fingerprint(before) + fingerprint(changes.signatures)
                    if str(total) != store.meta(LISTING_KEY):
                        store.set_meta(LISTING_KEY, str(total))
                elif store.size() >= _WORTH_A_FINGERPRINT:
                    store.set_meta(LISTING_KEY, str(fingerprint(store.tables.signatures())))
            result.applied, result.updated = changes.applied, changes.updated
            result.rolled_back = changes.rolled_back
            result.superseded, result.revived = changes.superseded, changes.revived
        result.active = store.counts()["active"]
        result.problems = store.findings((*ERRORS, *UNREAD))
        return result


def stale_names(
    listing: Listing, store: Store, among: Collection[bytes] | None = None
) -> list[bytes]:
    """The names that were added, changed or removed."""
    if among is None and (kept := store.meta(LISTING_KEY)) and int(kept) == fingerprint(listing):
        return []
    stored = store.tables.signatures(among)
    stale = [name for name, signature in listing.items() if stored.get(name) != signature]
    common = len(listing) - sum(name not in stored for name in stale)
    removed = stored.keys() - listing.keys() if common < len(stored) else ()
    return [*(name for name in stale if not is_ignored(name)), *removed]
