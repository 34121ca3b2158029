"""Time and memory of importing, and time of the parity check. Run: OMP_NUM_THREADS=1 python benchmarks/importing.py

Each model is saved, and then imported in a fresh process. The first import includes loading the libraries that the
importer needs, and a later one does not. Imports are in CPU seconds, and parity, which asks another
process, in wall-clock time. Memory is the peak before the parity check.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from protocol import DATA, Timed, print_header, print_line, timed


def peak_megabytes():
    """Of this process alone. `getrusage` would count the parent's memory at the time of the fork too."""
    status = Path("/proc/self/status").read_text().splitlines()
    kilobytes = next(line.split()[1] for line in status if line.startswith("VmHWM"))
    return int(kilobytes) // 1024


def by_the_clock(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return Timed(result, time.perf_counter() - started)


def measure(path):
    from auditor.importers import load_model

    first = timed(load_model, path).seconds
    model, later = timed(load_model, path)
    megabytes = peak_megabytes()

    from auditor.importers.parity import check_parity

    rows = np.zeros((1, len(model.features)))
    full = by_the_clock(check_parity, path, model, rows)
    quick = by_the_clock(check_parity, path, model, rows, quick=True)  # by now the model's library is imported
    print_line(
        Path(path).name,
        f"{len(model.nodes.no):,}",
        f"{first:.2f}",
        f"{later:.2f}",
        megabytes,
        f"{full.seconds:.1f}",
        f"{1 - full.result.splits_skipped / full.result.splits:.0%}",
        "skipped" if quick.result.reason else f"{quick.seconds:.2f}",
    )


def save_models(folder):
    import catboost
    import lightgbm
    import skl2onnx
    import skops.io
    import treelite
    import xgboost
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

    X, y = make_friedman1(5001, 20, noise=1, random_state=0)
    boosted = xgboost.XGBRegressor(n_estimators=100, max_depth=6).fit(X, y)
    classic = GradientBoostingRegressor(max_depth=6, max_features=4, random_state=0).fit(X, y)
    savers = {
        "xgboost.json": boosted.save_model,
        "xgboost.ubj": boosted.save_model,
        "lightgbm.txt": lightgbm.LGBMRegressor(verbose=-1).fit(X, y).booster_.save_model,
        "catboost.json": lambda path: (
            catboost.CatBoostRegressor(iterations=100, verbose=0, allow_writing_files=False)
            .fit(X, y)
            .save_model(path, "json")
        ),
        "boosting.skops": lambda path: skops.io.dump(classic, path),
        "boosting.onnx": lambda path: Path(path).write_bytes(
            skl2onnx.to_onnx(classic, X.astype("f")).SerializeToString()
        ),
        "checkpoint.tl": treelite.frontend.from_xgboost(boosted.get_booster()).serialize,
        "forest-10.skops": lambda path: skops.io.dump(ExtraTreesRegressor(10, random_state=0).fit(X, y), path),
        "forest-100.skops": lambda path: skops.io.dump(ExtraTreesRegressor(100, random_state=0).fit(X, y), path),
    }
    for name, save in savers.items():
        save(str(Path(folder, name)))
        yield Path(folder, name)


def save_with_statistics(folder):
    """CatBoost at its defaults, on the public tables that have text."""
    import catboost
    import pandas as pd

    if not DATA.is_dir():
        print("skipped CatBoost's target statistics: the public tables are not in ../shared/data")
        return
    for name, target in (("credit", "Status"), ("adult", "income")):
        X = pd.read_csv(DATA / f"{name}.csv")
        y = X.pop(target)
        texts = list(X.select_dtypes(exclude="number"))
        pool = catboost.Pool(X.fillna(dict.fromkeys(texts, "unknown")), y, cat_features=texts)
        path = Path(folder, f"catboost-{name}.json")
        catboost.CatBoostClassifier(verbose=0, allow_writing_files=False).fit(pool).save_model(path, "json", pool=pool)
        yield path


def main():
    print_header("file", "nodes", "first import", "later imports", "peak MB", "parity", "splits probed", "quick parity")
    with tempfile.TemporaryDirectory() as folder:
        for path in [*save_models(folder), *save_with_statistics(folder)]:
            subprocess.run([sys.executable, __file__, path], check=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        main()
