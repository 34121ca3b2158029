"""Quantile trees on another library's ensemble, imported as one model, against the estimator's own predictions."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from auditor import Auditor, InputError, load_model, verify
from auditor.importers.parity import check_logged
from auditor.model.grid import Grid
from auditor.model.predict import predict
from auditor.model.rows import encode_frame
from qdl import QuantileTreeRegressor

SMALL = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}


def flats(rows=300, seed=0):
    """Every column changes both the trend and the spread, so that both parts of a model test it."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "floor area": random.uniform(20, 90, rows).round(1),
            "rooms": random.integers(1, 5, rows),
            "lift": random.random(rows) < 0.5,
            "zone": pd.Categorical(random.choice(["east", "north", "west"], rows)),
        }
    )
    size = X["floor area"] / 30 + X.rooms + 3 * X.lift + 3 * (X.zone == "north")
    return X, size * (3 + random.normal(size=rows))


def fitted(base, X, y):
    return QuantileTreeRegressor([0.1, 0.5, 0.9], base=base, min_support=10).fit(X, y)


def encoding(*columns, others="passthrough"):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    scaled = make_column_transformer((encoder, list(columns)), (StandardScaler(), ["floor area"]), remainder=others)
    return make_pipeline(scaled, RandomForestRegressor(**SMALL, random_state=0))


def assert_same(trees, X, **options):
    model = load_model(trees, **options)
    np.testing.assert_allclose(predict(model, X), trees.predict(X), rtol=0, atol=Grid(model).allowance(0))
    logged = check_logged(model, encode_frame(model.features, X), trees.predict(X)[:, 1], "q0.5")
    assert logged.rows == len(X)
    return model


@pytest.mark.parametrize(
    "base",
    [
        XGBRegressor(**SMALL, enable_categorical=True),
        LGBMRegressor(**SMALL, verbose=-1),
        HistGradientBoostingRegressor(max_iter=4),
        encoding("zone"),
        encoding("zone", "lift"),
        encoding("zone", others="drop"),
    ],
    ids=["xgboost", "lightgbm", "histograms", "pipeline", "one-hot Boolean", "dropped columns"],
)
def test_the_joined_model_predicts_what_the_estimator_does(base):
    trees = fitted(base, *flats())
    assert {trees.tests_[test].column.name for tree in trees.trees_ for test in tree.test if test >= 0} == set(
        flats()[0]
    )
    new = flats(seed=1)[0]
    cuts = [test.threshold for test in trees.tests_ if test.column.name == "floor area"]
    new["floor area"] = np.resize([*cuts, *np.nextafter(cuts, np.inf), *new["floor area"][:9]], len(new))
    model = assert_same(trees, new)
    assert [feature.name for feature in model.features] == list(new)
    assert model.source["notes"][0].endswith(f"given the base ({type(base).__name__})")


def test_columns_without_names_are_matched_by_position():
    X, y = flats()
    X = X.drop(columns="zone").to_numpy(float)
    trees = fitted(XGBRegressor(**SMALL), X, y)
    np.testing.assert_allclose(predict(load_model(trees), X), trees.predict(X), rtol=1e-6)


def test_a_base_that_was_fitted_on_another_order_of_columns_is_refused():
    X, y = flats()
    base = LGBMRegressor(**SMALL, verbose=-1).fit(X[["rooms", "floor area"]], y)  # which then goes by position
    with pytest.raises(InputError, match="in the same order"):
        load_model(fitted(FrozenEstimator(base), X[["floor area", "rooms"]], y))


def test_a_base_that_would_take_a_categorys_codes_for_its_labels_is_refused():
    X, y = flats()
    X = X[["floor area", "rooms"]]
    base = LGBMRegressor(**SMALL, verbose=-1).fit(X.to_numpy(), y, categorical_feature=[1])
    with pytest.raises(InputError, match="on frames with the same columns"):
        load_model(fitted(FrozenEstimator(base), X.astype({"rooms": "category"}), y))


def test_a_base_that_predicts_otherwise_than_its_import_is_refused(monkeypatch):
    trees = fitted(LGBMRegressor(**SMALL, verbose=-1), *flats())
    true_predict = trees.base_.predict
    monkeypatch.setattr(trees.base_, "predict", lambda X: true_predict(X) + 1e-6 * (X.zone == "west").to_numpy())
    with pytest.raises(InputError, match="differ from its own predictions by up to 1e-06"):
        load_model(trees)


def test_the_option_categories_reaches_the_base_and_no_other_does():
    X, y = flats()
    base = CatBoostRegressor(iterations=3, depth=2, cat_features=("zone",), verbose=0, allow_writing_files=False)
    trees = fitted(base.set_params(thread_count=1), X, y)
    assert_same(trees, X, categories={"zone": ["east", "north", "west"]})
    with pytest.raises(InputError, match="`all_trees` does not apply to quantile trees"):
        load_model(trees, all_trees=True)


def test_a_label_that_only_the_trees_have_seen_is_unseen_to_the_base():
    X, y = flats()
    X = X.astype({"zone": str})
    known = X.zone != "north"
    trees = fitted(FrozenEstimator(encoding("zone").fit(X[known], y[known])), X, y)
    assert "north" in assert_same(trees, X).features[3].categories


def test_a_range_of_the_joined_model_is_that_of_brute_force_and_is_verified(tmp_path):
    X, y = flats()
    X = X[["rooms", "lift"]]
    trees = fitted(XGBRegressor(**SMALL), X, y).calibrate(X, y)
    every = pd.DataFrame([(rooms, lift) for rooms in range(1, 5) for lift in (False, True)], columns=list(X))
    highest = trees.predict(every)[:, 2].max()
    auditor = Auditor(trees, {"*": {"missing": False}, "rooms": {"min": 1, "max": 4, "integer": True}})
    assert auditor.bound(at_most=highest - 0.01, output="q0.9").status == "refuted"
    proven = auditor.bound(at_most=highest + 0.01, output="q0.9")
    assert proven.status == "proven"
    assert load_model(trees).conformal.rows == 300
    assert verify(proven.certificate.save(tmp_path / "bound.json")).status == "proven"


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (Ridge(), "its base: .*Ridge"),
        (XGBRegressor(**SMALL, objective="count:poisson"), r"its link is exp.*to_model\(base=False\)"),
        (LGBMRegressor(**SMALL, zero_as_missing=True, verbose=-1), "takes some numbers of .* as missing"),
        (encoding("rooms"), "takes 'rooms' as labels, and the quantile trees as numbers; .*`category`"),
    ],
)
def test_what_is_not_one_sum_of_trees_is_refused(base, message):
    X, y = flats()
    trees = fitted(base, X[["floor area", "rooms"]], y.abs())
    with pytest.raises(InputError, match=message):
        load_model(trees)
    with pytest.raises(ValueError, match=r"use auditor.load_model\(trees\)"):
        trees.to_model()
    assert "The base is left out" in load_model(trees.to_model(base=False)).source["notes"][1]
