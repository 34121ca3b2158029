"""Times `predict` beside XGBoost, and `read_table` beside pandas, on a million rows and one core.

Run `python benchmarks/predicting.py [ROWS]`. Times are CPU seconds, the best of three. Exits 1 if `predict` takes more
than twice XGBoost's time.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from auditor.importers import load_model
from auditor.model.predict import predict
from auditor.tables.table import read_table

SHAPES = {
    "100 trees, depth 6": {"n_estimators": 100, "max_depth": 6},
    "300 trees, depth 3": {"n_estimators": 300, "max_depth": 3},
    "50 trees, 255 leaves": {"n_estimators": 50, "max_depth": 0, "max_leaves": 255, "grow_policy": "lossguide"},
    "100 trees, depth 6, categories": {"n_estimators": 100, "max_depth": 6, "enable_categorical": True},
}


def best(call):
    times = []
    for _ in range(3):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def table(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(4), columns=[f"x{i}" for i in range(10)])
    codes = rng.integers(20, size=rows)
    target = frame.x0 * frame.x1 + np.sin(3 * frame.x2) + frame.abs().sum(axis=1) + codes % 3 + rng.normal(size=rows)
    frame.loc[rng.random(rows) < 0.1, "x3"] = np.nan
    return frame.assign(region=pd.Categorical.from_codes(codes, [f"r{i}" for i in range(20)])), target


def compare(name, options, frame, target):
    rows = frame if options.get("enable_categorical") else np.ascontiguousarray(frame.drop(columns="region"))
    peer = xgboost.XGBRegressor(n_jobs=1, **options).fit(rows[:20_000], target[:20_000])
    model = load_model(peer)
    theirs, expected = best(lambda: peer.predict(rows))
    ours, found = best(lambda: predict(model, rows))
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-3)
    print(f"{name:32} predict {ours:5.2f} s   XGBoost {theirs:5.2f} s   ratio {ours / theirs:.2f}")
    return ours / theirs, model


def main(rows):
    frame, target = table(rows)
    ratios, models = zip(*(compare(name, options, frame, target) for name, options in SHAPES.items()))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        frame.to_csv(path, index=False)
        ours, _ = best(lambda: read_table(path, models[-1].features))
        theirs, _ = best(lambda: pd.read_csv(path))
        print(f"{'CSV, 11 columns':29} read_table {ours:5.2f} s   pandas  {theirs:5.2f} s   ratio {ours / theirs:.2f}")
    return int(max(ratios) > 2)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
