"""Memory and idle CPU, read from the OS. Linux only."""

import subprocess
import time
from pathlib import Path

from benchmarks.rows import watcher

IDLE_SECONDS = 70  # Long enough to hold one of the watcher's slow rescans.


def status_of(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def idle_watcher(bench):
    with watcher(bench) as process:
        for _ in range(3):  # The first reader starts its journal.
            bench.run("recent")
        before = cpu_seconds(process.pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(process.pid) - before) / IDLE_SECONDS
        return f"idle watcher: {share:.3%} CPU, {status_of(process.pid, 'VmRSS') / 1024:.0f} MB"


def rebuild_peak(bench):
    bench.forget_cache()
    peak = 0
    with subprocess.Popen([bench.engram, "sync", "--quiet"], cwd=bench.root) as process:
        while process.poll() is None:
            try:
                peak = status_of(process.pid, "VmHWM")
            except (OSError, StopIteration):
                break
            time.sleep(0.005)
    return f"rebuild: {peak / 1024:.0f} MB at its peak"
