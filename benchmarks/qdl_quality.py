"""Held-out quality of QDL8.5, with and without a base, beside its peers: python benchmarks/qdl_quality.py [TABLE...]"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import protocol
from lightgbm import LGBMRegressor
from protocol import print_header, print_line, timed
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from qdl import QuantileTreeRegressor, metrics
from qdl.synthetic import make_synthetic

SPLITS = 3
TABLES = ["synthetic", "air-quality", "abalone", "california", "wine-white", "bike-daily", "ames"]


def qdl(X, y, new, levels, **settings):
    model = QuantileTreeRegressor(levels, **settings).fit(X, y)
    return model.predict(new), len(model.base_.maps) if model.base == "pairs" else np.nan


def forest(X, y, new, levels):
    model = RandomForestQuantileRegressor(min_samples_leaf=10, max_samples_leaf=None, random_state=0, n_jobs=1)
    return model.fit(X, y).predict(new, levels.tolist()), np.nan


def boosted(X, y, new, levels):
    models = (LGBMRegressor(objective="quantile", alpha=q, n_jobs=1, verbose=-1) for q in levels)
    return np.column_stack([model.fit(X, y).booster_.predict(new) for model in models]), np.nan


def score_split(learn, X, y, levels, seed, true_density):
    """On one random split: MQE, NLL, CRPS, MISE (NaN without a true density), coverage, maps and seconds."""
    split = train_test_split(X, y, np.arange(len(y)), test_size=0.2, random_state=seed)
    train_X, test_X, train_y, test_y, _, test_rows = split
    (predictions, maps), seconds = timed(learn, train_X, train_y, test_X, levels)
    predictions = np.sort(predictions, axis=1)
    density = metrics.Density(predictions, 0.01 * train_y.std())
    intervals = [np.interp([0.1, 0.9], levels, row) for row in predictions]
    mise = np.nan
    if true_density:
        points = np.linspace(y.min() - 2, y.max() + 2, 400)
        mise = metrics.mise(true_density(points)[test_rows], density, points)
    return [
        metrics.mqe(test_y, predictions, levels),
        metrics.nll(test_y, density),
        metrics.crps(test_y, density),
        mise,
        metrics.coverage(test_y, intervals),
        maps,
        seconds,
    ]


def loss_text(loss):
    if np.isnan(loss):
        return ""
    return f"{loss:,.0f}" if loss > 1000 else f"{loss:#.4g}"


def learners(table):
    """Each learner's label, its function, and the table as it takes it. LightGBM, the yardstick, comes first."""
    numbers = pd.get_dummies(table).astype(float)
    numbers = numbers.fillna(numbers.median()).to_numpy()
    with_categories = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    depth = 4 if table.shape[1] < 20 else 3
    return [
        ("LightGBM", boosted, numbers),
        ("quantile-forest", forest, numbers),
        ("QDL8.5", partial(qdl, max_depth=depth, min_support=100), table),
        ("on curves", partial(qdl, base="curves"), table),
        ("on pairs", partial(qdl, base="pairs"), table),
        ("on boosting", partial(qdl, base=HistGradientBoostingRegressor(random_state=0)), with_categories),
    ]


def compare(name, table, y, levels, true_density=None):
    yardstick = None
    for label, learn, X in learners(table):
        scores = [score_split(learn, X, y, levels, seed, true_density) for seed in range(SPLITS)]
        mqe, *losses, covered, maps, seconds = np.mean(scores, axis=0)
        yardstick = yardstick or (mqe, seconds)
        print_line(
            name,
            label if np.isnan(maps) else f"{label} ({maps:.2g} maps)",
            loss_text(mqe),
            f"{mqe / yardstick[0] - 1:+.1%}",
            *map(loss_text, losses),
            f"{covered:.1%}",
            f"{seconds:.1f} s",
            f"{yardstick[1] / seconds:.1f}×",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--quantiles", type=int, default=100, help="how many, evenly spread")
    options = parser.parse_args()
    levels = (np.arange(options.quantiles) + 0.5) / options.quantiles
    data = make_synthetic(10_000)
    qdl(data.X[:200], data.y[:200], data.X[:1], levels)  # compile
    print_header("table", "model", "MQE", "over LightGBM", "NLL", "CRPS", "MISE", "10–90% covers", "time", "speed")
    for name in options.tables:
        if name == "synthetic":
            compare(name, pd.DataFrame(data.X), data.y, levels, data.pdf)
        else:
            protocol.require_shared()
            table = pd.read_csv(protocol.DATA / f"{name}.csv")
            compare(name, table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float), levels)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
