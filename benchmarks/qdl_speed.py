"""Times QDL8.5 on the air-quality table: python benchmarks/qdl_speed.py [PART...] [--baseline]

Every figure is CPU time but that of `threads`, which is wall-clock time and needs two idle cores.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import baselines
import numpy as np
import pandas as pd
import protocol
from protocol import Timed, print_header, print_line, timed

from qdl import QuantileTreeRegressor

QUANTILES = 100
MIN_SUPPORT = 100
PARTS = ["compile", "rows", "memory", "depths", "threads"]


def task():
    """Four yes-or-no features for each of the nine columns, and the concentration of CO."""
    table = pd.read_csv(protocol.DATA / "air-quality.csv")
    y = table.pop("CO(GT)").to_numpy()
    tests = [table[column] > np.quantile(table[column], share) for column in table for share in (0.2, 0.4, 0.6, 0.8)]
    return np.column_stack(tests), y


def fit(X, y, quantiles=QUANTILES, depth=4, min_support=MIN_SUPPORT, **settings):
    """The least training loss of each quantile."""
    model = QuantileTreeRegressor(quantiles, max_depth=depth, min_support=min_support, **settings).fit(X, y)
    if not model.optimal_:
        sys.exit("the search was cut short")
    return model.train_loss_


def race(*runs, repeats=3, clock=time.process_time):
    """Each run's result and median seconds. The runs take turns, so that all meet the same load."""
    seconds = [[] for _ in runs]
    results = [None] * len(runs)
    for _ in range(repeats):
        for i, run in enumerate(runs):
            started = clock()
            results[i] = run()
            seconds[i].append(clock() - started)
    return [Timed(result, statistics.median(times)) for result, times in zip(results, seconds)]


def noise(count):
    """Enough to break the ties of a target that has one decimal."""
    return np.random.default_rng(0).uniform(-0.05, 0.05, count)


def depth_cells(X, y, depth, leaf, exhaustive):
    """The times on one line of the table. The `exhaustive` baseline, if given, must find the same losses."""
    runs = [partial(fit, X, y, count, depth, leaf=leaf) for count in (QUANTILES, 1)]
    if exhaustive:
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        runs.append(partial(exhaustive.optimal_losses, X, y, levels, depth, MIN_SUPPORT, leaf == "linear"))
    many, one, *others = race(*runs, repeats=3 if depth < 5 else 1)
    cells = [f"{many.seconds:.2f} s", f"{one.seconds:.2f} s", f"{many.seconds / one.seconds:.2f}×"]
    for theirs in others:
        np.testing.assert_allclose(many.result, theirs.result, rtol=1e-8)
        cells += [f"{theirs.seconds:.2f} s", f"{theirs.seconds / many.seconds:.1f}×"]
    return cells


def depths(X, y, baseline):
    titles = ["y", "depth", "leaf", "100 quantiles", "1 quantile", "ratio"]
    exhaustive = None
    if baseline:
        exhaustive = baselines.load("exhaustive_qdl")
        titles += ["exhaustive search", "its time over ours"]
    print_header(*titles)
    for name, target, depth, leaf in [
        ("as it is", y, 3, "optimal"),
        ("as it is", y, 4, "optimal"),
        ("as it is", y, 4, "linear"),
        ("as it is", y, 5, "optimal"),
        ("ties broken by noise", y + noise(len(y)), 4, "optimal"),
        ("60% zeros", np.maximum(y - np.quantile(y, 0.6), 0), 4, "optimal"),
    ]:
        print_line(name, depth, leaf, *depth_cells(X, target, depth, leaf, exhaustive))


def rows(X, y):
    more_X = np.tile(X, (10, 1))
    more_y = np.tile(y, 10) + noise(10 * len(y))
    once, scaled, fixed = race(
        lambda: fit(X, y), lambda: fit(more_X, more_y, min_support=10 * MIN_SUPPORT), lambda: fit(more_X, more_y)
    )
    print(
        f"Ten times the rows: {scaled.seconds / once.seconds:.1f}× the time with min_support {10 * MIN_SUPPORT}, "
        f"{fixed.seconds / once.seconds:.1f}× with {MIN_SUPPORT}"
    )


def threads(X, y):
    for depth in 4, 5:
        runs = [partial(fit, X, y, depth=depth, n_jobs=count) for count in (1, 2)]
        one, two = (run.seconds for run in race(*runs, repeats=5, clock=time.perf_counter))
        print(f"Depth {depth}, wall clock: one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f}×")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def peak_mebibytes():
    per_mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / per_mebibyte


def memory(X, y):
    """Meaningful only in a fresh process whose kernels are already compiled."""
    peaks = [f"{peak_mebibytes():.0f} MiB after a tiny fit"]
    for depth in 4, 5:
        fit(X, y, depth=depth)
        peaks.append(f"{peak_mebibytes():.0f} MiB at depth {depth}")
    print(f"Peak memory of the whole process: {', '.join(peaks)}")


def run_part(part, baseline):
    X, y = task()
    first_fit = timed(fit, X, y, quantiles=1, depth=2)  # compiles the kernels, or loads them
    if part == "compile":
        print(f"The first fit, with an empty cache: {first_fit.seconds:.0f} s")
    elif part == "depths":
        depths(X, y, baseline)
    else:
        {"rows": rows, "threads": threads, "memory": memory}[part](X, y)


def start_part(part, baseline):
    """Run a part in a process of its own; for `compile`, one that finds no compiled kernels."""
    command = [sys.executable, __file__, "--here", part]
    if baseline:
        command.append("--baseline")
    with tempfile.TemporaryDirectory() as empty:
        cache = {"NUMBA_CACHE_DIR": empty} if part == "compile" else {}
        subprocess.run(command, env=os.environ | cache, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--baseline", action="store_true", help=f"{baselines.HELP}, and cross-check its losses")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"a PART is one of {', '.join(PARTS)}")
    protocol.require_shared()
    run = run_part if options.here else start_part
    for part in options.parts:
        run(part, options.baseline)


if __name__ == "__main__":
    main()
