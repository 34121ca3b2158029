"""Held-out quality of QDL8.5, quantile-forest and LightGBM's quantile objective. The real tables need ../shared."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from quantile_forest import RandomForestQuantileRegressor
from sklearn.model_selection import train_test_split

from qdl import QuantileTreeRegressor, metrics
from qdl.synthetic import make_synthetic

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
QUANTILES = (np.arange(100) + 0.5) / 100
SPLITS = 3


def qdl(X, y, new):
    return QuantileTreeRegressor(100, max_depth=4, min_support=100).fit(X, y).predict(new)


def forest(X, y, new):
    model = RandomForestQuantileRegressor(min_samples_leaf=10, max_samples_leaf=None, random_state=0, n_jobs=1)
    return model.fit(X, y).predict(new, QUANTILES.tolist())


def boosted(X, y, new):
    models = (LGBMRegressor(objective="quantile", alpha=q, n_jobs=1, verbose=-1) for q in QUANTILES)
    return np.column_stack([model.fit(X, y).booster_.predict(new) for model in models])


def compare(name, table, y, truth=None):
    numbers = pd.get_dummies(pd.DataFrame(table)).astype(float)
    numbers = numbers.fillna(numbers.median()).to_numpy()
    for label, learn, X in ("QDL8.5", qdl, table), ("quantile-forest", forest, numbers), ("LightGBM", boosted, numbers):
        scores = []
        for seed in range(SPLITS):
            train, new, seen, actual, _, held = train_test_split(
                X, y, np.arange(len(y)), test_size=0.2, random_state=seed
            )
            start = time.process_time()
            predictions = np.sort(learn(train, seen, new), axis=1)
            seconds = time.process_time() - start
            density, grid = metrics.Density(predictions, 0.01 * seen.std()), np.linspace(y.min() - 2, y.max() + 2, 400)
            ends = [np.interp([0.1, 0.9], QUANTILES, row) for row in predictions]
            mise = metrics.mise(truth(grid)[held], density, grid) if truth else np.nan
            losses = (
                metrics.mqe(actual, predictions, QUANTILES),
                metrics.nll(actual, density),
                metrics.crps(actual, density),
            )
            scores.append([*losses, mise, metrics.coverage(actual, ends), seconds])
        *losses, covered, seconds = np.mean(scores, axis=0)
        cells = " | ".join("" if np.isnan(v) else f"{v:,.0f}" if v > 1000 else f"{v:#.4g}" for v in losses)
        print(f"| {name} | {label} | {cells} | {covered:.1%} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    data = make_synthetic(10_000)
    qdl(data.X[:200], data.y[:200], data.X[:1])  # compile
    print("| table | model | MQE | NLL | CRPS | MISE | 10–90% covers | fit and predict |\n" + "| --- " * 8 + "|")
    compare("synthetic", data.X, data.y, data.pdf)
    if not DATA.is_dir():
        print("the rest is skipped: the public tables in ../shared are absent")
    for name in ("air-quality", "abalone", "california") if DATA.is_dir() else ():
        table = pd.read_csv(DATA / f"{name}.csv")
        compare(name, table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float))
