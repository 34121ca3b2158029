"""Held-out quality of QDL8.5, quantile-forest and LightGBM's quantile objective: python benchmarks/qdl_quality.py"""

import numpy as np
import pandas as pd
import protocol
from lightgbm import LGBMRegressor
from protocol import print_header, print_line, timed
from quantile_forest import RandomForestQuantileRegressor
from sklearn.model_selection import train_test_split

from qdl import QuantileTreeRegressor, metrics
from qdl.synthetic import make_synthetic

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


def score_split(learn, X, y, seed, true_density):
    """On one random split: MQE, NLL, CRPS, MISE (NaN without a true density), coverage and seconds."""
    split = train_test_split(X, y, np.arange(len(y)), test_size=0.2, random_state=seed)
    train_X, test_X, train_y, test_y, _, test_rows = split
    predictions, seconds = timed(lambda: np.sort(learn(train_X, train_y, test_X), axis=1))
    density = metrics.Density(predictions, 0.01 * train_y.std())
    intervals = [np.interp([0.1, 0.9], QUANTILES, row) for row in predictions]
    mise = np.nan
    if true_density:
        points = np.linspace(y.min() - 2, y.max() + 2, 400)
        mise = metrics.mise(true_density(points)[test_rows], density, points)
    return [
        metrics.mqe(test_y, predictions, QUANTILES),
        metrics.nll(test_y, density),
        metrics.crps(test_y, density),
        mise,
        metrics.coverage(test_y, intervals),
        seconds,
    ]


def loss_text(loss):
    if np.isnan(loss):
        return ""
    return f"{loss:,.0f}" if loss > 1000 else f"{loss:#.4g}"


def compare(name, table, y, true_density=None):
    numbers = pd.get_dummies(pd.DataFrame(table)).astype(float)
    numbers = numbers.fillna(numbers.median()).to_numpy()
    for label, learn, X in ("QDL8.5", qdl, table), ("quantile-forest", forest, numbers), ("LightGBM", boosted, numbers):
        scores = [score_split(learn, X, y, seed, true_density) for seed in range(SPLITS)]
        *losses, covered, seconds = np.mean(scores, axis=0)
        print_line(name, label, *map(loss_text, losses), f"{covered:.1%}", f"{seconds:.1f} s")


def main():
    data = make_synthetic(10_000)
    qdl(data.X[:200], data.y[:200], data.X[:1])  # compile
    print_header("table", "model", "MQE", "NLL", "CRPS", "MISE", "10–90% covers", "fit and predict")
    compare("synthetic", data.X, data.y, data.pdf)
    protocol.require_shared()
    for name in "air-quality", "abalone", "california":
        table = pd.read_csv(protocol.DATA / f"{name}.csv")
        compare(name, table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float))


if __name__ == "__main__":
    main()
