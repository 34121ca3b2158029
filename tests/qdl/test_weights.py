"""Weights in the estimator, its calibration and the metrics, against repeated rows."""

import numpy as np
import pandas as pd
import pytest

from qdl import QuantileTreeRegressor, metrics
from tests.qdl.test_estimator import table
from tests.support.qdl_brute import optimum, pinball


@pytest.mark.parametrize("leaf", ["optimal", "linear"])
@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_are_repeated_rows(seed, leaf):
    X, y = table(120, seed)
    counts = np.random.default_rng(seed).integers(0, 5, 120)
    again = np.repeat(np.arange(120), counts)
    weighted, repeated = (QuantileTreeRegressor(7, max_depth=2, min_support=1, leaf=leaf) for _ in range(2))
    weighted.fit(X, y, counts)
    repeated.fit(X.iloc[again], y[again])
    assert weighted.tests_ == repeated.tests_
    np.testing.assert_allclose(weighted.train_loss_, repeated.train_loss_)
    np.testing.assert_allclose(weighted.predict(X.iloc[again]), repeated.predict(X.iloc[again]))
    assert weighted.score(X, y, counts) == pytest.approx(repeated.score(X.iloc[again], y[again]), abs=0.01)


@pytest.mark.parametrize("bins", [2, 5, 7])
def test_thresholds_are_numpys_quantiles(bins):
    X, y = table(101)
    tests = QuantileTreeRegressor(max_depth=0, bins=bins, min_support=1).fit(X[["age"]], y).tests_
    assert [test.threshold for test in tests] == np.quantile(X.age, np.arange(1, bins) / bins, method="lower").tolist()


def test_exposures_give_the_optimum_of_brute_force_while_support_counts_rows():
    random = np.random.default_rng(0)
    X, exposure = random.integers(0, 2, (150, 5)), random.uniform(0.01, 1, 150)
    y = random.poisson(3 * exposure * (1 + X[:, 0])) / exposure
    model = QuantileTreeRegressor(9, max_depth=3, min_support=12).fit(X, y, pd.Series(exposure))
    np.testing.assert_allclose(model.train_loss_, optimum(X, y, model.quantiles_, 3, 12, weights=exposure))
    real = pinball(y[:, None], model.predict(X), model.quantiles_, exposure[:, None])
    np.testing.assert_allclose(model.train_loss_, real)


def test_weighted_metrics_are_those_of_repeated_rows():
    random = np.random.default_rng(0)
    y, predictions, counts = random.normal(size=30), np.sort(random.normal(size=(30, 4))), random.integers(0, 4, 30)
    again = np.repeat(np.arange(30), counts)

    def scores(rows, weights=None):
        density = metrics.Density(predictions[rows])
        return [
            metrics.mqe(y[rows], predictions[rows], [0.2, 0.4, 0.6, 0.8], weights),
            metrics.nll(y[rows], density, weights),
            metrics.crps(y[rows], density, weights),
            metrics.coverage(y[rows], predictions[rows][:, [0, 3]], weights),
            *metrics.shares_under(y[rows], predictions[rows], weights).below,
        ]

    assert scores(slice(None), counts) == pytest.approx(scores(again))


def test_weighted_calibration_covers_its_share_of_the_weight():
    random = np.random.default_rng(0)
    X, weights = np.zeros((4000, 1)), random.choice([0.1, 1], 4000)
    y = random.normal(size=4000) / np.sqrt(weights)
    model = QuantileTreeRegressor([0.1, 0.9]).fit(X[:50], y[:50]).calibrate(X, y, weights)
    needed = 0.8 * (weights.sum() + 1)
    assert needed <= metrics.coverage(y, model.predict_interval(X), weights) * weights.sum() <= needed + 1


@pytest.mark.parametrize(
    ("weights", "settings", "message"),
    [
        ([1, -1, 1], {}, "negative in row 1"),
        ([1, None, 1], {}, r"missing \(NaN\) in row 1"),
        ([1, np.inf, 1], {}, "infinite in row 1"),
        (["a", "b", "c"], {}, "must hold numbers"),
        ([0, 0, 0], {}, "zero in every row"),
        ([0, 0, 1], {}, "too few rows"),
        ([1, 1], {}, "3 rows but sample_weight has 2"),
        ([[1], [1], [1]], {}, "one number for each row"),
        ([1, 1e-13, 1], {}, "1e-13 in row 1"),
        ([1, 1.5, 1], {"leaf": "linear"}, "whole ones, and that of row 1"),
    ],
)
def test_bad_weights_are_refused(weights, settings, message):
    with pytest.raises(ValueError, match=message):
        QuantileTreeRegressor(**settings).fit([[1], [2], [3]], [1, 2, 3], weights)
