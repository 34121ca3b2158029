"""Time and memory of importing, and time of the parity check. Run: OMP_NUM_THREADS=1 python benchmarks/importing.py

Each model is saved, and then imported in a fresh process. "First" includes loading the libraries that the importer
needs, and "again" does not. Times are CPU seconds; memory is the process's peak before the parity check.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def measure(path):
    from auditor.importers import load_model

    times = []
    for _ in range(2):
        start = time.process_time()
        model = load_model(path)
        times.append(time.process_time() - start)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))

    from auditor.importers.parity import check_parity

    start = time.process_time()
    parity = check_parity(path, model, np.zeros((1, len(model.features))))
    print(
        f"| {Path(path).name} | {len(model.nodes.no):,} | {times[0]:.2f} | {times[1]:.2f} "
        f"| {int(peak.split()[1]) // 1024} | {time.process_time() - start:.1f} "
        f"| {1 - parity.splits_skipped / parity.splits:.0%} |"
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


def main():
    print(
        "| model | nodes | first, s | again, s | MB | parity, s | splits probed |",
        "| --- " * 7 + "|",
        sep="\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        for path in save_models(folder):
            subprocess.run([sys.executable, __file__, path], check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
