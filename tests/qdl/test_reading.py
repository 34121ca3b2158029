"""Densities, metrics, the synthetic set, and the ways to read a model."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from qdl import QuantileTreeRegressor, metrics, plots, reading
from qdl.synthetic import make_synthetic

CENTRES = np.random.default_rng(0).gamma(2, size=(4, 30))
Y = np.array([0.5, 2.0, 9.0, -1.0])
GRID = np.linspace(-12, 25, 3701)
KERNELS = [stats.gaussian_kde(row, "scott") for row in CENTRES]


def test_density_agrees_with_scipy():
    density = metrics.Density(CENTRES)
    np.testing.assert_allclose(density.pdf(GRID[None, ::50]), [k(GRID[::50]) for k in KERNELS], atol=1e-14)
    np.testing.assert_allclose(density.cdf(Y), [k.integrate_box_1d(-np.inf, y) for k, y in zip(KERNELS, Y)])
    assert metrics.nll(Y, density) == pytest.approx(-np.mean([k.logpdf(y) for k, y in zip(KERNELS, Y)]))
    with pytest.raises(ValueError, match=r"grid\[None\]"):
        density.pdf(GRID)


def test_coinciding_quantiles_still_have_a_density():
    assert metrics.Density([[2, 2]], 0.5).pdf(2.3) == pytest.approx(stats.norm.pdf(2.3, 2, 0.5))


def test_crps_and_mise_agree_with_their_integrals():
    density, middles = metrics.Density(CENTRES), GRID[1:] - 0.005
    steps = [(np.cumsum(k(GRID))[:-1] * 0.01 - (middles > y)) ** 2 for k, y in zip(KERNELS, Y)]
    assert metrics.crps(Y, density) == pytest.approx(np.mean(np.sum(steps, axis=1)) * 0.01, rel=1e-4)
    exact = [k.integrate_kde(k) - 2 * k.integrate_gaussian(0, 1) + 0.5 / np.sqrt(np.pi) for k in KERNELS]
    assert metrics.mise(stats.norm.pdf(GRID)[None], density, GRID) == pytest.approx(np.mean(exact))


def test_mqe_agrees_with_scikit_learn():
    expected = np.mean([mean_pinball_loss(Y, CENTRES[:, k], alpha=q) for k, q in enumerate([0.1, 0.7])])
    assert metrics.mqe(Y, CENTRES[:, :2], [0.1, 0.7]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="1 targets"):
        metrics.mqe(Y[:1], CENTRES[:, :2], [0.1, 0.7])


def test_the_synthetic_set_has_fifteen_gaussians_that_depth_four_recovers():
    data = make_synthetic(20_000)
    assert (data.X.shape[1], len(np.unique(data.mean))) == (9, 15)
    assert stats.kstest((data.y - data.mean) / data.deviation, "norm").pvalue > 0.01
    np.testing.assert_allclose(data.pdf([3.0])[:, 0], stats.norm.pdf(3, data.mean, data.deviation))
    model = QuantileTreeRegressor([0.2, 0.8], max_depth=4).fit(data.X, data.y)
    truth = stats.norm.ppf([0.2, 0.8], data.mean[:, None], data.deviation[:, None])
    assert np.abs(model.predict(data.X) - truth).mean() < 0.05


def test_jaccard_counts_pairs_of_rows():
    data = make_synthetic(60)
    model = QuantileTreeRegressor(7, max_depth=2, min_support=5).fit(data.X, data.y)
    pairs = [{(a, b) for a, b in combinations(range(60), 2) if leaf[a] == leaf[b]} for leaf in model.apply(data.X).T]
    expected = np.array([[len(a & b) / len(a | b) for b in pairs] for a in pairs])
    assert expected.min() < 0.9
    np.testing.assert_allclose(reading.jaccard(model, data.X), expected)


@pytest.fixture(scope="module")
def tails():
    """One column moves only the lower half of the target, and the other only the upper."""
    X = pd.DataFrame([(a, b) for a in (100, 250.5) for b in ("$x^$", "z")] * 100, columns=["$a_$", "b"])
    size = np.arange(400) // 8 + 1.0
    y = np.where(np.arange(400) % 8 < 4, -size - 100 * (X["$a_$"] > 100), size + 100 * (X.b == "z"))
    return QuantileTreeRegressor([0.9, 0.05, 0.1, 0.15, 0.85, 0.95], max_depth=1).fit(X, y), X, y


def test_zones_follow_what_drives_each_tail(tails):
    model, X, _ = tails
    assert reading.zones(model, X) == [(0.05, 0.15, 0.1), (0.85, 0.95, 0.9)]
    assert len(reading.zones(model, X, tolerance=1)) == 1


def test_a_tree_as_text(tails):
    assert (
        reading.tree_text(tails[0], 0.1) == "quantile 0.1\n  $a_$ ≤ 100: -41 (200 rows)\n  $a_$ > 100: -141 (200 rows)"
    )


def test_plots_show_the_model_and_keep_names_as_text(tails):
    model, X, y = tails
    tree, matrix = plots.plot_tree(model, 0.9), plots.plot_jaccard(model, X)
    density, calibration = (
        plots.plot_density(model, X[:2], y[:2], ["$^$", "b"], "$_$"),
        plots.plot_calibration(model, X, y),
    )
    assert {"b = $x^$", "b ≠ $x^$", "40", "140"} <= {text.get_text() for text in tree.axes[0].texts}
    assert len(matrix.axes[0].patches) == 2
    assert np.trapezoid(*density.axes[0].lines[0].get_data()[::-1]) == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(*calibration.axes[0].lines[1].get_data(), atol=0.011)
    for figure in tree, matrix, density, calibration:
        figure.savefig(io.BytesIO(), format="svg")
