"""Gathering file events into batches."""

from __future__ import annotations

import time
from queue import Empty, SimpleQueue

Change = tuple[str, bytes | None]
"""A worktree's root, and a changed name in its memories folder. None: anything may have changed."""

Batch = dict[str, set[bytes] | None]

_QUIET_AFTER_A_SAVE, _QUIET_AFTER_A_BURST, _CEILING = 0.003, 0.05, 0.5
# A rename touches two names.
_NAMES_IN_A_SAVE = 2


def next_batch(changes: SimpleQueue[Change | None], seconds: float) -> Batch:
    """Wait `seconds` for a change, then gather until it is quiet or the ceiling is reached."""
    batch: Batch = {}
    deadline, wait = None, max(0.0, seconds)
    while wait >= 0:
        try:
            change = changes.get(timeout=wait)
        except Empty:
            break
        if change is None:
            break
        root, name = change
        names = batch.setdefault(root, set())
        if name is None or names is None:
            batch[root] = None
        else:
            names.add(name)
        deadline = deadline or time.monotonic() + _CEILING
        is_save = all(each is not None and len(each) <= _NAMES_IN_A_SAVE for each in batch.values())
        wait = min(
            _QUIET_AFTER_A_SAVE if is_save else _QUIET_AFTER_A_BURST, deadline - time.monotonic()
        )
    return batch
