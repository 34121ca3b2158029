"""The base: its solver against dense algebra, what it finds in known data, and the trees on its residuals."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from auditor.model.model import Model
from qdl import QuantileTreeRegressor, plots, reading
from qdl.base import pairs, smoothing
from qdl.base.additive import cells_of
from qdl.base.axes import cut_axis
from qdl.base.folds import folds_of
from qdl.binarise import describe, encode
from qdl.metrics import coverage
from tests.qdl.test_estimator import table
from tests.support.qdl_brute import optimum, walk


def smooth(rows, seed=0):
    """Two curves, one product, a label and an idle column. The noise has a deviation of 0.1, and 0.3 where c > 0."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 5)), columns=["a", "b", "c", "d", "idle"])
    X["kind"] = random.choice(["x", "y", "z"], rows)
    trend = np.sin(3 * X.a) + X.b**2 + 2 * X.c * X.d + (X.kind == "y")
    return X, trend + np.where(X.c > 0, 0.3, 0.1) * random.normal(size=rows), trend


@pytest.fixture(scope="module")
def paired():
    X, y, _ = smooth(3000)
    return QuantileTreeRegressor([0.1, 0.5, 0.9], base="pairs", max_depth=1, bins=2).fit(X, y)


def small_axes(rows=150):
    X, y = table(rows)
    X = X[["income", "age", "status"]]
    columns = describe(X)
    encoded = encode(X, columns)
    return [cut_axis(column, encoded[column.name], 6) for column in columns], encoded, y


def test_conjugate_gradients_agree_with_the_normal_equations_on_all_rows_and_on_each_fold(monkeypatch):
    monkeypatch.setattr(smoothing, "_LEAST_GAIN", 1e-16)
    (income, age, status), encoded, y = small_axes()
    drafts = [smoothing.new_draft((), np.zeros(len(y), int), 9.0)]
    for axes in (income,), (status,), (income, age), (age, status):
        drafts.append(smoothing.new_draft(axes, cells_of(axes, encoded), 0.5))
    design = np.hstack([np.kron(draft.first, draft.second)[draft.cells] for draft in drafts])
    penalty = np.diag(0.2 / np.concatenate([draft.strength * draft.spectrum.ravel() for draft in drafts]))

    def predictions(weights):
        return design @ np.linalg.solve(design.T * weights @ design + penalty, design.T * weights @ y)

    weights, folds = np.random.default_rng(0).uniform(0.1, 3, len(y)), folds_of(len(y))
    fitted = sum(draft.values[draft.cells] for draft in smoothing.refitted(drafts, y, weights, 0.2))
    np.testing.assert_allclose(fitted, predictions(weights), atol=1e-5)
    expected = np.choose(folds, [predictions(weights * (folds != fold)) for fold in range(5)])
    np.testing.assert_allclose(smoothing.cross_fitted(drafts, y, weights, 0.2, folds), expected, atol=1e-5)


def test_a_pairs_gain_agrees_with_a_sum_over_every_two_rows():
    axes, encoded, y = small_axes()
    residuals, weights = y - y.mean(), np.random.default_rng(0).uniform(0.1, 3, len(y))
    candidates = pairs.Candidates(axes, encoded)

    def gain(pair, reach):
        cells = [axis.cells(encoded[axis.column.name]) for axis in pair]
        near = np.prod([pairs._nearness(axis, reach)[np.ix_(own, own)] for axis, own in zip(pair, cells)], axis=0)
        mass = near @ weights + pairs._DOUBT
        by_others = (near - np.eye(len(y))) @ (weights * residuals) / mass
        return weights @ (2 * residuals * by_others - (near @ (weights * residuals) / mass) ** 2)

    for pair in candidates.pairs:
        expected = max(gain(pair, reach) for reach in pairs._REACHES)
        assert candidates.gain(pair, residuals, weights) == pytest.approx(expected)


def test_the_base_finds_the_trend_and_the_trees_the_spread(paired):
    X, y, trend = smooth(3000, seed=1)
    assert [term.names for term in paired.base_.maps] == [("c", "d")]
    assert [term.names for term in paired.base_.curves[:3]] == [("a",), ("kind",), ("b",)]
    assert ("idle",) not in [term.names for term in paired.base_.curves]
    assert paired.base_.maps[0].effect == pytest.approx(2 / 3, rel=0.05)
    assert np.std(paired.predict_base(X) - trend) < 0.07
    low, high = paired.predict_interval(X).T
    assert np.median((high - low)[X.c > 0]) == pytest.approx(2 * 1.2816 * 0.3, rel=0.1)
    assert coverage(y, paired.predict_interval(X)) == pytest.approx(0.8, abs=0.03)
    assert "optimal on the training rows, given the base (pairs)" in paired.to_model()["source"]["notes"][0]
    assert reading.tree_text(paired, 0.9).startswith("quantile 0.9, added to the base\n  c ≤")


@pytest.mark.parametrize("settings", [{"base": "curves"}, {"base": "pairs", "max_maps": 0}])
def test_curves_alone_have_no_map(settings):
    assert QuantileTreeRegressor(max_depth=0, **settings).fit(*smooth(500)[:2]).base_.maps == []


def test_the_trees_are_optimal_on_residuals_of_a_base_that_had_not_seen_the_row():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, 2, (200, 3)), random.normal(size=200)])
    y, weights = X @ [1, 2, 0, 3] + random.normal(size=200) * (1 + X[:, 2]), random.uniform(0.1, 2, 200)
    base, folds, residuals = DecisionTreeRegressor(random_state=0), folds_of(200), np.empty(200)
    for held in folds == np.arange(5)[:, None]:
        residuals[held] = y[held] - clone(base).fit(X[~held], y[~held], weights[~held]).predict(X[held])
    model = QuantileTreeRegressor(5, base=base, max_depth=2, bins=2, min_support=10).fit(X, y, weights)
    answers = np.column_stack([X[:, :3], X[:, 3] <= model.tests_[-1].threshold])
    np.testing.assert_allclose(model.train_loss_, optimum(answers, residuals, model.quantiles_, 2, 10, weights=weights))
    assert np.allclose(model.predict_base(X), y)  # so residuals on its own rows would all have been 0
    assert not hasattr(base, "tree_")


def test_a_frozen_base_is_not_refitted_and_a_pipeline_takes_weights():
    X, y, _ = smooth(200)
    X, weights = X[["a", "b"]], np.arange(200.0)
    fitted = LinearRegression().fit(X[:20], y[:20])
    frozen = QuantileTreeRegressor(base=FrozenEstimator(fitted), max_depth=0).fit(X, y)
    np.testing.assert_allclose(frozen.predict(X), fitted.predict(X) + np.sort(y - fitted.predict(X))[99])
    piped = QuantileTreeRegressor(base=make_pipeline(StandardScaler(), LinearRegression())).fit(X, y, weights)
    np.testing.assert_allclose(piped.predict_base(X), LinearRegression().fit(X, y, weights).predict(X))
    search = GridSearchCV(piped.base, {"standardscaler__with_std": [True]}, cv=2)
    np.testing.assert_allclose(clone(piped).set_params(base=search).fit(X, y, weights).predict(X), piped.predict(X))


def test_with_more_columns_than_rows_chance_neither_gets_curves_nor_narrows_the_intervals():
    random = np.random.default_rng(0)
    X = random.normal(size=(2100, 120))
    y = X[:, 7] + random.normal(size=2100)
    model = QuantileTreeRegressor([0.1, 0.9], base="curves", max_depth=0).fit(X[:100], y[:100])
    assert model.base_.curves[0].names == ("x7",) and len(model.base_.curves) <= 3
    assert coverage(y[100:], model.predict_interval(X[100:])) > 0.72


def test_a_target_that_is_mostly_one_value_gets_a_warning():
    with pytest.warns(UserWarning, match="75% of the targets are 0.*calibrate them"):
        QuantileTreeRegressor(base="curves").fit(STEPS[:, None], np.maximum(STEPS - 149, 0))


def test_weights_move_the_curves():
    X = pd.DataFrame({"a": np.tile([0.0, 1, 2, 3], 100)})
    heavy = np.arange(400) < 200
    y = np.where(heavy, X.a, -X.a) + np.random.default_rng(0).normal(0, 0.1, 400)
    model = QuantileTreeRegressor(base="curves").fit(X, y, np.where(heavy, 100, 1))
    np.testing.assert_allclose(model.predict_base(X[:4]), [0, 1, 2, 3], atol=0.1)


def test_the_exported_sum_of_trees_predicts_exactly_the_same():
    X, y = table(600)
    y = y + 3 * (X.age > 40) * (X.status == "retired").fillna(False) + 3 * X.income.isna() * X.married.isna()
    model = QuantileTreeRegressor(3, base="pairs", max_depth=1).fit(X, y)
    assert {("age", "status"), ("income", "married")} <= {term.names for term in model.base_.maps}
    document = model.to_model()
    new = table(6, seed=1)[0].astype(object)
    rows = new.where(new.notna(), None).to_dict("records")
    cuts = [(axis.column.name, cut) for term in model.base_.terms for axis in term.axes for cut in axis.cuts[::9]]
    changes = [(name, value) for name, cut in cuts for value in (cut, np.nextafter(cut, np.inf))]
    changes += [*((name, None) for name in X), ("status", "unseen"), ("zone", 40), ("income", sys.float_info.max)]
    rows += [row | {name: value} for name, value in changes for row in rows[:2]]
    assert model.predict(pd.DataFrame(rows)).tolist() == [walk(document, row) for row in rows]
    assert Model(document).version == 2
    alone = [walk(model.to_model(base=False), row) for row in rows]
    np.testing.assert_allclose(
        model.predict(pd.DataFrame(rows)), alone + model.predict_base(pd.DataFrame(rows))[:, None]
    )


STEPS = np.arange(200.0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("column", "y", "expected"),
    [
        (STEPS, np.full(200, 7.0), 7.0),
        (np.ones(200), STEPS % 5, 2.0),
        (STEPS[:2], np.full(2, 3.0), 3.0),
        (STEPS % 4, np.where(STEPS == 50, 1e29, STEPS % 4), STEPS % 4),
        (STEPS % 4 * 1e307 - 1e308, STEPS % 4, STEPS % 4),
        (STEPS % 4, STEPS % 4 * 1e-200, STEPS % 4 * 1e-200),
        (STEPS % 4, 1e12 + STEPS % 4, 1e12 + STEPS % 4),
    ],
    ids=["flat", "no column varies", "two rows", "wild target", "huge column", "tiny target", "offset target"],
)
def test_degenerate_tables_are_fitted(column, y, expected):
    X = pd.DataFrame({"a": column, "blank": np.nan})
    model = QuantileTreeRegressor(base="pairs", max_depth=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), expected, rtol=0, atol=0.01 * (np.ptp(expected) or 1))
    assert Model(model.to_model()).outputs == ("q0.5",)


@pytest.mark.parametrize("base", ["splines", LinearRegression, LogisticRegression(), len])
def test_what_is_no_base_is_refused(base):
    with pytest.raises(ValueError, match="base must be 'curves', 'pairs' or a scikit-learn regressor"):
        QuantileTreeRegressor(base=base).fit(STEPS[:, None], STEPS)


def test_a_base_that_takes_no_weights_is_refused_with_them():
    with pytest.raises(ValueError, match="KNeighborsRegressor, takes no sample_weight"):
        QuantileTreeRegressor(base=KNeighborsRegressor()).fit(STEPS[:, None], STEPS, STEPS)


def test_a_fitted_base_survives_pickling_and_a_refit_forgets_it(paired):
    X, y, _ = smooth(50)
    copy = pickle.loads(pickle.dumps(paired))
    assert np.array_equal(copy.predict(X), paired.predict(X))
    assert not copy.set_params(base=None).fit(X, y).predict_base(X).any()


def test_the_pictures_show_the_values_that_the_model_adds(paired):
    x, height = plots.plot_curve(paired, "a").axes[0].lines[1].get_data()
    rows = smooth(1)[0].iloc[[0] * len(x)].assign(a=x)
    np.testing.assert_allclose(np.diff(height), np.diff(paired.predict_base(rows)), atol=1e-12)
    bars = plots.plot_curve(paired, "kind").axes[0]
    assert bars.get_yticklabels()[-1].get_text() == "y"
    assert bars.patches[-1].get_width() == pytest.approx(2 / 3, abs=0.05)
    upright, turned = (plots.plot_map(paired, *names).axes[0] for names in ("cd", "dc"))
    assert (upright.get_xlabel(), turned.get_xlabel()) == ("c", "d")
    image = upright.images[0].get_array()
    assert image[-2, -2] > 1 and image[1, -2] < -1
    assert np.ma.allequal(image.T, turned.images[0].get_array())
    with pytest.raises(ValueError, match="no map of a × b; it has c × d"):
        plots.plot_map(paired, "a", "b")
