"""Times QDL8.5, mostly on the air-quality table: python benchmarks/qdl_speed.py [PART...] [--baseline]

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
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

from qdl import QuantileTreeRegressor
from qdl.search.driver import search

QUANTILES = 100
LEVELS = (np.arange(QUANTILES) + 0.5) / QUANTILES
MIN_SUPPORT = 100
TARGETS = {"abalone": "rings", "air-quality": "CO(GT)", "california": "median_house_value"}
PARTS = ["compile", "rows", "memory", "depths", "weights", "alike", "residuals", "threads"]


def read(name):
    """The numeric columns of a table's complete rows, and its target."""
    table = pd.read_csv(protocol.DATA / f"{name}.csv").dropna()
    y = table.pop(TARGETS[name]).to_numpy(float)
    return table.select_dtypes("number").to_numpy(float), y


def binarised(columns, bins=5):
    """`bins` - 1 yes-or-no features for each column."""
    shares = np.arange(1, bins) / bins
    return np.column_stack([column > cut for column in columns.T for cut in np.quantile(column, shares)])


def task():
    """Four yes-or-no features for each of the nine columns, and the concentration of CO."""
    columns, y = read("air-quality")
    return binarised(columns), y


def alike_task(copy_noise, target_noise, others):
    """8,000 rows: four noisy copies of one size, five other columns, and as the target the size's square.

    The noises, and the effect of each of the `others`, are shares of the standard deviation of what they are added to.
    """
    random = np.random.default_rng(0)
    size = random.uniform(1, 10, 8000)
    rest = random.normal(size=(len(size), 5))
    copies = size[:, None] + copy_noise * size.std() * random.normal(size=(len(size), 4))
    square = size**2
    y = square + square.std() * (target_noise * random.normal(size=len(size)) + others * rest.sum(axis=1))
    return binarised(np.column_stack([copies, rest])), y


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
        runs.append(partial(exhaustive.optimal_losses, X, y, LEVELS, depth, MIN_SUPPORT, leaf == "linear"))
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


def weights(X, y):
    """Times the search alone, as weights would also move the estimator's thresholds."""
    drawn = np.random.default_rng(0).uniform(0.1, 1, len(y))
    runs = [partial(search, X, y, LEVELS, 4, MIN_SUPPORT, linear=False, weights=given) for given in (None, drawn)]
    without, weighted = race(*runs, repeats=5)
    print(f"Weights from 0.1 to 1, at depth 4: {weighted.seconds / without.seconds:.2f}× the time")


def print_races(titles, tasks, baseline):
    """A line for each task, which is its cells, X, y and a depth. The baseline must find the same losses."""
    exhaustive = baselines.load("exhaustive_qdl") if baseline else None
    print_header(*titles, "100 quantiles", *(["exhaustive search", "its time over ours"] if baseline else []))
    for cells, X, y, depth in tasks:
        runs = [partial(fit, X, y, depth=depth)]
        if exhaustive:
            runs.append(partial(exhaustive.optimal_losses, X, y, LEVELS, depth, MIN_SUPPORT, False))
        ours, *others = race(*runs, repeats=3 if X.shape[1] <= 36 or depth < 4 else 1)
        times = [f"{ours.seconds:.2f} s"]
        for theirs in others:
            np.testing.assert_allclose(ours.result, theirs.result, rtol=1e-8)
            times += [f"{theirs.seconds:.2f} s", f"{theirs.seconds / ours.seconds:.1f}×"]
        print_line(*cells, *times)


def alike(baseline):
    shares = [(copy_noise, 0, 0) for copy_noise in (0, 0.001, 0.01, 0.03, 0.1)]
    shares += [(0.03, 0.02, 0), (0.01, 0.1, 0), (0.03, 0.02, 0.01)]
    tasks = (([f"{100 * share:g}%" for share in each], *alike_task(*each), 4) for each in shares)
    print_races(["noise in the copies", "noise in y", "effect of each other column"], tasks, baseline)


def residual_tasks():
    """Each table's target less what boosting predicts for the row without having seen it."""
    for name in TARGETS:
        columns, y = read(name)
        folds = KFold(3, shuffle=True, random_state=0)
        left = y - cross_val_predict(HistGradientBoostingRegressor(random_state=0), columns, y, cv=folds)
        for depth, bins in (3, 5), (3, 8), (4, 5), (4, 8):
            yield [name, depth, bins], binarised(columns, bins), left, depth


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
    elif part == "alike":
        alike(baseline)
    elif part == "residuals":
        print_races(["residuals of", "depth", "bins"], residual_tasks(), baseline)
    else:
        {"rows": rows, "weights": weights, "threads": threads, "memory": memory}[part](X, y)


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
