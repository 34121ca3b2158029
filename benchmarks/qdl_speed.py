"""QDL8.5 beside exhaustive search, on the air-quality task. Usage: qdl_speed.py [depths|rows|memory|threads]

Needs ../shared. Every figure is CPU time but that of `threads`, which is wall-clock time and needs two idle cores.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from qdl import QuantileTreeRegressor

SHARED = Path(__file__).resolve().parents[2] / "shared"


def task():
    table = pd.read_csv(SHARED / "data" / "air-quality.csv")
    y = table.pop("CO(GT)").to_numpy()
    return np.column_stack([table[c] > np.quantile(table[c], p) for c in table for p in (0.2, 0.4, 0.6, 0.8)]), y


def fit(X, y, count=100, depth=4, support=100, **settings):
    model = QuantileTreeRegressor(count, max_depth=depth, min_support=support, **settings).fit(X, y)
    if not model.optimal_:
        sys.exit("the search was cut short")
    return model.train_loss_


def race(*runs, repeats=3, clock=time.process_time):
    """The median seconds of each run, taken in turns so that all meet the same load, and each one's result."""
    seconds, results = [[] for _ in runs], []
    for _ in range(repeats):
        results.clear()
        for run, times in zip(runs, seconds):
            start = clock()
            results.append(run())
            times.append(clock() - start)
    return [statistics.median(times) for times in seconds], results


def depths(X, y):
    import numba

    numba.config.CACHE_DIR = str(Path(tempfile.gettempdir()) / "treeproof-baseline")  # ../shared may be read-only
    sys.path.insert(0, str(SHARED / "baseline"))
    from exhaustive_qdl import optimal_losses

    def row(name, y, depth, leaf):
        quantiles = (np.arange(100) + 0.5) / 100
        (theirs, ours, one), (expected, losses, _) = race(
            lambda: optimal_losses(X, y, quantiles, depth, 100, leaf == "linear"),
            lambda: fit(X, y, 100, depth, leaf=leaf),
            lambda: fit(X, y, 1, depth, leaf=leaf),
            repeats=3 if depth < 5 else 1,
        )
        np.testing.assert_allclose(losses, expected, rtol=1e-8)
        times = f"{theirs:.2f} s | {ours:.2f} s | {theirs / ours:.1f}× | {one:.2f} s | {ours / one:.2f}×"
        print(f"| {name} | {depth} | {leaf} | {times} |", flush=True)

    print("| target | depth | leaf | exhaustive | qdl | speed-up | qdl, 1 quantile | 100 against 1 |")
    print("| --- " * 8 + "|")
    for depth, leaf in (3, "optimal"), (4, "optimal"), (4, "linear"), (5, "optimal"):
        row("as it is", y, depth, leaf)
    row("ties broken by noise", y + np.random.default_rng(0).uniform(-0.05, 0.05, len(y)), 4, "optimal")
    row("60% zeros", np.maximum(y - np.quantile(y, 0.6), 0), 4, "optimal")


def rows(X, y):
    many = np.tile(X, (10, 1)), np.tile(y, 10) + np.random.default_rng(0).uniform(-0.05, 0.05, 10 * len(y))
    (once, scaled, fixed), _ = race(lambda: fit(X, y), lambda: fit(*many, support=1000), lambda: fit(*many))
    print(f"Ten times the rows: {scaled / once:.1f}× the time with min_support 1000, {fixed / once:.1f}× with 100")


def threads(X, y):
    for depth in 4, 5:
        runs = [lambda n=n, depth=depth: fit(X, y, depth=depth, n_jobs=n) for n in (1, 2)]
        (one, two), _ = race(*runs, repeats=5, clock=time.perf_counter)
        print(f"Depth {depth}, wall clock: one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f}×")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def memory(X, y):
    """Meaningful only in a fresh process whose kernels are already compiled."""

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    print(f"Peak memory of the whole process: {peak():.0f} MiB after a tiny fit", end="")
    for depth in 4, 5:
        fit(X, y, depth=depth)
        print(f", {peak():.0f} MiB at depth {depth}", end="")
    print()


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("skipped: the public tables in ../shared are absent")
        sys.exit()
    if not sys.argv[1:]:
        for part in "rows", "memory", "depths", "threads":
            subprocess.run([sys.executable, __file__, part], check=True)
    for part in sys.argv[1:]:
        fit(*task(), 1, 2)
        {"depths": depths, "rows": rows, "threads": threads, "memory": memory}[part](*task())
