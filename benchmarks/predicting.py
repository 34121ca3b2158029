"""Times `predict` beside XGBoost, and `read_table` beside pandas, on a million rows and one core.

Run `python benchmarks/predicting.py [ROWS]`. Times are CPU seconds, the best of three. Exits 1 if `predict` takes more
than twice XGBoost's time.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from protocol import print_header, print_line, timed

from auditor.importers import load_model
from auditor.model.predict import predict
from auditor.tables.table import read_table

SHAPES = {
    "100 trees of depth 6": {"n_estimators": 100, "max_depth": 6},
    "300 trees of depth 3": {"n_estimators": 300, "max_depth": 3},
    "50 trees of 255 leaves": {"n_estimators": 50, "max_depth": 0, "max_leaves": 255, "grow_policy": "lossguide"},
    "100 trees of depth 6, with categories": {"n_estimators": 100, "max_depth": 6, "enable_categorical": True},
}
MOST_RATIO = 2  # of our time to predict over XGBoost's


def best_of_three(call):
    return min((timed(call) for _ in range(3)), key=lambda run: run.seconds)


def print_job(job, ours, peer, theirs):
    print_line(job, f"{ours.seconds:.1f} s", f"{peer} {theirs.seconds:.1f} s", f"{ours.seconds / theirs.seconds:.1f}")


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
    theirs = best_of_three(lambda: peer.predict(rows))
    ours = best_of_three(lambda: predict(model, rows))
    np.testing.assert_allclose(ours.result[:, 0], theirs.result, atol=1e-3)
    print_job(f"predict: {name}", ours, "XGBoost", theirs)
    return ours.seconds / theirs.seconds, model


def compare_reading(frame, features):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        frame.to_csv(path, index=False)
        ours = best_of_three(lambda: read_table(path, features))
        theirs = best_of_three(lambda: pd.read_csv(path))
    print_job("read the rows from CSV", ours, "pandas", theirs)


def main(rows):
    frame, target = table(rows)
    print_header("job", "treeproof", "peer", "ratio")
    ratios, models = zip(*(compare(name, options, frame, target) for name, options in SHAPES.items()))
    compare_reading(frame, models[-1].features)  # the last model is the one that has the category
    return 1 if max(ratios) > MOST_RATIO else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
