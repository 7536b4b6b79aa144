"""Time engram, in P: the median time of `python -I -c pass`, sampled between the timed runs."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from benchmarks import corpus, resources
from benchmarks.rows import ROWS, Bench, timed


def measure(bench, name, runs):
    *_, own_runs, samples = ROWS[name]
    runs = min(own_runs or runs, 3) if bench.size > 10_000 and name != "watch" else own_runs or runs
    times, units = [], []
    with closing(samples(bench)) as stream:
        next(stream)
        next(stream)
        for _ in range(runs):
            units.append(timed(subprocess.run, [sys.executable, "-I", "-c", "pass"]))
            times.append(next(stream))
    unit, target = median(units), ROWS[name][1].get(bench.size)
    cell = f"{median(times) / unit:.{1 if median(times) > unit else 2}f}"
    if name == "watch":
        cell += f", p99 {quantiles(times, n=100)[98] / unit:.1f}"
    if target:
        cell += f" ({target})" if median(times) / unit <= target else f" (**over {target}**)"
    print(f"{bench.size:>7} {name:<20} {cell:<24} P = {unit * 1000:.1f} ms", file=sys.stderr)
    return cell


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--engram", default=Path(sys.executable).with_name("engram"), metavar="PATH"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--data", metavar="DIR", help="take the text from this retrieval set")
    parser.add_argument("--records", action="store_true", help="keep the decisions as ADRs")
    parser.add_argument("--commits", type=int, default=5000, help="for the group history")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument(
        "--rows",
        nargs="+",
        default=["plain", "history"],
        choices=["plain", "history", "others", "semantic", "resources", *ROWS],
        metavar="ROW",
        help="names of rows, or the groups plain, history, others, semantic and resources",
    )
    options = parser.parse_args()
    engram = str(Path(shutil.which(options.engram) or options.engram).absolute())
    chosen = [name for name, about in ROWS.items() if {name, about[2]} & set(options.rows)]
    cells = {name: dict.fromkeys(options.sizes, "") for name in chosen}
    notes = []
    for size in options.sizes:
        text = corpus.RealText(options.data) if options.data else corpus.MadeUpText()
        with tempfile.TemporaryDirectory() as scratch:
            on_history = [name for name in chosen if ROWS[name][2] == "history"]
            on_plain = [name for name in chosen if name not in on_history]
            if on_plain or "resources" in options.rows:
                root = corpus.plain_repository(
                    Path(scratch, "plain"), text, size, as_records=options.records
                )
                bench = Bench(engram, root, text, size)
                bench.run("init")
                for name in on_plain:
                    cells[name][size] = measure(bench, name, options.runs)
            if "resources" in options.rows:
                readings = (resources.rebuild_peak(bench), resources.idle_watcher(bench))
                notes.append(f"At {size:,}: {'; '.join(readings)}.")
            if on_history and size == 1000:
                root = corpus.repository_with_history(
                    Path(scratch, "history"), text, options.commits
                )
                for name in on_history:
                    cells[name][size] = measure(Bench(engram, root, text, size), name, options.runs)
    print("| Work, in P (target) |", " | ".join(f"{size:,}" for size in options.sizes), "|")
    print("|---" * (len(options.sizes) + 1) + "|")
    for name, by_size in cells.items():
        print("|", ROWS[name][0], "|", " | ".join(by_size.values()), "|")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
