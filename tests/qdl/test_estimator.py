"""The estimator as users meet it: scikit-learn, tables, intervals, export and bad input."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from auditor import Auditor, load_model
from auditor.model.model import Model
from qdl import QuantileTreeRegressor
from qdl.metrics import coverage
from qdl.synthetic import make_synthetic
from tests.support.qdl_brute import walk


def table(rows=900, seed=0):
    random = np.random.default_rng(seed)

    def gaps(values, dtype):
        return pd.Series(values, dtype=dtype).mask(random.random(rows) < 0.2)

    X = pd.DataFrame(
        {
            "income": gaps(random.lognormal(7, 1, rows), float),
            "age": random.normal(40, 9, rows).astype(np.float32),
            "status": gaps(random.choice(["employed", "retired", "student"], rows), "str"),
            "zone": pd.Categorical(random.choice([10, 20, 30], rows)),
            "married": gaps(random.random(rows) < 0.5, "boolean"),
            "children": gaps(random.integers(0, 3, rows), "Int64"),
            "owner": random.integers(0, 2, rows),
            "blank": np.nan,
        }
    )
    effects = [X.income.isna(), X.income > 900, X.age > 42, X.status.isna(), X.status == "student", X.zone == 20]
    effects += [X.married.fillna(True), X.children.isna(), X.owner]
    return X, sum(effect.to_numpy(float) for effect in effects) + random.normal(0, 0.3, rows)


@parametrize_with_checks([QuantileTreeRegressor(min_support=1)])  # or a repeated row would count more than a heavy one
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_finds_the_true_depth():
    data = make_synthetic(3000)
    pipeline = make_pipeline(StandardScaler(), QuantileTreeRegressor(9))
    grid = GridSearchCV(pipeline, {"quantiletreeregressor__max_depth": [1, 4, 2]}, cv=2).fit(data.X, data.y)
    assert grid.best_params_ == {"quantiletreeregressor__max_depth": 4}
    assert grid.predict(data.X).shape == (3000, 9)


def test_quantiles_as_a_count_a_list_in_any_order_or_one_number():
    X, y = table()
    counted, listed, single = (QuantileTreeRegressor(q, max_depth=2).fit(X, y) for q in (5, [0.9, 0.1, 0.5], 0.3))
    assert counted.quantiles_.tolist() == [0.1, 0.3, 0.5, 0.7, 0.9]
    assert np.array_equal(listed.predict(X), counted.predict(X)[:, [4, 0, 2]])
    assert np.array_equal(listed.train_loss_, counted.train_loss_[[4, 0, 2]])
    assert np.array_equal(listed.predict(X, sort=True)[:, [1, 2, 0]], np.sort(listed.predict(X)))
    assert np.array_equal(single.predict(X), counted.predict(X)[:, 1])


def test_the_exported_trees_predict_exactly_the_same():
    X, y = table()
    model = QuantileTreeRegressor(100, max_depth=3, min_support=10).fit(X, y)
    document = model.to_model()
    splits = [node for tree in document["trees"] for node in tree["nodes"] if isinstance(node, list)]
    assert {name for name, _, _ in splits} == set(X) - {"blank"}
    new = table(40, seed=1)[0].astype(object)
    rows = new.where(new.notna(), None).to_dict("records")
    edges = {(name, test) for name, test, _ in splits if isinstance(test, float) and test < sys.float_info.max}
    changes = [(name, value) for name, test in edges for value in (test, np.nextafter(test, np.inf))]
    changes += [*((name, None) for name in X), ("status", "unseen"), ("zone", 40), ("income", sys.float_info.max)]
    rows += [row | {name: value} for name, value in changes for row in rows[:6]]
    assert model.predict(pd.DataFrame(rows)).tolist() == [walk(document, row) for row in rows]
    loaded = Model(document)
    assert (loaded.outputs[0], loaded.outputs[90]) == ("q0.005", "q0.905")
    assert [f.type[0] for f in loaded.features] == list("nnccbnnn")
    assert loaded.features[3].categories == (10, 20, 30)


@pytest.mark.parametrize(
    ("column", "y", "text"),
    [
        ([1, 2, None, None], [0, 0, 1, 1], "a is present"),
        ([1, 2, None, None], [0, 1, 0, 0], "a ≤ 1 or missing"),
        ([1, 2, None, None], [0, 1, 1, 1], "a ≤ 1"),
        (["u", "v", None, None], [0, 0, 1, 1], "a is missing"),
        (["u", "v", "w", None], [0, 1, 0, 1], "a = v or missing"),
        ([True, False, None, False], [1, 0, 0, 0], "a = True"),
        ([0, 1, 0, 0], [0, 1, 0, 0], "a ≤ 0.5"),
        ([*range(9), *[99] * 91], [*[0] * 9, *[1] * 91], "a ≤ 8"),
    ],
)
def test_one_test_can_separate(column, y, text):
    X = pd.DataFrame({"a": column})
    model = QuantileTreeRegressor(max_depth=1, min_support=1).fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.tests_[model.trees_[0].test[0]].text() == text


def test_columns_are_read_alike_whatever_their_dtype():
    X, y = table()
    model = QuantileTreeRegressor(5, max_depth=2).fit(X, y)
    retyped = X.astype({"zone": float, "status": "category", "married": object, "children": float, "income": object})
    assert np.array_equal(model.predict(retyped), model.predict(X))
    assert (
        QuantileTreeRegressor(5, max_depth=2).fit(retyped.astype({"zone": "category"}), y).to_model()
        == model.to_model()
    )


@pytest.mark.parametrize("base", [None, "curves"])
def test_a_polars_frame_gives_the_model_of_a_pandas_one(base):
    X, y = table(300)
    X = X.astype({"zone": str})
    frame = pl.from_pandas(X).with_columns(pl.col("zone").cast(pl.Enum(["10", "20", "30", "40"])))
    weights = 1.0 + X.owner
    ours = QuantileTreeRegressor(3, base=base).fit(frame, pl.Series(y), pl.Series(weights))
    expected = QuantileTreeRegressor(3, base=base).fit(X, y, weights)
    assert ours.to_model() == expected.to_model()
    assert np.array_equal(ours.predict(frame), expected.predict(X))
    with pytest.raises(ValueError, match="same order"):
        ours.predict(frame.select(reversed(frame.columns)))


def test_intervals_interpolate_between_sorted_predictions():
    X, y = table()
    model = QuantileTreeRegressor(5, max_depth=2).fit(X, y)
    expected = [np.interp([0.15, 0.9], model.quantiles_, sorted(row)) for row in model.predict(X)]
    np.testing.assert_allclose(model.predict_interval(X, 0.15, 0.9), expected)
    with pytest.raises(ValueError, match="within the fitted quantiles"):
        model.predict_interval(X, 0.05, 0.95)


def test_calibration_restores_the_coverage_of_an_overfitted_model():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(8100, 6)), random.normal(size=8100)
    model = QuantileTreeRegressor([0.1, 0.9], min_support=2).fit(X[:100], y[:100])
    assert coverage(y[4100:], model.predict_interval(X[4100:])) < 0.7
    model.calibrate(X[100:4100], y[100:4100])
    assert coverage(y[4100:], model.predict_interval(X[4100:])) == pytest.approx(0.8, abs=0.025)
    assert coverage(y[100:4100], model.predict_interval(X[100:4100])) == 3201 / 4000  # ⌈0.8 (n + 1)⌉ rows
    with pytest.raises(ValueError, match="too few to calibrate"):
        model.calibrate(X[:3], y[:3]).predict_interval(X)
    assert coverage(y[4100:], model.fit(X[:100], y[:100]).predict_interval(X[4100:])) < 0.7


@pytest.mark.parametrize(
    ("quantiles", "between"), [(100, (0.1, 0.9)), (100, (0.25, 0.975)), ([0.87, 0.13], (0.13, 0.87))]
)
def test_a_saved_model_gives_the_guarantee_the_calibrated_interval(tmp_path, quantiles, between):
    X, y = table(500)
    X = X[["age", "owner"]]
    trees = QuantileTreeRegressor(quantiles, base="curves", max_depth=1).fit(X[:200], y[:200])
    plain = trees.predict_interval(X[:1], *between)[0]
    calibrated = trees.calibrate(X[200:], y[200:] + np.linspace(-2, 2, 300)).predict_interval(X[:1], *between)[0]
    saved = load_model(trees).save(tmp_path / "trees.json")
    median = QuantileTreeRegressor(max_depth=0).fit(X, np.full(500, calibrated.mean()))
    explanation = Auditor(median).explain(X.iloc[0], quantiles={"model": saved, "between": between})
    assert explanation.interval == pytest.approx(calibrated)
    assert calibrated[1] > plain[1] + 0.1


def test_only_the_intervals_that_the_rows_can_calibrate_are_saved():
    X, y = table(100)
    trees = QuantileTreeRegressor([0.05, 0.95], max_depth=0).fit(X, y).calibrate(X[:4], y[:4])
    widths = [upper - lower for lower, upper, _ in trees.to_model()["conformal"]["intervals"]]
    assert max(widths) == pytest.approx(4 / 5)  # n rows can vouch for n / (n + 1)
    assert "conformal" not in trees.fit(X, y).to_model()


def test_with_ties_the_nominal_coverage_lies_between_those_with_and_without_the_ends():
    X, y = np.zeros((1000, 1)), np.repeat([0.0, 1, 2, 3, 4], [50, 300, 300, 300, 50])
    trees = QuantileTreeRegressor([0.1, 0.9]).fit(X, y)
    for intervals in trees.predict_interval(X), trees.calibrate(X, y).predict_interval(X):
        assert (coverage(y, intervals, ends=False), coverage(y, intervals)) == (0.3, 0.9)


def test_a_calibrated_interval_of_one_point_has_its_targets_on_its_ends():
    X, y = np.zeros((100, 1)), np.repeat([0.0, 5000], [95, 5])
    intervals = QuantileTreeRegressor([0.1, 0.9]).fit(X, y).calibrate(X, y).predict_interval(X)
    assert (coverage(y, intervals, ends=False), coverage(y, intervals)) == (0, 0.95)


ROWS = pd.DataFrame({"a": np.arange(3000.0)})
TARGET = np.arange(3000.0)


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, ROWS, np.where(TARGET == 7, np.nan, 1), r"missing \(NaN\) in row 7"),
        ({}, ROWS, pd.Series([1, None] * 1500, dtype="Int64"), "missing .* row 1.*1500 in all"),
        ({}, ROWS, np.where(TARGET == 7, -np.inf, 1), "infinite in row 7"),
        ({}, ROWS, TARGET * 1e300, "beyond"),
        ({}, ROWS, ["low"] * 3000, "target must hold numbers"),
        ({}, ROWS, TARGET[1:], "3000 rows but the target has 2999"),
        ({}, ROWS.assign(id=[f"c{i}" for i in range(3000)]), TARGET, "'id' has 3,000 categories"),
        ({}, ROWS.assign(day=pd.Timestamp("2020-01-01")), TARGET, "'day' holds datetime"),
        ({}, ROWS.assign(b=np.inf), TARGET, "'b' is infinite in row 0"),
        ({}, ROWS[["a", "a"]], TARGET, "'a'"),
        ({}, ROWS[[]], TARGET, "0 columns"),
        ({"min_support": 3001}, ROWS, TARGET, "too few rows"),
        *(({"quantiles": q}, ROWS, TARGET, "between 0 and 1") for q in ([0, 0.5], [1], [np.nan], 90.0, [-0.1])),
        *(({"quantiles": q}, ROWS, TARGET, "a count or") for q in (0, -1, 10**12, [], [[0.5]], "many")),
        ({"quantiles": [0.5, 0.5]}, ROWS, TARGET, "twice"),
        *(
            ({name: value}, ROWS, TARGET, f"{name} must be")
            for name, value in {
                "max_maps": 1.5,
                "max_depth": -1,
                "min_support": 0.1,
                "leaf": "mean",
                "bins": 1,
                "time_limit": 0,
                "memory_limit": np.nan,
                "n_jobs": 0,
            }.items()
        ),
    ],
)
def test_bad_input_is_refused_before_the_search(settings, X, y, message):
    model = QuantileTreeRegressor(**settings, progress=lambda *_: pytest.fail("the search started"))
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.to_model()


@pytest.mark.parametrize(("column", "message"), [("income", "must hold numbers"), ("married", "True or False")])
def test_text_in_the_wrong_column_is_refused_when_predicting(column, message):
    X, y = table()
    with pytest.raises(ValueError, match=f"'{column}'.*{message}"):
        QuantileTreeRegressor(max_depth=1).fit(X, y).predict(X.assign(**{column: "many"}))
