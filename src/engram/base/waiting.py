"""Waiting for another process."""

from __future__ import annotations

import time
from collections.abc import Callable


def wait_for(
    condition: Callable[[], object], seconds: float, progress: Callable[[], object] = lambda: None
) -> bool:
    """Poll `condition` until it holds, or until `progress` has stood still for `seconds`."""
    deadline, last, pause = time.monotonic() + seconds, None, 0.001
    while not condition():
        if (current := progress()) != last:
            deadline, last = time.monotonic() + seconds, current
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return True
